package model

import (
	"fmt"
	"slices"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/testing/handmade"
)

// transform returns any that a type allows, but void.
func (r random) transform(t iceberg.Type) iceberg.Transform {
	choices := []iceberg.Transform{iceberg.IdentityTransform{}, iceberg.IdentityTransform{}}
	bucket, truncate := iceberg.BucketTransform{NumBuckets: pick(r, 1, 2, 5)}, iceberg.TruncateTransform{Width: pick(r, 1, 2, 10)}
	switch t.(type) {
	case iceberg.Int32Type, iceberg.Int64Type, iceberg.DecimalType, iceberg.StringType, iceberg.BinaryType:
		choices = append(choices, bucket, truncate, truncate)
	case iceberg.TimeType, iceberg.UUIDType, iceberg.FixedType:
		choices = append(choices, bucket)
	case iceberg.DateType:
		choices = append(choices, bucket, iceberg.YearTransform{}, iceberg.MonthTransform{}, iceberg.DayTransform{})
	case iceberg.TimestampType, iceberg.TimestampTzType, iceberg.TimestampNsType, iceberg.TimestampTzNsType:
		choices = append(choices, bucket, iceberg.YearTransform{}, iceberg.MonthTransform{}, iceberg.DayTransform{},
			iceberg.HourTransform{})
	}
	return pick(r, choices...)
}

// changeSpec keeps some fields of the current spec, and adds up to two. Format 1 drops a field by making it void.
func (t *Table) changeSpec() {
	var fields []iceberg.PartitionField
	for _, f := range t.specs[len(t.specs)-1] {
		switch {
		case t.oneIn(2):
			fields = append(fields, f)
		case t.Format == 1:
			f.Transform = iceberg.VoidTransform{}
			fields = append(fields, f)
		}
	}
	for columns, n := t.primitives(), pick(t.random, 0, 1, 1, 1, 2); n > 0 && len(columns) > 0; n-- {
		c, id := pick(t.random, columns...), 1000+t.newID()
		if !t.isSource(c.NestedField, [][]iceberg.PartitionField{fields}) {
			fields = append(fields, iceberg.PartitionField{
				SourceIDs: []int{c.ID}, FieldID: id, Name: fmt.Sprint("p", id), Transform: t.transform(c.Type)})
		}
	}
	if len(fields) > 0 && !slices.ContainsFunc(fields, func(f iceberg.PartitionField) bool { return f.Transform.String() != "void" }) {
		return // engines differ on whether such a spec has partitions
	}
	t.specs = append(t.specs, fields)
	t.note("spec %d: %v", t.SetSpec(fields...), fields)
}

// isSource reports whether any of the specs partitions by a field, or by one within it.
func (t *Table) isSource(f iceberg.NestedField, specs [][]iceberg.PartitionField) bool {
	return slices.ContainsFunc(columnsOf([]iceberg.NestedField{f}, ""), func(c column) bool {
		return slices.ContainsFunc(slices.Concat(specs...), func(p iceberg.PartitionField) bool { return p.SourceIDs[0] == c.ID })
	})
}

// withoutIdentities leaves out the columns whose values the partition has, as Hive does. No struct is left empty.
func withoutIdentities(fields []iceberg.NestedField, spec []iceberg.PartitionField) (kept []iceberg.NestedField) {
	for _, f := range fields {
		if s, ok := f.Type.(*iceberg.StructType); ok {
			f.Type = handmade.Struct(withoutIdentities(s.FieldList, spec)...)
		}
		isIdentity := func(p iceberg.PartitionField) bool {
			return p.SourceIDs[0] == f.ID && p.Transform.String() == "identity"
		}
		if !slices.ContainsFunc(spec, isIdentity) {
			kept = append(kept, f)
		}
	}
	if len(kept) == 0 {
		return fields
	}
	return kept
}
