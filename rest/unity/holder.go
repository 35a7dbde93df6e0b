package unity

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"

	"github.com/lakedial/lakedial/internal/driver"
	"github.com/lakedial/lakedial/internal/fault"
	"github.com/lakedial/lakedial/internal/mirrored"
	"github.com/lakedial/lakedial/internal/sparkschema"
	"github.com/lakedial/lakedial/internal/wait"
	"github.com/lakedial/lakedial/internal/webapi"
)

var _ mirrored.Holder = (*client)(nil)

const external = "EXTERNAL"

// hadoopScheme is how a metastore often has a location on S3, and Unity does not take it.
var hadoopScheme = regexp.MustCompile(`^s3[an]://`)

// newTable is the request that creates one.
type newTable struct {
	entry
	Catalog    string            `json:"catalog_name"`
	Schema     string            `json:"schema_name"`
	Location   string            `json:"storage_location"`
	Columns    []column          `json:"columns"`
	Comment    string            `json:"comment,omitempty"`
	Properties map[string]string `json:"properties"`
}

func (c *client) Traits() mirrored.Traits { return mirrored.Traits{Takes: driver.Delta, Copies: true} }

func (t *table) pointer() driver.Pointer {
	if t == nil {
		return driver.Pointer{}
	}
	p := driver.Pointer{Format: t.format(), Location: t.Location, Stamp: t.ID}
	if t.Type == external { // deleting any other kind deletes its files
		p.Mirrored = t.Properties[mirrored.Property]
	}
	return p
}

func (c *client) Point(ctx context.Context, key driver.Key) (driver.Pointer, error) {
	t, err := c.table(ctx, key)
	return t.pointer(), err
}

func (c *client) Look(ctx context.Context, key driver.Key, _ string) (mirrored.Entry, error) {
	p, err := c.Point(ctx, key)
	return mirrored.Entry{Pointer: p, Mark: mirrored.Parse(p.Mirrored)}, err
}

// Publish deletes an entry to change it, since the API has no update. It puts the old one back if the new is refused.
func (c *client) Publish(ctx context.Context, key driver.Key, base mirrored.Entry, next mirrored.State) (driver.Pointer, error) {
	if c.fullName(2, key.Levels()) == "" {
		return driver.Pointer{}, fmt.Errorf("%w: a name in Unity cannot hold a dot", ice.ErrInvalidIdentifier)
	}
	columns, err := columnsOf(next.Delta)
	if err != nil {
		return driver.Pointer{}, err
	}
	var old *table
	if base.Exists() {
		if old, err = c.remove(ctx, key, base); err != nil {
			return driver.Pointer{}, err
		}
		var cancel context.CancelFunc
		ctx, cancel = wait.CleanUp(ctx)
		defer cancel()
	}
	p, err := c.create(ctx, key, &table{Location: hadoopScheme.ReplaceAllString(next.Delta.Location, "s3://"), Columns: columns, Comment: next.Delta.Comment, Properties: map[string]string{mirrored.Property: next.Mark.String()}})
	if err != nil && old != nil && !errors.Is(err, driver.ErrConflict) {
		if _, undo := c.create(ctx, key, old); undo != nil && !errors.Is(undo, driver.ErrConflict) {
			err = fmt.Errorf("%w; the old entry is deleted, and could not be put back: %s", err, undo.Error())
		}
	}
	return p, err
}

func (c *client) create(ctx context.Context, key driver.Key, t *table) (driver.Pointer, error) {
	created := &table{}
	request := webapi.Request{Method: http.MethodPost, Path: "/tables", Changes: true, Into: created,
		Body: newTable{entry{key.Name, external, "DELTA"}, c.catalog, key.Namespace[0], t.Location, t.Columns, t.Comment, t.Properties}}
	err := c.Do(ctx, request)
	if errors.Is(err, ice.ErrNoSuchNamespace) {
		err = c.Do(ctx, webapi.Request{Method: http.MethodPost, Path: "/schemas", Changes: true, Body: map[string]string{"name": key.Namespace[0], "catalog_name": c.catalog}})
		if err == nil || errors.Is(err, ice.ErrNamespaceAlreadyExists) || errors.Is(err, ice.ErrTableAlreadyExists) {
			err = c.Do(ctx, request)
		}
	}
	if errors.Is(err, ice.ErrTableAlreadyExists) {
		err = fault.Mark(driver.ErrConflict, err)
	}
	return created.pointer(), err
}

func (c *client) Release(ctx context.Context, key driver.Key, base mirrored.Entry) error {
	_, err := c.remove(ctx, key, base)
	return err
}

// remove returns the record that it deleted. The deletion takes no condition, so it looks just before.
func (c *client) remove(ctx context.Context, key driver.Key, base mirrored.Entry) (*table, error) {
	t, err := c.table(ctx, key)
	if err != nil {
		return nil, err
	}
	if base.Mark == nil || t.pointer() != base.Pointer {
		return nil, driver.ErrConflict
	}
	ctx, cancel := wait.InFlight(ctx)
	defer cancel()
	err = c.Do(ctx, webapi.Request{Method: http.MethodDelete, Path: "/tables/" + c.fullName(2, key.Levels()), Changes: true})
	if errors.Is(err, ice.ErrNoSuchTable) {
		return nil, driver.ErrConflict
	}
	return t, err
}

// columnsOf keeps each field's own JSON, which holds its physical name.
func columnsOf(d *driver.Description) ([]column, error) {
	var schema struct{ Fields []json.RawMessage }
	if err := json.Unmarshal([]byte(d.Delta.SchemaJSON), &schema); err != nil {
		return nil, fault.Mark(iceberg.ErrInvalidArgument, err)
	}
	columns := make([]column, len(schema.Fields))
	for i, text := range schema.Fields {
		f, err := sparkschema.ParseField(string(text))
		if err != nil {
			return nil, fault.Errorf(iceberg.ErrInvalidArgument, "column %d: %w", i, err)
		}
		c := column{Name: f.Name, Text: f.SQLType(), JSON: string(text), Position: i, Comment: f.Comment(), Nullable: new(f.Nullable == nil || *f.Nullable)}
		word := strings.ToUpper(f.Type.Name[:strings.IndexAny(f.Type.Name+" ", "( ")])
		if c.Kind = typeNames[word]; c.Kind == "" {
			return nil, fault.Errorf(errors.ErrUnsupported, "Unity has no type for the column %q, which is %s", f.Name, c.Text)
		}
		_, _ = fmt.Sscanf(strings.ReplaceAll(c.Text, " ", ""), "decimal(%d,%d)", &c.Precision, &c.Scale) // other types have neither
		if at := slices.Index(d.PartitionKeys, f.Name); at >= 0 {
			c.Partition = &at
		}
		columns[i] = c
	}
	return columns, nil
}

// typeNames has Unity's name for each of Delta's.
var typeNames = func() map[string]string {
	names := map[string]string{"INTEGER": "INT", "VOID": "NULL", "VARCHAR": "STRING"}
	for name := range strings.FieldsSeq("BOOLEAN BYTE SHORT LONG FLOAT DOUBLE DECIMAL DATE TIMESTAMP TIMESTAMP_NTZ STRING CHAR BINARY ARRAY MAP STRUCT VARIANT INTERVAL") {
		names[name] = name
	}
	return names
}()
