package read_test

import (
	"fmt"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/lake"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/testing/handmade"
	"github.com/lakedial/lakedial/internal/testing/model"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	"github.com/lakedial/lakedial/storage"
)

var (
	types         = iceberg.PrimitiveTypes
	unpartitioned handmade.Partition
	plain         handmade.Layout
)

// fixture is a table of the columns id and v.
type fixture struct {
	*handmade.Table
	t      testing.TB
	store  *storage.Store
	lastID int64
}

func columns(v iceberg.Type) []iceberg.NestedField {
	return []iceberg.NestedField{handmade.Required(1, "id", types.Int64), handmade.Optional(2, "v", v)}
}

// newFixture starts a table on the disk.
func newFixture(t testing.TB, format int, v iceberg.Type) *fixture {
	store := (*storage.Store)(testkit.Storage(t, nil))
	return &fixture{Table: handmade.New(testkit.WriteLocal, t.TempDir(), format, columns(v)...), t: t, store: store}
}

// newRemoteFixture starts one at a location of a store.
func newRemoteFixture(t testing.TB, files *fileio.FileSystem, location string, v iceberg.Type) *fixture {
	write := func(location string, content []byte) error { return files.WriteFile(t.Context(), location, content) }
	return &fixture{Table: handmade.New(write, location, 2, columns(v)...), t: t, store: (*storage.Store)(files)}
}

// testkit.WriteLocal does not wait for the disk, as a store would.
// rows gives the values of v the next ids, which count from 1.
func (f *fixture) rows(values ...any) (rows []handmade.Row) {
	for _, v := range values {
		f.lastID++
		rows = append(rows, handmade.Row{1: f.lastID, 2: v})
	}
	return rows
}

// add commits one file, with no partition.
func (f *fixture) add(layout handmade.Layout, values ...any) *handmade.File {
	file := f.Data(unpartitioned, f.Fields(), f.rows(values...), layout)
	f.Add(file)
	return file
}

func (f *fixture) partitionByV() int {
	return f.SetSpec(iceberg.PartitionField{SourceIDs: []int{2}, FieldID: 1000, Name: "v", Transform: iceberg.IdentityTransform{}})
}

func (f *fixture) open() lake.Table {
	f.Publish()
	tbl, err := catalog.OpenLocation(f.t.Context(), f.store, f.Location)
	require.NoError(f.t, err)
	return tbl
}

func (f *fixture) query(where string, selected ...string) lake.Query {
	q := lake.Query{Columns: selected}
	if where != "" {
		var err error
		q.Filter, err = lake.ParseFilter(where)
		require.NoError(f.t, err)
	}
	return q
}

// scan returns the rows, in which the selected columns are the fields.
func (f *fixture) scan(tbl lake.Table, q lake.Query, fields ...iceberg.NestedField) (all []handmade.Row, _ error) {
	rows, err := tbl.Scan(f.t.Context(), q)
	if err != nil {
		return nil, err
	}
	defer rows.Release()
	for rows.Next() {
		all = append(all, handmade.FromArrow(fields, rows.RecordBatch())...)
	}
	return all, rows.Err()
}

// ids selects only them.
func (f *fixture) ids(where string) (ids []int64) {
	f.t.Helper()
	rows, err := f.scan(f.open(), f.query(where, "id"), f.Fields()[0])
	require.NoError(f.t, err)
	for _, row := range rows {
		ids = append(ids, row[1].(int64))
	}
	return ids
}

// requireValues holds v, in all rows, to some values.
func (f *fixture) requireValues(want ...any) {
	f.t.Helper()
	rows, err := f.scan(f.open(), lake.Query{}, f.Fields()...)
	require.NoError(f.t, err)
	var got []any
	for _, row := range rows {
		got = append(got, row[2])
	}
	require.Equal(f.t, model.Spell(want), model.Spell(got))
}

// failure is that of a scan of everything.
func (f *fixture) failure() error {
	f.t.Helper()
	_, err := f.scan(f.open(), lake.Query{})
	require.Error(f.t, err)
	return err
}

func (f *fixture) content(location string) []byte {
	content, err := (*fileio.FileSystem)(f.store).ReadFile(f.t.Context(), location)
	require.NoError(f.t, err)
	return content
}

func (f *fixture) overwrite(location string, content []byte) {
	require.NoError(f.t, testkit.WriteLocal(location, content))
}

// notes are texts of 64 bytes, whose order is not that of their rows.
func notes(n int) []any {
	all := make([]any, n)
	for i := range all {
		all[i] = note(int64(i + 1))
	}
	return all
}

func note(id int64) string { return fmt.Sprintf("%010d%054d", id*2654435761%4294967296, id) }
