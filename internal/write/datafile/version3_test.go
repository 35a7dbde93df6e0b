package datafile_test

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/apache/arrow-go/v18/parquet/variant"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/internal/read"
	"github.com/lakedial/lakedial/internal/testing/handmade"
	"github.com/lakedial/lakedial/internal/write/datafile"
)

func TestVariantsAreStoredShreddedOrNot(t *testing.T) {
	const document = `{"a":1,"b":["x",null]}`
	for _, given := range []*extensions.VariantType{
		extensions.NewDefaultVariantType(), extensions.NewShreddedVariantType(arrow.StructOf(nullable("a", numbers.Int64))),
	} {
		value, err := variant.ParseJSON(document, false)
		require.NoError(t, err)
		b := extensions.NewVariantBuilder(memory.DefaultAllocator, given)
		b.AppendNull()
		b.Append(value)
		f := newFixture(t, iceberg.VariantType{})
		f.format = 3
		files, err := f.tryBatches(withIDs(b.NewArray()))
		require.NoError(t, err)
		stored := f.batches(whole(files[0]), read.Query{})[0].Column(1).(*extensions.VariantArray)
		require.True(t, stored.IsNull(0))
		value, err = stored.Value(1)
		require.NoError(t, err)
		require.JSONEq(t, document, value.String())
		group := f.footer(files[0]).MetaData().Schema.Root().Field(1).(*schema.GroupNode)
		require.Equal(t, schema.VariantLogicalType{}, group.LogicalType())
		require.Equal(t, []int32{2, -1, -1}, []int32{group.FieldID(), group.Field(0).FieldID(), group.Field(1).FieldID()})
		require.Equal(t, map[int]int64{1: 2}, files[0].ValueCounts())
		_, err = datafile.Describe(t.Context(), f.target(), files[0].FilePath())
		require.NoError(t, err)
	}
}

func TestSpatialValuesKeepTheirSystem(t *testing.T) {
	const origin = "\x01\x01\x00\x00\x00" + "\x00\x00\x00\x00\x00\x00\x00\x00" + "\x00\x00\x00\x00\x00\x00\x00\x00"
	wkb := as(texts.Binary, handmade.ToArrow([]iceberg.NestedField{{ID: 2, Type: types.Binary}}, rowsOf(nil, origin)).Column(0))
	typed := func(of iceberg.Type) arrow.Array {
		extension, err := table.TypeToArrowType(of, false, false)
		require.NoError(t, err)
		return as(extension, wkb)
	}
	mercator, err := iceberg.GeometryTypeOf("srid:3857")
	require.NoError(t, err)
	for column, logical := range map[iceberg.Type]string{
		iceberg.GeometryType{}: "Geometry", iceberg.GeographyType{}: "Geography", mercator: "srid:3857",
	} {
		f := newFixture(t, column)
		f.format, f.props["write.parquet.page-version"] = 3, "2"
		if !column.Equals(mercator) {
			f.requireRefused(withIDs(typed(mercator)), "srid:3857")
		}
		f.requireStored(wkb, nil, origin)
		f.requireStored(typed(column), nil, origin)
		files, err := f.tryBatches(withIDs(wkb))
		require.NoError(t, err)
		require.Contains(t, f.footer(files[0]).MetaData().Schema.Column(1).LogicalType().String(), logical)
		require.Equal(t, int64(1), files[0].NullValueCounts()[2])
		require.NotContains(t, files[0].LowerBoundValues(), 2)
	}

	defined, err := iceberg.GeometryTypeOf("projjson:site")
	require.NoError(t, err)
	f := newFixture(t, defined)
	f.format, f.props["site"] = 3, `{"type": "EngineeringCRS"}`
	_, err = f.tryBatches(withIDs(wkb))
	require.NoError(t, err)
}

func TestUnknownColumnIsLeftOutWhereParquetAllows(t *testing.T) {
	f := newFixture(t, types.Unknown)
	f.format = 3
	files := f.partitionBy(iceberg.IdentityTransform{}).write(rowsOf(nil, nil))
	require.Equal(t, 1, f.footer(files[0]).MetaData().Schema.NumColumns())
	require.Equal(t, spell(rowsOf(nil, nil)), spell(f.read(files...)))

	for column, rows := range map[iceberg.Type][]handmade.Row{
		&iceberg.ListType{ElementID: 3, Element: types.Unknown}:   rowsOf(nil, []any{}, []any{nil, nil}),
		handmade.Struct(handmade.Optional(3, "u", types.Unknown)): rowsOf(nil, handmade.Row{3: nil}),
	} {
		f := newFixture(t, column)
		f.format = 3
		require.Equal(t, spell(rows), spell(f.read(f.write(rows)...)))
	}
}

func TestRowLineageIsStoredOnVersion3(t *testing.T) {
	f := newFixture(t, types.String)
	f.format = 3
	wide := iceberg.SchemaWithRowLineage(f.schema())
	rowID, updated := iceberg.RowIDFieldID, iceberg.LastUpdatedSequenceNumberFieldID
	rows := []handmade.Row{{1: int64(1), 2: "a", rowID: int64(70), updated: int64(3)}, {1: int64(2), 2: "b", rowID: nil, updated: nil}}
	files, err := datafile.Write(t.Context(), f.target(), datafile.Conform(handmade.Reader(wide.Fields(), rows), wide))
	require.NoError(t, err)
	stored := f.batches(whole(files[0]), read.Query{Projection: wide})[0]
	require.Equal(t, spell(rows), spell(handmade.FromArrow(wide.Fields(), stored)))

	f.format = 2
	_, err = datafile.Write(t.Context(), f.target(), array.IterFromReader(handmade.Reader(wide.Fields(), rows)))
	require.ErrorIs(t, err, iceberg.ErrInvalidArgument)
}
