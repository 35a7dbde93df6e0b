package plan

import (
	"cmp"
	"encoding/binary"
	"math"

	"github.com/apache/iceberg-go"
	"github.com/google/uuid"
)

// order says where a bound lies from one value.
type order func(bound []byte) side

type side uint8

const (
	below side = 1 << iota
	equal
	above
	unordered side = 0 // the bound is missing, NaN, or not of the column's type
)

func sideOf(comparison int) side {
	switch {
	case comparison < 0:
		return below
	case comparison > 0:
		return above
	}
	return equal
}

// between reports whether the value may lie within the bounds. If the lower is NaN, so may the upper be wrong.
func (o order) between(f *facts) bool {
	lower := o(f.lower)
	return f.lower != nil && lower == unordered || lower != above && o(f.upper) != below
}

// orderOf also reads the bounds that were written before a column was widened, where iceberg-go fails.
func orderOf(value iceberg.Literal, of iceberg.Type) order {
	switch v := value.(type) {
	case iceberg.Int32Literal:
		return integers(int64(v), true, false)
	case iceberg.DateLiteral:
		return integers(int64(v), true, false)
	case iceberg.Int64Literal:
		return integers(int64(v), true, true)
	case iceberg.TimeLiteral:
		return integers(int64(v), false, true)
	case iceberg.TimestampLiteral:
		return integers(int64(v), false, true)
	case iceberg.TimestampNsLiteral:
		return integers(int64(v), false, true)
	case iceberg.Float32Literal:
		return floats(float64(v))
	case iceberg.Float64Literal:
		return floats(float64(v))
	case iceberg.StringLiteral:
		return func(bound []byte) side {
			switch {
			case bound == nil:
				return unordered
			case string(bound) < string(v):
				return below
			case string(bound) == string(v):
				return equal
			}
			return above
		}
	case iceberg.TypedLiteral[bool]:
		return decoded(v, of)
	case iceberg.TypedLiteral[[]byte]:
		return decoded(v, of)
	case iceberg.TypedLiteral[uuid.UUID]:
		return decoded(v, of)
	case iceberg.TypedLiteral[iceberg.Decimal]:
		return decoded(v, of)
	}
	panic(ErrDeclined)
}

//nolint:gosec // bounds are in two's complement
func integers(value int64, narrow, wide bool) order {
	return func(bound []byte) side {
		switch {
		case wide && len(bound) == 8:
			return sideOf(cmp.Compare(int64(binary.LittleEndian.Uint64(bound)), value))
		case narrow && len(bound) == 4:
			return sideOf(cmp.Compare(int64(int32(binary.LittleEndian.Uint32(bound))), value))
		}
		return unordered
	}
}

func floats(value float64) order {
	return func(bound []byte) side {
		n := math.NaN()
		switch len(bound) {
		case 4:
			n = float64(math.Float32frombits(binary.LittleEndian.Uint32(bound)))
		case 8:
			n = math.Float64frombits(binary.LittleEndian.Uint64(bound))
		}
		if math.IsNaN(n) {
			return unordered
		}
		return sideOf(cmp.Compare(n, value))
	}
}

func decoded[T iceberg.LiteralType](value iceberg.TypedLiteral[T], of iceberg.Type) order {
	compare := value.Comparator()
	return func(bound []byte) side {
		literal, err := iceberg.LiteralFromBytes(of, bound)
		if typed, ok := literal.(iceberg.TypedLiteral[T]); ok && err == nil {
			return sideOf(compare(typed.Value(), value.Value()))
		}
		return unordered
	}
}
