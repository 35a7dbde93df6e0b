package datafile_test

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/float16"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/internal/testing/handmade"
	"github.com/lakedial/lakedial/internal/testing/model"
	"github.com/lakedial/lakedial/internal/write/datafile"
)

var (
	numbers, fixed, texts = arrow.PrimitiveTypes, arrow.FixedWidthTypes, arrow.BinaryTypes

	point   = handmade.Struct(handmade.Required(3, "x", types.Int64), handmade.Optional(4, "y", types.String))
	longs   = &iceberg.ListType{ElementID: 3, Element: types.Int64}
	points  = &iceberg.ListType{ElementID: 5, Element: point}
	byName  = &iceberg.MapType{KeyID: 5, KeyType: types.String, ValueID: 6, ValueType: point}
	cents   = iceberg.DecimalTypeOf(5, 2)
	xAndY   = arrow.StructOf(nullable("y", texts.LargeString), nullable("x", numbers.Int8))
	oneUUID = "\xf7\x9c\x3e\x09\x67\x7c\x4b\xbd\xa4\x79\x3f\x34\x9c\xb7\x85\xe7"
)

func nullable(name string, t arrow.DataType) arrow.Field {
	return arrow.Field{Name: name, Type: t, Nullable: true}
}

func arrayOf(t arrow.DataType, values string) arrow.Array {
	a, _, err := array.FromJSON(memory.DefaultAllocator, t, strings.NewReader("["+values+"]"))
	if err != nil {
		panic(err)
	}
	return a
}

// as gives an array's memory another type.
func as(t arrow.DataType, a arrow.Array) arrow.Array {
	d := a.Data()
	return array.MakeFromData(array.NewData(t, d.Len(), d.Buffers(), d.Children(), d.NullN(), d.Offset()))
}

func ticks(unit arrow.TimeUnit, zone, values string) arrow.Array {
	return as(&arrow.TimestampType{Unit: unit, TimeZone: zone}, arrayOf(numbers.Int64, values))
}

func dictionary(values arrow.Array, indexes string) arrow.Array {
	t := &arrow.DictionaryType{IndexType: numbers.Uint8, ValueType: values.DataType()}
	return array.NewDictionaryArray(t, arrayOf(t.IndexType, indexes), values)
}

func decimals(precision, scale int32, values ...decimal128.Num) arrow.Array {
	b := array.NewDecimal128Builder(memory.DefaultAllocator, &arrow.Decimal128Type{Precision: precision, Scale: scale})
	b.AppendValues(values, nil)
	return b.NewArray()
}

func batchOf(fields []arrow.Field, columns ...arrow.Array) arrow.RecordBatch {
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, int64(columns[0].Len()))
}

// withIDs has v before id, as the table has not.
func withIDs(v arrow.Array) arrow.RecordBatch {
	ids := array.NewInt32Builder(memory.DefaultAllocator)
	for i := range v.Len() {
		ids.Append(int32(i + 1))
	}
	return batchOf([]arrow.Field{nullable("v", v.DataType()), nullable("id", numbers.Int32)}, v, ids.NewArray())
}

func (f *fixture) requireStored(v arrow.Array, want ...any) {
	f.t.Helper()
	files, err := f.tryBatches(withIDs(v))
	require.NoError(f.t, err)
	require.ElementsMatch(f.t, spell(rowsOf(want...)), spell(f.read(files...)))
}

func (f *fixture) requireRefused(batch arrow.RecordBatch, message string) {
	f.t.Helper()
	_, err := f.tryBatches(batch)
	require.ErrorIs(f.t, err, iceberg.ErrInvalidArgument)
	require.ErrorContains(f.t, err, message)
	require.Empty(f.t, filesUnder(f.t, f.location))
}

func TestArrowTypesOfRealSourcesAreStored(t *testing.T) {
	type list = []any
	n, row := big.NewInt, func(x int64, y any) handmade.Row { return handmade.Row{3: x, 4: y} }
	lists := list{list{int64(1), nil}, nil, list{}, list{int64(3)}}
	const someLists, long = `[1, null], null, [], [3]`, "more than the twelve bytes of a view"
	for _, c := range []struct {
		column iceberg.Type
		given  arrow.Array
		want   list
	}{
		{types.Bool, arrayOf(fixed.Boolean, `true, null, false`), list{true, nil, false}},
		{types.Bool, as(extensions.NewBool8Type(), arrayOf(numbers.Int8, `2, null, 0`)), list{true, nil, false}},
		{types.Int32, arrayOf(numbers.Int8, `-128, null, 127`), list{-128, nil, 127}},
		{types.Int32, arrayOf(numbers.Uint16, `0, 65535`), list{0, 65535}},
		{types.Int32, arrayOf(numbers.Int64, `-2147483648, 2147483647`), list{math.MinInt32, math.MaxInt32}},
		{types.Int64, arrayOf(numbers.Uint32, `1, 4294967295`), list{1, math.MaxUint32}},
		{types.Int64, arrayOf(numbers.Uint64, `1, 9223372036854775807`), list{1, math.MaxInt64}},
		{types.Int64, arrayOf(&arrow.Decimal128Type{Precision: 38, Scale: 2}, `"-7.00", "9.00"`), list{-7, 9}},
		{types.Float32, arrayOf(numbers.Float64, `0.5, "NaN", "-Inf"`), list{0.5, math.NaN(), math.Inf(-1)}},
		{types.Float32, as(fixed.Float16, arrayOf(numbers.Uint16, fmt.Sprint(float16.New(-2.5).Uint16(), ", 1"))), list{-2.5, 0x1p-24}},
		{types.Float64, arrayOf(numbers.Float32, `null, 0.1`), list{nil, float64(float32(0.1))}},
		{types.Float64, arrayOf(numbers.Int64, `-3, 9007199254740992`), list{-3.0, 0x1p53}},
		{cents, arrayOf(&arrow.Decimal32Type{Precision: 3, Scale: 1}, `"-1.5", null`), list{n(-150), nil}},
		{cents, arrayOf(&arrow.Decimal64Type{Precision: 18, Scale: 4}, `"999.9900", "-0.0100"`), list{n(99999), n(-1)}},
		{cents, arrayOf(&arrow.Decimal256Type{Precision: 76, Scale: 40}, `"-12.25", "0"`), list{n(-1225), n(0)}},
		{cents, decimals(3, -2, decimal128.FromI64(9), decimal128.FromI64(-1)), list{n(90000), n(-10000)}},
		{cents, arrayOf(numbers.Int16, `-999, 1`), list{n(-99900), n(100)}},
		{types.Date, as(fixed.Date64, arrayOf(numbers.Int64, `-86400000, 0`)), list{handmade.Date(-1), handmade.Date(0)}},
		{types.Time, as(fixed.Time32s, arrayOf(numbers.Int32, `0, 86399`)), list{0, 86_399_000_000}},
		{types.Time, as(fixed.Time64ns, arrayOf(numbers.Int64, `1000, null`)), list{1, nil}},
		{types.Timestamp, ticks(arrow.Second, "", `-1, 2`), list{-1_000_000, 2_000_000}},
		{types.Timestamp, ticks(arrow.Nanosecond, "", `-1000, null`), list{-1, nil}},
		{types.Timestamp, as(fixed.Date32, arrayOf(numbers.Int32, `0, -1`)), list{0, -86_400_000_000}},
		{types.TimestampTz, ticks(arrow.Microsecond, "America/New_York", `5, -5`), list{5, -5}},
		{types.TimestampTz, ticks(arrow.Millisecond, "+05:30", `5, null`), list{5000, nil}},
		{types.TimestampTzNs, ticks(arrow.Microsecond, "UTC", `5, -5`), list{5000, -5000}},
		{types.String, arrayOf(texts.LargeString, `"é", null, ""`), list{"é", nil, ""}},
		{types.String, arrayOf(texts.StringView, `"a", null, "`+long+`"`), list{"a", nil, long}},
		{types.String, as(texts.Binary, arrayOf(texts.String, `"a", "日本"`)), list{"a", "日本"}},
		{types.String, dictionary(arrayOf(texts.String, `"a", null, "b"`), `2, 1, null, 0`), list{"b", nil, nil, "a"}},
		{types.String, array.NewRunEndEncodedArray(arrayOf(numbers.Int16, `2, 3`), arrayOf(texts.String, `"a", null`), 3, 0),
			list{"a", "a", nil}},
		{types.String, array.NewNull(2), list{nil, nil}},
		{types.Int32, dictionary(arrayOf(numbers.Int64, `5000000000, 1`), `1, 1`), list{1, 1}},
		{types.Binary, as(texts.BinaryView, arrayOf(texts.StringView, `"", "`+long+`"`)), list{"", long}},
		{types.Binary, arrayOf(texts.LargeBinary, `"/w==", null`), list{"\xff", nil}},
		{types.Binary, arrayOf(&arrow.FixedSizeBinaryType{ByteWidth: 1}, `"/w==", "AA=="`), list{"\xff", "\x00"}},
		{iceberg.FixedTypeOf(1), arrayOf(texts.Binary, `null, "/w=="`), list{nil, "\xff"}},
		{iceberg.FixedTypeOf(16), arrayOf(extensions.NewUUIDType(), `null, "f79c3e09-677c-4bbd-a479-3f349cb785e7"`), list{nil, oneUUID}},
		{types.UUID, arrayOf(&arrow.FixedSizeBinaryType{ByteWidth: 16}, `null, "95w+CWd8S72keT80nLeF5w=="`), list{nil, oneUUID}},
		{types.UUID, arrayOf(texts.String, `null, "F79C3E09-677c-4bbd-a479-3f349cb785e7"`), list{nil, oneUUID}},
		{longs, arrayOf(arrow.ListOf(numbers.Uint8), someLists), lists},
		{longs, arrayOf(arrow.LargeListOf(numbers.Int64), someLists), lists},
		{longs, arrayOf(arrow.ListViewOf(numbers.Int32), someLists), lists},
		{longs, arrayOf(arrow.LargeListViewOf(numbers.Int64), someLists), lists},
		{longs, arrayOf(arrow.FixedSizeListOf(2, numbers.Int32), `[1, 2], null, [3, 4]`), list{list{1, 2}, nil, list{3, 4}}},
		{longs, arrayOf(arrow.ListOf(arrow.Null), `[], [null]`), list{list{}, list{nil}}},
		{point, array.NewNull(2), list{nil, nil}},
		{point, arrayOf(xAndY, `{"x": 1}, null, {"x": 2, "y": "b"}`), list{row(1, nil), nil, row(2, "b")}},
		{point, arrayOf(arrow.StructOf(nullable("x", numbers.Int64)), `null, {"x": 1}`), list{nil, row(1, nil)}},
		{points, arrayOf(arrow.ListOf(xAndY), `[{"x": 1}], [null, {"x": 2}]`), list{list{row(1, nil)}, list{nil, row(2, nil)}}},
		{byName, arrayOf(arrow.MapOf(texts.LargeString, xAndY), `null, [{"key": "k", "value": {"x": 1}}, {"key": "l"}]`),
			list{nil, []handmade.Entry{{Key: "k", Value: row(1, nil)}, {Key: "l"}}}},
	} {
		t.Run(fmt.Sprint(c.given.DataType(), " as ", c.column.Type()), func(t *testing.T) {
			f := newFixture(t, c.column)
			if f.format = 3; len(c.given.Data().Children()) == 0 && c.column != point || c.given.DataType().ID() == arrow.RUN_END_ENCODED {
				f.partitionBy(iceberg.IdentityTransform{})
			}
			f.requireStored(c.given, c.want...)
			f.requireStored(array.NewSlice(c.given, 1, int64(c.given.Len())), c.want[1:]...)
		})
	}
}

func TestValueThatWouldChangeIsRefusedByColumn(t *testing.T) {
	const inexact, otherType = "the column v has a value of", "the column v has the type"
	split := as(texts.String, arrayOf(texts.Binary, `"ww==", "qQ=="`)) // the two bytes of é
	for _, c := range []struct {
		column  iceberg.Type
		given   arrow.Array
		message string
	}{
		{types.Int32, arrayOf(numbers.Int64, `1, 2147483648`), inexact},
		{types.Int32, arrayOf(numbers.Uint32, `2147483648`), inexact},
		{types.Int64, arrayOf(numbers.Uint64, `9223372036854775808`), inexact},
		{types.Int64, arrayOf(&arrow.Decimal128Type{Precision: 5, Scale: 1}, `"1.5"`), inexact},
		{types.Int64, decimals(38, 0, decimal128.FromU64(1<<63)), inexact},
		{types.Float32, arrayOf(numbers.Float64, `0.1`), inexact},
		{types.Float32, arrayOf(numbers.Float64, `1e300`), inexact},
		{types.Float64, arrayOf(numbers.Int64, `9007199254740993`), inexact},
		{types.Float64, arrayOf(numbers.Int64, `9223372036854775807`), inexact},
		{cents, arrayOf(&arrow.Decimal128Type{Precision: 5, Scale: 3}, `"0.001"`), inexact},
		{cents, decimals(5, 2, decimal128.FromI64(100000)), inexact},
		{cents, decimals(5, 2, decimal128.New(math.MinInt64, 0)), inexact},
		{cents, decimals(38, 0, decimal128.New(1<<62, 0)), inexact}, // times 100 it wraps to 0
		{cents, arrayOf(numbers.Int32, `1000`), inexact},
		{types.Date, as(fixed.Date64, arrayOf(numbers.Int64, `1`)), inexact},
		{types.Time, as(fixed.Time64ns, arrayOf(numbers.Int64, `1`)), inexact},
		{types.Time, as(fixed.Time64us, arrayOf(numbers.Int64, `86400000000`)), inexact},
		{types.Time, as(fixed.Time32ms, arrayOf(numbers.Int32, `-1`)), inexact},
		{types.Timestamp, ticks(arrow.Nanosecond, "", `-1`), inexact},
		{types.Timestamp, ticks(arrow.Second, "", `9223372036855`), inexact},
		{types.TimestampNs, ticks(arrow.Microsecond, "", `-9223372036854776`), inexact},
		{iceberg.FixedTypeOf(2), arrayOf(texts.Binary, `"/w=="`), inexact},
		{types.UUID, arrayOf(texts.String, `"sixteen letters."`), inexact},
		{types.Unknown, arrayOf(numbers.Int32, `null, 1`), inexact},
		{types.String, arrayOf(texts.Binary, `"/w=="`), "the column v has a value that is not UTF-8"},
		{types.String, split, "the column v has a value that is not UTF-8"},
		{longs, arrayOf(arrow.ListOf(numbers.Uint64), `[9223372036854775808]`), "the column v.element has a value of"},
		{types.Timestamp, ticks(arrow.Microsecond, "Asia/Tokyo", `1`), "give the Arrow type no time zone"},
		{types.TimestampTz, ticks(arrow.Microsecond, "", `1`), "give the Arrow type a time zone"},
		{types.Date, ticks(arrow.Second, "", `0`), otherType},
		{types.Int64, arrayOf(numbers.Float64, `1`), otherType},
		{types.Int64, arrayOf(texts.String, `"1"`), otherType},
		{types.Int64, arrayOf(fixed.Duration_s, `1`), otherType},
		{types.Bool, arrayOf(numbers.Int8, `1`), otherType},
		{types.UUID, arrayOf(&arrow.FixedSizeBinaryType{ByteWidth: 1}, `"/w=="`), otherType},
		{longs, arrayOf(numbers.Int64, `1`), otherType},
		{point, arrayOf(arrow.ListOf(numbers.Int64), `[1]`), otherType},
		{types.String, dictionary(arrayOf(texts.String, `"a"`), `3`), "the batch is not valid Arrow"},
	} {
		t.Run(fmt.Sprint(c.given.DataType(), " as ", c.column.Type()), func(t *testing.T) {
			f := newFixture(t, c.column)
			f.format = 3
			f.requireRefused(withIDs(c.given), c.message)
		})
	}
}

func TestNullInARequiredFieldIsRefusedAtAnyDepth(t *testing.T) {
	for _, c := range []struct {
		column iceberg.Type
		given  arrow.Array
		name   string
	}{
		{types.Int64, arrayOf(numbers.Int64, `1, null`), "v"},
		{types.Int64, array.NewNull(1), "v"},
		{types.String, dictionary(arrayOf(texts.String, `null`), `0`), "v"},
		{point, arrayOf(xAndY, `null`), "v"},
		{point, arrayOf(xAndY, `{"y": "a"}`), "v.x"},
		{points, arrayOf(arrow.ListOf(xAndY), `[null, {}]`), "v.element.x"},
		{byName, arrayOf(arrow.MapOf(texts.String, xAndY), `[{"key": "k", "value": {}}]`), "v.value.x"},
		{&iceberg.ListType{ElementID: 3, Element: types.Int64, ElementRequired: true},
			arrayOf(arrow.ListOf(numbers.Int64), `[null]`), "v.element"},
	} {
		f := newFixture(t, c.column)
		f.fields[1].Required = true
		f.requireRefused(withIDs(c.given), "the column "+c.name+" is required")
	}
}

func TestWhatANullHidesIsNotChecked(t *testing.T) {
	secondIsNull := memory.NewBufferBytes([]byte{0b01})
	hide := func(a arrow.Array) arrow.Array {
		buffers := append([]*memory.Buffer{secondIsNull}, a.Data().Buffers()[1:]...)
		return array.MakeFromData(array.NewData(a.DataType(), 2, buffers, a.Data().Children(), 1, 0))
	}
	newFixture(t, types.Int32).requireStored(hide(arrayOf(numbers.Int64, `1, 5000000000`)), 1, nil)
	newFixture(t, types.String).requireStored(hide(as(texts.String, arrayOf(texts.Binary, `"", "/w=="`))), "", nil)
	newFixture(t, point).requireStored(hide(arrayOf(xAndY, `{"x": 1}, {}`)), handmade.Row{3: 1, 4: nil}, nil)
	newFixture(t, points).requireStored(hide(arrayOf(arrow.ListOf(xAndY), `[], [{}]`)), []any{}, nil)
}

func TestColumnsThatAreNotTheTablesAreRefused(t *testing.T) {
	f, one := newFixture(t, point), arrayOf(numbers.Int64, `1`)
	id := nullable("id", numbers.Int64)
	f.requireRefused(batchOf([]arrow.Field{id, id}, one, one), "the column id twice")
	f.requireRefused(batchOf([]arrow.Field{id, nullable("V", numbers.Int64)}, one, one), "a column V, and the table has none")
	f.requireRefused(batchOf([]arrow.Field{nullable("v", arrow.Null)}, array.NewNull(1)), "the column id is required and has no default")
	f.requireRefused(withIDs(arrayOf(arrow.StructOf(nullable("z", numbers.Int64)), `null`)), "a column v.z, and the table has none")

	numberedAs := func(id string) arrow.Array {
		x := nullable("x", numbers.Int64)
		x.Metadata = arrow.NewMetadata([]string{table.ArrowParquetFieldIDKey}, []string{id})
		return arrayOf(arrow.StructOf(x), `{"x": 1}`)
	}
	f.requireRefused(withIDs(numberedAs("4")), `column v.x has the field id 4, which in the table is "v.y"`)
	f.requireStored(numberedAs("3"), handmade.Row{3: 1, 4: nil})
	f.requireStored(numberedAs("-1"), handmade.Row{3: 1, 4: nil}) // as pqarrow reads a file that has none

	c, err := datafile.NewConformer(arrow.NewSchema([]arrow.Field{id}, nil), f.schema())
	require.NoError(t, err)
	_, err = c.Conform(withIDs(array.NewNull(1)))
	require.ErrorContains(t, err, "other columns than its reader's schema")
}

func TestAbsentColumnHasItsWriteDefault(t *testing.T) {
	inner := handmade.Required(4, "size", cents)
	inner.InitialDefault, inner.WriteDefault = "1.00", "2.50"
	f := newFixture(t, handmade.Struct(handmade.Optional(3, "x", types.Int64), inner))
	region, old := handmade.Required(5, "region", types.String), handmade.Optional(6, "old", types.Int32)
	region.InitialDefault, region.WriteDefault, old.InitialDefault = "none", "eu", float64(1)
	f.format, f.fields = 3, append(f.fields, region, old)
	f.partitionBy(iceberg.IdentityTransform{}).spec[0].SourceIDs = []int{5}
	files, err := f.tryBatches(withIDs(arrayOf(arrow.StructOf(nullable("x", numbers.Int64)), `{"x": 7}, null`)))
	require.NoError(t, err)
	require.Equal(t, map[int]any{1000: "eu"}, files[0].Partition())
	require.Equal(t, `[{1:1 2:{3:7 4:250 } 5:"eu" 6:null } {1:2 2:null 5:"eu" 6:null } ]`, model.Spell(f.read(files...)))
}

func TestNoMemoryOfTheCallersIsKeptOrFreed(t *testing.T) {
	f, checked := newFixture(t, types.String), memory.NewCheckedAllocator(memory.NewGoAllocator())
	schema, err := table.SchemaToArrowSchema(f.schema(), nil, false, false)
	require.NoError(t, err)
	text := "[" + strings.Repeat(`{"id": 0}, `, 8) + `{"id": 1, "v": "a"}, {"id": 2, "v": "b"}]`
	batch, _, err := array.RecordFromJSON(checked, schema, strings.NewReader(text))
	require.NoError(t, err)
	end := batch.NewSlice(8, 10)
	rows := readerOf(t, end)
	batch.Release()
	end.Release()
	files, err := datafile.Write(t.Context(), f.target(), datafile.Conform(rows, f.schema()))
	require.NoError(t, err)
	rows.Release()
	checked.AssertSize(t, 0)
	require.Equal(t, spell(rowsOf("a", "b")), spell(f.read(files...)))
}

func TestLongBatchIsConformedInParts(t *testing.T) {
	f, next := newFixture(t, types.Bool), int64(1)
	given := handmade.Reader(f.fields, numbered(150_000, func(i int) any { return i%3 == 0 }))
	for batch, err := range datafile.Conform(given, f.schema()) {
		require.NoError(t, err)
		require.Less(t, batch.NumRows(), int64(100_000))
		require.Equal(t, next, batch.Column(0).(*array.Int64).Value(0))
		require.Equal(t, (next-1)%3 == 0, batch.Column(1).(*array.Boolean).Value(0))
		next += batch.NumRows()
	}
	require.EqualValues(t, 150_001, next)
}

func TestReadersErrorIsTheCalls(t *testing.T) {
	f, cause := newFixture(t, types.String), errors.New("the source went away")
	batch := handmade.ToArrow(f.fields, rowsOf("a"))
	rows := array.ReaderFromIter(batch.Schema(), func(yield func(arrow.RecordBatch, error) bool) {
		_ = yield(batch, nil) && yield(nil, cause)
	})
	defer rows.Release()
	_, err := datafile.Write(t.Context(), f.target(), datafile.Conform(rows, f.schema()))
	require.ErrorIs(t, err, cause)
	require.NotErrorIs(t, err, iceberg.ErrInvalidArgument)
}
