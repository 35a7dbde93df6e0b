package predicate

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"
)

// Value is a value that is not null. Its column's [Kind] says which one field is in use.
type Value struct {
	// Int holds a boolean as 0 or 1, an int, a long, and a date, time or timestamp in its type's own unit.
	Int int64
	// Float holds a double, or a float widened.
	Float float64
	// Bytes holds a string, binary, fixed or UUID.
	Bytes []byte
	// Decimal is unscaled: its scale is its type's.
	Decimal decimal128.Num
}

// Kind is how the values of a type are held and ordered.
type Kind uint8

// The kinds. Of an Opaque column, such as a struct, a list or a map, a filter asks only whether it is null.
const (
	Opaque Kind = iota
	Integer
	Floating
	Bytes
	Decimal
)

// KindOf returns the kind of a type.
func KindOf(t iceberg.Type) Kind {
	switch t.(type) {
	case iceberg.BooleanType, iceberg.Int32Type, iceberg.Int64Type, iceberg.DateType, iceberg.TimeType,
		iceberg.TimestampType, iceberg.TimestampTzType, iceberg.TimestampNsType, iceberg.TimestampTzNsType:
		return Integer
	case iceberg.Float32Type, iceberg.Float64Type:
		return Floating
	case iceberg.StringType, iceberg.BinaryType, iceberg.FixedType, iceberg.UUIDType:
		return Bytes
	case iceberg.DecimalType:
		return Decimal
	}
	return Opaque
}

// Compare orders two values, neither of which is NaN.
func (k Kind) Compare(a, b Value) int {
	switch k {
	case Integer:
		return cmp.Compare(a.Int, b.Int)
	case Floating:
		return cmp.Compare(a.Float, b.Float)
	case Decimal:
		return a.Decimal.Cmp(b.Decimal)
	}
	return bytes.Compare(a.Bytes, b.Bytes)
}

const day = 24 * time.Hour

// unitOf returns the step of a date or a timestamp, and 0 for any other type.
func unitOf(t iceberg.Type) time.Duration {
	switch t.(type) {
	case iceberg.DateType:
		return day
	case iceberg.TimestampType, iceberg.TimestampTzType:
		return time.Microsecond
	case iceberg.TimestampNsType, iceberg.TimestampTzNsType:
		return time.Nanosecond
	}
	return 0
}

// Encode gives Iceberg's binary form of a single value of type t. It is never nil.
//
//nolint:gosec // two's complement
func Encode(t iceberg.Type, v Value) []byte {
	switch t.(type) {
	case iceberg.BooleanType:
		return []byte{byte(v.Int)}
	case iceberg.Int32Type, iceberg.DateType:
		return binary.LittleEndian.AppendUint32(nil, uint32(v.Int))
	case iceberg.Float32Type:
		return binary.LittleEndian.AppendUint32(nil, math.Float32bits(float32(v.Float)))
	case iceberg.Float64Type:
		return binary.LittleEndian.AppendUint64(nil, math.Float64bits(v.Float))
	case iceberg.DecimalType:
		raw := binary.BigEndian.AppendUint64(make([]byte, 0, 16), uint64(v.Decimal.HighBits()))
		raw = binary.BigEndian.AppendUint64(raw, v.Decimal.LowBits())
		for len(raw) > 1 && int8(raw[0]) == int8(raw[1])>>7 { // the first byte only repeats the sign
			raw = raw[1:]
		}
		return raw
	}
	if KindOf(t) == Integer {
		return binary.LittleEndian.AppendUint64(nil, uint64(v.Int))
	}
	return append([]byte{}, v.Bytes...)
}

// Decode reads Iceberg's binary form of a single value of type t, or of a type that widens to t. The result may share raw.
// It reports false for bytes that are neither.
func Decode(t iceberg.Type, raw []byte) (Value, bool) {
	switch KindOf(t) {
	case Integer:
		return decodeInteger(t, raw)
	case Floating:
		switch len(raw) {
		case 4:
			return Value{Float: float64(math.Float32frombits(binary.LittleEndian.Uint32(raw)))}, true
		case 8:
			return Value{Float: math.Float64frombits(binary.LittleEndian.Uint64(raw))}, true
		}
	case Bytes:
		return Value{Bytes: raw}, true
	case Decimal:
		return decodeDecimal(raw)
	}
	return Value{}, false
}

//nolint:gosec // the conversions restore the sign
func decodeInteger(t iceberg.Type, raw []byte) (Value, bool) {
	switch len(raw) {
	case 1:
		_, isBoolean := t.(iceberg.BooleanType)
		return Value{Int: int64(min(raw[0], 1))}, isBoolean
	case 4:
		n := int64(int32(binary.LittleEndian.Uint32(raw)))
		unit := unitOf(t)
		if unit == 0 {
			return Value{Int: n}, true
		}
		perDay := int64(day / unit) // four bytes are a date, which may since have become a timestamp
		return Value{Int: n * perDay}, n*perDay/perDay == n
	case 8:
		_, isDate := t.(iceberg.DateType)
		return Value{Int: int64(binary.LittleEndian.Uint64(raw))}, !isDate
	}
	return Value{}, false
}

//nolint:gosec // the conversions restore the sign
func decodeDecimal(raw []byte) (Value, bool) {
	if len(raw) == 0 || len(raw) > 16 {
		return Value{}, false
	}
	high := int64(int8(raw[0])) >> 7
	low := uint64(high)
	for _, b := range raw {
		high, low = high<<8|int64(low>>56), low<<8|uint64(b)
	}
	return Value{Decimal: decimal128.New(high, low)}, true
}
