package model

import (
	"math/big"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"
	"github.com/google/uuid"

	"github.com/lakedial/lakedial/internal/testing/handmade"
)

// truth is ordered so that "and" is the least, "or" is the most, and "not" turns it over.
type truth int

const (
	no truth = iota - 1
	unknown
	yes
)

func truthOf(holds bool) truth {
	if holds {
		return yes
	}
	return no
}

// filter is an expression, and what it means.
type filter struct {
	iceberg.BooleanExpression
	test func(handmade.Row) truth
}

// asker makes filters for a version.
type asker struct {
	random
	columns []column
	rows    []handmade.Row
}

func (a asker) filter(depth int) filter {
	kind := a.IntN(7)
	if depth == 0 || kind > 2 {
		return a.predicate()
	}
	left := a.filter(depth - 1)
	if kind == 0 {
		return filter{iceberg.NewNot(left.BooleanExpression), func(r handmade.Row) truth { return -left.test(r) }}
	}
	right := a.filter(depth - 1)
	l, r := left.BooleanExpression, right.BooleanExpression
	if kind == 1 {
		return filter{iceberg.NewAnd(l, r), func(row handmade.Row) truth { return min(left.test(row), right.test(row)) }}
	}
	return filter{iceberg.NewOr(l, r), func(row handmade.Row) truth { return max(left.test(row), right.test(row)) }}
}

// term is a column, or a transform of one.
type term struct {
	iceberg.UnboundTerm
	of    iceberg.Type
	value func(handmade.Row) any
	// draw gives a value that is not null, often one that a row has.
	draw func() any
}

func (a asker) term() term {
	c := pick(a.random, a.columns...)
	var transform iceberg.Transform = iceberg.IdentityTransform{}
	t := term{UnboundTerm: iceberg.Reference(c.path)}
	if !isNested(c.Type) && a.oneIn(6) {
		transform = a.transform(c.Type)
		t.UnboundTerm = iceberg.NewUnboundTransform(transform, t.UnboundTerm)
	}
	t.of = handmade.ResultType(transform, c.Type)
	t.value = func(r handmade.Row) any { return handmade.Apply(transform, c.Type, r.Find(c.ID)) }
	t.draw = func() any {
		v := handmade.Apply(transform, c.Type, a.primitive(c.Type))
		if len(a.rows) > 0 && !a.oneIn(3) {
			return or(t.value(pick(a.random, a.rows...)), v)
		}
		return v
	}
	return t
}

// whereNotNull is a predicate that is unknown of a null.
func (t term) whereNotNull(e iceberg.BooleanExpression, holds func(v any) bool) filter {
	return filter{e, func(r handmade.Row) truth {
		if v := t.value(r); v != nil {
			return truthOf(holds(v))
		}
		return unknown
	}}
}

func (a asker) predicate() filter {
	t, negated := a.term(), a.oneIn(2)
	op := func(plain, negation iceberg.Operation) iceberg.Operation {
		if negated {
			return negation
		}
		return plain
	}
	switch kind, name := a.IntN(10), t.of.Type(); {
	case kind == 0, isNested(t.of):
		return filter{iceberg.UnaryPredicate(op(iceberg.OpIsNull, iceberg.OpNotNull), t.UnboundTerm),
			func(r handmade.Row) truth { return truthOf(t.value(r) == nil != negated) }}
	case kind < 3 && (name == "float" || name == "double"):
		return t.whereNotNull(iceberg.UnaryPredicate(op(iceberg.OpIsNan, iceberg.OpNotNan), t.UnboundTerm),
			func(v any) bool { return handmade.IsNaN(v) != negated })
	case kind < 3 && (name == "string" || name == "binary"):
		prefix := handmade.Apply(iceberg.TruncateTransform{Width: a.IntN(4)}, t.of, t.draw()).(string)
		e := iceberg.LiteralPredicate(op(iceberg.OpStartsWith, iceberg.OpNotStartsWith), t.UnboundTerm, literal(t.of, prefix))
		return t.whereNotNull(e, func(v any) bool { return strings.HasPrefix(v.(string), prefix) != negated })
	case kind < 5:
		x, y, z := t.draw(), t.draw(), t.draw()
		set := []iceberg.Literal{literal(t.of, x), literal(t.of, y), literal(t.of, z)}
		return t.whereNotNull(iceberg.SetPredicate(op(iceberg.OpIn, iceberg.OpNotIn), t.UnboundTerm, set),
			func(v any) bool {
				return (compares(v, iceberg.OpEQ, x) || compares(v, iceberg.OpEQ, y) || compares(v, iceberg.OpEQ, z)) != negated
			})
	}
	return a.comparison(t)
}

func (a asker) comparison(t term) filter {
	op := pick(a.random, iceberg.OpEQ, iceberg.OpEQ, iceberg.OpNEQ, iceberg.OpLT, iceberg.OpLTEQ, iceberg.OpGT, iceberg.OpGTEQ)
	of, with := t.of, t.draw()
	if _, isInt := of.(iceberg.Int32Type); isInt && a.oneIn(5) { // it may be beyond the column's range
		of, with = iceberg.Int64Type{}, a.primitive(iceberg.Int64Type{})
	}
	return t.whereNotNull(iceberg.LiteralPredicate(op, t.UnboundTerm, literal(of, with)), func(v any) bool { return compares(v, op, with) })
}

func compares(a any, op iceberg.Operation, b any) bool {
	if handmade.IsNaN(a) || handmade.IsNaN(b) {
		return op == iceberg.OpNEQ
	}
	switch order := handmade.Compare(a, b); op {
	case iceberg.OpEQ:
		return order == 0
	case iceberg.OpNEQ:
		return order != 0
	case iceberg.OpLT:
		return order < 0
	case iceberg.OpLTEQ:
		return order <= 0
	case iceberg.OpGT:
		return order > 0
	default:
		return order >= 0
	}
}

func literal(t iceberg.Type, v any) iceberg.Literal {
	switch t := t.(type) {
	case iceberg.BooleanType:
		return iceberg.BoolLiteral(v.(bool))
	case iceberg.Int32Type:
		return iceberg.Int32Literal(v.(int64))
	case iceberg.Int64Type:
		return iceberg.Int64Literal(v.(int64))
	case iceberg.Float32Type:
		return iceberg.Float32Literal(v.(float64))
	case iceberg.Float64Type:
		return iceberg.Float64Literal(v.(float64))
	case iceberg.DateType:
		return iceberg.DateLiteral(v.(handmade.Date))
	case iceberg.TimeType:
		return iceberg.TimeLiteral(v.(int64))
	case iceberg.TimestampType, iceberg.TimestampTzType:
		return iceberg.TimestampLiteral(v.(int64))
	case iceberg.TimestampNsType, iceberg.TimestampTzNsType:
		return iceberg.TimestampNsLiteral(v.(int64))
	case iceberg.StringType:
		return iceberg.StringLiteral(v.(string))
	case iceberg.UUIDType:
		return iceberg.UUIDLiteral(uuid.UUID([]byte(v.(string))))
	case iceberg.FixedType:
		return iceberg.FixedLiteral(v.(string))
	case iceberg.DecimalType:
		return iceberg.DecimalLiteral{Val: decimal128.FromBigInt(v.(*big.Int)), Scale: t.Scale()}
	}
	return iceberg.BinaryLiteral(v.(string))
}
