package manifest

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/google/uuid"

	"github.com/lakedial/lakedial/internal/format/predicate"
)

// value is one field of a file's partition, in the type that the manifest gives the field.
type value struct {
	predicate.Value
	of   iceberg.Type
	null bool
}

// valueOf takes any of the Go types in which iceberg-go holds a partition value. It widens, and never changes a value.
func valueOf(of iceberg.Type, given any) (value, error) {
	if literal, ok := given.(iceberg.Literal); ok {
		given = literal.Any()
	}
	v := value{of: of, null: given == nil}
	var fits bool
	switch predicate.KindOf(of) {
	case predicate.Integer:
		v.Int, fits = integerOf(of, given)
	case predicate.Floating:
		v.Float, fits = floatOf(of, given)
	case predicate.Bytes:
		v.Bytes, fits = bytesOf(of, given)
	case predicate.Decimal:
		d, isDecimal := given.(iceberg.Decimal)
		t := of.(iceberg.DecimalType)
		v.Decimal = d.Val
		fits = isDecimal && d.Scale == t.Scale() && len(predicate.Encode(t, v.Value)) <= decimalSize(t)
	}
	if !fits && !v.null {
		return v, fmt.Errorf("a %T of %v is not a value of the type %s", given, given, of)
	}
	return v, nil
}

func integerOf(of iceberg.Type, given any) (n int64, fits bool) {
	const microsPerDay = int64(24 * time.Hour / time.Microsecond)
	_, isBoolean := of.(iceberg.BooleanType)
	if b, ok := given.(bool); ok || isBoolean {
		if b {
			n = 1
		}
		return n, ok && isBoolean
	}
	r := reflect.ValueOf(given)
	if !r.CanInt() {
		return 0, false
	}
	n = r.Int()
	switch given.(type) {
	case iceberg.Date: // which a writer may give for the day of a timestamp
		if isMicros(of) {
			return n * microsPerDay, n*microsPerDay/microsPerDay == n
		}
		return n, isNarrow(of)
	case iceberg.Time:
		return n, of.Equals(iceberg.TimeType{})
	case iceberg.Timestamp:
		return n, isMicros(of)
	case iceberg.TimestampNano:
		return n, isNanos(of)
	case time.Duration:
		return n / int64(time.Microsecond), of.Equals(iceberg.TimeType{}) && n%int64(time.Microsecond) == 0
	}
	return n, !isNarrow(of) || math.MinInt32 <= n && n <= math.MaxInt32
}

func isNarrow(t iceberg.Type) bool {
	return t.Equals(iceberg.Int32Type{}) || t.Equals(iceberg.DateType{})
}

func isMicros(t iceberg.Type) bool {
	return t.Equals(iceberg.TimestampType{}) || t.Equals(iceberg.TimestampTzType{})
}

func isNanos(t iceberg.Type) bool {
	return t.Equals(iceberg.TimestampNsType{}) || t.Equals(iceberg.TimestampTzNsType{})
}

func floatOf(of iceberg.Type, given any) (f float64, fits bool) {
	switch given := given.(type) {
	case float32:
		return float64(given), true
	case float64:
		return given, of.Equals(iceberg.Float64Type{}) || math.IsNaN(given) || float64(float32(given)) == given
	}
	return 0, false
}

func bytesOf(of iceberg.Type, given any) (b []byte, fits bool) {
	switch given := given.(type) {
	case string:
		b = []byte(given)
	case []byte:
		b = given
	case uuid.UUID:
		b = given[:]
	default:
		return nil, false
	}
	size, fixed := fixedSize(of)
	return b, !fixed || len(b) == size
}

// fixedSize reports whether Avro holds a type in a fixed number of bytes.
func fixedSize(t iceberg.Type) (size int, fixed bool) {
	switch t := t.(type) {
	case iceberg.FixedType:
		return t.Len(), true
	case iceberg.UUIDType:
		return len(uuid.UUID{}), true
	case iceberg.DecimalType:
		return decimalSize(t), true
	}
	return 0, false
}

// decimalSize is the fewest bytes that hold a sign and the type's digits.
func decimalSize(t iceberg.DecimalType) int {
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(t.Precision())), nil).BitLen()/8 + 1
}

// signOf is the byte with which a number that starts with b is made longer.
func signOf(b byte) byte { return -(b >> 7) }

func (v value) isNaN() bool { return math.IsNaN(v.Float) }

// compare puts -0 before +0, as Java does when it holds a bound to a filter.
func (v value) compare(other value) int {
	return cmp.Or(predicate.KindOf(v.of).Compare(v.Value, other.Value),
		cmp.Compare(math.Copysign(1, v.Float), math.Copysign(1, other.Float)))
}

// single is Iceberg's binary form of a value that is not null. It is never nil.
func (v value) single() []byte { return predicate.Encode(v.of, v.Value) }

func (v value) encode(e *encoder) {
	if !e.present(!v.null) {
		return
	}
	switch t := v.of.(type) {
	case iceberg.StringType, iceberg.BinaryType:
		e.bytes(v.Bytes)
	case iceberg.DecimalType:
		digits := v.single()
		for range decimalSize(t) - len(digits) {
			e.out = append(e.out, signOf(digits[0]))
		}
		e.out = append(e.out, digits...)
	case iceberg.BooleanType, iceberg.Float32Type, iceberg.Float64Type, iceberg.FixedType, iceberg.UUIDType:
		e.out = append(e.out, v.single()...)
	default:
		e.long(v.Int)
	}
}

// avroType needs the field's id, since a fixed must have a name of its own.
func avroType(t iceberg.Type, fieldID int) any {
	size, _ := fixedSize(t)
	fixed := object{"type": "fixed", "name": fmt.Sprint("fixed_", fieldID), "size": size}
	switch t := t.(type) {
	case iceberg.FixedType:
		return fixed
	case iceberg.UUIDType:
		fixed["logicalType"] = "uuid"
		return fixed
	case iceberg.DecimalType:
		fixed["logicalType"], fixed["precision"], fixed["scale"] = "decimal", t.Precision(), t.Scale()
		return fixed
	case iceberg.BinaryType:
		return "bytes"
	case iceberg.DateType:
		return object{"type": "int", "logicalType": "date"}
	case iceberg.TimeType:
		return object{"type": "long", "logicalType": "time-micros"}
	case iceberg.TimestampType, iceberg.TimestampTzType:
		return object{"type": "long", "logicalType": "timestamp-micros", "adjust-to-utc": t.Equals(iceberg.TimestampTzType{})}
	case iceberg.TimestampNsType, iceberg.TimestampTzNsType:
		return object{"type": "long", "logicalType": "timestamp-nanos", "adjust-to-utc": t.Equals(iceberg.TimestampTzNsType{})}
	}
	return t.String()
}

// typeOf is the widest type of a value, for a field whose source no schema has any more.
func typeOf(given any) iceberg.Type {
	const mostDigits = 38
	if literal, ok := given.(iceberg.Literal); ok {
		given = literal.Any()
	}
	switch given := given.(type) {
	case bool:
		return iceberg.BooleanType{}
	case float32, float64:
		return iceberg.Float64Type{}
	case string:
		return iceberg.StringType{}
	case []byte:
		return iceberg.BinaryType{}
	case uuid.UUID:
		return iceberg.UUIDType{}
	case iceberg.Decimal:
		return iceberg.DecimalTypeOf(mostDigits, given.Scale)
	case iceberg.Date:
		return iceberg.DateType{}
	case iceberg.Time:
		return iceberg.TimeType{}
	case iceberg.Timestamp:
		return iceberg.TimestampType{}
	case iceberg.TimestampNano:
		return iceberg.TimestampNsType{}
	}
	return iceberg.Int64Type{}
}
