package change_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/lake"
	"github.com/lakedial/lakedial/internal/testing/handmade"
	"github.com/lakedial/lakedial/internal/testing/model"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

var (
	id    = catalog.Identifier{"db", "t"}
	types = iceberg.PrimitiveTypes
)

type work = func(context.Context, *catalog.Tx) error

// kind is a format version and a write.delete.mode.
type kind struct {
	version int
	mode    string
}

var (
	plain       = kind{2, table.WriteModeCopyOnWrite}
	byPositions = kind{2, table.WriteModeMergeOnRead}
	byVectors   = kind{3, table.WriteModeMergeOnRead}
)

func (k kind) rewrites() bool { return k.version == 1 || k.mode == table.WriteModeCopyOnWrite }

func eachKind(t *testing.T, test func(*testing.T, kind)) {
	for version := 1; version <= 3; version++ {
		for _, mode := range []string{table.WriteModeCopyOnWrite, table.WriteModeMergeOnRead} {
			t.Run(fmt.Sprint("v", version, "/", mode), func(t *testing.T) { test(t, kind{version, mode}) })
		}
	}
}

// fixture is a table with the columns id and v, whose rows get ids from 1.
type fixture struct {
	*testing.T
	c         catalog.Catalog
	warehouse string
	lastID    int64
}

func newFixture(t *testing.T, k kind, v iceberg.Type, props ...string) *fixture {
	f := emptyFixture(t, t.TempDir())
	f.create(k, handmade.Optional(2, "v", v), props...)
	return f
}

func emptyFixture(t *testing.T, warehouse string) *fixture {
	return &fixture{T: t, warehouse: warehouse, c: testkit.Open(t, map[string]string{"type": "hadoop", "warehouse": warehouse})}
}

func (f *fixture) create(k kind, v iceberg.NestedField, props ...string) {
	require.NoError(f, f.c.CreateNamespace(f.Context(), id[:1], nil))
	given := testkit.With(map[string]string{"format-version": strconv.Itoa(k.version), table.WriteDeleteModeKey: k.mode}, props...)
	_, err := f.c.CreateTable(f.Context(), id, iceberg.NewSchema(0, idColumn, v), catalog.WithProperties(given))
	require.NoError(f, err)
}

var idColumn = handmade.Required(1, "id", types.Int64)

// foreign returns a fixture whose table another writer is yet to publish.
func foreign(t *testing.T, k kind, v iceberg.Type) (*fixture, *handmade.Table) {
	f := emptyFixture(t, t.TempDir())
	theirs := handmade.New(testkit.WriteLocal, f.warehouse+"/db/t", k.version, idColumn, handmade.Optional(2, "v", v))
	theirs.Properties[table.WriteDeleteModeKey] = k.mode
	return f, theirs
}

func (f *fixture) load() *table.Table { return testkit.Load(f, f.c, id) }

func (f *fixture) try(fn work) error {
	_, err := catalog.Transact(f.Context(), f.c, id, fn)
	return err
}

func (f *fixture) do(fn work) {
	f.Helper()
	require.NoError(f, f.try(fn))
}

// refuses checks that a transaction fails as a bad argument, and leaves the table and its folder as they were.
func (f *fixture) refuses(message string, fn work) {
	f.Helper()
	before := testkit.Files(f, f.load())
	err := f.try(fn)
	require.ErrorIs(f, err, iceberg.ErrInvalidArgument)
	require.ErrorContains(f, err, message)
	require.Equal(f, before, testkit.Files(f, f.load()))
}

// rows gives the values of v the next ids.
func (f *fixture) rows(values ...any) (rows []handmade.Row) {
	for _, v := range values {
		if n, ok := v.(int); ok {
			v = int64(n)
		}
		f.lastID++
		rows = append(rows, handmade.Row{1: f.lastID, 2: v})
	}
	return rows
}

func (f *fixture) reader(values ...any) array.RecordReader {
	return handmade.Reader(f.load().Schema().Fields(), f.rows(values...))
}

func (f *fixture) appending(values ...any) work {
	return func(ctx context.Context, tx *catalog.Tx) error { return tx.Append(ctx, f.reader(values...), nil) }
}

func (f *fixture) where(filter string) iceberg.BooleanExpression {
	return testkit.Where(f, filter).Filter
}

func (f *fixture) deleting(filter string) work {
	return func(ctx context.Context, tx *catalog.Tx) error { return tx.Delete(ctx, f.where(filter), nil) }
}

func (f *fixture) overwriting(filter string, values ...any) work {
	return func(ctx context.Context, tx *catalog.Tx) error {
		return tx.Overwrite(ctx, f.reader(values...), f.where(filter), nil)
	}
}

func altering(edit func(*table.UpdateSchema)) work {
	return func(_ context.Context, tx *catalog.Tx) error {
		schema := tx.UpdateSchema(true, true)
		edit(schema)
		return schema.Commit()
	}
}

func dropping(path ...string) work {
	return altering(func(s *table.UpdateSchema) { s.DeleteColumn(path) })
}

func adding(name string, t iceberg.Type) work {
	return altering(func(s *table.UpdateSchema) { s.AddColumn([]string{name}, t, "", false, nil) })
}

func renamingV(to string) work {
	return altering(func(s *table.UpdateSchema) { s.RenameColumn([]string{"v"}, to) })
}

func retype(t iceberg.Type) table.ColumnUpdate {
	return table.ColumnUpdate{FieldType: iceberg.Optional[iceberg.Type]{Valid: true, Val: t}}
}

func partitioning(column string, transform iceberg.Transform, name string) work {
	return func(_ context.Context, tx *catalog.Tx) error {
		return tx.UpdateSpec(true).AddField(column, transform, name).Commit()
	}
}

var byV = partitioning("v", iceberg.IdentityTransform{}, "v")

func sortBy(tx *catalog.Tx, column string, descending bool) error {
	staged, err := tx.StagedTable()
	if err != nil {
		return err
	}
	source, _ := staged.Schema().FindFieldByName(column)
	field := table.SortField{SourceIDs: []int{source.ID}, Transform: iceberg.IdentityTransform{}, Direction: table.SortASC,
		NullOrder: table.NullsFirst}
	if descending {
		field.Direction = table.SortDESC
	}
	order, err := table.NewSortOrder(1, []table.SortField{field})
	if err != nil {
		return err
	}
	return tx.ReplaceSortOrder(order)
}

func inTurn(steps ...work) work {
	return func(ctx context.Context, tx *catalog.Tx) error {
		for _, step := range steps {
			if err := step(ctx, tx); err != nil {
				return err
			}
		}
		return nil
	}
}

// holds checks the ids of the table's rows.
func (f *fixture) holds(ids ...int64) {
	f.Helper()
	require.Equal(f, append([]int64{}, ids...), testkit.Scanned(f, testkit.OpenTable(f, f.c, id), lake.Query{}))
}

func (f *fixture) finds(filter string, ids ...int64) {
	f.Helper()
	require.Equal(f, append([]int64{}, ids...), testkit.Scanned(f, testkit.OpenTable(f, f.c, id), testkit.Where(f, filter)), filter)
}

// column returns a column's values, in the order of their ids.
func (f *fixture) column(name string) (values []string) {
	f.Helper()
	rows, err := testkit.OpenTable(f, f.c, id).Scan(f.Context(), lake.Query{Columns: []string{"id", name}})
	require.NoError(f, err)
	defer rows.Release()
	byID := map[int64]string{}
	for rows.Next() {
		for _, row := range handmade.FromArrow([]iceberg.NestedField{idColumn, {ID: 2}}, rows.RecordBatch()) {
			byID[row[1].(int64)] = model.Spell(row[2])
		}
	}
	require.NoError(f, rows.Err())
	for _, n := range slices.Sorted(maps.Keys(byID)) {
		values = append(values, byID[n])
	}
	return values
}

func (f *fixture) tasks() []table.FileScanTask {
	f.Helper()
	tasks, err := catalog.Scan(f.load()).PlanFiles(f.Context())
	require.NoError(f, err)
	return tasks
}

func (f *fixture) total(name string) int {
	return f.load().CurrentSnapshot().Summary.Properties.GetInt("total-"+name, -1)
}

// outside writes a Parquet file with no field ids, whose second column has a name and a type.
func (f *fixture) outside(name string, t iceberg.Type, times handmade.Times, values ...any) string {
	fields := []iceberg.NestedField{idColumn, handmade.Optional(2, name, t)}
	content, _ := handmade.Parquet(fields, f.rows(values...), handmade.Layout{NoIDs: true, Times: times})
	location := f.TempDir() + "/outside.parquet"
	require.NoError(f, testkit.WriteLocal(location, content))
	return location
}

func addingFiles(locations ...string) work {
	return func(ctx context.Context, tx *catalog.Tx) error { return tx.AddFiles(ctx, locations, nil, false) }
}
