package predicate

import (
	"encoding/binary"
	"math"
	"math/big"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"
	"github.com/twmb/murmur3"
)

// computes reports whether apply knows a transform, and can apply it to source.
func computes(transform iceberg.Transform, source iceberg.Type) bool {
	switch t := transform.(type) {
	case iceberg.BucketTransform:
		return t.NumBuckets > 0 && t.NumBuckets <= math.MaxInt32 && t.CanTransform(source)
	case iceberg.TruncateTransform:
		const widest = 1 << 30 // beyond it, the spec's formula overflows an int
		return t.Width > 0 && t.Width <= widest && t.CanTransform(source)
	case iceberg.YearTransform, iceberg.MonthTransform, iceberg.DayTransform, iceberg.HourTransform:
		return t.CanTransform(source)
	}
	return false
}

// Transformer returns what gives the partition value of a value of source, or nil for void and for a transform that it cannot apply.
// A result may share its argument's bytes.
func Transformer(transform iceberg.Transform, source iceberg.Type) func(Value) Value {
	if _, same := transform.(iceberg.IdentityTransform); same && KindOf(source) != Opaque {
		return func(v Value) Value { return v }
	}
	if !computes(transform, source) {
		return nil
	}
	return func(v Value) Value {
		v, _ = apply(transform, source, v)
		return v
	}
}

// apply gives the partition value of v. inOrder is false where results are not ordered as their sources are:
// for a bucket, and for a result that wrapped around the end of its type.
func apply(transform iceberg.Transform, source iceberg.Type, v Value) (_ Value, inOrder bool) {
	switch t := transform.(type) {
	case iceberg.BucketTransform:
		return bucket(t, source, v), false
	case iceberg.TruncateTransform:
		return truncate(t.Width, source, v)
	case iceberg.HourTransform:
		return asInt(floorDiv(v.Int, int64(time.Hour/unitOf(source))))
	}
	days := floorDiv(v.Int, int64(day/unitOf(source)))
	if _, ok := transform.(iceberg.DayTransform); ok {
		return Value{Int: days}, true
	}
	year, month, _ := time.Unix(days*int64(day/time.Second), 0).UTC().Date()
	if _, ok := transform.(iceberg.YearTransform); ok {
		return Value{Int: int64(year - 1970)}, true
	}
	return Value{Int: int64((year-1970)*12 + int(month) - 1)}, true
}

func floorDiv(n, by int64) int64 {
	if n%by < 0 {
		return n/by - 1
	}
	return n / by
}

func asInt(n int64) (_ Value, fits bool) {
	wrapped := int64(int32(n)) //nolint:gosec // writers wrap it too
	return Value{Int: wrapped}, wrapped == n
}

//nolint:gosec // two's complement
func bucket(t iceberg.BucketTransform, source iceberg.Type, v Value) Value {
	var hash uint32
	switch source.(type) {
	case iceberg.StringType, iceberg.BinaryType, iceberg.FixedType, iceberg.UUIDType:
		hash = murmur3.Sum32(v.Bytes)
	case iceberg.DecimalType:
		hash = murmur3.Sum32(Encode(source, v))
	case iceberg.TimestampNsType, iceberg.TimestampTzNsType:
		hash = hashLong(floorDiv(v.Int, int64(time.Microsecond)))
	default:
		hash = hashLong(v.Int)
	}
	return Value{Int: int64(hash & math.MaxInt32 % uint32(t.NumBuckets))}
}

func hashLong(n int64) uint32 {
	var bytes [8]byte
	binary.LittleEndian.PutUint64(bytes[:], uint64(n)) //nolint:gosec // two's complement
	return murmur3.Sum32(bytes[:])
}

func truncate(width int, source iceberg.Type, v Value) (_ Value, inOrder bool) {
	switch source.(type) {
	case iceberg.Int32Type:
		return asInt(floorDiv(v.Int, int64(width)) * int64(width))
	case iceberg.Int64Type:
		n := floorDiv(v.Int, int64(width)) * int64(width)
		return Value{Int: n}, n <= v.Int
	case iceberg.DecimalType:
		n := v.Decimal.BigInt()
		n.Sub(n, new(big.Int).Mod(n, big.NewInt(int64(width))))
		if n.BitLen() > 127 { // only a damaged value is so large
			return v, false
		}
		return Value{Decimal: decimal128.FromBigInt(n)}, true
	case iceberg.StringType:
		end := 0
		for ; width > 0 && end < len(v.Bytes); width-- {
			_, size := utf8.DecodeRune(v.Bytes[end:])
			end += size
		}
		return Value{Bytes: v.Bytes[:end]}, utf8.Valid(v.Bytes[:end])
	}
	return Value{Bytes: v.Bytes[:min(width, len(v.Bytes))]}, true
}
