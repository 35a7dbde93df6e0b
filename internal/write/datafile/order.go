package datafile

import (
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/write/datafile/shred"
)

// order is a table's sort order. A nil one leaves rows as they come.
type order struct {
	id     int
	fields []sortField
}

type sortField struct {
	term
	descending, nullsFirst bool
}

// newOrder gives nil for an order that cannot be computed, such as one of a dropped column. The spec lets a writer leave files unsorted.
func newOrder(declared table.SortOrder, schema *iceberg.Schema) *order {
	o := &order{id: declared.OrderID()}
	for _, f := range declared.Fields() {
		t, err := newTerm(f.SourceIDs, f.Transform, schema)
		if err != nil {
			return nil
		}
		o.fields = append(o.fields, sortField{t, f.Direction == table.SortDESC, f.NullOrder == table.NullsFirst})
	}
	if len(o.fields) == 0 {
		return nil
	}
	return o
}

// follows reports whether rows are sorted by a column, or by a transform that keeps its order.
func (o *order) follows(fieldID int) bool {
	return o != nil && slices.ContainsFunc(o.fields, func(f sortField) bool { return f.source == fieldID && f.transform.PreservesOrder() })
}

// keys returns what gives the bytes by which a row is sorted. Those are valid until its next call.
func (o *order) keys(batch *shred.Batch) func(row int) []byte {
	if o == nil {
		return nil
	}
	terms := make([]boundTerm, len(o.fields))
	for i := range o.fields {
		terms[i] = o.fields[i].bind(batch)
	}
	const firstNull, value, lastNull = 0, 1, 2
	var key []byte
	return func(row int) []byte {
		key = key[:0]
		for i := range terms {
			switch v, valid := terms[i].at(row); {
			case valid:
				start := len(key) + 1
				key = appendKey(append(key, value), terms[i].kind, v)
				for at := start; o.fields[i].descending && at < len(key); at++ {
					key[at] = ^key[at]
				}
			case o.fields[i].nullsFirst:
				key = append(key, firstNull)
			default:
				key = append(key, lastNull)
			}
		}
		return key
	}
}
