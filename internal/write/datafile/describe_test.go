package datafile_test

import (
	"errors"
	"math"
	"math/big"
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/internal/testing/handmade"
	"github.com/lakedial/lakedial/internal/testing/model"
	"github.com/lakedial/lakedial/internal/write/datafile"
)

func (f *fixture) describeContent(name string, content []byte) (iceberg.DataFile, error) {
	location := filepath.Join(f.location, name)
	require.NoError(f.t, os.MkdirAll(filepath.Dir(location), 0o700))
	require.NoError(f.t, os.WriteFile(location, content, 0o600))
	return datafile.Describe(f.t.Context(), f.target(), location)
}

// describe has another program write a file with the table's column id, and its own v.
func (f *fixture) describe(v iceberg.NestedField, layout handmade.Layout, values ...any) (iceberg.DataFile, error) {
	content, _ := handmade.Parquet([]iceberg.NestedField{f.fields[0], v}, rowsOf(values...), layout)
	return f.describeContent("theirs.parquet", content)
}

func vOf(t iceberg.Type) iceberg.NestedField { return handmade.Optional(2, "v", t) }

func TestBoundsAreInTheTablesUnits(t *testing.T) {
	const in2022 = int64(1_650_000_000_000_000)
	for _, c := range []struct {
		column, stored iceberg.Type
		layout         handmade.Layout
		values, bounds []any
	}{
		{types.Timestamp, types.Timestamp, handmade.Layout{Times: handmade.Milliseconds},
			[]any{in2022, int64(-1000)}, []any{-1000, in2022}},
		{types.Timestamp, types.Timestamp, handmade.Layout{Times: handmade.Nanoseconds}, []any{in2022, nil}, []any{in2022, in2022}},
		{types.TimestampTz, types.TimestampTz, handmade.Layout{Times: handmade.Int96}, []any{in2022, int64(-1)}, []any{-1, in2022}},
		{types.Int64, types.Int32, handmade.Layout{GroupRows: 1}, []any{int64(5), nil, int64(-5)}, []any{-5, 5}},
		{iceberg.DecimalTypeOf(30, 2), cents, handmade.Layout{}, []any{big.NewInt(-129), big.NewInt(1)}, []any{-129, 1}},
		{types.Float64, types.Float32, handmade.Layout{}, []any{0.0, math.NaN()}, []any{math.Copysign(0, -1), 0.0}},
		{types.Int64, types.Int64, handmade.Layout{Metrics: handmade.NoMetrics}, []any{int64(5)}, []any{nil, nil}},
	} {
		file, err := newFixture(t, c.column).describe(vOf(c.stored), c.layout, c.values...)
		require.NoError(t, err)
		require.Equal(t, model.Spell(c.bounds),
			model.Spell([]any{bound(t, c.column, file.LowerBoundValues()[2]), bound(t, c.column, file.UpperBoundValues()[2])}))
		require.Empty(t, file.NaNValueCounts(), "a footer does not have them")
		_, counted := file.NullValueCounts()[2]
		require.Equal(t, c.layout.Metrics != handmade.NoMetrics, counted)
	}
}

func TestPartitionThatTheFooterProvesNeedsNoRows(t *testing.T) {
	f := newFixture(t, types.Int64).partitionBy(iceberg.TruncateTransform{Width: 10})
	content, offsets := handmade.Parquet(f.fields, rowsOf(int64(-1), int64(-10)), handmade.Layout{GroupRows: 1})
	clear(content[offsets[0]:offsets[1]])
	file, err := f.describeContent("proven.parquet", content)
	require.NoError(t, err)
	require.Equal(t, map[int]any{1000: int64(-10)}, file.Partition())

	_, err = f.partitionBy(iceberg.BucketTransform{NumBuckets: 1}).describeContent("unproven.parquet", content)
	require.ErrorContains(t, err, "unproven.parquet")
}

func TestFileThatAScanWouldRefuseIsRefused(t *testing.T) {
	required := newFixture(t, types.Int64)
	required.fields[1].Required = true
	for _, layout := range []handmade.Layout{{}, {Metrics: handmade.NoMetrics}} {
		_, err := required.describe(vOf(types.Int64), layout, int64(1), nil)
		require.ErrorContains(t, err, "column v is required")
		_, err = required.describe(vOf(types.Int64), layout, int64(1))
		require.NoError(t, err)
	}
	content, _ := handmade.Parquet(required.fields[:1], rowsOf(nil), handmade.Layout{})
	_, err := required.describeContent("lacking.parquet", content)
	require.ErrorContains(t, err, "lacks the column v")
	_, err = required.describeContent("cut.parquet", content[:len(content)-1])
	require.ErrorContains(t, err, "cut.parquet")
	_, err = newFixture(t, point).describe(vOf(handmade.Struct(handmade.Optional(3, "x", types.Int64))), handmade.Layout{}, handmade.Row{})
	require.ErrorContains(t, err, "column v.x is required")

	for _, c := range []struct {
		column, stored iceberg.Type
		values         []any
	}{
		{types.Int32, types.Int64, []any{int64(1)}},
		{types.Timestamp, types.TimestampNs, []any{int64(0), int64(1), int64(1000)}},
		{cents, iceberg.DecimalTypeOf(9, 2), []any{big.NewInt(100000)}},
	} {
		_, err := newFixture(t, c.column).describe(vOf(c.stored), handmade.Layout{}, c.values...)
		require.ErrorIs(t, err, errors.ErrUnsupported)
		require.ErrorContains(t, err, "column v ")
	}
}

func TestColumnsGoByIDOrByTheMapping(t *testing.T) {
	f, noIDs := newFixture(t, types.Int64), handmade.Layout{NoIDs: true}
	old := handmade.Optional(2, "old", types.Int64)
	_, err := f.describe(old, noIDs, int64(7))
	require.ErrorIs(t, err, iceberg.ErrInvalidArgument)
	require.ErrorContains(t, err, "it has a column old")

	f.props["schema.name-mapping.default"] = `[{"field-id": 1, "names": ["id"]}, {"field-id": 2, "names": ["v", "old"]}]`
	for _, layout := range []handmade.Layout{noIDs, {}} {
		file, err := f.describe(old, layout, int64(7))
		require.NoError(t, err)
		require.Equal(t, int64(7), bound(t, types.Int64, file.LowerBoundValues()[2]))
	}

	swapped, _ := handmade.Parquet([]iceberg.NestedField{handmade.Required(1, "v", types.Int64), handmade.Optional(2, "id", types.Int64)},
		rowsOf(int64(7)), handmade.Layout{})
	_, err = f.describeContent("swapped.parquet", swapped)
	require.ErrorContains(t, err, "its column v has the field id 1")
}

func TestPartitionThatIsOnlyInThePathIsNotTakenForNull(t *testing.T) {
	f := newFixture(t, types.String).partitionBy(iceberg.IdentityTransform{})
	content, _ := handmade.Parquet(f.fields[:1], rowsOf(nil), handmade.Layout{})
	_, err := f.describeContent("p=west/hive.parquet", content)
	require.ErrorContains(t, err, "only in its path")
	file, err := f.describeContent("older.parquet", content)
	require.NoError(t, err)
	require.Equal(t, map[int]any{1000: nil}, file.Partition())
}
