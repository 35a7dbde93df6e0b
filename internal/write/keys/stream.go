package keys

import (
	"context"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/compute"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/write/datafile"
)

// holdBytes is how far a stream is read ahead. Within that, a row that a later one replaces is never written.
var holdBytes = 64 << 20

// stream turns changes into the rows to write, in parts.
type stream struct {
	rows   array.RecordReader
	given  *arrow.Schema
	stored *arrow.Schema // less the delete column
	marks  int           // that column's place, or -1
	// accept is for every change. require is nil unless there may be deletes, and then holds the other rows to the table's schema.
	accept, require *datafile.Conformer
	schema          *iceberg.Schema

	keys    *set
	changes int64
	ended   bool

	// held has the changes from firstHeld on. The current part began at firstOfPart, and repeats says that a held one has a key of it.
	held                   []heldBatch
	firstHeld, firstOfPart int64
	repeats                bool
	// shared has the buffers of the last batch, of which the next may be another slice.
	shared []*memory.Buffer
}

type heldBatch struct {
	rows arrow.RecordBatch
	// keys has the number of each row's key, or -1 for a delete.
	keys []int
}

func newStream(schema *iceberg.Schema, key Key, rows array.RecordReader, deleteColumn string) (*stream, error) {
	if rows == nil || rows.Schema() == nil {
		return nil, errNoReader
	}
	if _, clashes := schema.FindFieldByName(deleteColumn); clashes && deleteColumn != "" {
		return nil, invalid("the delete column %s is also one of the table's; give it another name", deleteColumn)
	}
	l, err := key.in(schema)
	if err != nil {
		return nil, err
	}
	s := &stream{rows: rows, given: rows.Schema(), schema: schema, keys: newSet(l)}
	if s.stored, s.marks, err = Stored(s.given, deleteColumn); err != nil {
		return nil, err
	}
	s.accept, err = datafile.NewConformer(s.stored, key.accepting(schema, s.marks >= 0))
	return s, err
}

// part yields the rows of the held changes, and goes on until some outdate a row that it has yielded. Those stay held.
func (s *stream) part(ctx context.Context) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		for s.firstOfPart, s.repeats = s.firstHeld, false; len(s.held) > 0 && !s.repeats; {
			for _, h := range s.held {
				rows, err := s.current(ctx, h)
				if err != nil {
					yield(nil, err)
					return
				}
				if rows != nil && !yieldAndRelease(rows, yield) {
					return
				}
				s.firstHeld += h.rows.NumRows()
			}
			s.release()
			if err := s.fill(ctx); err != nil {
				yield(nil, err)
				return
			}
		}
	}
}

func yieldAndRelease(rows arrow.RecordBatch, yield func(arrow.RecordBatch, error) bool) bool {
	defer rows.Release()
	return yield(rows, nil)
}

func (s *stream) release() {
	for _, h := range s.held {
		h.rows.Release()
	}
	s.held = nil
}

// fill reads ahead.
func (s *stream) fill(ctx context.Context) error {
	for size := 0; size < holdBytes && !s.ended; {
		if err := ctx.Err(); err != nil {
			return err
		}
		if !s.rows.Next() {
			s.ended = true
			return s.rows.Err()
		}
		if err := s.hold(s.rows.RecordBatch()); err != nil {
			return err
		}
		size += s.newBytes(s.held[len(s.held)-1])
	}
	return nil
}

func (s *stream) hold(given arrow.RecordBatch) error {
	if given == nil || !given.Schema().Equal(s.given) {
		return invalid("a batch does not have the schema of its reader")
	}
	stored := given
	if s.marks >= 0 {
		stored = array.NewRecordBatch(s.stored, slices.Delete(slices.Clone(given.Columns()), s.marks, s.marks+1), given.NumRows())
		defer stored.Release()
	}
	rows, err := s.accept.Conform(stored)
	if err != nil {
		return err
	}
	s.held = append(s.held, heldBatch{rows, make([]int, 0, rows.NumRows())})
	h := &s.held[len(s.held)-1]
	err = s.keys.touchAll(rows, s.changes, func(number int, previous int64) {
		s.repeats = s.repeats || s.firstOfPart <= previous && previous < s.firstHeld
		if s.isDelete(given, len(h.keys)) {
			number = -1
		}
		h.keys = append(h.keys, number)
	})
	s.changes += rows.NumRows()
	return err
}

func (s *stream) isDelete(given arrow.RecordBatch, row int) bool {
	if s.marks < 0 {
		return false
	}
	marks, ok := given.Column(s.marks).(*array.Boolean)
	return ok && marks.IsValid(row) && marks.Value(row)
}

// newBytes is the memory that holding a batch adds.
func (s *stream) newBytes(h heldBatch) int {
	const perBuffer = 256
	var buffers []*memory.Buffer
	for _, c := range h.rows.Columns() {
		buffers = appendBuffers(buffers, c.Data())
	}
	size := 8*len(h.keys) + perBuffer*len(buffers)
	for i, b := range buffers {
		if b != nil && (i >= len(s.shared) || b != s.shared[i]) {
			size += b.Len()
		}
	}
	s.shared = buffers
	return size
}

func appendBuffers(all []*memory.Buffer, data arrow.ArrayData) []*memory.Buffer {
	all = append(all, data.Buffers()...)
	for _, child := range data.Children() {
		all = appendBuffers(all, child)
	}
	return all
}

// current returns the rows of the first held batch that are the last of their keys so far, or nil if none is. The caller releases them.
func (s *stream) current(ctx context.Context, h heldBatch) (arrow.RecordBatch, error) {
	var kept []int64
	for row, number := range h.keys {
		if number >= 0 && s.keys.last[number] == s.firstHeld+int64(row) {
			kept = append(kept, int64(row))
		}
	}
	if len(kept) == 0 {
		return nil, nil
	}
	rows, err := take(ctx, h.rows, kept)
	if err != nil || s.marks < 0 {
		return rows, err
	}
	defer rows.Release()
	if s.require == nil {
		if s.require, err = datafile.NewConformer(rows.Schema(), s.schema); err != nil {
			return nil, err
		}
	}
	return s.require.Conform(rows)
}

func take(ctx context.Context, from arrow.RecordBatch, rows []int64) (arrow.RecordBatch, error) {
	if int64(len(rows)) == from.NumRows() {
		from.Retain()
		return from, nil
	}
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(rows))}
	indices := array.NewInt64Data(array.NewData(arrow.PrimitiveTypes.Int64, len(rows), buffers, nil, 0, 0))
	columns := make([]arrow.Array, from.NumCols())
	for i, c := range from.Columns() {
		var err error
		if columns[i], err = compute.TakeArray(ctx, c, indices); err != nil {
			return nil, err
		}
		defer columns[i].Release()
	}
	return array.NewRecordBatch(from.Schema(), columns, int64(len(rows))), nil
}
