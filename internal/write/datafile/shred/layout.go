// Package shred takes Arrow rows apart into Parquet's columns of levels and values, and encodes those as a file.
//
// A [Layout] is the Parquet schema of an Iceberg one. It binds a [Batch], any of whose rows can be appended to [Rows], which owns its
// memory, and can be cut, sorted and spilled. A [File] encodes Rows as row groups, through arrow-go's column writers.
// pqarrow is not used: it would need a copy of a batch for each partition, and holds an open row group for each.
package shred

import (
	"errors"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/read/column"
)

// Layout is how files store a schema. It never changes.
type Layout struct {
	// Leaves are Parquet's columns, in order.
	Leaves []*Leaf
	root   *node
	schema *schema.Schema
}

// Leaf is a primitive field, or a part of a variant.
type Leaf struct {
	*column.Field
	// Top is the place of the table's column that it is, or is within.
	Top int
	// def and rep are its highest levels. width is that of its values in Arrow's layout, or 0 if they vary.
	def, rep int16
	width    int
}

// Repeated reports whether the leaf is in a list or a map.
func (l *Leaf) Repeated() bool { return l.rep > 0 }

type form uint8

const (
	primitive form = iota
	group
	repeated // a list or a map
	omitted
)

// node is a field, with the levels at which it is not null.
type node struct {
	*column.Field
	form     form
	def, rep int16
	// first and end are the range of its leaves.
	first, end int
	children   []*node
}

const noID = -1

// NewLayout takes the tree of a row.
func NewLayout(row *column.Field) (*Layout, error) {
	l := &Layout{root: &node{Field: row, form: group}}
	fields, err := l.addChildren(l.root, 0, 0)
	if err != nil {
		return nil, err
	}
	for top, child := range l.root.children {
		for _, leaf := range l.Leaves[child.first:child.end] {
			leaf.Top = top
		}
	}
	root, err := schema.NewGroupNode("table", parquet.Repetitions.Required, fields, noID)
	if err != nil {
		return nil, err
	}
	l.schema = schema.NewSchema(root) // which fills in each node's path, as files that are written at once would race to do
	return l, nil
}

func (l *Layout) addChildren(parent *node, def, rep int16) (fields schema.FieldList, _ error) {
	if len(parent.Children) == 0 {
		return nil, errs.Errorf(errors.ErrUnsupported, "Parquet cannot store the struct %q, which has no fields", parent.Path)
	}
	// The spec leaves a field of unknown type out of files, but Parquet has no group without a field.
	known := func(f *column.Field) bool { return f.Arrow.ID() != arrow.NULL }
	mayOmit := parent.form == group && slices.ContainsFunc(parent.Children, known)
	for _, f := range parent.Children {
		n := &node{Field: f, form: omitted, def: def, rep: rep, first: len(l.Leaves)}
		parent.children = append(parent.children, n)
		if known(f) || !mayOmit {
			field, err := l.add(n, uniqueName(f.Name, fields))
			if err != nil {
				return nil, err
			}
			fields = append(fields, field)
		}
		n.end = len(l.Leaves)
	}
	return fields, nil
}

func (l *Layout) add(n *node, name string) (schema.Node, error) {
	repetition, id := parquet.Repetitions.Required, int32(n.ID) //nolint:gosec // an id is an int in the spec
	if !n.Required {
		repetition = parquet.Repetitions.Optional
		n.def++
	}
	if n.ID == column.VariantPart(n.Name) {
		id = noID
	}
	var logical schema.LogicalType // a struct has none
	switch n.Type.(type) {
	case *iceberg.StructType:
	case iceberg.VariantType:
		logical = schema.VariantLogicalType{}
	case *iceberg.ListType:
		return l.addRepeated(n, name, "list", schema.ListLogicalType{}, repetition, id)
	case *iceberg.MapType:
		return l.addRepeated(n, name, "key_value", schema.MapLogicalType{}, repetition, id)
	default:
		n.form = primitive
		l.Leaves = append(l.Leaves, &Leaf{Field: n.Field, def: n.def, rep: n.rep, width: column.Width(n.Arrow)})
		physical, length, logical := storedAs(n.Type)
		return schema.NewPrimitiveNodeLogical(name, repetition, logical, physical, length, id)
	}
	n.form = group
	fields, err := l.addChildren(n, n.def, n.rep)
	if err != nil {
		return nil, err
	}
	return schema.NewGroupNodeLogical(name, repetition, fields, logical, id)
}

func (l *Layout) addRepeated(
	n *node, name, inner string, logical schema.LogicalType, repetition parquet.Repetition, id int32,
) (schema.Node, error) {
	n.form = repeated
	fields, err := l.addChildren(n, n.def+1, n.rep+1)
	if err != nil {
		return nil, err
	}
	entry, err := schema.NewGroupNode(inner, parquet.Repetitions.Repeated, fields, noID)
	if err != nil {
		return nil, err
	}
	return schema.NewGroupNodeLogical(name, repetition, schema.FieldList{entry}, logical, id)
}

func uniqueName(name string, siblings schema.FieldList) string {
	name = Escape(name)
	for slices.ContainsFunc(siblings, func(n schema.Node) bool { return n.Name() == name }) {
		name += "_"
	}
	return name
}

// storedAs is the table in the spec's appendix on Parquet.
//
//nolint:gosec // a precision and a scale are at most 38
func storedAs(t iceberg.Type) (_ parquet.Type, length int, _ schema.LogicalType) {
	types, none := parquet.Types, schema.NoLogicalType{}
	switch t := t.(type) {
	case iceberg.BooleanType:
		return types.Boolean, -1, none
	case iceberg.Int32Type:
		return types.Int32, -1, none
	case iceberg.Int64Type:
		return types.Int64, -1, none
	case iceberg.Float32Type:
		return types.Float, -1, none
	case iceberg.Float64Type:
		return types.Double, -1, none
	case iceberg.DateType:
		return types.Int32, -1, schema.DateLogicalType{}
	case iceberg.TimeType:
		return types.Int64, -1, schema.NewTimeLogicalType(false, schema.TimeUnitMicros)
	case iceberg.TimestampType: // with the old annotation too, as Java has it
		return types.Int64, -1, schema.NewTimestampLogicalTypeForce(false, schema.TimeUnitMicros)
	case iceberg.TimestampTzType:
		return types.Int64, -1, schema.NewTimestampLogicalType(true, schema.TimeUnitMicros)
	case iceberg.TimestampNsType:
		return types.Int64, -1, schema.NewTimestampLogicalType(false, schema.TimeUnitNanos)
	case iceberg.TimestampTzNsType:
		return types.Int64, -1, schema.NewTimestampLogicalType(true, schema.TimeUnitNanos)
	case iceberg.StringType:
		return types.ByteArray, -1, schema.StringLogicalType{}
	case iceberg.UUIDType:
		return types.FixedLenByteArray, 16, schema.UUIDLogicalType{}
	case iceberg.FixedType:
		return types.FixedLenByteArray, t.Len(), none
	case iceberg.DecimalType:
		logical := schema.NewDecimalLogicalType(int32(t.Precision()), int32(t.Scale()))
		switch {
		case t.Precision() <= 9:
			return types.Int32, -1, logical
		case t.Precision() <= 18:
			return types.Int64, -1, logical
		}
		return types.FixedLenByteArray, int(math.Ceil((float64(t.Precision())*math.Log2(10) + 1) / 8)), logical
	case iceberg.GeometryType:
		return types.ByteArray, -1, schema.GeometryLogicalType{Crs: t.CRS()}
	case iceberg.GeographyType:
		algorithm := schema.GeographyEdgeInterpolationAlgorithm(t.Algorithm())
		return types.ByteArray, -1, schema.GeographyLogicalType{Crs: t.CRS(), Algorithm: algorithm}
	case iceberg.UnknownType:
		return types.Int32, -1, schema.NullLogicalType{}
	}
	return types.ByteArray, -1, none
}
