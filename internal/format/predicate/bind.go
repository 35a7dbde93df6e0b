package predicate

import (
	"errors"
	"fmt"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/base/errs"
)

// Bind gives a filter its meaning for a schema. The filter may be nil, which keeps every row, and may be bound already.
//
// An error matches [errors.ErrUnsupported] for a filter that cannot be evaluated exactly, and else [iceberg.ErrInvalidArgument].
func Bind(schema *iceberg.Schema, filter iceberg.BooleanExpression, caseSensitive bool) (*Expr, error) {
	if filter == nil {
		return constant(true), nil
	}
	root, err := iceberg.VisitExpr(filter, outliner{})
	if err != nil {
		return nil, errs.Errorf(errors.ErrUnsupported, "the filter is not one of iceberg-go's: %w", err)
	}
	b := binder{columns: columns{schema: schema, caseSensitive: caseSensitive}}
	return b.bind(root, false)
}

type binder struct{ columns columns }

// bind returns an Expr that is true where n is true, or, if negated, where n is false. Where n is unknown, neither is.
func (b *binder) bind(n *outline, negated bool) (*Expr, error) {
	switch n.op {
	case iceberg.OpTrue, iceberg.OpFalse:
		return constant((n.op == iceberg.OpTrue) != negated), nil
	case iceberg.OpNot:
		return b.bind(n.children[0], !negated)
	case iceberg.OpAnd, iceberg.OpOr:
		parts := make([]*Expr, len(n.children))
		for i, child := range n.children {
			part, err := b.bind(child, negated)
			if err != nil {
				return nil, err
			}
			parts[i] = part
		}
		return join((n.op == iceberg.OpOr) != negated, parts), nil
	}
	return b.bindPredicate(n.predicate, negated)
}

// positives has the operations that are just the negations of others.
var positives = map[iceberg.Operation]iceberg.Operation{
	iceberg.OpNotNull: iceberg.OpIsNull, iceberg.OpNotNan: iceberg.OpIsNan, iceberg.OpNEQ: iceberg.OpEQ,
	iceberg.OpNotIn: iceberg.OpIn, iceberg.OpNotStartsWith: iceberg.OpStartsWith,
}

func (b *binder) bindPredicate(predicate iceberg.BooleanExpression, negated bool) (*Expr, error) {
	p, err := takeApart(predicate)
	if err != nil {
		return nil, err
	}
	leaf, err := b.columns.find(p)
	if err != nil {
		return nil, err
	}
	op := predicate.Op()
	if positive, ok := positives[op]; ok {
		op, negated = positive, !negated
	}
	_, isUnknown := leaf.Type.(iceberg.UnknownType)
	if _, isVoid := p.transform.(iceberg.VoidTransform); isVoid || isUnknown { // it is always null
		return constant(op == iceberg.OpIsNull && !negated), nil
	}
	if leaf, err = leaf.transformed(p.transform); err != nil {
		return nil, err
	}
	if leaf, err = leaf.testing(op, p.literals); err != nil {
		return nil, err
	}
	if negated {
		leaf = leaf.complement()
		leaf.Null = false // only "is null" is ever true or false of a null, and it is true
	}
	return leaf.expr(), nil
}

func (l Leaf) transformed(transform iceberg.Transform) (Leaf, error) {
	if _, isIdentity := transform.(iceberg.IdentityTransform); isIdentity || transform == nil {
		return l, nil
	}
	if !transform.CanTransform(l.Type) {
		return l, invalid("the filter applies %s to %s, which is of type %s", transform, l.Name, l.Type)
	}
	if !computes(transform, l.Type) {
		return l, unsupported("the transform %s of %s", transform, l.Name)
	}
	l.Transform = transform
	return l, nil
}

// testing takes an operation that is not among the keys of positives.
func (l Leaf) testing(op iceberg.Operation, literals []iceberg.Literal) (Leaf, error) {
	if op == iceberg.OpIsNull || op == iceberg.OpIsNan {
		l.Null, l.NaN = op == iceberg.OpIsNull, op == iceberg.OpIsNan
		return l.with(None), nil
	}
	if l.Kind == Opaque {
		return l, unsupported("a comparison with %s, of type %s,", l.Name, l.Type.Type())
	}
	term := l.Type
	if l.Transform != nil {
		term = l.Transform.ResultType(l.Type)
	}
	if _, isUUID := term.(iceberg.UUIDType); op == iceberg.OpStartsWith && (isUUID || KindOf(term) != Bytes) {
		return l, invalid("the filter asks for a prefix of %s, which is of type %s", l.Name, term)
	}
	var members []Value
	for _, literal := range literals {
		if literal == nil {
			return l, invalid("the filter compares %s with a nil literal", l.Name)
		}
		v, where, err := locate(literal, term)
		switch {
		case err != nil:
			return l, invalid("the filter cannot compare %s, of type %s, with the %s %q: %w", l.Name, term, literal.Type().Type(), literal,
				err)
		case op == iceberg.OpStartsWith:
			return l.with(StartsWith, v), nil
		case op != iceberg.OpEQ && op != iceberg.OpIn:
			return l.ordering(orderings[op], v, where), nil
		case where == at:
			members = append(members, v)
		}
	}
	return l.with(In, members...), nil
}

var orderings = map[iceberg.Operation]Op{
	iceberg.OpLT: Less, iceberg.OpLTEQ: LessEqual, iceberg.OpGT: Greater, iceberg.OpGTEQ: GreaterEqual,
}

func (l Leaf) ordering(op Op, v Value, where place) Leaf {
	wantsLess := op == Less || op == LessEqual
	switch {
	case where == at:
		return l.with(op, v)
	case where == justAbove && wantsLess:
		return l.with(LessEqual, v)
	case where == justAbove:
		return l.with(Greater, v)
	case where == aboveAll && wantsLess, where == belowAll && !wantsLess:
		return l.with(All)
	}
	return l.with(None)
}

func invalid(format string, args ...any) error {
	return errs.Errorf(iceberg.ErrInvalidArgument, format, args...)
}

func unsupported(format string, args ...any) error {
	return errs.Errorf(errors.ErrUnsupported, "%s is not supported in a filter", fmt.Sprintf(format, args...))
}
