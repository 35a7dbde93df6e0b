package read

import (
	"context"
	"runtime"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakedial/lakedial/internal/read/column"
	"github.com/lakedial/lakedial/internal/wire/split"
)

// splitReader strikes rows out of the batches of one split, and makes records of the rest.
type splitReader struct {
	*Reader
	split   *split.Split
	deletes *deletes
	// keys are the filter's, and then those of each group of equality deletes.
	keys []*column.Field

	kept selection
	runs []column.Run
}

func (r *Reader) readSplit(ctx context.Context, s split.Split, loaded *deleteCache, emit func(arrow.RecordBatch) error) error {
	if r.query.Filter.IsFalse() {
		return nil
	}
	d, err := r.loadDeletes(ctx, &s, loaded)
	if err != nil {
		return err
	}
	reader := &splitReader{Reader: r, split: &s, deletes: d, keys: slices.Clip(r.filterKeys)}
	for _, group := range d.equalities {
		reader.keys = append(reader.keys, group.keys...)
	}
	request := &column.Request{Split: s, Keys: r.fields.row(reader.keys), Columns: r.columns, Workers: runtime.GOMAXPROCS(0)}
	if r.query.Concurrency > 0 {
		request.Workers = min(request.Workers, r.query.Concurrency)
	}
	if !r.query.Filter.IsTrue() {
		request.Prune = r.query.Filter
	}
	return decode(ctx, r.table.Files, request, func(b batch) error {
		if err := reader.choose(b); err != nil || len(reader.runs) == 0 {
			return err
		}
		record, err := reader.record(b)
		if err != nil {
			return err
		}
		return emit(record)
	})
}

// choose sets runs to the rows that are live and pass the filter.
func (r *splitReader) choose(b batch) error {
	r.kept = r.kept.reset(b.rows)
	r.deletes.positions.strike(r.kept, b.first)
	if len(r.keys) > 0 && !r.kept.isEmpty() {
		if err := r.testKeys(b); err != nil {
			return err
		}
	}
	r.runs = r.kept.appendRuns(r.runs[:0])
	return nil
}

func (r *splitReader) testKeys(b batch) error {
	keys, err := b.allKeys(r.split, r.keys)
	if err != nil {
		return err
	}
	byID := make(map[int]*column.Vector, len(r.filterKeys))
	for i, key := range r.filterKeys {
		byID[key.Innermost().ID] = &keys[i]
	}
	r.kept.filter(r.query.Filter, byID)
	keys = keys[len(r.filterKeys):]
	for _, group := range r.deletes.equalities {
		group.strike(r.kept, keys[:len(group.keys)])
		keys = keys[len(group.keys):]
	}
	return nil
}

func (r *splitReader) record(b batch) (arrow.RecordBatch, error) {
	data, err := b.Columns(r.runs)
	if err != nil {
		return nil, err
	}
	if err := inherit(r.split, r.columns.Children, data, b.first, r.runs); err != nil {
		return nil, err
	}
	arrays := make([]arrow.Array, len(data))
	for i := range data {
		arrays[i] = array.MakeFromData(data[i])
	}
	return array.NewRecordBatch(r.schema, arrays, int64(column.Count(r.runs))), nil
}
