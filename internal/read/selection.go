package read

import (
	"bytes"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakedial/lakedial/internal/format/predicate"
	"github.com/lakedial/lakedial/internal/read/column"
)

// selection has a byte for each row of a batch: 1 if the row is still in, and 0 if it is struck out.
type selection []byte

func (s selection) reset(rows int) selection {
	if cap(s) < rows {
		s = make(selection, rows)
	}
	s = s[:rows]
	for filled := copy(s, []byte{1}); filled < rows; {
		filled += copy(s[filled:], s[:filled])
	}
	return s
}

func (s selection) isEmpty() bool { return bytes.IndexByte(s, 1) < 0 }

func (s selection) appendRuns(runs []column.Run) []column.Run {
	for end := 0; ; {
		gap := bytes.IndexByte(s[end:], 1)
		if gap < 0 {
			return runs
		}
		start := end + gap
		length := bytes.IndexByte(s[start:], 0)
		if length < 0 {
			return append(runs, column.Run{Start: start, End: len(s)})
		}
		end = start + length
		runs = append(runs, column.Run{Start: start, End: end})
	}
}

// filter strikes out the rows of which e is not true.
func (s selection) filter(e *predicate.Expr, vectors map[int]*column.Vector) {
	switch {
	case e.Leaf != nil:
		s.test(e.Leaf, vectors[e.Leaf.FieldID])
	case !e.Or:
		for _, child := range e.Children {
			s.filter(child, vectors)
		}
	default:
		undecided, passed := selection(bytes.Clone(s)), make(selection, len(s))
		clear(s)
		for _, child := range e.Children {
			copy(passed, undecided)
			passed.filter(child, vectors)
			for row, in := range passed {
				s[row] |= in
				undecided[row] &^= in
			}
		}
	}
}

func (s selection) test(l *predicate.Leaf, v *column.Vector) {
	if l.Null && v.HasNulls() {
		before := bytes.Clone(s)
		defer func() {
			for row, in := range before {
				if v.IsNull(row) {
					s[row] = in
				}
			}
		}()
	}
	for row := 0; v.HasNulls() && row < len(s); row++ {
		if v.IsNull(row) {
			s[row] = 0
		}
	}
	s.testValues(l, v)
}

func (s selection) testValues(l *predicate.Leaf, v *column.Vector) {
	first, last, isRange := integerRange(l)
	switch isConstant := v.Kind != predicate.Floating && (l.Op == predicate.None || l.Op == predicate.All); {
	case isConstant && l.Op == predicate.None:
		clear(s)
	case isConstant:
	case isRange && v.Width == 8:
		keepRange(s, arrow.GetData[int64](v.Data), first, last)
	case isRange && v.Width == 4:
		keepRange(s, arrow.GetData[int32](v.Data), first, last)
	default:
		for row, in := range s {
			if in != 0 && !l.Test(column.Scalar(v.Kind, v.At(row))) {
				s[row] = 0
			}
		}
	}
}

// integerRange returns the integers of which a leaf is true, if they are one range. Testing that is ten times as fast as Leaf.Test.
func integerRange(l *predicate.Leaf) (first, last int64, ok bool) {
	if l.Kind != predicate.Integer || l.Transform != nil || len(l.Values) != 1 {
		return 0, 0, false
	}
	switch n := l.Values[0].Int; l.Op {
	case predicate.Less:
		return math.MinInt64, n - 1, n > math.MinInt64
	case predicate.LessEqual:
		return math.MinInt64, n, true
	case predicate.Greater:
		return n + 1, math.MaxInt64, n < math.MaxInt64
	case predicate.GreaterEqual:
		return n, math.MaxInt64, true
	default:
		return n, n, l.Op == predicate.In
	}
}

func keepRange[T int32 | int64](s selection, values []T, first, last int64) {
	for row, value := range values[:len(s)] {
		var in byte
		if uint64(int64(value)-first) <= uint64(last-first) { //nolint:gosec // what is below first wraps around to above last
			in = 1
		}
		s[row] &= in
	}
}
