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
	comparesOnce := len(l.Values) == 1 && l.Transform == nil
	switch {
	case v.Kind != predicate.Floating && l.Op == predicate.None:
		clear(s)
	case v.Kind != predicate.Floating && l.Op == predicate.All:
	case comparesOnce && v.Kind == predicate.Integer && v.Width == 8:
		keep(s, arrow.GetData[int64](v.Data), l.Values[0].Int, integerAnswers(l))
	case comparesOnce && v.Kind == predicate.Integer && v.Width == 4:
		keep(s, arrow.GetData[int32](v.Data), l.Values[0].Int, integerAnswers(l))
	case comparesOnce && v.Kind == predicate.Floating && v.Width == 8:
		keep(s, arrow.GetData[float64](v.Data), l.Values[0].Float, floatAnswers(l))
	case comparesOnce && v.Kind == predicate.Floating:
		keep(s, arrow.GetData[float32](v.Data), l.Values[0].Float, floatAnswers(l))
	default:
		for row, in := range s {
			if in != 0 && !l.Test(column.Scalar(v.Kind, v.At(row))) {
				s[row] = 0
			}
		}
	}
}

// answers are all that a comparison with one number can give: for NaN, for a number that is less, for one that is greater, and for
// the number itself. Asking the leaf once for each is many times as fast as asking it of every row.
type answers [4]byte

func integerAnswers(l *predicate.Leaf) answers {
	test := func(n int64) byte { return bit(l.Test(predicate.Value{Int: n})) }
	return answers{0, test(math.MinInt64), test(math.MaxInt64), test(l.Values[0].Int)}
}

func floatAnswers(l *predicate.Leaf) answers {
	test := func(f float64) byte { return bit(l.Test(predicate.Value{Float: f})) }
	return answers{test(math.NaN()), test(math.Inf(-1)), test(math.Inf(1)), test(l.Values[0].Float)}
}

func keep[Stored int32 | int64 | float32 | float64, T int64 | float64](s selection, values []Stored, with T, a answers) {
	for row, value := range values[:len(s)] {
		s[row] &= a[bit(T(value) <= with)|bit(T(value) >= with)<<1]
	}
}

func bit(b bool) byte {
	if b {
		return 1
	}
	return 0
}
