package paimon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	ice "github.com/apache/iceberg-go/catalog"

	"github.com/lakedial/lakedial/internal/auth/aliyun"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/httpx"
	"github.com/lakedial/lakedial/internal/fileio/settings"
	"github.com/lakedial/lakedial/internal/format"
	"github.com/lakedial/lakedial/internal/format/paimon"
)

// table is the paimon.Metadata that the server gives. None of it needs the table's files.
type table struct {
	*client
	main, path string // of the table's routes, and of its branch's
	location   string
	schema     *paimon.Schema
}

func (c *client) Table(ctx context.Context, database, name string) (*paimon.Table, error) {
	main := databasePath(database) + "/tables/" + aliyun.Escape(name)
	t, err := c.load(ctx, main, main)
	if t == nil {
		return nil, err
	}
	store := c.env.Files
	if c.session.Peek().Value.dataTokens {
		store = store.VendedOnUse(t.grant)
	}
	return &paimon.Table{Source: format.Source{Location: t.location, Files: store}, Metadata: t}, nil
}

// load returns nil if there is no such table.
func (c *client) load(ctx context.Context, main, path string) (*table, error) {
	var reply struct {
		Path     string
		SchemaID int
		Schema   paimon.Schema
	}
	switch err := c.get(ctx, path, &reply); {
	case errors.Is(err, ice.ErrNoSuchTable), errors.Is(err, ice.ErrNoSuchNamespace):
		return nil, nil
	case err != nil:
		return nil, err
	}
	reply.Schema.ID, reply.Schema.Version = reply.SchemaID, new(paimon.CurrentVersion)
	return &table{c, main, path, reply.Path, &reply.Schema}, nil
}

func (t *table) grant(ctx context.Context) (settings.Grant, error) {
	var reply struct {
		Token map[string]string
		// The first is Java's, and the second the OpenAPI file's.
		ExpiresAtMillis, ExpiresAt int64
	}
	if err := t.get(ctx, t.main+"/token", &reply); err != nil || reply.Token == nil {
		return settings.Grant{}, err
	}
	reply.Token["expiration-time"] = strconv.FormatInt(max(reply.ExpiresAtMillis, reply.ExpiresAt), 10)
	if t.ossEndpoint != "" {
		reply.Token["fs.oss.endpoint"] = t.ossEndpoint
	}
	return settings.Grant{Config: reply.Token}, nil
}

func (t *table) Schema(context.Context) (*paimon.Schema, error) {
	if err := t.schema.Check(); err != nil {
		return nil, fmt.Errorf("the schema that the server sent cannot be used: %w", err)
	}
	return t.schema, nil
}

func (t *table) Latest(ctx context.Context) (*paimon.Snapshot, error) {
	var reply struct {
		Snapshot struct{ Snapshot *paimon.Snapshot }
	}
	if err := t.get(ctx, t.path+"/snapshot", &reply); err != nil && !errors.Is(err, errNoSnapshot) {
		return nil, err
	}
	return reply.Snapshot.Snapshot, nil
}

func (t *table) Tags(ctx context.Context) (map[string]*paimon.Snapshot, error) {
	names, err := httpx.Collect(pages(ctx, t.client, t.path+"/tags", httpx.Itself, func(p page) []string { return p.Tags }))
	if err != nil {
		return nil, unlessAbsent(err)
	}
	return paimon.ReadTags(ctx, names, func(ctx context.Context, name string, into *paimon.Snapshot) error {
		return t.get(ctx, t.path+"/tags/"+aliyun.Escape(name), &struct{ Snapshot *paimon.Snapshot }{into})
	})
}

func (t *table) Branches(ctx context.Context) ([]string, error) {
	var reply struct{ Branches []string }
	err := t.get(ctx, t.main+"/branches", &reply)
	return reply.Branches, unlessAbsent(err)
}

// unlessAbsent passes over the refusal of a server that lacks a route, as older ones lack that of tags.
func unlessAbsent(err error) error {
	if r, ok := errors.AsType[*httpx.Refusal](err); ok && r.Status == http.StatusNotFound && r.Identity == nil {
		return nil
	}
	return errs.Unless(err, errors.ErrUnsupported)
}

func (t *table) Branch(ctx context.Context, name string) (paimon.Metadata, error) {
	branch, err := t.load(ctx, t.main, t.main+aliyun.Escape("$branch_"+name))
	if branch == nil {
		return nil, err
	}
	return branch, nil
}

type partition struct {
	Spec                                    map[string]string
	RecordCount, FileCount, FileSizeInBytes int64
}

func (t *table) Partitions(ctx context.Context, s *paimon.Schema) (all []paimon.Partition, _ error) {
	name := func(p partition) string {
		text, _ := json.Marshal(p.Spec) // it is only text
		return string(text)
	}
	for p, err := range pages(ctx, t.client, t.path+"/partitions", name, func(p page) []partition { return p.Partitions }) {
		if err != nil {
			return nil, err
		}
		all = append(all, paimon.Partition{Rows: p.RecordCount, Files: p.FileCount, Bytes: p.FileSizeInBytes}.WithSpec(p.Spec, s))
	}
	return all, nil
}
