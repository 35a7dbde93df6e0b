package shred

import (
	"bytes"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/lakedial/lakedial/internal/format/predicate"
)

// Stats are a file's statistics of one field. A count is negative if it is not known.
type Stats struct {
	// Size is that of its pages, as they are stored.
	Size int64
	// Values counts nulls and NaNs too.
	Values, Nulls, NaNs int64
	// Lower and Upper are set if Bounded. Neither is NaN, and -0 is less than 0.
	Lower, Upper predicate.Value
	Bounded      bool
}

// Widen makes the bounds take in two more, which it copies.
func (s *Stats) Widen(kind predicate.Kind, lower, upper predicate.Value) {
	if !s.Bounded || kind.Compare(lower, s.Lower) < 0 {
		s.Lower, s.Lower.Bytes = lower, bytes.Clone(lower.Bytes)
	}
	if !s.Bounded || kind.Compare(upper, s.Upper) > 0 {
		s.Upper, s.Upper.Bytes = upper, bytes.Clone(upper.Bytes)
	}
	s.Lower.Float, s.Upper.Float = min(s.Lower.Float, lower.Float), max(s.Upper.Float, upper.Float) // these tell the zeros apart
	s.Bounded = true
}

// add takes in the rows of a leaf that is not repeated.
func (s *Stats) add(c *chunk, rows int) {
	s.Values += int64(rows)
	s.Nulls += int64(rows - c.N)
	switch kind := predicate.KindOf(c.leaf.Type); {
	case c.N == 0, kind == predicate.Opaque:
	case kind == predicate.Bytes:
		lower, upper := c.At(0), c.At(0)
		for i := 1; i < c.N; i++ {
			if v := c.At(i); bytes.Compare(v, lower) < 0 {
				lower = v
			} else if bytes.Compare(v, upper) > 0 {
				upper = v
			}
		}
		s.Widen(kind, predicate.Value{Bytes: lower}, predicate.Value{Bytes: upper})
	case kind == predicate.Decimal:
		numbers := arrow.GetData[decimal128.Num](c.Data)
		lower, upper := slices.MinFunc(numbers, decimal128.Num.Cmp), slices.MaxFunc(numbers, decimal128.Num.Cmp)
		s.Widen(kind, predicate.Value{Decimal: lower}, predicate.Value{Decimal: upper})
	case kind == predicate.Floating && c.Width == 4:
		addFloats(s, arrow.GetData[float32](c.Data))
	case kind == predicate.Floating:
		addFloats(s, arrow.GetData[float64](c.Data))
	case c.Width == 1:
		addIntegers(s, c.Data)
	case c.Width == 4:
		addIntegers(s, arrow.GetData[int32](c.Data))
	default:
		addIntegers(s, arrow.GetData[int64](c.Data))
	}
}

func addIntegers[T byte | int32 | int64](s *Stats, values []T) {
	lower, upper := values[0], values[0]
	for _, v := range values {
		lower, upper = min(lower, v), max(upper, v)
	}
	s.Widen(predicate.Integer, predicate.Value{Int: int64(lower)}, predicate.Value{Int: int64(upper)})
}

func addFloats[T float32 | float64](s *Stats, values []T) {
	lower, upper := math.Inf(1), math.Inf(-1)
	for _, value := range values {
		switch v := float64(value); {
		case v > lower && v < upper:
		case math.IsNaN(v):
			s.NaNs++
		default:
			lower, upper = min(lower, v), max(upper, v)
		}
	}
	if lower <= upper {
		s.Widen(predicate.Floating, predicate.Value{Float: lower}, predicate.Value{Float: upper})
	}
}
