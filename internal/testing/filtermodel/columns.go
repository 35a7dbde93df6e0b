// Package filtermodel is a plain model of SQL's filters, which tests hold pruning to. Only Holds uses package predicate.
package filtermodel

import (
	"bytes"
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"
	"github.com/google/uuid"
)

// Column has its values in order, few enough that filters often land on a bound.
type Column struct {
	iceberg.NestedField
	Values     []iceberg.Literal
	Transforms []string
}

// Row has values by field id. One that is missing is null.
type Row map[int]iceberg.Literal

// Literals converts values.
func Literals[T iceberg.LiteralType](values ...T) (all []iceberg.Literal) {
	for _, v := range values {
		all = append(all, iceberg.NewLiteral(v))
	}
	return all
}

// Columns has one of each type, named c1, c2 and so on. The last needs format 3.
func Columns() (all []Column) {
	const day = 86_400_000_000
	types := iceberg.PrimitiveTypes
	cents := func(n int64) iceberg.Decimal { return iceberg.Decimal{Val: decimal128.FromI64(n), Scale: 2} }
	cut, dated := []string{"bucket[3]", "truncate[2]", "truncate[3]"}, []string{"bucket[3]", "year", "month", "day", "hour"}
	add := func(of iceberg.Type, transforms []string, values []iceberg.Literal) {
		field := iceberg.NestedField{ID: len(all) + 1, Name: "c" + strconv.Itoa(len(all)+1), Type: of}
		all = append(all, Column{field, values, slices.Concat(transforms, []string{"identity", "identity", "void"})})
	}
	add(types.Int32, cut, Literals[int32](math.MinInt32, math.MinInt32+1, -3, 0, 1, 4, 300, math.MaxInt32))
	add(types.Int64, cut, Literals[int64](math.MinInt64, -1<<40, -1, 0, 5, 6, math.MaxInt64))
	add(types.Float32, nil, Literals(float32(math.Inf(-1)), -1.5, 0, 0.1, 2.25))
	add(types.Float64, nil, Literals(-2.5, math.Copysign(0, -1), 0, 1e300, math.Inf(1)))
	add(types.String, cut, Literals("", "a", "ab", "abc", "abd", "b", "é€x", "\U0010ffff\U0010ffffz"))
	add(types.Binary, cut, Literals([]byte{}, []byte{0}, []byte{0, 1, 2}, []byte{0xff, 1}, []byte{0xff, 0xff, 3}))
	add(types.Bool, nil, Literals(false, true))
	add(types.Date, dated[:4], Literals[iceberg.Date](-400, -1, 0, 31, 20_000))
	add(types.Time, cut[:1], Literals[iceberg.Time](0, 1, day-1))
	add(types.Timestamp, dated, Literals[iceberg.Timestamp](-400*day, -day, -1, 0, day/24, day-1, day, 20_000*day))
	add(types.TimestampTz, dated, Literals[iceberg.Timestamp](-1, 0, 40*day))
	add(types.UUID, cut[:1], Literals(uuid.UUID{}, uuid.UUID{1}, uuid.UUID{0x90}, uuid.Max))
	add(iceberg.DecimalTypeOf(9, 2), cut, Literals(cents(-70_000), cents(-1), cents(0), cents(128), cents(129)))
	add(iceberg.FixedTypeOf(2), cut[:1], Literals([]byte{0, 0}, []byte{0, 9}, []byte{0x80, 0}))
	add(types.TimestampNs, dated, Literals[iceberg.TimestampNano](-1, 0, 1, 1000*day))
	return all
}

// Widened returns the column in the type that it can be promoted to, or as it is.
func (c Column) Widened() Column {
	switch t := c.Type.(type) {
	case iceberg.Int32Type:
		c.Type = iceberg.PrimitiveTypes.Int64
	case iceberg.Float32Type:
		c.Type = iceberg.PrimitiveTypes.Float64
	case iceberg.DecimalType:
		c.Type = iceberg.DecimalTypeOf(20, t.Scale())
		return c
	default:
		return c
	}
	c.Values = slices.Clone(c.Values)
	for i, v := range c.Values {
		c.Values[i] = widest(v)
	}
	return c
}

func widest(v iceberg.Literal) iceberg.Literal {
	switch v := v.(type) {
	case iceberg.Int32Literal:
		return iceberg.Int64Literal(v)
	case iceberg.Float32Literal:
		return iceberg.Float64Literal(v)
	}
	return v
}

// NaN returns nil for a column that cannot hold one.
func (c Column) NaN() iceberg.Literal {
	switch c.Type.(type) {
	case iceberg.Float32Type:
		return iceberg.Float32Literal(math.NaN())
	case iceberg.Float64Type:
		return iceberg.Float64Literal(math.NaN())
	}
	return nil
}

// Sample returns n values that lie near each other, often with nulls and NaNs among them.
func (c Column) Sample(r *rand.Rand, n int) []iceberg.Literal {
	low := r.IntN(len(c.Values))
	choices := slices.Clone(c.Values[low:min(low+1+r.IntN(3), len(c.Values))])
	switch r.IntN(10) {
	case 0:
		choices = []iceberg.Literal{Pick(r, nil, c.NaN())}
	case 1, 2, 3:
		choices = append(choices, Pick(r, nil, c.NaN()), Pick(r, nil, c.NaN()))
	}
	sample := make([]iceberg.Literal, n)
	for i := range sample {
		sample[i] = Pick(r, choices...)
	}
	return sample
}

// Pick returns one of the choices.
func Pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// IsNaN takes any value, or nil.
func IsNaN(v iceberg.Literal) bool {
	f, ok := widest(v).(iceberg.Float64Literal)
	return ok && math.IsNaN(float64(f))
}

// Compare orders two values of one column, from before or after it was widened. Neither is null or NaN.
func Compare(a, b iceberg.Literal) int {
	switch x := widest(a).Any().(type) {
	case bool:
		return cmp.Compare(a.String(), b.String())
	case int64:
		return compareTo(x, b)
	case float64:
		return compareTo(x, b)
	case iceberg.Date:
		return compareTo(x, b)
	case iceberg.Time:
		return compareTo(x, b)
	case iceberg.Timestamp:
		return compareTo(x, b)
	case iceberg.TimestampNano:
		return compareTo(x, b)
	case iceberg.Decimal:
		return x.Val.Cmp(b.Any().(iceberg.Decimal).Val)
	}
	return bytes.Compare(Bytes(a), Bytes(b))
}

func compareTo[T cmp.Ordered](a T, b iceberg.Literal) int { return cmp.Compare(a, widest(b).Any().(T)) }

// Same is the equality of partitions and of equality deletes: a null is the same as a null, and NaN as NaN.
func Same(a, b iceberg.Literal) bool {
	if a == nil || b == nil || IsNaN(a) || IsNaN(b) {
		return (a == nil) == (b == nil) && IsNaN(a) == IsNaN(b)
	}
	return Compare(a, b) == 0
}

// Bytes is Iceberg's binary form of a value. It is never nil.
func Bytes(v iceberg.Literal) []byte {
	raw, err := v.MarshalBinary()
	if err != nil {
		panic(err)
	}
	return append([]byte{}, raw...)
}

// Apply returns the partition value of v, which may be nil.
func Apply(transform iceberg.Transform, v iceberg.Literal) iceberg.Literal {
	if result := transform.Apply(iceberg.Optional[iceberg.Literal]{Val: v, Valid: v != nil}); result.Valid {
		return result.Val
	}
	return nil
}

// Statistics is what a writer records of one column of a file. A bound that it does not have is nil.
type Statistics struct {
	Nulls, NaNs  int64
	Lower, Upper []byte
}

// Measure cuts the bounds of strings and bytes short, at times.
func Measure(r *rand.Rand, values []iceberg.Literal) (s Statistics) {
	var ordinary []iceberg.Literal
	for _, v := range values {
		switch {
		case v == nil:
			s.Nulls++
		case IsNaN(v):
			s.NaNs++
		default:
			ordinary = append(ordinary, v)
		}
	}
	if len(ordinary) == 0 {
		return s
	}
	s.Lower, s.Upper = Bytes(slices.MinFunc(ordinary, Compare)), Bytes(slices.MaxFunc(ordinary, Compare))
	switch width := 1 + r.IntN(3); ordinary[0].(type) {
	case iceberg.StringLiteral:
		lower, upper := truncated([]rune(string(s.Lower)), []rune(string(s.Upper)), width, utf8.MaxRune)
		s.Lower, s.Upper = []byte(string(lower)), nil
		if upper != nil {
			s.Upper = []byte(string(upper))
		}
	case iceberg.BinaryLiteral:
		s.Lower, s.Upper = truncated(s.Lower, s.Upper, width, math.MaxUint8)
	}
	return s
}

// truncated rounds the upper bound up, and gives nil for one that cannot be.
func truncated[T byte | rune](lower, upper []T, width int, last T) (_, _ []T) {
	lower = lower[:min(width, len(lower))]
	if len(upper) <= width {
		return lower, upper
	}
	for i := width - 1; i >= 0; i-- {
		if upper[i] != last {
			return lower, append(upper[:i:i], upper[i]+1)
		}
	}
	return lower, nil
}
