package ingest

import (
	"fmt"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
)

// These find the batches that iceberg-go would write wrongly, with no error.

// checkIDs refuses field ids that are not the table's, as in rows read from another table. iceberg-go goes by them, and not by the names.
func checkIDs(given *arrow.Schema, schema *iceberg.Schema) error {
	var names map[int]string
	if numbered, err := table.ArrowSchemaToIceberg(given, true, nil); err == nil {
		names, _ = iceberg.IndexNameByID(numbered)
	}
	for _, id := range slices.Sorted(maps.Keys(names)) {
		if name, _ := schema.FindColumnName(id); name != names[id] {
			return fmt.Errorf("%w: the batch's column %s has the field id %d, which in the table is %q; give the columns no ids, "+
				"or the table's", iceberg.ErrInvalidArgument, names[id], id, name)
		}
	}
	return nil
}

// checkRequired looks at the values, since Arrow lets a column that is not nullable hold nulls. They would be stored as zeros.
func checkRequired(record arrow.RecordBatch, schema *iceberg.Schema) error {
	rows := array.RecordToStructArray(record)
	defer rows.Release()
	if id, found := nullWithin(new(schema.AsStruct()), rows, 0, rows.Len()); found {
		name, _ := schema.FindColumnName(id)
		return fmt.Errorf("%w: the column %s is required, and the batch has a null in it", iceberg.ErrInvalidArgument, name)
	}
	return nil
}

// nullIn returns the id of a required field, this one or one within it, that is null in a row from start up to end.
func nullIn(field iceberg.NestedField, column arrow.Array, start, end int) (id int, found bool) {
	if column.NullN() == 0 {
		return nullWithin(field.Type, column, start, end)
	}
	if _, nested := field.Type.(iceberg.NestedType); !nested && !field.Required {
		return 0, false
	}
	for start < end && !found {
		null := start
		for null < end && column.IsValid(null) {
			null++
		}
		if null < end && field.Required {
			return field.ID, true
		}
		id, found = nullWithin(field.Type, column, start, null)
		start = null + 1
	}
	return id, found
}

// nullWithin is for rows that are not null themselves.
func nullWithin(typ iceberg.Type, column arrow.Array, start, end int) (id int, found bool) {
	nested, ok := typ.(iceberg.NestedType)
	if !ok || start == end {
		return 0, false
	}
	fields := nested.Fields()
	switch column := column.(type) {
	case *array.Struct:
		for _, field := range fields {
			if i, given := column.DataType().(*arrow.StructType).FieldIdx(field.Name); given && !found {
				id, found = nullIn(field, column.Field(i), start, end)
			}
		}
	case array.ListLike:
		values := column.ListValues()
		if entries, isMap := column.(*array.Map); isMap {
			values = entries.Items()
		}
		first, _ := column.ValueOffsets(start)
		_, last := column.ValueOffsets(end - 1)
		return nullIn(fields[len(fields)-1], values, int(first), int(last))
	}
	return id, found
}

// checkNulls finds a file in which iceberg-go has mixed two partitions that have one path. A filter would miss its rows.
func checkNulls(file iceberg.DataFile, spec iceberg.PartitionSpec) error {
	for _, field := range spec.Fields() {
		nulls := file.NullValueCounts()[field.SourceID()]
		if _, void := field.Transform.(iceberg.VoidTransform); !void && nulls > 0 && nulls < file.Count() {
			return fmt.Errorf(`%w: the partition field %s is null in some rows and the text "null" in others, `+
				`which iceberg-go cannot keep apart; send them in separate batches`,
				iceberg.ErrInvalidArgument, field.Name)
		}
	}
	return nil
}
