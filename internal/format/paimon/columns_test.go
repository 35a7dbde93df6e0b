package paimon_test

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/fakes/paimontest"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

// column is one of Paimon's types, in each form that its writer gives it. Its two values are numbered 1 and 2.
type column struct {
	iceberg string
	parquet arrow.DataType
	values  [2]string // in JSON
	read    string    // the second as a scan gives it, if that differs
	literal iceberg.Literal
	avro    string // empty for a type that is no partition key
	encode  func(int64) (any, []byte)
}

func field(id int, name string, kind arrow.DataType) arrow.Field {
	return arrow.Field{Name: name, Type: kind, Nullable: true,
		Metadata: arrow.MetadataFrom(map[string]string{"PARQUET:field_id": strconv.Itoa(id)})}
}

func columns() map[string]column {
	logical := func(kind, name string) string { return fmt.Sprintf(`{"type":%q,"logicalType":%q}`, kind, name) }
	scaled := func(value, bound int64, size int) func(int64) (any, []byte) {
		return func(n int64) (any, []byte) {
			return n * value, binary.LittleEndian.AppendUint64(nil, uint64(n*bound))[:size]
		}
	}
	stamp := func(kind string, unit arrow.TimeUnit, zone, avro string, perSecond int64) column {
		c := column{iceberg: strconv.Quote(kind), parquet: &arrow.TimestampType{Unit: unit, TimeZone: zone},
			values:  [2]string{fmt.Sprint(perSecond), fmt.Sprint(2 * perSecond)},
			literal: iceberg.TimestampLiteral(2e6), avro: logical("long", avro), encode: scaled(perSecond, 1e6, 8)}
		c.read = "2000000"
		if unit == arrow.Nanosecond {
			c.read = "2000000000"
			c.literal, c.avro = iceberg.TimestampNsLiteral(2e9), ""
		}
		return c
	}
	decimal := func(precision int32) column {
		return column{iceberg: fmt.Sprintf(`"decimal(%d, 2)"`, precision), parquet: &arrow.Decimal128Type{Precision: precision, Scale: 2},
			values:  [2]string{`"2.57"`, `"5.13"`},
			literal: iceberg.StringLiteral("5.13"), avro: fmt.Sprintf(`{"type":"bytes","logicalType":"decimal","precision":%d,"scale":2}`,
				precision),
			encode: func(n int64) (any, []byte) { return []byte{byte(n), 1}, []byte{byte(n), 1} }}
	}
	return map[string]column{
		"TINYINT": {iceberg: `"int"`, parquet: arrow.PrimitiveTypes.Int8, values: [2]string{"1", "2"}, literal: iceberg.Int32Literal(2),
			avro: "int"},
		"SMALLINT": {iceberg: `"int"`, parquet: arrow.PrimitiveTypes.Int16, values: [2]string{"1", "2"}, literal: iceberg.Int32Literal(2),
			avro: "int"},
		"STRING": {iceberg: `"string"`, parquet: arrow.BinaryTypes.String, values: [2]string{`"é1"`, `"é2"`},
			literal: iceberg.StringLiteral("é2"), avro: "string",
			encode: func(n int64) (any, []byte) { return fmt.Sprint("é", n), fmt.Append(nil, "é", n) }},
		"DATE": {iceberg: `"date"`, parquet: arrow.FixedWidthTypes.Date32, values: [2]string{`"1970-01-02"`, `"1970-01-03"`},
			literal: iceberg.DateLiteral(2),
			avro:    logical("int", "date"), encode: scaled(1, 1, 4)},
		"TIME": {iceberg: `"time"`, parquet: arrow.FixedWidthTypes.Time32ms, values: [2]string{`"00:00:01"`, `"00:00:02"`},
			literal: iceberg.TimeLiteral(2e6),
			avro:    logical("int", "time-millis"), encode: scaled(1e3, 1e6, 8)},
		"DECIMAL(5,2)": decimal(5), "DECIMAL(15,2)": decimal(15), "DECIMAL(25,2)": decimal(25),
		"TIMESTAMP(3)":     stamp("timestamp", arrow.Millisecond, "", "timestamp-millis", 1e3),
		"TIMESTAMP(6)":     stamp("timestamp", arrow.Microsecond, "", "timestamp-micros", 1e6),
		"TIMESTAMP(9)":     stamp("timestamp_ns", arrow.Nanosecond, "", "", 1e9),
		"TIMESTAMP_LTZ(3)": stamp("timestamptz", arrow.Millisecond, "UTC", "local-timestamp-millis", 1e3),
		"TIMESTAMP_LTZ(6)": stamp("timestamptz", arrow.Microsecond, "UTC", "local-timestamp-micros", 1e6),
		"TIMESTAMP_LTZ(9)": stamp("timestamptz_ns", arrow.Nanosecond, "UTC", "", 1e9),
		"ARRAY": {iceberg: `{"type":"list","element-id":536872960,"element-required":false,"element":"int"}`,
			parquet: arrow.ListOfField(field(536872960, "element", arrow.PrimitiveTypes.Int32)), values: [2]string{"[1]", "[2,null]"}},
		"ARRAY of TIMESTAMP(3)": {iceberg: `{"type":"list","element-id":536872960,"element-required":false,"element":"timestamp"}`,
			parquet: arrow.ListOfField(field(536872960, "element", &arrow.TimestampType{Unit: arrow.Millisecond})),
			values:  [2]string{"null", "[2,null,-3]"}, read: "[2000,null,-3000]"},
		"MAP": {iceberg: `{"type":"map","key-id":536868862,"key":"string","value-id":536872960,"value-required":false,"value":"int"}`,
			parquet: arrow.MapOfWithMetadata(arrow.BinaryTypes.String, field(536868862, "", nil).Metadata, arrow.PrimitiveTypes.Int32,
				field(536872960, "", nil).Metadata),
			values: [2]string{"[]", `[{"key":"a","value":2}]`}},
		"ROW": {iceberg: `{"type":"struct","fields":[{"id":3,"name":"id","required":false,"type":"int"}]}`,
			parquet: arrow.StructOf(field(3, "id", arrow.PrimitiveTypes.Int32)), values: [2]string{"null", `{"id":2}`}},
		"ARRAY of ROW": {
			iceberg: `{"type":"list","element-id":536872960,"element-required":false,"element":{"type":"struct","fields":[{"id":3,` +
				`"name":"x","required":false,"type":"int"}]}}`,
			parquet: arrow.ListOfField(field(536872960, "element", arrow.StructOf(field(3, "x", arrow.PrimitiveTypes.Int32)))),
			values:  [2]string{"[]", `[{"x":2}]`}},
	}
}

// publish commits a row with each value, and with its number in a first column that has the field id first.
func (c column) publish(t *testing.T, first int, partitioned bool) catalog.Catalog {
	warehouse := t.TempDir()
	p := paimontest.Publishing(t, testkit.Storage(t, nil), warehouse, "orders", "hadoop-catalog")
	p.Schemas = []string{fmt.Sprintf(
		`[{"id":%d,"name":"id","required":false,"type":"long"},{"id":2,"name":"v","required":false,"type":%s}]`, first, c.iceberg)}
	p.Keys = nil
	if partitioned {
		p.Keys = []paimontest.Key{{ID: 2, Name: "v", Avro: c.avro, Encode: c.encode}}
	}
	schema := arrow.NewSchema([]arrow.Field{field(first, "id", arrow.PrimitiveTypes.Int64), field(2, "v", c.parquet)}, nil)
	for i, value := range c.values {
		batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema,
			strings.NewReader(fmt.Sprintf(`[{"id":%d,"v":%s}]`, i+1, value)))
		require.NoError(t, err)
		p.Commit(nil, p.Parquet(batch, int64(i+1), pqarrow.WithDeprecatedInt96Timestamps(strings.HasSuffix(c.iceberg, `_ns"`))))
	}
	return testkit.Open(t, map[string]string{"type": "hadoop", "warehouse": warehouse + "/iceberg"})
}

// The file has many row groups, one of them all null, and a column that cannot be null.
func TestMillisecondsAreReadInEveryRowGroup(t *testing.T) {
	p := newPublished(t, testkit.S3(t, nil), "s3://lake/w")
	p.Keys, p.Schemas = nil, []string{
		`[{"id":0,"name":"id","required":false,"type":"long"},{"id":1,"name":"a","required":true,"type":"timestamp"},{"id":2,"name":"b",` +
			`"required":false,"type":"timestamp"}]`}
	millis := &arrow.TimestampType{Unit: arrow.Millisecond}
	fields := []arrow.Field{field(0, "id", arrow.PrimitiveTypes.Int64), field(1, "a", millis), field(2, "b", millis)}
	fields[1].Nullable = false
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil),
		strings.NewReader(`[{"id":1,"a":1,"b":9},{"id":2,"a":2},{"id":3,"a":3},{"id":4,"a":4},{"id":5,"a":5,"b":7}]`))
	require.NoError(t, err)
	p.Commit(nil, p.Parquet(batch, 0))
	p.each(func(tbl *table.Table) {
		from := func(name string, micros iceberg.Timestamp) []int64 {
			return testkit.Planned(t, tbl, table.WithRowFilter(iceberg.GreaterThanEqual(iceberg.Reference(name), micros)))
		}
		require.Equal(t, []int64{2, 3, 4, 5}, from("a", 1001))
		require.Equal(t, []int64{1, 5}, from("b", 7000))
		require.Equal(t, []int64{1}, from("b", 7001))
	})
}

func TestINT96IsExactOrRefused(t *testing.T) {
	const epoch, endOfTime = 2440588, 5373484 // Julian days
	int96 := func(day uint32, nanos int64) []byte {
		return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(nil, uint64(nanos)), day)
	}
	scan := func(value []byte) (arrow.Table, error) {
		p := newPublished(t, nil, t.TempDir())
		p.Keys, p.Schemas = nil, []string{`[{"id":0,"name":"at","required":false,"type":"timestamp_ns"}]`}
		schema := arrow.NewSchema([]arrow.Field{field(0, "at", &arrow.TimestampType{Unit: arrow.Nanosecond})}, nil)
		batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(`[{"at":1}]`))
		require.NoError(t, err)
		file := p.Parquet(batch, 0, pqarrow.WithDeprecatedInt96Timestamps(true))
		content, err := os.ReadFile(file.Path)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(file.Path, bytes.ReplaceAll(content, int96(epoch, 1), value), 0o600))
		p.Commit(nil, file)
		return catalog.Scan(testkit.Load(t, p.catalogs["paimon"], orders)).ToArrowTable(t.Context())
	}
	rows, err := scan(int96(epoch, -5)) // as Paimon writes a time before 1970
	require.NoError(t, err)
	require.Equal(t, arrow.Timestamp(-5), rows.Column(0).Data().Chunk(0).(*array.Timestamp).Value(0))
	require.ErrorContains(t, second(scan(int96(endOfTime, 0))), "column at cannot be read: it holds 9999-12-31")
}

func TestEachTypeIsReadAndFilteredAsPaimonWritesIt(t *testing.T) {
	for name, c := range columns() {
		for _, shape := range []string{"plain", "first column dropped", "partitioned"} {
			if shape == "partitioned" && c.avro == "" {
				continue
			}
			t.Run(name+"/"+shape, func(t *testing.T) {
				cat := c.publish(t, map[string]int{"first column dropped": 1}[shape], shape == "partitioned")
				tbl := testkit.Load(t, cat, orders)
				rows, err := catalog.Scan(tbl,
					table.WithRowFilter(iceberg.EqualTo(iceberg.Reference("id"), int64(2)))).ToArrowTable(t.Context())
				require.NoError(t, err)
				want, _, err := array.FromJSON(memory.DefaultAllocator, rows.Column(1).DataType(),
					strings.NewReader("["+cmp.Or(c.read, c.values[1])+"]"))
				require.NoError(t, err)
				require.Equal(t, want.String(), rows.Column(1).Data().Chunk(0).String())
				if c.literal == nil {
					return
				}
				for op, want := range map[iceberg.Operation][]int64{iceberg.OpEQ: {2}, iceberg.OpLT: {1}, iceberg.OpGTEQ: {2},
					iceberg.OpLTEQ: {1, 2}} {
					filter := table.WithRowFilter(iceberg.LiteralPredicate(op, iceberg.Reference("v"), c.literal))
					require.Equal(t, want, testkit.Rows(t, tbl, filter), op)
					require.Equal(t, want, testkit.Planned(t, tbl, filter), op)
				}
				if shape == "partitioned" {
					found := testkit.All(t, cat.ListPartitions(t.Context(), orders,
						catalog.WithPartitionFilter(iceberg.LiteralPredicate(iceberg.OpEQ, iceberg.Reference("v"), c.literal))))
					require.Len(t, found, 1)
				}
			})
		}
	}
}
