package predicate

import (
	"bytes"
	"math"
	"slices"

	"github.com/apache/iceberg-go"
)

// Op is a test of an ordinary value: one that is neither null nor NaN.
type Op uint8

// The tests. Each is next to its opposite.
const (
	None Op = iota
	All
	Less
	GreaterEqual
	Greater
	LessEqual
	In
	NotIn
	StartsWith
	NotStartsWith
)

func (op Op) opposite() Op { return op ^ 1 }

// Leaf tests one column.
type Leaf struct {
	FieldID int
	// Name is the column's full name, for messages.
	Name string
	// Nested is set for a field of a struct. It is null wherever a struct above it is.
	Nested bool
	// Type is the column's, and Kind is KindOf(Type).
	Type iceberg.Type
	Kind Kind
	// Transform, unless it is nil, is applied to the column's value before Op is.
	Transform iceberg.Transform

	Op Op
	// Values are of the column's type, or of the transform's result, and none is NaN. None and All have no value,
	// In and NotIn have one or more, in order, and the others have one.
	Values []Value
	// Null and NaN say whether the leaf is true of those. NaN means nothing unless Kind is Floating.
	Null, NaN bool
}

// Test reports whether the leaf is true of a value of its column, which may be NaN. For a null, see the field Null.
func (l *Leaf) Test(v Value) bool {
	if l.Kind == Floating && math.IsNaN(v.Float) {
		return l.NaN
	}
	if l.Transform != nil {
		v, _ = apply(l.Transform, l.Type, v)
	}
	kind := l.termKind()
	switch l.Op {
	case Less, GreaterEqual:
		return (kind.Compare(v, l.Values[0]) < 0) == (l.Op == Less)
	case Greater, LessEqual:
		return (kind.Compare(v, l.Values[0]) > 0) == (l.Op == Greater)
	case In, NotIn:
		_, found := slices.BinarySearchFunc(l.Values, v, kind.Compare)
		return found == (l.Op == In)
	case StartsWith, NotStartsWith:
		return bytes.HasPrefix(v.Bytes, l.Values[0].Bytes) == (l.Op == StartsWith)
	}
	return l.Op == All
}

// Equalities returns values of which a column must hold one for the leaf to be true, or nil if there are no such values.
// They are for a test by hash, such as a bloom filter's, so a floating zero comes with both signs.
func (l *Leaf) Equalities() []Value {
	if l.Op != In || l.Transform != nil || l.Null || l.Kind == Floating && l.NaN {
		return nil
	}
	if l.Kind != Floating {
		return l.Values
	}
	if at, found := slices.BinarySearchFunc(l.Values, Value{}, Floating.Compare); found {
		return append(slices.Clip(l.Values), Value{Float: -l.Values[at].Float})
	}
	return l.Values
}

// termKind is the kind of Values.
func (l *Leaf) termKind() Kind {
	if _, truncates := l.Transform.(iceberg.TruncateTransform); l.Transform == nil || truncates {
		return l.Kind
	}
	return Integer
}

func (l Leaf) complement() Leaf {
	l.Op, l.Null, l.NaN = l.Op.opposite(), !l.Null, !l.NaN
	return l
}

// with returns the leaf with another test of ordinary values.
func (l Leaf) with(op Op, values ...Value) Leaf {
	l.Op, l.Values = op, values
	if op != In && op != NotIn {
		return l
	}
	kind := l.termKind()
	slices.SortFunc(values, kind.Compare)
	l.Values = slices.CompactFunc(values, func(a, b Value) bool { return kind.Compare(a, b) == 0 })
	switch {
	case len(values) > 0:
	case op == In:
		l.Op = None
	default:
		l.Op = All
	}
	return l
}

// expr gives a constant for a leaf that has one answer for everything.
func (l Leaf) expr() *Expr {
	all := l.Op == All
	if (all || l.Op == None) && l.Null == all && (l.NaN == all || l.Kind != Floating) {
		return constant(all)
	}
	return &Expr{Leaf: &l}
}
