package datafile

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/write/datafile/shred"
)

// router finds the partition of each row.
type router struct {
	spec   iceberg.PartitionSpec
	terms  []term
	format *format
	// partitions are in the order in which they first came.
	partitions []*partition
	byKey      map[string]*partition

	// These are of the last step.
	touched []*partition
	ofRow   []*partition
	rows    []int32
}

func newRouter(spec iceberg.PartitionSpec, schema *iceberg.Schema, f *format) (*router, error) {
	terms, err := partitionTerms(&spec, schema)
	return &router{spec: spec, terms: terms, format: f, byKey: map[string]*partition{}}, err
}

func partitionTerms(spec *iceberg.PartitionSpec, schema *iceberg.Schema) (terms []term, _ error) {
	for _, f := range spec.Fields() {
		t, err := newTerm(f.SourceIDs, f.Transform, schema)
		if err != nil {
			return nil, fmt.Errorf("the partition field %s: %w", f.Name, err)
		}
		terms = append(terms, t)
	}
	return terms, nil
}

// route returns the partitions that some rows of a batch are in, each with its rows set until the next call.
func (r *router) route(batch *shred.Batch, start, end int) []*partition {
	for _, p := range r.touched {
		p.count = 0
	}
	r.touched, r.ofRow = r.touched[:0], slices.Grow(r.ofRow[:0], end-start)
	terms := make([]boundTerm, len(r.terms))
	for i := range terms {
		terms[i] = r.terms[i].bind(batch)
	}
	var p *partition
	var key, lastKey []byte
	for row := start; row < end; row++ {
		if key = partitionKey(key[:0], terms, row); p == nil || !bytes.Equal(key, lastKey) {
			p, key, lastKey = r.find(key, terms, row), lastKey, key
		}
		if p.count++; p.count == 1 {
			r.touched = append(r.touched, p)
		}
		r.ofRow = append(r.ofRow, p)
	}
	r.rows = slices.Grow(r.rows[:0], end-start)
	at := 0
	for _, p := range r.touched {
		p.rows, at = r.rows[at:at], at+p.count
	}
	for i, p := range r.ofRow {
		p.rows = append(p.rows, int32(start+i)) //nolint:gosec // Bind takes no longer batch
	}
	return r.touched
}

func partitionKey(key []byte, terms []boundTerm, row int) []byte {
	for i := range terms {
		if v, valid := terms[i].at(row); valid {
			key = appendKey(append(key, 1), terms[i].kind, v)
		} else {
			key = append(key, 0)
		}
	}
	return key
}

func (r *router) find(key []byte, terms []boundTerm, row int) *partition {
	if p, found := r.byKey[string(key)]; found {
		return p
	}
	values := make(map[int]any, len(terms))
	for i, f := range r.spec.Fields() {
		values[f.FieldID] = terms[i].partitionValue(row)
	}
	p := &partition{files: &series{format: r.format, tuple: tuple{&r.spec, values}}}
	r.byKey[string(key)], r.partitions = p, append(r.partitions, p)
	return p
}
