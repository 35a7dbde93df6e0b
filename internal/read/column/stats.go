package column

import (
	"bytes"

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
