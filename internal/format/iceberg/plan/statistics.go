package plan

import (
	"slices"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/format/predicate"
)

// statistics is what one file says of one column.
type statistics struct {
	noNulls, noNaNs, noValues bool
	lower, upper              uint32 // where each is in the manifest's data, or 0
}

// column is the statistics of one column for each file of a manifest. It is nil if no file has any.
type column []statistics

func (m *manifest) column(id int) column {
	if found, ok := m.columns.Load(id); ok {
		return found.(column)
	}
	all := make(column, len(m.files))
	// The lineage columns' statistics leave out the values that rows inherit.
	for i := 0; i < len(all) && !iceberg.IsMetadataColumn(id); i++ {
		all[i] = m.files[i].statistics(id)
	}
	if !slices.ContainsFunc(all, func(s statistics) bool { return s != statistics{} }) {
		all = nil
	}
	m.columns.Store(id, all)
	return all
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
func (m *manifest) facts(c column, i int, of iceberg.Type, nested bool) (f predicate.Facts) {
	if _, isPrimitive := of.(iceberg.PrimitiveType); c == nil || !isPrimitive {
		return f
	}
	// Some writers do not count a field as null where it is its struct that is.
	f.NoNulls, f.NoNaNs, f.NoValues = c[i].noNulls && !nested, c[i].noNaNs, c[i].noValues
	setBounds(&f, of, m.bytesAt(c[i].lower), m.bytesAt(c[i].upper))
	return f
}

// setBounds ignores an empty upper bound, which may be all that a writer had left of one that it could not round up.
func setBounds(f *predicate.Facts, of iceberg.Type, lower, upper []byte) {
	if len(upper) == 0 {
		upper = nil
	}
	f.SetBounds(of, lower, upper)
}

func (m *manifest) bytesAt(at uint32) []byte {
	if at == 0 {
		return nil
	}
	r := reader{data: m.data, at: int(at)}
	return r.bytes()
}
