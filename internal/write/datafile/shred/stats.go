package shred

import (
	"bytes"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/lakedial/lakedial/internal/format/predicate"
	"github.com/lakedial/lakedial/internal/read/column"
)

// Measure adds the rows to the statistics of each leaf that is not repeated.
func (r *Rows) Measure(stats []column.Stats) {
	for i := range r.columns {
		if c := &r.columns[i]; !c.leaf.Repeated() {
			measure(&stats[i], c, r.n)
		}
	}
}

func measure(s *column.Stats, c *chunk, rows int) {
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

func addIntegers[T byte | int32 | int64](s *column.Stats, values []T) {
	lower, upper := values[0], values[0]
	for _, v := range values {
		lower, upper = min(lower, v), max(upper, v)
	}
	s.Widen(predicate.Integer, predicate.Value{Int: int64(lower)}, predicate.Value{Int: int64(upper)})
}

func addFloats[T float32 | float64](s *column.Stats, values []T) {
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
