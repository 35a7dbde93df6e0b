package conform

import (
	"encoding/binary"
	"math"
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/read/column"
)

// integersOf reads an array of integers, or of what is stored as one. It reports false for an unsigned one that int64 cannot hold.
func integersOf(given arrow.Array) func(entry int) (int64, bool) {
	switch width, unsigned := column.Width(given.DataType()), arrow.IsUnsignedInteger(given.DataType().ID()); {
	case width == 1 && unsigned:
		return integers[uint8](given)
	case width == 1:
		return integers[int8](given)
	case width == 2 && unsigned:
		return integers[uint16](given)
	case width == 2:
		return integers[int16](given)
	case width == 4 && unsigned:
		return integers[uint32](given)
	case width == 4:
		return integers[int32](given)
	case unsigned:
		return integers[uint64](given)
	}
	return integers[int64](given)
}

func integers[T arrow.IntType | arrow.UintType](given arrow.Array) func(int) (int64, bool) {
	var values []T
	if given.Len() > 0 {
		values = arrow.GetValues[T](given.Data(), 1)
	}
	return func(entry int) (int64, bool) {
		n := int64(values[entry])
		return n, n < 0 == (values[entry] < 0)
	}
}

func toInteger(given arrow.DataType, width int) encoding {
	if !arrow.IsInteger(given.ID()) && !arrow.IsDecimal(given.ID()) {
		return nil
	}
	return func(given arrow.Array) encoder {
		read := integersOf(given)
		if arrow.IsDecimal(given.DataType().ID()) {
			unscaled := decimalsOf(given, 0)
			read = func(entry int) (int64, bool) {
				n, fits := unscaled(entry)
				low := int64(n.LowBits()) //nolint:gosec // two's complement
				return low, fits && n.HighBits() == low>>63
			}
		}
		return func(entry int, room []byte) ([]byte, bool) {
			n, isLong := read(entry)
			value, fits := appendInteger(room, n, width)
			return value, isLong && fits
		}
	}
}

func toFloat(given arrow.DataType, width int) encoding {
	if !arrow.IsInteger(given.ID()) && !arrow.IsFloating(given.ID()) && given.ID() != arrow.FLOAT16 {
		return nil
	}
	return func(given arrow.Array) encoder {
		read := floatsOf(given)
		return func(entry int, room []byte) ([]byte, bool) {
			v, exact := read(entry)
			if width == 8 {
				return binary.NativeEndian.AppendUint64(room, math.Float64bits(v)), exact
			}
			narrow := float32(v)
			return binary.NativeEndian.AppendUint32(room, math.Float32bits(narrow)), exact && (float64(narrow) == v || math.IsNaN(v))
		}
	}
}

func floatsOf(given arrow.Array) func(entry int) (_ float64, exact bool) {
	switch given := given.(type) {
	case *array.Float16:
		return func(entry int) (float64, bool) { return fromHalf(given.Value(entry).Uint16()), true }
	case *array.Float32:
		return func(entry int) (float64, bool) { return float64(given.Value(entry)), true }
	case *array.Float64:
		return func(entry int) (float64, bool) { return given.Value(entry), true }
	}
	read := integersOf(given)
	return func(entry int) (float64, bool) {
		n, isLong := read(entry)
		v := float64(n)
		return v, isLong && v < math.MaxInt64 && int64(v) == n
	}
}

// fromHalf is here because arrow-go's conversion is wrong for subnormal numbers.
func fromHalf(bits uint16) float64 {
	sign, exponent, fraction := 1-2*float64(bits>>15), int(bits>>10&0x1f), float64(bits&0x3ff)
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24)
	case exponent < 0x1f:
		return sign * math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		return sign * math.Inf(1)
	}
	return math.NaN()
}

//nolint:gosec // a precision and a scale are at most 38, and the rest is two's complement
func toDecimal(given arrow.DataType, t iceberg.DecimalType) encoding {
	if !arrow.IsInteger(given.ID()) && !arrow.IsDecimal(given.ID()) {
		return nil
	}
	return func(given arrow.Array) encoder {
		read := decimalsOf(given, int32(t.Scale()))
		return func(entry int, room []byte) ([]byte, bool) {
			n, fits := read(entry)
			room = binary.NativeEndian.AppendUint64(room, n.LowBits())
			return binary.NativeEndian.AppendUint64(room, uint64(n.HighBits())), fits && hasPrecision(n, int32(t.Precision()))
		}
	}
}

// hasPrecision is not arrow-go's FitsInPrecision, which takes the least 128-bit number to fit any.
func hasPrecision(n decimal128.Num, precision int32) bool {
	limit := decimal128.GetScaleMultiplier(int(precision))
	return n.Less(limit) && limit.Negate().Less(n)
}

// decimalsOf reads integers or decimals at a scale, and reports false for one that would lose a digit.
func decimalsOf(given arrow.Array, scale int32) func(entry int) (decimal128.Num, bool) {
	if t, ok := given.DataType().(arrow.DecimalType); ok {
		scale -= t.GetScale()
	}
	var read func(int) decimal128.Num
	switch given := given.(type) {
	case *array.Decimal256:
		return func(entry int) (decimal128.Num, bool) { return shift(given.Value(entry).BigInt(), scale) }
	case *array.Decimal128:
		read = given.Value
	case *array.Uint64:
		read = func(entry int) decimal128.Num { return decimal128.FromU64(given.Value(entry)) }
	default:
		integer := integersOf(given)
		read = func(entry int) decimal128.Num {
			n, _ := integer(entry)
			return decimal128.FromI64(n)
		}
	}
	const mostDigits = 38
	return func(entry int) (decimal128.Num, bool) {
		n := read(entry)
		if scale >= 0 && scale < mostDigits {
			return n.Mul(decimal128.GetScaleMultiplier(int(scale))), hasPrecision(n, mostDigits-scale)
		}
		return shift(n.BigInt(), scale)
	}
}

// shift multiplies by a power of ten.
func shift(n *big.Int, digits int32) (_ decimal128.Num, exact bool) {
	const beyondAny = 80 // a 256-bit number has 77 digits
	factor := new(big.Int).Exp(big.NewInt(10), big.NewInt(min(max(int64(digits), -int64(digits)), beyondAny)), nil)
	rest := new(big.Int)
	if digits >= 0 {
		n.Mul(n, factor)
	} else {
		n.QuoRem(n, factor, rest)
	}
	if rest.Sign() != 0 || n.BitLen() > 127 {
		return decimal128.Num{}, false
	}
	return decimal128.FromBigInt(n), true
}
