package keys

import (
	"slices"

	"github.com/lakedial/lakedial/internal/format/predicate"
)

// maxListed is the most keys whose values a filter lists. Of more it has only the range: they would leave few gaps in it.
const maxListed = 1 << 16

// filter is true of every row that has one of the keys. It tests each column alone, and so may be true of others.
func (s *set) filter() *predicate.Expr {
	if s.keys.N > maxListed {
		return s.rangeFilter()
	}
	values := make([][]predicate.Value, len(s.columns))
	for i := range values {
		values[i] = make([]predicate.Value, s.keys.N)
	}
	for number := range s.keys.N {
		for i, part := range s.split(s.keys.At(number)) {
			values[i][number] = s.columns[i].value(part)
		}
	}
	var tests []*predicate.Expr
	for i, c := range s.columns {
		slices.SortFunc(values[i], c.Kind.Compare)
		distinct := slices.CompactFunc(values[i], func(a, b predicate.Value) bool { return c.Kind.Compare(a, b) == 0 })
		tests = append(tests, c.test(predicate.In, distinct...))
	}
	return predicate.And(tests...)
}

func (s *set) rangeFilter() *predicate.Expr {
	least, most := make([]predicate.Value, len(s.columns)), make([]predicate.Value, len(s.columns))
	for number := range s.keys.N {
		for i, part := range s.split(s.keys.At(number)) {
			c := &s.columns[i]
			v := c.value(part)
			if number == 0 || c.Kind.Compare(v, least[i]) < 0 {
				least[i] = v
			}
			if number == 0 || c.Kind.Compare(v, most[i]) > 0 {
				most[i] = v
			}
		}
	}
	var tests []*predicate.Expr
	for i, c := range s.columns {
		tests = append(tests, c.test(predicate.GreaterEqual, least[i]), c.test(predicate.LessEqual, most[i]))
	}
	return predicate.And(tests...)
}

func (c *keyColumn) test(op predicate.Op, values ...predicate.Value) *predicate.Expr {
	leaf := *c.Leaf
	leaf.Op, leaf.Values = op, values
	return &predicate.Expr{Leaf: &leaf}
}
