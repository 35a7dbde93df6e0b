package sqlfilter

import "github.com/apache/iceberg-go"

type expression = iceberg.BooleanExpression

// condition is an expression, which may be unknown of a row, with the two tests of it that never are.
type condition struct{ value, isTrue, isFalse expression }

// certain is for an expression that is never unknown.
func certain(e expression) condition { return condition{e, e, iceberg.NewNot(e)} }

func always(truth bool) condition {
	if truth {
		return certain(iceberg.AlwaysTrue{})
	}
	return certain(iceberg.AlwaysFalse{})
}

// unlessNull is for an expression that is unknown just where its column is null.
func unlessNull(column iceberg.Reference, e expression) condition {
	known := iceberg.NotNull(column)
	return condition{e, iceberg.NewAnd(known, e), iceberg.NewAnd(known, iceberg.NewNot(e))}
}

// not keeps the negation as it was written. Turning "not less" into "greater or equal" would be wrong of NaN.
func (c condition) not() condition { return condition{iceberg.NewNot(c.value), c.isFalse, c.isTrue} }

func (c condition) notIf(negated bool) condition {
	if negated {
		return c.not()
	}
	return c
}

func and(a, b condition) condition {
	return condition{iceberg.NewAnd(a.value, b.value), iceberg.NewAnd(a.isTrue, b.isTrue), iceberg.NewOr(a.isFalse, b.isFalse)}
}

func or(a, b condition) condition {
	return condition{iceberg.NewOr(a.value, b.value), iceberg.NewOr(a.isTrue, b.isTrue), iceberg.NewAnd(a.isFalse, b.isFalse)}
}

// balanced joins one or more parts into a shallow tree, since whatever walks it recurses.
func balanced(join func(a, b condition) condition, parts []condition) condition {
	if len(parts) == 1 {
		return parts[0]
	}
	half := (len(parts) + 1) / 2
	return join(balanced(join, parts[:half]), balanced(join, parts[half:]))
}
