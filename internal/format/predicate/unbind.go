package predicate

import (
	"github.com/apache/iceberg-go"
	"github.com/google/uuid"
)

// Unbound spells e as an iceberg-go expression that binds to e again. It has no Not, and each literal has its column's type,
// so it is the form to send to another implementation, which would round the one and misread the other.
func (e *Expr) Unbound() iceberg.BooleanExpression {
	if e.Leaf != nil {
		return e.Leaf.unbound()
	}
	switch half := len(e.Children) / 2; {
	case e.IsTrue():
		return iceberg.AlwaysTrue{}
	case e.IsFalse():
		return iceberg.AlwaysFalse{}
	case e.Or: // in halves, since servers bound the depth of a request
		return iceberg.NewOr(Or(e.Children[:half]...).Unbound(), Or(e.Children[half:]...).Unbound())
	default:
		return iceberg.NewAnd(And(e.Children[:half]...).Unbound(), And(e.Children[half:]...).Unbound())
	}
}

var operations = map[Op]iceberg.Operation{
	Less: iceberg.OpLT, LessEqual: iceberg.OpLTEQ, Greater: iceberg.OpGT, GreaterEqual: iceberg.OpGTEQ,
	In: iceberg.OpIn, NotIn: iceberg.OpNotIn, StartsWith: iceberg.OpStartsWith, NotStartsWith: iceberg.OpNotStartsWith,
}

func (l *Leaf) unbound() iceberg.BooleanExpression {
	column, test := iceberg.Reference(l.Name), l.unboundTest()
	switch passesNaN := l.Op == All || l.Op == NotIn; {
	case l.Kind != Floating || l.NaN == passesNaN:
	case l.NaN:
		test = iceberg.NewOr(test, iceberg.IsNaN(column))
	default:
		test = iceberg.NewAnd(test, iceberg.NotNaN(column))
	}
	if l.Null {
		return iceberg.NewOr(test, iceberg.IsNull(column))
	}
	return test
}

func (l *Leaf) unboundTest() iceberg.BooleanExpression {
	var term iceberg.UnboundTerm = iceberg.Reference(l.Name)
	switch l.Op {
	case None:
		return iceberg.AlwaysFalse{}
	case All:
		return iceberg.NotNull(term)
	}
	t := l.Type
	if l.Transform != nil {
		term, t = iceberg.NewUnboundTransform(l.Transform, term), l.Transform.ResultType(t)
	}
	literals := make([]iceberg.Literal, len(l.Values))
	for i, v := range l.Values {
		literals[i] = literalOf(v, t)
	}
	if l.Op == In || l.Op == NotIn {
		return iceberg.SetPredicate(operations[l.Op], term, literals)
	}
	return iceberg.LiteralPredicate(operations[l.Op], term, literals[0])
}

//nolint:gosec // a leaf's values are in the range of its type
func literalOf(v Value, t iceberg.Type) iceberg.Literal {
	switch t := t.(type) {
	case iceberg.BooleanType:
		return iceberg.BoolLiteral(v.Int != 0)
	case iceberg.Int32Type:
		return iceberg.Int32Literal(v.Int)
	case iceberg.Int64Type:
		return iceberg.Int64Literal(v.Int)
	case iceberg.DateType:
		return iceberg.DateLiteral(v.Int)
	case iceberg.TimeType:
		return iceberg.TimeLiteral(v.Int)
	case iceberg.TimestampType, iceberg.TimestampTzType:
		return iceberg.TimestampLiteral(v.Int)
	case iceberg.TimestampNsType, iceberg.TimestampTzNsType:
		return iceberg.TimestampNsLiteral(v.Int)
	case iceberg.Float32Type:
		return iceberg.Float32Literal(v.Float)
	case iceberg.Float64Type:
		return iceberg.Float64Literal(v.Float)
	case iceberg.DecimalType:
		return iceberg.DecimalLiteral{Val: v.Decimal, Scale: t.Scale()}
	case iceberg.StringType:
		return iceberg.StringLiteral(v.Bytes)
	case iceberg.UUIDType:
		return iceberg.UUIDLiteral(uuid.UUID(v.Bytes))
	}
	return iceberg.BinaryLiteral(v.Bytes)
}
