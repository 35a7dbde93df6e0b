// Package handmade writes Iceberg tables for tests, straight from the specification. It shares no code with the reader or the planner,
// and takes only its vocabulary from iceberg-go, whose writer changes some values. arrow-go encodes the pages of Parquet files.
//
// A value is nil, or by its type:
//
//	boolean                       bool
//	int, long, time, timestamps   int64, in the type's unit
//	date                          Date
//	float, double                 float64
//	string, binary, fixed, uuid   string
//	decimal                       *big.Int, unscaled
//	struct, list, map             Row, []any, []Entry
//
// Anything else is a mistake in the test, and panics.
package handmade

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/big"
	"strings"

	"github.com/apache/iceberg-go"
)

// Row is a struct's values, by field id.
type Row map[int]any

// Date is a number of days from 1970.
type Date int64

// Entry is one of a map.
type Entry struct{ Key, Value any }

// Find returns the value of a field at any depth of structs, or nil.
func (r Row) Find(id int) any {
	if v, ok := r[id]; ok {
		return v
	}
	for _, v := range r {
		if inner, ok := v.(Row); ok {
			if found := inner.Find(id); found != nil {
				return found
			}
		}
	}
	return nil
}

// IsNaN reports whether a value is.
func IsNaN(v any) bool {
	f, ok := v.(float64)
	return ok && math.IsNaN(f)
}

// Compare orders two primitives of one type, neither of which is null or NaN. The two zeros are equal.
func Compare(a, b any) int {
	switch a := a.(type) {
	case bool:
		return cmp.Compare(bit(a), bit(b.(bool)))
	case int64:
		return cmp.Compare(a, b.(int64))
	case Date:
		return cmp.Compare(a, b.(Date))
	case float64:
		return cmp.Compare(a, b.(float64))
	case *big.Int:
		return a.Cmp(b.(*big.Int))
	}
	return strings.Compare(a.(string), b.(string))
}

func bit(b bool) byte {
	if b {
		return 1
	}
	return 0
}

func integer(v any) int64 {
	if days, ok := v.(Date); ok {
		return int64(days)
	}
	return v.(int64)
}

// single is the binary form of a primitive.
func single(t iceberg.Type, v any) []byte {
	switch t.(type) {
	case iceberg.Int32Type, iceberg.DateType:
		return binary.LittleEndian.AppendUint32(nil, uint32(integer(v)))
	case iceberg.Float32Type:
		return binary.LittleEndian.AppendUint32(nil, math.Float32bits(float32(v.(float64))))
	}
	switch v := v.(type) {
	case bool:
		return []byte{bit(v)}
	case int64:
		return binary.LittleEndian.AppendUint64(nil, uint64(v))
	case float64:
		return binary.LittleEndian.AppendUint64(nil, math.Float64bits(v))
	case *big.Int:
		magnitude := v
		if v.Sign() < 0 {
			magnitude = new(big.Int).Not(v)
		}
		return twosComplement(v, magnitude.BitLen()/8+1)
	}
	return []byte(v.(string))
}

func twosComplement(n *big.Int, size int) []byte {
	modulus := new(big.Int).Lsh(big.NewInt(1), uint(8*size))
	return new(big.Int).Mod(n, modulus).FillBytes(make([]byte, size))
}

// fixedSize is that of a fixed, a UUID or a decimal.
func fixedSize(t iceberg.Type) int {
	switch t := t.(type) {
	case iceberg.FixedType:
		return t.Len()
	case iceberg.DecimalType:
		return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(t.Precision())), nil).BitLen()/8 + 1
	}
	return 16
}

// TicksPerSecond is that of a time or a timestamp, and 0 for any other type.
func TicksPerSecond(t iceberg.Type) int64 {
	switch t.(type) {
	case iceberg.TimeType, iceberg.TimestampType, iceberg.TimestampTzType:
		return 1e6
	case iceberg.TimestampNsType, iceberg.TimestampTzNsType:
		return 1e9
	}
	return 0
}

func hasZone(t iceberg.Type) bool { return strings.HasPrefix(t.String(), "timestamptz") }

// Optional returns a field that may be null.
func Optional(id int, name string, t iceberg.Type) iceberg.NestedField {
	return iceberg.NestedField{ID: id, Name: name, Type: t}
}

// Required returns a field that may not be.
func Required(id int, name string, t iceberg.Type) iceberg.NestedField {
	return iceberg.NestedField{ID: id, Name: name, Type: t, Required: true}
}

// Struct returns the type of some fields.
func Struct(fields ...iceberg.NestedField) *iceberg.StructType {
	return &iceberg.StructType{FieldList: fields}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
