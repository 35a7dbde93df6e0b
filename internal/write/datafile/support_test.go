package datafile_test

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"math/big"
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/iceberg-go"
	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/predicate"
	"github.com/lakedial/lakedial/internal/read"
	"github.com/lakedial/lakedial/internal/testing/handmade"
	"github.com/lakedial/lakedial/internal/testing/model"
	"github.com/lakedial/lakedial/internal/wire/split"
	"github.com/lakedial/lakedial/internal/write/datafile"
	"github.com/lakedial/lakedial/storage"
)

var types = iceberg.PrimitiveTypes

// fixture is a table's definition, which a test may change until it writes.
type fixture struct {
	t        *testing.T
	files    *fileio.FileSystem
	location string
	format   int
	fields   []iceberg.NestedField
	spec     []iceberg.PartitionField
	order    []table.SortField
	props    iceberg.Properties
	// create makes each file. It does not wait for the disk, as a store would.
	create func(name string) (io.WriteCloser, error)
}

// newFixture has the columns id and v.
func newFixture(t *testing.T, v iceberg.Type) *fixture {
	store, err := storage.Open(t.Context(), nil)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	return &fixture{t: t, files: (*fileio.FileSystem)(store), location: t.TempDir(), format: 2, props: iceberg.Properties{},
		create: createLocal, fields: []iceberg.NestedField{handmade.Required(1, "id", types.Int64), handmade.Optional(2, "v", v)}}
}

func createLocal(name string) (io.WriteCloser, error) {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return nil, err
	}
	return os.Create(name)
}

type creatingFS struct {
	fileio.FS
	create func(name string) (io.WriteCloser, error)
}

func (c creatingFS) Create(name string) (icebergio.FileWriter, error) {
	w, err := c.create(name)
	return struct {
		io.WriteCloser
		io.ReaderFrom
	}{WriteCloser: w}, err
}

func (f *fixture) partitionBy(transform iceberg.Transform) *fixture {
	f.spec = []iceberg.PartitionField{{SourceIDs: []int{2}, FieldID: 1000, Name: "p", Transform: transform}}
	return f
}

func ascending(id int) []table.SortField {
	return []table.SortField{
		{SourceIDs: []int{id}, Transform: iceberg.IdentityTransform{}, Direction: table.SortASC, NullOrder: table.NullsLast}}
}

func (f *fixture) schema() *iceberg.Schema { return iceberg.NewSchema(0, f.fields...) }

// target keeps the ids of the fields, which table.NewMetadata would give out anew.
func (f *fixture) target() datafile.Target {
	b, err := table.NewMetadataBuilder(f.format)
	require.NoError(f.t, err)
	order := table.UnsortedSortOrder
	if len(f.order) > 0 {
		order, err = table.NewSortOrder(1, f.order)
		require.NoError(f.t, err)
	}
	for _, err := range []error{
		b.AddSchema(f.schema()), b.SetCurrentSchemaID(-1), b.AddPartitionSpec(new(iceberg.NewPartitionSpec(f.spec...)), true),
		b.SetDefaultSpecID(-1), b.AddSortOrder(&order), b.SetDefaultSortOrderID(-1), b.SetLoc(f.location), b.SetProperties(f.props),
	} {
		require.NoError(f.t, err)
	}
	meta, err := b.Build()
	require.NoError(f.t, err)
	return datafile.Target{Metadata: meta, FS: func(ctx context.Context) (icebergio.IO, error) {
		return creatingFS{f.files.FS(ctx), f.create}, nil
	}}
}

// rowsOf gives the values of v ids from 1.
func rowsOf(values ...any) (rows []handmade.Row) {
	for i, v := range values {
		rows = append(rows, handmade.Row{1: int64(i + 1), 2: v})
	}
	return rows
}

func numbered(n int, value func(i int) any) []handmade.Row {
	values := make([]any, n)
	for i := range values {
		values[i] = value(i)
	}
	return rowsOf(values...)
}

func readerOf(t *testing.T, batches ...arrow.RecordBatch) array.RecordReader {
	reader, err := array.NewRecordReader(batches[0].Schema(), batches)
	require.NoError(t, err)
	return reader
}

func (f *fixture) tryBatches(batches ...arrow.RecordBatch) ([]iceberg.DataFile, error) {
	return datafile.Write(f.t.Context(), f.target(), datafile.Conform(readerOf(f.t, batches...), f.schema()))
}

func (f *fixture) try(rows []handmade.Row) ([]iceberg.DataFile, error) {
	return f.tryBatches(handmade.ToArrow(f.fields, rows))
}

func (f *fixture) write(rows []handmade.Row) []iceberg.DataFile {
	f.t.Helper()
	files, err := f.try(rows)
	require.NoError(f.t, err)
	return files
}

func splitFile(f iceberg.DataFile) split.File {
	return split.File{Location: f.FilePath(), Encoding: split.Parquet, Size: f.FileSizeBytes(), Rows: f.Count()}
}

func (f *fixture) batches(s split.Split, q read.Query) (batches []arrow.RecordBatch) {
	f.t.Helper()
	reader, err := read.New(read.Table{Files: f.files, Schema: f.schema(), Mapping: f.schema().NameMapping()}, q)
	require.NoError(f.t, err)
	rows := reader.Read(f.t.Context(), s)
	defer rows.Release()
	for rows.Next() {
		rows.RecordBatch().Retain()
		batches = append(batches, rows.RecordBatch())
	}
	require.NoError(f.t, rows.Err())
	return batches
}

func (f *fixture) scan(s split.Split, filter *predicate.Expr) (rows []handmade.Row) {
	f.t.Helper()
	for _, batch := range f.batches(s, read.Query{Filter: filter}) {
		rows = append(rows, handmade.FromArrow(f.fields, batch)...)
	}
	return rows
}

func whole(f iceberg.DataFile) split.Split { return split.Split{File: splitFile(f), Length: -1} }

func (f *fixture) read(files ...iceberg.DataFile) (rows []handmade.Row) {
	f.t.Helper()
	for _, file := range files {
		rows = append(rows, f.scan(whole(file), nil)...)
	}
	return rows
}

func spell(rows []handmade.Row) (lines []string) {
	for _, row := range rows {
		lines = append(lines, model.Spell(row))
	}
	return lines
}

func (f *fixture) footer(data iceberg.DataFile) *file.Reader {
	reader, err := file.OpenParquetFile(data.FilePath(), false)
	require.NoError(f.t, err)
	f.t.Cleanup(func() { require.NoError(f.t, reader.Close()) })
	return reader
}

// plain turns a partition value or a literal's into what package handmade has for it.
func plain(v any) any {
	switch v := v.(type) {
	case int32:
		return int64(v)
	case float32:
		return float64(v)
	case iceberg.Date:
		return handmade.Date(v)
	case iceberg.Time:
		return int64(v)
	case iceberg.Timestamp:
		return int64(v)
	case iceberg.TimestampNano:
		return int64(v)
	case []byte:
		return string(v)
	case uuid.UUID:
		return string(v[:])
	case iceberg.Decimal:
		return v.Val.BigInt()
	case iceberg.DecimalLiteral:
		return v.Val.BigInt()
	case nil, bool, int64, float64, string, *big.Int:
		return v
	}
	panic(fmt.Sprintf("a value of the type %T", v))
}

func bound(t *testing.T, of iceberg.Type, raw []byte) any {
	if raw == nil {
		return nil
	}
	literal, err := iceberg.LiteralFromBytes(of, raw)
	require.NoError(t, err)
	return plain(literal.Any())
}

func filesUnder(t *testing.T, dir string) (names []string) {
	require.NoError(t, filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	return names
}
