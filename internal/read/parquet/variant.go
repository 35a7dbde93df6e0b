package parquet

import (
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/read/column"
)

// variant reads a variant's two parts, and puts a shredded one together again.
func (b *binder) variant(f *column.Field, n *node) (assembler, error) {
	if n.form != group {
		return nil, f.Mismatch(string(n.form))
	}
	shredded := false
	for _, child := range n.children {
		child.ID = column.VariantPart(child.Name)
		shredded = shredded || child.ID < 0
	}
	if !shredded {
		return b.structure(f, n)
	}
	stored := iceberg.NestedField{ID: f.ID, Name: f.Name, Type: ownType(n, new(int)), Required: f.Required}
	storage, err := table.TypeToArrowType(stored.Type, false, false)
	if err != nil {
		return nil, err
	}
	t, err := extensions.NewVariantType(storage)
	if err != nil {
		return nil, f.Mismatch(storage.String())
	}
	b.opaque++
	defer func() { b.opaque-- }()
	parts, err := b.structure(column.NewField(stored, f.Path, storage, nil), n)
	return func(slots int) (arrow.ArrayData, error) {
		data, err := parts(slots)
		if err != nil {
			return nil, err
		}
		return unshred(f, array.NewExtensionArrayWithStorage(t, array.MakeFromData(data)).(*extensions.VariantArray))
	}, err
}

func unshred(f *column.Field, shredded *extensions.VariantArray) (_ arrow.ArrayData, err error) {
	rows := shredded.Len()
	slots, parts := column.NewSlots(rows), []column.Values{column.NewValues(0, rows, 0), column.NewValues(0, rows, 0)}
	metadata := shredded.Metadata()
	for i := range rows {
		valid := shredded.Storage().IsValid(i) && len(metadata.Value(i)) > 0 // a required one has none under a null parent
		if slots.Append(valid); !valid {
			continue
		}
		v, err := shredded.Value(i)
		if err != nil {
			return nil, err
		}
		parts[0].Append(v.Metadata().Bytes())
		parts[1].Append(v.Bytes())
	}
	children := make([]arrow.ArrayData, len(parts))
	for i, part := range parts {
		if children[i], err = f.Children[i].Primitive(slots, part); err != nil {
			return nil, err
		}
	}
	return f.Struct(slots, children)
}

// ownType returns the type that holds n as it is stored, and numbers the fields within it to match.
func ownType(n *node, ids *int) iceberg.Type {
	if n.form == primitive {
		return ownPrimitive(n)
	}
	fields := make([]iceberg.NestedField, len(n.children))
	for i, child := range n.children {
		*ids++
		child.ID = *ids
		fields[i] = iceberg.NestedField{ID: child.ID, Name: child.Name, Type: ownType(child, ids), Required: child.def == child.parent}
	}
	if n.form == list {
		return &iceberg.ListType{ElementID: fields[0].ID, Element: fields[0].Type, ElementRequired: fields[0].Required}
	}
	return &iceberg.StructType{FieldList: fields}
}

func ownPrimitive(n *node) iceberg.Type {
	s, types := n.stored(), iceberg.PrimitiveTypes
	switch t := n.source.LogicalType().(type) {
	case schema.StringLogicalType:
		return types.String
	case schema.UUIDLogicalType:
		return types.UUID
	case schema.DateLogicalType:
		return types.Date
	case schema.TimeLogicalType:
		return types.Time
	case schema.DecimalLogicalType:
		return iceberg.DecimalTypeOf(s.Precision, s.Scale)
	case schema.TimestampLogicalType:
		switch nanos := s.Unit == time.Nanosecond; {
		case nanos && t.IsAdjustedToUTC():
			return types.TimestampTzNs
		case nanos:
			return types.TimestampNs
		case t.IsAdjustedToUTC():
			return types.TimestampTz
		}
		return types.Timestamp
	}
	plain := map[column.Physical]iceberg.Type{
		column.Boolean: types.Bool, column.Int32: types.Int32, column.Int64: types.Int64,
		column.Float: types.Float32, column.Double: types.Float64,
	}
	if t, ok := plain[s.Physical]; ok {
		return t
	}
	return types.Binary
}
