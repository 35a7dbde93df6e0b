package handmade

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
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
