package read

import (
	"cmp"
	"math"
	"slices"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/base/errs"
)

// Project returns the part of a schema that has the named columns, in the order of their names. With no names, that is all of it.
// A name such as "address.city" gives the struct with that field alone. A map keeps its whole key.
func Project(schema *iceberg.Schema, names []string, caseSensitive bool) (*iceberg.Schema, error) {
	if len(names) == 0 {
		return schema, nil
	}
	ranks := ranks{}
	for rank, name := range slices.Backward(names) {
		field, ok := schema.FindFieldByName(name)
		if !ok && !caseSensitive {
			field, ok = schema.FindFieldByNameCaseInsensitive(name)
		}
		if !ok {
			return nil, errs.Tag(iceberg.ErrInvalidSchema, errs.Errorf(iceberg.ErrInvalidArgument, "the table has no column %q", name))
		}
		ranks[field.ID] = rank
	}
	fields, _ := ranks.pick(schema.Fields())
	return iceberg.NewSchema(schema.ID, fields...), nil
}

// ranks has the place of each named field among the names.
type ranks map[int]int

const unnamed = math.MaxInt

// pick returns the fields that are named or hold one that is, and the first of their ranks.
func (r ranks) pick(fields []iceberg.NestedField) (picked []iceberg.NestedField, first int) {
	first, found := unnamed, map[int]int{}
	for _, field := range fields {
		if part, rank := r.narrow(field); rank != unnamed {
			picked, found[field.ID], first = append(picked, part), rank, min(first, rank)
		}
	}
	slices.SortFunc(picked, func(a, b iceberg.NestedField) int { return cmp.Compare(found[a.ID], found[b.ID]) })
	return picked, first
}

func (r ranks) narrow(whole iceberg.NestedField) (_ iceberg.NestedField, rank int) {
	part, rank := whole, unnamed
	switch t := whole.Type.(type) {
	case *iceberg.StructType:
		narrowed := &iceberg.StructType{}
		narrowed.FieldList, rank = r.pick(t.FieldList)
		part.Type = narrowed
	case *iceberg.ListType:
		var element iceberg.NestedField
		element, rank = r.narrow(t.ElementField())
		part.Type = &iceberg.ListType{ElementID: t.ElementID, Element: element.Type, ElementRequired: t.ElementRequired}
	case *iceberg.MapType:
		narrowed := *t
		value, valueRank := r.narrow(t.ValueField())
		if valueRank != unnamed {
			narrowed.ValueType = value.Type
		}
		_, keyRank := r.narrow(t.KeyField())
		part.Type, rank = &narrowed, min(keyRank, valueRank)
	}
	if own, ok := r[whole.ID]; ok {
		return whole, min(own, rank)
	}
	return part, rank
}
