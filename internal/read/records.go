package read

import (
	"context"
	"iter"
	"runtime"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakedial/lakedial/internal/wire/split"
)

// records is a scan as an array.RecordReader. No goroutine refers to it, so the garbage collector can tell when it is abandoned.
type records struct {
	schema     *arrow.Schema
	references atomic.Int64
	plan       func(context.Context) iter.Seq2[split.Split, error] // nil once the scan has started
	scan       *scan                                               // nil once it has ended

	current arrow.RecordBatch
	given   int64
	err     error
}

func newRecords(ctx context.Context, reader *Reader, plan func(context.Context) iter.Seq2[split.Split, error]) *records {
	r := &records{schema: reader.schema, plan: plan, scan: reader.newScan(ctx)}
	r.references.Store(1)
	runtime.AddCleanup(r, func(stop context.CancelFunc) { stop() }, r.scan.stop)
	return r
}

func (r *records) Schema() *arrow.Schema          { return r.schema }
func (r *records) RecordBatch() arrow.RecordBatch { return r.current }
func (r *records) Record() arrow.RecordBatch      { return r.current }
func (r *records) Err() error                     { return r.err }
func (r *records) Retain()                        { r.references.Add(1) }

func (r *records) Release() {
	if r.references.Add(-1) == 0 {
		r.current = nil
		r.end()
	}
}

func (r *records) Next() bool {
	r.current = nil
	if r.scan == nil {
		return false
	}
	if r.plan != nil {
		r.scan.start(r.plan)
		r.plan = nil
	}
	if r.current, r.err = r.scan.next(); r.current == nil {
		r.end()
		return false
	}
	if left := r.scan.query.Limit - r.given; left > 0 && left <= r.current.NumRows() {
		r.current = r.current.NewSlice(0, left)
		r.end()
	}
	r.given += r.current.NumRows()
	return true
}

func (r *records) end() {
	if r.scan != nil {
		r.scan.close()
		r.scan = nil
	}
}
