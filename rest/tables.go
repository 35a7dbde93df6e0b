package rest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"time"

	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"github.com/lakedial/lakedial/internal/driver"
	"github.com/lakedial/lakedial/internal/fault"
	"github.com/lakedial/lakedial/internal/files"
	"github.com/lakedial/lakedial/internal/metadata"
	"github.com/lakedial/lakedial/internal/mirrored"
	"github.com/lakedial/lakedial/internal/restapi"
)

// LoadTable implements driver.Backend.
func (c *client) LoadTable(ctx context.Context, key driver.Key) (*driver.Table, error) {
	r, err := c.newRequest(ctx, restapi.LoadTable, target{Key: key})
	if err != nil {
		return nil, err
	}
	last := c.tables.recall(key)
	if last != nil && last.etag != "" {
		r.header.Set("If-None-Match", last.etag)
	}
	var loaded restapi.Loaded
	got, err := c.read(ctx, r, &loaded)
	if err != nil {
		return nil, err
	}
	if got.Status == http.StatusNotModified && last != nil {
		c.tables.states.Count(true)
		return &last.Table, nil
	}
	return c.adopt(ctx, key, loaded, got)
}

// adopt makes a table of a reply, and remembers it.
func (c *client) adopt(ctx context.Context, key driver.Key, loaded restapi.Loaded, got reply) (*driver.Table, error) {
	var (
		meta table.Metadata
		err  error
	)
	// Not every server gives ETags.
	if last := c.tables.recall(key); last != nil && last.Metadata.(*metadata.Document).Text() == string(loaded.Metadata) {
		meta = last.Metadata
	}
	if c.tables.states.Count(meta != nil); meta == nil {
		if meta, err = parseTable(loaded); err != nil {
			return nil, err
		}
	}
	id := uuid.Nil
	if meta != nil {
		id = meta.TableUUID()
	}
	state := &known{Table: driver.Table{Metadata: meta, Location: loaded.Location}, etag: got.Header.Get("ETag")}
	if err = c.equip(ctx, state, key, id, loaded); err != nil {
		return nil, err
	}
	if meta == nil {
		if state.Metadata, err = metadata.ReadTable(ctx, state.Files, loaded.Location); err != nil {
			return nil, err
		}
	}
	if state.Location == "" {
		state.etag = ""
	}
	c.tables.remember(key, state)
	return &state.Table, nil
}

// parseTable returns nil if the reply only points to the metadata, as Glue's may.
func parseTable(loaded restapi.Loaded) (table.Metadata, error) {
	if len(loaded.Metadata) == 0 || string(loaded.Metadata) == "null" {
		if loaded.Location == "" {
			return nil, errors.New("the server's reply has neither the table's metadata nor its location")
		}
		return nil, nil
	}
	meta, err := metadata.ParseTable(loaded.Metadata)
	if err != nil {
		return nil, fault.Errorf(table.ErrInvalidMetadata, "the metadata that the server sent for %s cannot be used: %w", loaded.Location, err)
	}
	return meta, nil
}

// StageTable implements driver.Backend.
func (c *client) StageTable(ctx context.Context, key driver.Key, def driver.TableDefinition) (*driver.Table, error) {
	r, err := c.newCreation(ctx, key, def, true)
	if err != nil {
		return nil, err
	}
	var loaded restapi.Loaded
	got, err := c.read(ctx, r, &loaded)
	if err != nil {
		return nil, err
	}
	return c.adopt(ctx, key, loaded, got)
}

// CreateTable implements driver.Backend.
func (c *client) CreateTable(ctx context.Context, key driver.Key, def driver.TableDefinition) (*driver.Table, error) {
	r, err := c.newCreation(ctx, key, def, false)
	if err != nil {
		return nil, err
	}
	asked := time.Now()
	created, err := c.add(ctx, key, r, func(now *driver.Table) driver.Verdict {
		if isFreshFrom(now.Metadata, def, asked) {
			return driver.Applied
		}
		return driver.Undecidable
	})
	if err == nil {
		c.tables.unmarked.Set(key.String(), &clearance{created.Metadata.TableUUID(), time.Now()})
	}
	return created, err
}

var hadoopScheme = regexp.MustCompile(`^s3[an]://`)

func (c *client) newCreation(ctx context.Context, key driver.Key, def driver.TableDefinition, stage bool) (*request, error) {
	body := restapi.NewTable{Name: key.Name, Location: def.Location, Schema: def.Schema, Stage: stage, Properties: def.Properties}
	if def.Spec != nil {
		body.Spec = &iceberg.UnboundPartitionSpec{PartitionSpec: *def.Spec}
	}
	if !def.Order.IsUnsorted() {
		body.Order = &table.UnboundSortOrder{SortOrder: def.Order}
	}
	if c.vendor.needsLocation {
		if body.Location == "" {
			namespace, err := c.LoadNamespace(ctx, key.Namespace)
			if err != nil {
				return nil, err
			}
			if namespace["location"] == "" {
				return nil, fmt.Errorf("%w: %s gives a table no location; pass WithLocation, or give its namespace one", iceberg.ErrInvalidArgument, c.vendor.name)
			}
			body.Location = files.Join(namespace["location"], files.Segment(key.Name))
		}
		body.Location = hadoopScheme.ReplaceAllString(body.Location, "s3://")
	}
	return newPost(ctx, c, restapi.CreateTable, target{Key: key}, body)
}

// RegisterTable implements driver.Backend.
func (c *client) RegisterTable(ctx context.Context, key driver.Key, location string, overwrite bool) (*driver.Table, error) {
	by := mirrored.RegistrationIn(ctx)
	r, err := c.newRegistration(ctx, key, location, overwrite, by)
	if err == nil && by.Mark == nil {
		err = c.makeWay(ctx, key, overwrite)
	}
	if err != nil {
		return nil, err
	}
	return c.add(ctx, key, r, func(now *driver.Table) driver.Verdict {
		switch {
		case now.Location == location:
			return driver.Applied
		case overwrite:
			return driver.Pending
		}
		return driver.Undecidable
	})
}

func (c *client) newRegistration(ctx context.Context, key driver.Key, location string, overwrite bool, by mirrored.Registration) (*request, error) {
	r, err := newPost(ctx, c, restapi.RegisterTable, target{Key: key}, restapi.Registration{Name: key.Name, Location: location, Overwrite: overwrite})
	if err == nil && by.Mark != nil {
		r.header.Set(restapi.MirrorHeader, url.QueryEscape(by.Mark.String()))
		r.header.Set(restapi.BaseHeader, url.QueryEscape(by.Base))
	}
	return r, err
}

// add sends a request that brings a table into being. judge says whether a table that is found afterwards is that one.
func (c *client) add(ctx context.Context, key driver.Key, r *request, judge func(*driver.Table) driver.Verdict) (added *driver.Table, _ error) {
	err := c.apply(ctx, change{
		request: r,
		accept: func(ctx context.Context, got reply) (err error) {
			var loaded restapi.Loaded
			if err = got.Decode(&loaded); err == nil {
				added, err = c.adopt(ctx, key, loaded, got)
			}
			return err
		},
		look: func(ctx context.Context) (_ driver.Verdict, err error) {
			if added, err = c.LoadTable(ctx, key); err != nil {
				return driver.Pending, unless(err, ice.ErrNoSuchTable)
			}
			return judge(added), nil
		},
	})
	if err != nil {
		return nil, err
	}
	return added, nil
}

func unless(err, expected error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}
