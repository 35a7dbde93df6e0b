package model

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/testing/handmade"
)

// These are the steps that change a table's shape.
type (
	// AddColumn adds an optional column, or a field to a struct. Default may be nil.
	AddColumn struct {
		Path    []string
		Type    iceberg.Type
		Default iceberg.Literal
	}
	// DropColumn drops one that no spec has had.
	DropColumn struct{ Path []string }
	// RenameColumn may give a name that another column has had.
	RenameColumn struct {
		Path []string
		Name string
	}
	// WidenColumn gives a column a wider type.
	WidenColumn struct {
		Path []string
		Type iceberg.Type
	}
	// ChangeSpec removes a partition field if Remove names one, and adds one if Column does.
	ChangeSpec struct {
		Remove, Column, Name string
		Transform            iceberg.Transform
	}
	// SortBy replaces the sort order.
	SortBy struct {
		Column     string
		Descending bool
	}
)

func (AddColumn) isStep()    {}
func (DropColumn) isStep()   {}
func (RenameColumn) isStep() {}
func (WidenColumn) isStep()  {}
func (ChangeSpec) isStep()   {}
func (SortBy) isStep()       {}

// anyColumn returns a field that is in no list or map, and the path of the struct that it is in.
func (s *Script) anyColumn() (c column, path []string, beside []iceberg.NestedField) {
	c = pick(s.t.random, columnsOf(s.fields, "")...)
	edited(s.fields, c.ID, func(fields []iceberg.NestedField, _ int) []iceberg.NestedField {
		beside = fields
		return fields
	})
	return c, strings.Split(c.path, "."), beside
}

// edited returns fields with the struct that has one of them edited.
func edited(fields []iceberg.NestedField, id int, edit func([]iceberg.NestedField, int) []iceberg.NestedField) []iceberg.NestedField {
	fields = slices.Clone(fields)
	for i, f := range fields {
		if f.ID == id {
			return edit(fields, i)
		}
		if inner, ok := f.Type.(*iceberg.StructType); ok {
			fields[i].Type = handmade.Struct(edited(inner.FieldList, id, edit)...)
		}
	}
	return fields
}

func (s *Script) edit(id int, edit func([]iceberg.NestedField, int) []iceberg.NestedField) {
	s.fields = edited(s.fields, id, edit)
	s.adopt(s.rows)
}

func (s *Script) addColumn() Step {
	c, path, beside := s.anyColumn()
	f := s.t.newFields(1, s.format, 2)[0]
	f.Name, f.Required = s.t.newName(beside), false
	step := AddColumn{Path: append(path[:len(path)-1], f.Name), Type: f.Type}
	if s.format > 2 && !isNested(f.Type) {
		// iceberg-go's builder takes a literal only of the very type.
		if v := s.t.primitive(f.Type); jsonOf(f.Type, v) != nil && literal(f.Type, v).Type().Equals(f.Type) {
			step.Default, s.t.defaults[f.ID] = literal(f.Type, v), v
		}
	}
	s.edit(c.ID, func(fields []iceberg.NestedField, _ int) []iceberg.NestedField { return append(fields, f) })
	return step
}

func (s *Script) dropColumn() Step {
	c, path, beside := s.anyColumn()
	if len(beside) == 1 || s.t.isSource(c.NestedField, s.t.specs) {
		return nil
	}
	s.edit(c.ID, func(fields []iceberg.NestedField, at int) []iceberg.NestedField {
		return slices.Delete(fields, at, at+1)
	})
	return DropColumn{path}
}

func (s *Script) renameColumn() Step {
	c, path, beside := s.anyColumn()
	name := s.t.newName(beside)
	s.edit(c.ID, func(fields []iceberg.NestedField, at int) []iceberg.NestedField {
		fields[at].Name = name
		return fields
	})
	return RenameColumn{path, name}
}

func (s *Script) widenColumn() Step {
	c, path, _ := s.anyColumn()
	var wider iceberg.Type
	switch old := c.Type.(type) {
	case iceberg.Int32Type:
		wider = iceberg.Int64Type{}
	case iceberg.Float32Type:
		wider = iceberg.Float64Type{}
	case iceberg.DecimalType:
		wider = iceberg.DecimalTypeOf(min(38, old.Precision()+pick(s.t.random, 1, 10)), old.Scale())
	default:
		return nil
	}
	s.edit(c.ID, func(fields []iceberg.NestedField, at int) []iceberg.NestedField {
		fields[at].Type = wider
		return fields
	})
	return WidenColumn{path, wider}
}

func (s *Script) changeSpec() Step {
	c, _, _ := s.anyColumn()
	if s.fixedSpec || isNested(c.Type) || s.t.isSource(c.NestedField, [][]iceberg.PartitionField{s.spec}) {
		return nil
	}
	var step ChangeSpec
	if len(s.spec) > 0 && (len(s.spec) > 1 || s.t.oneIn(2)) {
		step.Remove, s.spec = s.spec[0].Name, s.spec[1:]
	}
	if step.Remove == "" || !s.t.oneIn(3) {
		step.Column, step.Name, step.Transform = c.path, fmt.Sprint("p", s.t.newID()), s.t.transform(c.Type)
		s.spec = append(slices.Clip(s.spec), iceberg.PartitionField{SourceIDs: []int{c.ID}, Name: step.Name})
		s.t.specs = append(s.t.specs, s.spec)
	}
	return step
}

func (s *Script) sortBy() Step {
	c, _, _ := s.anyColumn()
	if isNested(c.Type) || s.t.oneIn(2) {
		return nil
	}
	s.t.specs = append(s.t.specs, []iceberg.PartitionField{{SourceIDs: []int{c.ID}}}) // so that the column is not dropped
	return SortBy{c.path, s.t.oneIn(2)}
}
