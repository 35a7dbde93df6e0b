package column

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/lakedial/lakedial/internal/format/predicate"
)

// Vector is one column of a batch, taken out of the structs that it is in.
type Vector struct {
	Kind predicate.Kind
	// Values has a slot for every row, null or not. It is empty if Kind is Opaque.
	Values
	// valid is nil if there are no nulls.
	valid []byte
}

// Innermost returns the field at the end of a key. A key is a field that, if it is a struct, holds at most one field, and so on down.
func (f *Field) Innermost() *Field {
	for f.wraps() {
		f = f.Children[0]
	}
	return f
}

func (f *Field) wraps() bool { return f.Arrow.ID() == arrow.STRUCT && len(f.Children) > 0 }

// NewVector takes the array of a key. Its innermost field is null wherever a struct above it is.
func NewVector(key *Field, data arrow.ArrayData) Vector {
	v := Vector{Values: Values{N: data.Len()}}
	for v.addNulls(data); key.wraps(); v.addNulls(data) {
		key, data = key.Children[0], data.Children()[0]
	}
	v.Kind, v.Width = predicate.KindOf(key.Type), Width(key.Arrow)
	switch buffers := data.Buffers(); {
	case v.Kind == predicate.Opaque:
	case key.Arrow.ID() == arrow.BOOL:
		v.Data = make([]byte, v.N)
		for i, bits := 0, buffers[1].Bytes(); i < v.N; i++ {
			v.Data[i] = bits[i>>3] >> (i & 7) & 1
		}
	case v.Width == 0:
		v.Offsets, v.Data = arrow.GetData[int32](buffers[1].Bytes()), buffers[2].Bytes()
	default:
		v.Data = buffers[1].Bytes()[:v.N*v.Width]
	}
	return v
}

func (v *Vector) addNulls(data arrow.ArrayData) {
	switch bitmap := data.Buffers()[0]; {
	case data.DataType().ID() == arrow.NULL:
		v.valid = make([]byte, (v.N+7)/8)
	case bitmap == nil:
	case v.valid == nil:
		v.valid = bitmap.Bytes()
	default:
		both := make([]byte, (v.N+7)/8)
		bitutil.BitmapAnd(v.valid, bitmap.Bytes(), 0, 0, both, 0, int64(v.N))
		v.valid = both
	}
}

// HasNulls reports false only if no row is null.
func (v *Vector) HasNulls() bool { return v.valid != nil }

// IsNull reports whether a row is.
func (v *Vector) IsNull(row int) bool { return v.valid != nil && v.valid[row>>3]>>(row&7)&1 == 0 }

// Scalar reads one value in Arrow's layout, in which a boolean is given a byte. The result may share content.
func Scalar(kind predicate.Kind, content []byte) predicate.Value {
	switch {
	case kind == predicate.Bytes, kind == predicate.Opaque:
		return predicate.Value{Bytes: content}
	case kind == predicate.Decimal:
		return predicate.Value{Decimal: arrow.GetData[decimal128.Num](content)[0]}
	case kind == predicate.Floating && len(content) == 4:
		return predicate.Value{Float: float64(arrow.GetData[float32](content)[0])}
	case kind == predicate.Floating:
		return predicate.Value{Float: arrow.GetData[float64](content)[0]}
	case len(content) == 1:
		return predicate.Value{Int: int64(content[0])}
	case len(content) == 4:
		return predicate.Value{Int: int64(arrow.GetData[int32](content)[0])}
	}
	return predicate.Value{Int: arrow.GetData[int64](content)[0]}
}
