package keys_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/lake"
	"github.com/lakedial/lakedial/internal/core"
	"github.com/lakedial/lakedial/internal/format/iceberg/manifest"
	"github.com/lakedial/lakedial/internal/testing/handmade"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	"github.com/lakedial/lakedial/internal/write/change"
	"github.com/lakedial/lakedial/internal/write/keys"
	_ "github.com/lakedial/lakedial/jdbc"
)

var (
	orders = catalog.Identifier{"sales", "orders"}
	types  = iceberg.PrimitiveTypes
	idAndV = []iceberg.NestedField{handmade.Optional(1, "id", types.Int64), handmade.Optional(2, "v", types.String)}
)

const cacheSize = "meta.cache.iceberg.key.max-weight"

// fixture is one table, in memory.
type fixture struct {
	*testing.T
	catalog.Catalog
}

func open(t *testing.T, block ...string) fixture {
	f := fixture{t, testkit.Open(t, testkit.With(map[string]string{
		"iceberg.catalog.type": "jdbc", "uri": "jdbc:sqlite::memory:", "warehouse": "mem://lake/warehouse",
	}, block...))}
	require.NoError(t, f.CreateNamespace(t.Context(), orders[:1], nil))
	return f
}

func newFixture(t *testing.T, version int, fields []iceberg.NestedField, block ...string) fixture {
	f := open(t, block...)
	_, err := f.CreateTable(t.Context(), orders, iceberg.NewSchema(0, fields...),
		catalog.WithProperties(iceberg.Properties{"format-version": fmt.Sprint(version)}))
	require.NoError(t, err)
	return f
}

func onEachVersion(t *testing.T, test func(t *testing.T, version int)) {
	for version := 1; version <= 3; version++ {
		t.Run(fmt.Sprint("v", version), func(t *testing.T) { test(t, version) })
	}
}

func (f fixture) load() *table.Table { return testkit.Load(f.T, f.Catalog, orders) }

func (f fixture) try(fn func(context.Context, *catalog.Tx) error) error {
	_, err := catalog.Transact(f.Context(), f.Catalog, orders, fn)
	return err
}

func (f fixture) do(fn func(context.Context, *catalog.Tx) error) {
	f.Helper()
	require.NoError(f, f.try(fn))
}

// columns returns the table's Arrow schema with every column nullable, or only the named columns. The name "gone" is a boolean.
func (f fixture) columns(names ...string) *arrow.Schema {
	all, err := table.SchemaToArrowSchema(f.load().Schema(), nil, false, false)
	require.NoError(f, err)
	fields := all.Fields()
	if len(names) > 0 {
		fields = nil
	}
	for _, name := range names {
		named, _ := all.FieldsByName(name)
		if name == "gone" {
			named = []arrow.Field{{Name: name, Type: arrow.FixedWidthTypes.Boolean}}
		}
		fields = append(fields, named...)
	}
	for i := range fields {
		fields[i].Nullable = true
	}
	return arrow.NewSchema(fields, nil)
}

// reader takes each batch as a JSON array.
func reader(t *testing.T, schema *arrow.Schema, batches ...string) array.RecordReader {
	var all []arrow.RecordBatch
	for _, text := range batches {
		batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(text))
		require.NoError(t, err)
		all = append(all, batch)
	}
	rows, err := array.NewRecordReader(schema, all)
	require.NoError(t, err)
	return rows
}

func (f fixture) append(rows string) {
	f.Helper()
	schema := f.columns()
	f.do(func(ctx context.Context, tx *catalog.Tx) error { return tx.Append(ctx, reader(f.T, schema, rows), nil) })
}

func (f fixture) upsert(rows string, key ...string) {
	f.Helper()
	schema := f.columns()
	f.do(func(ctx context.Context, tx *catalog.Tx) error {
		return tx.Upsert(ctx, reader(f.T, schema, rows), key...)
	})
}

func (f fixture) deleteKeys(rows string, key ...string) {
	f.Helper()
	schema := f.columns(key...)
	f.do(func(ctx context.Context, tx *catalog.Tx) error { return tx.DeleteKeys(ctx, reader(f.T, schema, rows)) })
}

// rows spells each row of the table, or some of its columns, as its values in JSON with spaces between them.
func (f fixture) rows(columns ...string) []string {
	batches, err := testkit.OpenTable(f.T, f.Catalog, orders).Scan(f.Context(), lake.Query{Columns: columns})
	require.NoError(f, err)
	defer batches.Release()
	var all []string
	for batches.Next() {
		batch := batches.RecordBatch()
		for row := range int(batch.NumRows()) {
			var values []string
			for _, c := range batch.Columns() {
				values = append(values, strings.Trim(asJSON(c.GetOneForMarshal(row)), `"`))
			}
			all = append(all, strings.Join(values, " "))
		}
	}
	require.NoError(f, batches.Err())
	return all
}

func asJSON(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		return fmt.Sprint(value)
	}
	return string(text)
}

func (f fixture) state(t *table.Table) change.Table {
	planning, err := core.Planning(f.Context(), t)
	require.NoError(f, err)
	return change.Table{Planning: planning, Snapshot: t.CurrentSnapshot(), FS: t.FS}
}

// write stores changes whose column "gone" marks deletes.
func (f fixture) write(rows array.RecordReader, columns ...string) (*keys.Batch, error) {
	t := f.load()
	key, err := keys.KeyOf(t.Schema(), columns)
	require.NoError(f, err)
	return keys.Write(f.Context(), f.state(t).Target(), key, rows, "gone")
}

func (f fixture) resolve(t *table.Table, batches ...*keys.Batch) (manifest.Change, error) {
	return keys.Resolve(f.Context(), f.state(t), core.KeyIndex(f.Context(), t), batches)
}

// commit applies batches as one group, as an appender does.
func (f fixture) commit(batches ...*keys.Batch) manifest.Change {
	f.Helper()
	t := f.load()
	files, err := f.resolve(t, batches...)
	require.NoError(f, err)
	snapshot, err := manifest.NewDraft(manifest.Recent{}).Build(f.Context(), t, t.CurrentSnapshot(), files)
	require.NoError(f, err)
	_, _, err = f.CommitTable(f.Context(), orders, nil, manifest.Updates(t.Metadata(), table.MainBranch, snapshot))
	require.NoError(f, err)
	return files
}
