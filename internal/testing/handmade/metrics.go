package handmade

import (
	"math"
	"slices"
	"unicode/utf8"

	"github.com/apache/iceberg-go"
)

// metrics are those of a file, as the entries of a manifest's maps.
type metrics struct{ values, nulls, nans, lower, upper []Entry }

func (m *metrics) measure(fields []iceberg.NestedField, rows []Row, mode Metrics) {
	for _, f := range fields {
		if s, ok := f.Type.(*iceberg.StructType); ok {
			m.measure(s.FieldList, rows, mode)
		}
		if _, isNested := f.Type.(iceberg.NestedType); isNested || mode == NoMetrics {
			continue
		}
		values := make([]any, len(rows))
		for i, row := range rows {
			values[i] = row.Find(f.ID)
		}
		m.add(f, summarize(values), mode)
	}
}

func (m *metrics) add(f iceberg.NestedField, s summary, mode Metrics) {
	id := int64(f.ID)
	m.values, m.nulls = append(m.values, Entry{id, s.values}), append(m.nulls, Entry{id, s.nulls})
	if kind := f.Type.Type(); kind == "float" || kind == "double" {
		m.nans = append(m.nans, Entry{id, s.nans})
	}
	if kind := f.Type.Type(); s.lower != nil && mode == ShortBounds && (kind == "string" || kind == "binary") {
		s.lower, s.upper = truncate(1, f.Type, s.lower), roundUp(f.Type, s.upper.(string))
	}
	if s.lower != nil && mode != CountsOnly {
		m.lower = append(m.lower, Entry{id, bound(f.Type, s.lower)})
	}
	if s.upper != nil && mode != CountsOnly {
		m.upper = append(m.upper, Entry{id, bound(f.Type, s.upper)})
	}
}

// roundUp returns one character that is not below v, or nil if there is none.
func roundUp(t iceberg.Type, v string) any {
	first := truncate(1, t, v).(string)
	letter, _ := utf8.DecodeRuneInString(first)
	switch {
	case first == v:
		return v
	case t.Type() == "string" && utf8.ValidRune(letter+1):
		return string(letter + 1)
	case t.Type() == "binary" && first[0] < math.MaxUint8:
		return string([]byte{first[0] + 1})
	}
	return nil
}

func bound(t iceberg.Type, v any) any {
	if v == nil {
		return nil
	}
	return string(single(t, v))
}

// summary has no bounds if every value is null or NaN.
type summary struct {
	values, nulls, nans int64
	lower, upper        any
}

func summarize(values []any) summary {
	s := summary{values: int64(len(values))}
	var ordinary []any
	for _, v := range values {
		switch {
		case v == nil:
			s.nulls++
		case IsNaN(v):
			s.nans++
		default:
			ordinary = append(ordinary, v)
		}
	}
	if len(ordinary) > 0 {
		s.lower, s.upper = slices.MinFunc(ordinary, Compare), slices.MaxFunc(ordinary, Compare)
	}
	return s
}
