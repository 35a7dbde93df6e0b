package filtermodel

import (
	"bytes"
	"math/rand/v2"
	"slices"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/format/predicate"
)

// truth is ordered so that "and" is the least of its parts, and "or" the greatest.
type truth int

const (
	no truth = iota - 1
	unknown
	yes
)

func known(holds bool) truth {
	if holds {
		return yes
	}
	return no
}

// Filter is an expression, with what it means.
type Filter struct {
	iceberg.BooleanExpression
	of func(Row) truth
}

// Keeps reports whether the filter is true of a row.
func (f Filter) Keeps(row Row) bool { return f.of(row) == yes }

// Everything is the filter that keeps all rows.
func Everything() Filter { return Filter{iceberg.AlwaysTrue{}, func(Row) truth { return yes }} }

// Random makes a filter on some columns. One that is given twice comes up twice as often.
func Random(r *rand.Rand, columns []Column, depth int) Filter {
	if depth == 0 {
		return randomTest(r, Pick(r, columns...))
	}
	a, b := Random(r, columns, r.IntN(depth)), Random(r, columns, r.IntN(depth))
	return Pick(r,
		Filter{iceberg.NewAnd(a.BooleanExpression, b.BooleanExpression), func(row Row) truth { return min(a.of(row), b.of(row)) }},
		Filter{iceberg.NewOr(a.BooleanExpression, b.BooleanExpression), func(row Row) truth { return max(a.of(row), b.of(row)) }},
		Filter{iceberg.NewNot(a.BooleanExpression), func(row Row) truth { return -a.of(row) }},
	)
}

func randomTest(r *rand.Rand, c Column) Filter {
	name, values := iceberg.Reference(c.Name), c.Values
	if nan := c.NaN(); nan != nil {
		values = append(slices.Clip(values), nan)
	}
	test := func(e iceberg.BooleanExpression, holds func(iceberg.Literal) bool) Filter {
		return Filter{e, func(row Row) truth {
			if row[c.ID] == nil {
				return unknown
			}
			return known(holds(row[c.ID]))
		}}
	}
	v, positive := Pick(r, values...), r.IntN(2) == 0
	either := func(op, opposite iceberg.Operation) iceberg.Operation {
		if positive {
			return op
		}
		return opposite
	}
	switch n := r.IntN(10); {
	case n == 0:
		e := iceberg.UnaryPredicate(either(iceberg.OpIsNull, iceberg.OpNotNull), name)
		return Filter{e, func(row Row) truth { return known((row[c.ID] == nil) == positive) }}
	case n < 3 && c.NaN() != nil:
		e := iceberg.UnaryPredicate(either(iceberg.OpIsNan, iceberg.OpNotNan), name)
		return test(e, func(x iceberg.Literal) bool { return IsNaN(x) == positive })
	case n < 4 && c.Type.Equals(iceberg.PrimitiveTypes.String):
		e := iceberg.LiteralPredicate(either(iceberg.OpStartsWith, iceberg.OpNotStartsWith), name, v)
		return test(e, func(x iceberg.Literal) bool { return bytes.HasPrefix(Bytes(x), Bytes(v)) == positive })
	case n == 4:
		set := []iceberg.Literal{v, Pick(r, values...), Pick(r, values...)}
		return test(iceberg.SetPredicate(either(iceberg.OpIn, iceberg.OpNotIn), name, set), func(x iceberg.Literal) bool {
			return slices.ContainsFunc(set, func(member iceberg.Literal) bool { return compares(iceberg.OpEQ, x, member) }) == positive
		})
	}
	op := Pick(r, iceberg.OpEQ, iceberg.OpNEQ, iceberg.OpLT, iceberg.OpLTEQ, iceberg.OpGT, iceberg.OpGTEQ)
	return test(iceberg.LiteralPredicate(op, name, v), func(x iceberg.Literal) bool { return compares(op, x, v) })
}

func compares(op iceberg.Operation, a, b iceberg.Literal) bool {
	if IsNaN(a) || IsNaN(b) {
		return op == iceberg.OpNEQ
	}
	order := Compare(a, b)
	return map[iceberg.Operation]bool{
		iceberg.OpEQ: order == 0, iceberg.OpNEQ: order != 0,
		iceberg.OpLT: order < 0, iceberg.OpLTEQ: order <= 0, iceberg.OpGT: order > 0, iceberg.OpGTEQ: order >= 0,
	}[op]
}

// Holds evaluates a bound filter on a row, for tests to compare with what Keeps says.
func Holds(e *predicate.Expr, row Row) bool {
	return e.Eval(func(l *predicate.Leaf) bool {
		if row[l.FieldID] == nil {
			return l.Null
		}
		v, ok := predicate.Decode(l.Type, Bytes(row[l.FieldID]))
		return ok && l.Test(v)
	})
}
