package model

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/testing/handmade"
)

type random struct{ *rand.Rand }

func (r random) oneIn(n int) bool { return r.IntN(n) == 0 }

func pick[T any](r random, choices ...T) T { return choices[r.IntN(len(choices))] }

// ordinary picks among few values, so that filters and deletes hit, and half the time among those at the edges.
func ordinary[T any](r random, usual []T, edges ...T) T {
	if r.oneIn(2) {
		return pick(r, edges...)
	}
	return pick(r, usual...)
}

var (
	smallNumbers = []int64{-11, -10, -2, -1, 0, 1, 2, 3, 9, 10, 11}
	// days are at the ends of months and years, around 1970 and now.
	days = []int64{-366, -365, -32, -31, -1, 0, 1, 30, 31, 364, 365, 19722, 19723, 19782}
	// texts order differently by bytes and by UTF-16, and have the characters that a bound cannot be rounded up from.
	texts = []string{"", "", "\x00", "null", "a\x00", "é", "éa", "日本", "\ud7ffz", "\uffff", "😀",
		"\U0010ffff", "\U0010ffffa", strings.Repeat("a", 70)}
)

// primitive returns a value that is not null.
func (r random) primitive(t iceberg.Type) any {
	switch t := t.(type) {
	case iceberg.BooleanType:
		return r.oneIn(2)
	case iceberg.Int32Type:
		return ordinary(r, smallNumbers, 0, 255, math.MinInt32, math.MinInt32+1, math.MaxInt32)
	case iceberg.Int64Type:
		return ordinary(r, smallNumbers, math.MinInt32, math.MaxInt32, math.MaxInt32+1, 1<<32+1, 1<<53+1, math.MinInt64, math.MaxInt64)
	case iceberg.Float32Type:
		return float64(float32(r.float(math.MaxFloat32, math.SmallestNonzeroFloat32)))
	case iceberg.Float64Type:
		return r.float(math.MaxFloat64, math.SmallestNonzeroFloat64)
	case iceberg.DateType:
		return handmade.Date(ordinary(r, days, 0, -1, -100_000, 100_000)) // any of which a timestamp of nanoseconds holds
	case iceberg.TimeType:
		return pick[int64](r, 0, 1, 1000, 3_600_000_000, 43_200_000_000, 86_399_999_000, 86_399_999_999)
	case iceberg.StringType:
		return ordinary(r, []string{"a", "aa", "ab", "abc", "b", "ba"}, texts...)
	case iceberg.BinaryType:
		return pick(r, "", "", "\x00", "\x00\x00", "a", "ab", "\x7f", "\x80", "\x80a", "\xff", "\xff\xff", "\xffa")
	case iceberg.FixedType:
		return r.fixed(t.Len())
	case iceberg.UUIDType:
		return r.fixed(16)
	case iceberg.DecimalType:
		most := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(t.Precision())), nil)
		most.Sub(most, big.NewInt(1))
		return ordinary(r, []*big.Int{big.NewInt(pick(r, smallNumbers...))},
			big.NewInt(127), big.NewInt(128), big.NewInt(-128), big.NewInt(-129), most, new(big.Int).Neg(most))
	}
	perSecond := handmade.TicksPerSecond(t)
	if r.oneIn(20) {
		return pick[int64](r, math.MinInt64, math.MaxInt64)
	}
	return pick(r, days...)*86400*perSecond + pick(r, 0, 0, 0, -1, 1, perSecond/1000, -perSecond, 3600*perSecond)
}

func (r random) float(largest, least float64) float64 {
	return ordinary(r, []float64{-2.5, -1, 0.1, float64(float32(0.1)), 1, 2.5, 16777216},
		math.NaN(), math.NaN(), math.NaN(), 0, math.Copysign(0, -1), math.Inf(1), math.Inf(-1), largest, -largest, least)
}

func (r random) fixed(size int) string {
	edge := func() string { return pick(r, "\x00", "a", "\x7f", "\x80", "\xff") }
	return strings.Repeat(edge(), size-1) + pick(r, "\x00", "\xff")
}

// drawer makes the rows of a file. Each field has its own few values and its own share of nulls, so that statistics tell files apart.
type drawer struct {
	random
	values map[int][]any
	nulls  map[int]int // in four
}

func (r random) drawer() *drawer { return &drawer{r, map[int][]any{}, map[int]int{}} }

func (d *drawer) row(fields []iceberg.NestedField) handmade.Row {
	row := handmade.Row{}
	for _, f := range fields {
		row[f.ID] = d.value(f)
	}
	return row
}

func (d *drawer) value(f iceberg.NestedField) any {
	if _, seen := d.nulls[f.ID]; !seen {
		d.nulls[f.ID] = pick(d.random, 0, 0, 0, 1, 1, 2, 2, 4)
	}
	if !f.Required && d.IntN(4) < d.nulls[f.ID] {
		return nil
	}
	switch t := f.Type.(type) {
	case *iceberg.StructType:
		return d.row(t.FieldList)
	case *iceberg.ListType:
		elements := make([]any, d.IntN(4))
		for i := range elements {
			elements[i] = d.value(t.ElementField())
		}
		return elements
	case *iceberg.MapType:
		return d.entries(t)
	}
	if d.values[f.ID] == nil {
		for range pick(d.random, 1, 2, 3, 6) {
			d.values[f.ID] = append(d.values[f.ID], d.primitive(f.Type))
		}
	}
	return pick(d.random, d.values[f.ID]...)
}

// entries have keys that ascend, since Avro does not keep the order of a map.
func (d *drawer) entries(t *iceberg.MapType) []handmade.Entry {
	entries := make([]handmade.Entry, d.IntN(4))
	for i := range entries {
		entries[i] = handmade.Entry{Key: d.value(t.KeyField()), Value: d.value(t.ValueField())}
	}
	slices.SortStableFunc(entries, func(a, b handmade.Entry) int { return handmade.Compare(a.Key, b.Key) })
	return slices.CompactFunc(entries, func(a, b handmade.Entry) bool { return a.Key == b.Key })
}
