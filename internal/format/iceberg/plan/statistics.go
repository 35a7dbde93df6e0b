package plan

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/format/predicate"
)

// statistics is what one file says of one column.
type statistics struct {
	noNulls, noNaNs, noValues bool
	lower, upper              uint32 // where each is in its column's data, or 0
}

// column is the statistics of one column for each file of a manifest. It is nil if no file has any.
type column struct {
	files []statistics
	data  []byte
}

// gatherPerFile is the bytes that a manifest may spend, for each file, on gathering the bounds of columns.
const gatherPerFile = 64

func (m *manifest) column(id int) *column {
	if found, ok := m.columns.Load(id); ok {
		return found.(*column)
	}
	c := &column{make([]statistics, len(m.files)), m.data}
	// The lineage columns' statistics leave out the values that rows inherit.
	for i := 0; i < len(c.files) && !iceberg.IsMetadataColumn(id); i++ {
		c.files[i] = m.files[i].statistics(id)
	}
	if !slices.ContainsFunc(c.files, func(s statistics) bool { return s != statistics{} }) {
		c = nil
	} else if gathered := c.gathered(); m.gathered.Add(int64(cap(gathered.data))) <= int64(gatherPerFile*len(m.files)) {
		c = gathered
	}
	m.columns.Store(id, c)
	return c
}

// gathered returns a copy whose bounds lie side by side. In the manifest they are a whole entry apart,
// and waiting for memory then takes most of a cached plan's time.
func (c *column) gathered() *column {
	to := &column{slices.Clone(c.files), []byte{0}} // so that none is at 0
	move := func(at *uint32) {
		if *at == 0 {
			return
		}
		bound := bytesAt(c.data, *at)
		*at = uint32(len(to.data)) //nolint:gosec // a file's limit is at most 2GB
		to.data = append(binary.AppendVarint(to.data, int64(len(bound))), bound...)
	}
	for i := range to.files {
		move(&to.files[i].lower)
		move(&to.files[i].upper)
	}
	to.data = bytes.Clone(to.data)
	return to
}

func (f *file) statistics(id int) statistics {
	proven := predicate.Counted(f.count(valueCounts, id), f.count(nullCounts, id), f.count(nanCounts, id))
	return statistics{proven.NoNulls, proven.NoNaNs, proven.NoValues, f.bound(lowerBounds, id), f.bound(upperBounds, id)}
}

func (f *file) count(field optional, id int) int64 {
	if r, ok := f.open(field); ok {
		for range r.items {
			if key, value := r.int(), r.long(); key == id {
				return value
			}
		}
	}
	return unassigned
}

func (f *file) bound(field optional, id int) (at uint32) {
	if r, ok := f.open(field); ok {
		for range r.items {
			if r.int() == id {
				return uint32(r.at) //nolint:gosec // a file's limit is at most 2GB
			}
			r.bytes()
		}
	}
	return 0
}

// facts is what can be trusted of the statistics of a manifest's i-th file.
func (c *column) facts(i int, of iceberg.Type, nested bool) (f predicate.Facts) {
	if _, isPrimitive := of.(iceberg.PrimitiveType); c == nil || !isPrimitive {
		return f
	}
	// Some writers do not count a field as null where it is its struct that is.
	s := &c.files[i]
	f.NoNulls, f.NoNaNs, f.NoValues = s.noNulls && !nested, s.noNaNs, s.noValues
	setBounds(&f, of, bytesAt(c.data, s.lower), bytesAt(c.data, s.upper))
	doubtUnit(&f, of)
	return f
}

// doubtUnit drops the bounds that would be wrong if they were in a coarser unit than their column. iceberg-go's AddFiles records
// those of a file in milliseconds as they are. Only small ones can be such, so a timestamp after 1978 is never in doubt.
func doubtUnit(f *predicate.Facts, of iceberg.Type) {
	const millisPerDay, millisToYear10000 = 86_400_000, 253_402_300_800_000
	var small int64
	switch of.(type) {
	case iceberg.TimeType:
		small = millisPerDay
	case iceberg.TimestampType, iceberg.TimestampTzType:
		small = millisToYear10000
	case iceberg.TimestampNsType, iceberg.TimestampTzNsType:
		small = 1000 * millisToYear10000
	default:
		return
	}
	if f.HasLower && f.Lower.Int < -small || f.HasUpper && f.Upper.Int > small {
		return
	}
	// The true values would lie further from zero, so a bound on the side of zero holds in either unit.
	f.HasLower, f.HasUpper = f.HasLower && f.Lower.Int >= 0, f.HasUpper && f.Upper.Int <= 0
}

// setBounds ignores an empty upper bound, which may be all that a writer had left of one that it could not round up.
func setBounds(f *predicate.Facts, of iceberg.Type, lower, upper []byte) {
	if len(upper) == 0 {
		upper = nil
	}
	f.SetBounds(of, lower, upper)
}

func (m *manifest) bytesAt(at uint32) []byte { return bytesAt(m.data, at) }

func bytesAt(data []byte, at uint32) []byte {
	if at == 0 {
		return nil
	}
	r := reader{data: data, at: int(at)}
	return r.bytes()
}
