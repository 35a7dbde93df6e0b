package datafile

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/format/predicate"
	"github.com/lakedial/lakedial/internal/read/column"
	"github.com/lakedial/lakedial/internal/write/datafile/shred"
)

// mode is what a manifest tells of a field. One above counts gives bounds too, of at most that many characters or bytes.
type mode int

const (
	none      mode = -1
	counts    mode = 0
	truncated mode = 16
	full      mode = math.MaxInt32
)

// metrics has an entry for each leaf of a layout.
type metrics []metric

type metric struct {
	*shred.Leaf
	mode mode
}

// newMetrics chooses as Java does.
func newMetrics(layout *shred.Layout, order *order, p *properties) metrics {
	usual := p.mode(table.DefaultWriteMetricsModeKey, truncated)
	inferred := p.number("write.metadata.metrics.max-inferred-column-defaults", 100, math.MinInt, math.MaxInt)
	if _, declared := p.find(table.DefaultWriteMetricsModeKey); declared != "" || inferred < 0 {
		inferred = math.MaxInt
	}
	m := make(metrics, len(layout.Leaves))
	for i, leaf := range layout.Leaves {
		chosen := usual
		if leaf.Top >= inferred && !iceberg.IsMetadataColumn(leaf.ID) {
			chosen = none
		}
		if chosen <= counts && order.follows(leaf.ID) {
			chosen = truncated
		}
		m[i] = metric{leaf, p.mode(table.MetricsModeColumnConfPrefix+"."+leaf.Path, chosen)}
		if leaf.ID == column.VariantPart(leaf.Name) {
			m[i].mode = none
		}
	}
	return m
}

func (p *properties) mode(key string, unset mode) mode {
	key, text := p.find(key)
	switch text {
	case "":
		return unset
	case "none":
		return none
	case "counts":
		return counts
	case "full":
		return full
	}
	inner, opens := strings.CutPrefix(text, "truncate(")
	inner, closes := strings.CutSuffix(inner, ")")
	n, err := strconv.ParseInt(inner, 10, 32)
	if !opens || !closes || err != nil || n < 1 {
		p.refuse(key, "none, counts, truncate(N) or full")
	}
	return mode(n)
}

// record takes the statistics of each leaf. One whose Size is 0 is not in the file.
// As in Java, a field in a list or a map has only its size, since its counts would be of Parquet's levels and not of values.
func (m metrics) record(b *iceberg.DataFileBuilder, stats []column.Stats) {
	sizes, values, nulls, nans := map[int]int64{}, map[int]int64{}, map[int]int64{}, map[int]int64{}
	lowers, uppers := map[int][]byte{}, map[int][]byte{}
	for i, field := range m {
		s := &stats[i]
		if field.mode == none || s.Size == 0 {
			continue
		}
		if sizes[field.ID] = s.Size; field.Repeated() {
			continue
		}
		if values[field.ID] = s.Values; s.Nulls >= 0 {
			nulls[field.ID] = s.Nulls
		}
		if predicate.KindOf(field.Type) == predicate.Floating && s.NaNs >= 0 {
			nans[field.ID] = s.NaNs
		}
		if field.mode == counts || !s.Bounded {
			continue
		}
		lower, upper := field.bounds(s)
		if lower != nil {
			lowers[field.ID] = lower
		}
		if upper != nil {
			uppers[field.ID] = upper
		}
	}
	b.ColumnSizes(sizes).ValueCounts(values).NullValueCounts(nulls).NaNValueCounts(nans).LowerBoundValues(lowers).UpperBoundValues(uppers)
}

// bounds returns nil for one that cannot be given.
func (m metric) bounds(s *column.Stats) (lower, upper []byte) {
	lower, upper = predicate.Encode(m.Type, s.Lower), predicate.Encode(m.Type, s.Upper)
	switch length := int(m.mode); m.Type.(type) {
	case iceberg.StringType:
		return prefixOf(lower, length), textAbove(upper, length)
	case iceberg.BinaryType:
		return lower[:min(length, len(lower))], bytesAbove(upper, length)
	case iceberg.UUIDType:
		// Java compares UUIDs as two signed numbers. It would pass over the file, unless all between the bounds are in one order for both.
		if (lower[0]^upper[0])&0x80 != 0 || bytes.Equal(lower[:8], upper[:8]) && (lower[8]^upper[8])&0x80 != 0 {
			return nil, nil
		}
	}
	return lower, upper
}

func prefixOf(text []byte, characters int) []byte {
	for at := range string(text) {
		if characters--; characters < 0 {
			return text[:at]
		}
	}
	return text
}

// textAbove returns the least text of some length that is not below the given one, or nil if there is none.
func textAbove(text []byte, characters int) []byte {
	prefix := prefixOf(text, characters)
	if len(prefix) == len(text) {
		return text
	}
	for len(prefix) > 0 {
		last, size := utf8.DecodeLastRune(prefix)
		if prefix = prefix[:len(prefix)-size]; last == utf8.MaxRune {
			continue
		}
		for last++; !utf8.ValidRune(last); { // surrogates are not characters
			last++
		}
		return utf8.AppendRune(slices.Clip(prefix), last)
	}
	return nil
}

func bytesAbove(content []byte, length int) []byte {
	if len(content) <= length {
		return content
	}
	for end := length; end > 0; end-- {
		if content[end-1] < math.MaxUint8 {
			return append(slices.Clip(content[:end-1]), content[end-1]+1)
		}
	}
	return nil
}
