package handmade

import (
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
)

// FromArrow returns the rows of a batch whose columns are the fields.
func FromArrow(fields []iceberg.NestedField, batch arrow.RecordBatch) []Row {
	rows := make([]Row, batch.NumRows())
	for i := range rows {
		rows[i] = Row{}
		for j, f := range fields {
			rows[i][f.ID] = ValueAt(f.Type, batch.Column(j), i)
		}
	}
	return rows
}

// ValueAt returns one value of an array of some type.
func ValueAt(t iceberg.Type, values arrow.Array, i int) any {
	if values.IsNull(i) {
		return nil
	}
	switch a := values.(type) {
	case array.ExtensionArray:
		return ValueAt(t, a.Storage(), i)
	case *array.Struct:
		row := Row{}
		for j, f := range t.(*iceberg.StructType).FieldList {
			row[f.ID] = ValueAt(f.Type, a.Field(j), i)
		}
		return row
	case *array.Map:
		m, entries := t.(*iceberg.MapType), []Entry{}
		for at, end := a.ValueOffsets(i); at < end; at++ {
			entries = append(entries, Entry{ValueAt(m.KeyType, a.Keys(), int(at)), ValueAt(m.ValueType, a.Items(), int(at))})
		}
		return entries
	case array.ListLike:
		elements := []any{}
		for at, end := a.ValueOffsets(i); at < end; at++ {
			elements = append(elements, ValueAt(t.(*iceberg.ListType).Element, a.ListValues(), int(at)))
		}
		return elements
	}
	return primitiveAt(values, i)
}

func primitiveAt(values arrow.Array, i int) any {
	switch a := values.(type) {
	case *array.Null:
		return nil
	case *array.Boolean:
		return a.Value(i)
	case *array.Int32:
		return int64(a.Value(i))
	case *array.Int64:
		return a.Value(i)
	case *array.Float32:
		return float64(a.Value(i))
	case *array.Float64:
		return a.Value(i)
	case *array.Date32:
		return Date(a.Value(i))
	case *array.Time64:
		return int64(a.Value(i))
	case *array.Timestamp:
		return int64(a.Value(i))
	case *array.Decimal128:
		return a.Value(i).BigInt()
	case array.StringLike:
		return a.Value(i)
	}
	return string(values.(interface{ Value(int) []byte }).Value(i))
}

// ToArrow returns a reader of rows, in iceberg-go's Arrow types for the fields.
func ToArrow(fields []iceberg.NestedField, rows []Row) array.RecordReader {
	schema, err := table.SchemaToArrowSchema(iceberg.NewSchema(0, fields...), nil, false, false)
	check(err)
	b := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	for _, row := range rows {
		for i, f := range fields {
			appendTo(b.Field(i), f.Type, row[f.ID])
		}
	}
	reader, err := array.NewRecordReader(schema, []arrow.RecordBatch{b.NewRecordBatch()})
	check(err)
	return reader
}

func appendTo(b array.Builder, t iceberg.Type, v any) {
	if v == nil {
		b.AppendNull()
		return
	}
	switch b := b.(type) {
	case *array.StructBuilder:
		b.Append(true)
		for i, f := range t.(*iceberg.StructType).FieldList {
			appendTo(b.FieldBuilder(i), f.Type, v.(Row)[f.ID])
		}
	case *array.MapBuilder:
		b.Append(true)
		for _, e := range v.([]Entry) {
			appendTo(b.KeyBuilder(), t.(*iceberg.MapType).KeyType, e.Key)
			appendTo(b.ItemBuilder(), t.(*iceberg.MapType).ValueType, e.Value)
		}
	case *array.ListBuilder:
		b.Append(true)
		for _, element := range v.([]any) {
			appendTo(b.ValueBuilder(), t.(*iceberg.ListType).Element, element)
		}
	default:
		appendPrimitiveTo(b, v)
	}
}

func appendPrimitiveTo(b array.Builder, v any) {
	switch b := b.(type) {
	case *array.BooleanBuilder:
		b.Append(v.(bool))
	case *array.Int32Builder:
		b.Append(int32(v.(int64)))
	case *array.Int64Builder:
		b.Append(v.(int64))
	case *array.Float32Builder:
		b.Append(float32(v.(float64)))
	case *array.Float64Builder:
		b.Append(v.(float64))
	case *array.Date32Builder:
		b.Append(arrow.Date32(v.(Date)))
	case *array.Time64Builder:
		b.Append(arrow.Time64(v.(int64)))
	case *array.TimestampBuilder:
		b.Append(arrow.Timestamp(v.(int64)))
	case *array.Decimal128Builder:
		b.Append(decimal128.FromBigInt(v.(*big.Int)))
	case *array.StringBuilder:
		b.Append(v.(string))
	case *extensions.UUIDBuilder:
		b.AppendBytes([16]byte([]byte(v.(string))))
	default:
		b.(interface{ Append([]byte) }).Append([]byte(v.(string)))
	}
}
