package predicate

import (
	"reflect"

	"github.com/apache/iceberg-go"
)

// outline is the shape of an iceberg-go expression, which only a visitor is shown.
type outline struct {
	op        iceberg.Operation
	children  []*outline
	predicate iceberg.BooleanExpression
}

type outliner struct{}

func (outliner) VisitTrue() *outline  { return &outline{op: iceberg.OpTrue} }
func (outliner) VisitFalse() *outline { return &outline{op: iceberg.OpFalse} }
func (outliner) VisitNot(child *outline) *outline {
	return &outline{op: iceberg.OpNot, children: []*outline{child}}
}
func (outliner) VisitAnd(left, right *outline) *outline { return chain(iceberg.OpAnd, left, right) }
func (outliner) VisitOr(left, right *outline) *outline  { return chain(iceberg.OpOr, left, right) }
func (outliner) VisitUnbound(p iceberg.UnboundPredicate) *outline {
	return &outline{op: p.Op(), predicate: p}
}
func (outliner) VisitBound(p iceberg.BoundPredicate) *outline {
	return &outline{op: p.Op(), predicate: p}
}

// chain keeps a long run of one operation flat.
func chain(op iceberg.Operation, left, right *outline) *outline {
	if left.op != op {
		return &outline{op: op, children: []*outline{left, right}}
	}
	left.children = append(left.children, right)
	return left
}

// parts is a predicate's term and literals, as its author gave them.
type parts struct {
	name      string
	bound     bool // the column goes by fieldID, not by name
	fieldID   int
	transform iceberg.Transform
	literals  []iceberg.Literal
}

func takeApart(predicate iceberg.BooleanExpression) (parts, error) {
	if op := predicate.Op(); op < iceberg.OpIsNull || op > iceberg.OpNotIn {
		return parts{}, unsupported("the operation %s", op)
	}
	if unbound, ok := predicate.(iceberg.UnboundPredicate); ok {
		return takeApartUnbound(unbound)
	}
	bound := predicate.(iceberg.BoundPredicate)
	field := bound.Ref().Field()
	p := parts{name: field.Name, bound: true, fieldID: field.ID}
	switch term := bound.Term().(type) {
	case iceberg.BoundExtract:
		return p, unsupported("a path into the variant %s", p.name)
	case *iceberg.BoundTransform:
		transform, ok := hidden[iceberg.Transform](term)
		if !ok {
			return p, unsupported("the term %s", term)
		}
		p.transform = byValue(transform)
	}
	switch bound := bound.(type) {
	case iceberg.BoundLiteralPredicate:
		p.literals = []iceberg.Literal{bound.Literal()}
	case iceberg.BoundSetPredicate:
		p.literals = bound.Literals().Members()
	}
	return p, nil
}

func takeApartUnbound(predicate iceberg.UnboundPredicate) (p parts, _ error) {
	term := predicate.Term()
	if transformed, ok := term.(*iceberg.UnboundTransform); ok && transformed != nil {
		p.transform = byValue(transformed.Transform())
		if term, _ = hidden[iceberg.UnboundTerm](transformed); p.transform == nil {
			return p, invalid("the filter has a nil transform")
		}
	}
	name, ok := term.(iceberg.Reference)
	if !ok {
		return p, unsupported("the term %s", predicate.Term())
	}
	p.name = string(name)
	if literal, ok := hidden[iceberg.Literal](predicate); ok {
		p.literals = []iceberg.Literal{literal}
	} else if set, ok := hidden[iceberg.Set[iceberg.Literal]](predicate); ok {
		p.literals = set.Members()
	} else if predicate.Op() > iceberg.OpNotNan {
		return p, unsupported("a predicate of type %T", predicate)
	}
	return p, nil
}

// hidden reads the field of type T in the struct that holder points to. iceberg-go shows an unbound predicate's literals
// only by way of its own Bind, which by then has rounded them, or has put a constant in the predicate's place.
func hidden[T any](holder any) (value T, found bool) {
	v := reflect.ValueOf(holder)
	if v.Kind() != reflect.Pointer || v.Elem().Kind() != reflect.Struct {
		return value, false
	}
	for _, field := range v.Elem().Fields() {
		if field.Type() == reflect.TypeFor[T]() {
			return *(*T)(field.Addr().UnsafePointer()), true
		}
	}
	return value, false
}

// byValue undoes a pointer to one of iceberg-go's transforms, which is a Transform too.
func byValue(transform iceberg.Transform) iceberg.Transform {
	v := reflect.ValueOf(transform)
	if v.Kind() != reflect.Pointer {
		return transform
	}
	if v.IsNil() {
		return nil
	}
	if inner, ok := reflect.TypeAssert[iceberg.Transform](v.Elem()); ok {
		return inner
	}
	return transform
}
