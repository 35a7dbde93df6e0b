package predicate

import (
	"bytes"
	"math"
	"slices"

	"github.com/apache/iceberg-go"
)

// Facts is what is known of one column in a set of rows: a manifest's, a file's, a row group's or a page's.
// The zero Facts knows nothing.
type Facts struct {
	// No ordinary value is below Lower or above Upper. A bound need not be a value that occurs, so one that was truncated
	// will do. Bounds that are NaN, or that cross, are ignored.
	Lower, Upper       Value
	HasLower, HasUpper bool
	// NoValues says that there is no ordinary value: every row is null or NaN.
	NoNulls, NoNaNs, NoValues bool
}

// Counted returns what counts prove. values includes the nulls and the NaNs. A count that is not known is negative.
func Counted(values, nulls, nans int64) Facts {
	return Facts{
		NoNulls:  nulls == 0,
		NoNaNs:   nans == 0 || values > 0 && nulls == values,
		NoValues: values > 0 && max(nulls, 0)+max(nans, 0) == values,
	}
}

// Only returns the facts of a column that has v, which may be NaN, in every row.
func Only(v Value) Facts {
	if math.IsNaN(v.Float) {
		return Facts{NoNulls: true, NoValues: true}
	}
	return Facts{Lower: v, Upper: v, HasLower: true, HasUpper: true, NoNulls: true, NoNaNs: true}
}

// OnlyNulls returns the facts of a column that is null in every row.
func OnlyNulls() Facts { return Facts{NoNaNs: true, NoValues: true} }

// SetBounds takes bounds in the form that [Decode] reads. One that is nil or unreadable is not known.
func (f *Facts) SetBounds(t iceberg.Type, lower, upper []byte) {
	f.HasLower, f.HasUpper = false, false
	if lower != nil {
		f.Lower, f.HasLower = Decode(t, lower)
	}
	if upper != nil {
		f.Upper, f.HasUpper = Decode(t, upper)
	}
}

// MayMatch reports false only if e is true of none of the rows. facts describes a leaf's column, before any transform.
func (e *Expr) MayMatch(facts func(*Leaf) Facts) bool {
	return e.Eval(func(l *Leaf) bool { return l.MayMatch(facts(l)) })
}

// MustMatch reports true only if e is true of all of the rows.
func (e *Expr) MustMatch(facts func(*Leaf) Facts) bool {
	return e.Eval(func(l *Leaf) bool { return l.MustMatch(facts(l)) })
}

// Residual returns what is left of e to test on the rows: it drops each leaf that the facts settle.
func (e *Expr) Residual(facts func(*Leaf) Facts) *Expr {
	return e.rewrite(func(l *Leaf) *Expr {
		switch f := facts(l); {
		case !l.MayMatch(f):
			return constant(false)
		case l.MustMatch(f):
			return constant(true)
		}
		return &Expr{Leaf: l}
	})
}

// MustMatch reports true only if the leaf is true of all of the rows.
func (l *Leaf) MustMatch(f Facts) bool {
	rest := l.complement()
	return !rest.MayMatch(f)
}

// MayMatch reports false only if the leaf is true of none of the rows.
func (l *Leaf) MayMatch(f Facts) bool {
	if l.Null && !f.NoNulls || l.NaN && l.Kind == Floating && !f.NoNaNs {
		return true
	}
	if f.NoValues {
		return false
	}
	if l.Op == None || l.Op == All {
		return l.Op == All
	}
	if f.hasBrokenBounds(l.Kind) || l.Transform != nil && !f.transform(l.Transform, l.Type) {
		return true
	}
	return l.mayMatchBetween(&f)
}

func (f *Facts) hasBrokenBounds(kind Kind) bool {
	if f.HasLower && math.IsNaN(f.Lower.Float) || f.HasUpper && math.IsNaN(f.Upper.Float) {
		return true
	}
	return f.HasLower && f.HasUpper && kind.Compare(f.Lower, f.Upper) > 0
}

// transform turns the bounds of a column into those of a transform of it, and reports whether that could be done.
func (f *Facts) transform(transform iceberg.Transform, source iceberg.Type) bool {
	if !f.HasLower || !f.HasUpper {
		return false
	}
	single := KindOf(source).Compare(f.Lower, f.Upper) == 0
	lower, lowerInOrder := apply(transform, source, f.Lower)
	upper, upperInOrder := apply(transform, source, f.Upper)
	f.Lower, f.Upper = lower, upper
	return single || lowerInOrder && upperInOrder
}

func (l *Leaf) mayMatchBetween(f *Facts) bool {
	kind, v := l.termKind(), l.Values[0]
	switch l.Op {
	case Less:
		return !f.HasLower || kind.Compare(f.Lower, v) < 0
	case LessEqual:
		return !f.HasLower || kind.Compare(f.Lower, v) <= 0
	case Greater:
		return !f.HasUpper || kind.Compare(f.Upper, v) > 0
	case GreaterEqual:
		return !f.HasUpper || kind.Compare(f.Upper, v) >= 0
	case In:
		first := 0
		if f.HasLower {
			first, _ = slices.BinarySearchFunc(l.Values, f.Lower, kind.Compare)
		}
		return first < len(l.Values) && (!f.HasUpper || kind.Compare(l.Values[first], f.Upper) <= 0)
	case NotIn:
		if !f.HasLower || !f.HasUpper || kind.Compare(f.Lower, f.Upper) != 0 {
			return true
		}
		_, excluded := slices.BinarySearchFunc(l.Values, f.Lower, kind.Compare)
		return !excluded
	case StartsWith:
		allAbove := f.HasLower && bytes.Compare(f.Lower.Bytes, v.Bytes) > 0 && !bytes.HasPrefix(f.Lower.Bytes, v.Bytes)
		allBelow := f.HasUpper && bytes.Compare(f.Upper.Bytes, v.Bytes) < 0
		return !allAbove && !allBelow
	}
	allStartWith := f.HasLower && f.HasUpper && bytes.HasPrefix(f.Lower.Bytes, v.Bytes) && bytes.HasPrefix(f.Upper.Bytes, v.Bytes)
	return !allStartWith
}

// MayShare reports false only if no row of one set has the same value as a row of the other. Here, as in an equality delete,
// a null is the same as a null, and NaN as NaN.
func (f *Facts) MayShare(other *Facts, kind Kind) bool {
	if !f.NoNulls && !other.NoNulls || kind == Floating && !f.NoNaNs && !other.NoNaNs {
		return true
	}
	if f.NoValues || other.NoValues {
		return false
	}
	below := f.HasUpper && other.HasLower && kind.Compare(f.Upper, other.Lower) < 0
	above := f.HasLower && other.HasUpper && kind.Compare(f.Lower, other.Upper) > 0
	return !below && !above || f.hasBrokenBounds(kind) || other.hasBrokenBounds(kind)
}
