package testkit

import (
	"context"
	"io/fs"
	"iter"
	"path"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
)

// Schema has one column, id.
func Schema() *iceberg.Schema {
	return iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.PrimitiveTypes.Int64})
}

// NewTable creates a table of Schema, and its namespace if need be. pairs are its properties.
func NewTable(t testing.TB, c catalog.Catalog, id catalog.Identifier, pairs ...string) *table.Table {
	t.Helper()
	if err := c.CreateNamespace(t.Context(), id[:len(id)-1], nil); err != nil {
		require.ErrorIs(t, err, catalog.ErrNamespaceAlreadyExists)
	}
	created, err := c.CreateTable(t.Context(), id, Schema(), catalog.WithProperties(With(nil, pairs...)))
	require.NoError(t, err)
	return created
}

// Reader returns rows of Schema.
func Reader(ids ...int64) array.RecordReader {
	schema := arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64, Nullable: true}}, nil)
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	builder.Field(0).(*array.Int64Builder).AppendValues(ids, nil)
	reader, err := array.NewRecordReader(schema, []arrow.RecordBatch{builder.NewRecordBatch()})
	if err != nil {
		panic(err)
	}
	return reader
}

// Append adds rows through Transact.
func Append(ctx context.Context, c catalog.Catalog, id catalog.Identifier, ids ...int64) error {
	_, err := catalog.Transact(ctx, c, id, func(ctx context.Context, tx *catalog.Tx) error {
		return tx.Append(ctx, Reader(ids...), nil)
	})
	return err
}

// Load loads a table that must be there.
func Load(t testing.TB, c catalog.Catalog, id catalog.Identifier) *table.Table {
	t.Helper()
	loaded, err := c.LoadTable(t.Context(), id)
	require.NoError(t, err)
	return loaded
}

// Rows scans the first column of a table, and sorts it. It uses iceberg-go's reader, as a second witness beside ours.
func Rows(t testing.TB, tbl *table.Table, opts ...table.ScanOption) []int64 {
	t.Helper()
	return rowsOf(t, tbl.Scan(opts...).ToArrowRecords)
}

func rowsOf(t testing.TB, scan func(context.Context) (*arrow.Schema, iter.Seq2[arrow.RecordBatch, error], error)) []int64 {
	t.Helper()
	_, batches, err := scan(t.Context())
	require.NoError(t, err)
	ids := []int64{}
	for batch, err := range batches {
		require.NoError(t, err)
		ids = append(ids, batch.Column(0).(*array.Int64).Int64Values()...)
		batch.Release()
	}
	slices.Sort(ids)
	return ids
}

// Files lists everything under a table's location.
func Files(t testing.TB, tbl *table.Table) []string {
	t.Helper()
	found := []string{}
	require.NoError(t, FS(t, tbl).(icebergio.ListableIO).WalkDir(tbl.Location(), func(name string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			found = append(found, name)
		}
		return err
	}))
	slices.Sort(found)
	return found
}

// FS returns a table's file system.
func FS(t testing.TB, tbl *table.Table) icebergio.WriteFileIO {
	t.Helper()
	fsys, err := tbl.FS(t.Context())
	require.NoError(t, err)
	return fsys.(icebergio.WriteFileIO)
}

// RequireTidy checks that the files under a table's location are those that its metadata reaches, no more and no fewer.
// The metadata log must be whole.
func RequireTidy(t testing.TB, tbl *table.Table) {
	t.Helper()
	fsys := FS(t, tbl)
	reached := []string{tbl.MetadataLocation()}
	for entry := range tbl.Metadata().PreviousFiles() {
		reached = append(reached, entry.MetadataFile)
	}
	seen := map[string]bool{}
	for _, s := range tbl.Metadata().Snapshots() {
		manifests, err := s.Manifests(fsys)
		require.NoError(t, err)
		reached = append(reached, s.ManifestList)
		for _, m := range manifests {
			if seen[m.FilePath()] {
				continue
			}
			seen[m.FilePath()], reached = true, append(reached, m.FilePath())
			for _, entry := range All(t, m.Entries(fsys, true)) {
				reached = append(reached, entry.DataFile().FilePath())
			}
		}
	}
	slices.Sort(reached)
	stored := slices.DeleteFunc(Files(t, tbl), func(name string) bool { return path.Base(name) == "version-hint.text" })
	require.Equal(t, slices.Compact(reached), stored, "the files that the metadata reaches, and those that are stored")
}
