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

// ToArrow returns rows as a batch whose columns are the fields. They carry no ids.
func ToArrow(fields []iceberg.NestedField, rows []Row) arrow.RecordBatch {
	b := array.NewRecordBuilder(memory.DefaultAllocator,
		must(table.SchemaToArrowSchema(iceberg.NewSchema(0, fields...), nil, false, false)))
	for _, row := range rows {
		for i, f := range fields {
			appendTo(b.Field(i), f.Type, row[f.ID])
		}
	}
	return b.NewRecordBatch()
}

// Reader returns a reader of the batch that ToArrow gives.
func Reader(fields []iceberg.NestedField, rows []Row) array.RecordReader {
	batch := ToArrow(fields, rows)
	return must(array.NewRecordReader(batch.Schema(), []arrow.RecordBatch{batch}))
}

func appendTo(builder array.Builder, t iceberg.Type, v any) {
	if v == nil {
		builder.AppendNull()
		return
	}
	switch b := builder.(type) {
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
		appendPrimitive(builder, v)
	}
}

func appendPrimitive(builder array.Builder, v any) {
	switch b := builder.(type) {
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
		builder.(interface{ Append([]byte) }).Append([]byte(v.(string)))
	}
}
