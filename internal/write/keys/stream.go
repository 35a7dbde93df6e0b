package keys

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/write/datafile"
	"github.com/lakedial/lakedial/internal/write/datafile/conform"
)

// holdBytes is how far a stream is read ahead. Within that, a row that a later one replaces is never written.
var holdBytes = 64 << 20

// heldRows is the most rows that are converted at once, so that a huge batch is not doubled.
const heldRows = 64 << 10

// stream turns changes into the rows to write, in parts.
type stream struct {
	rows  array.RecordReader
	given *arrow.Schema
	marks int // the place of the delete column, or -1
	// keyed has the columns that are a part of the key or hold one, and stored has all but the delete column.
	keyed, stored selection
	// unfit is why the rows, which then must all be deletes, cannot be stored.
	unfit error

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

// selection is some of the given columns.
type selection struct {
	*datafile.Conformer
	given  *arrow.Schema
	places []int
}

func selectColumns(given *arrow.Schema, schema *iceberg.Schema, wanted func(name string) bool) (s selection, err error) {
	var fields []arrow.Field
	for place, f := range given.Fields() {
		if wanted(f.Name) {
			fields, s.places = append(fields, f), append(s.places, place)
		}
	}
	s.given = arrow.NewSchema(fields, nil)
	s.Conformer, err = datafile.NewConformer(s.given, schema)
	return s, err
}

// of returns a batch that the caller releases.
func (s *selection) of(batch arrow.RecordBatch) arrow.RecordBatch {
	columns := make([]arrow.Array, len(s.places))
	for i, place := range s.places {
		columns[i] = batch.Column(place)
	}
	return array.NewRecordBatch(s.given, columns, batch.NumRows())
}

func newStream(schema *iceberg.Schema, key Key, rows array.RecordReader, deleteColumn string) (_ *stream, err error) {
	if rows == nil || rows.Schema() == nil {
		return nil, errNoReader
	}
	s := &stream{rows: rows, given: rows.Schema()}
	if s.marks, err = findMarks(s.given, schema, deleteColumn); err != nil {
		return nil, err
	}
	lenient := key.lenient(schema)
	holders := slices.DeleteFunc(lenient.Fields(), func(f iceberg.NestedField) bool { return !key.isIn(f) })
	keyed := iceberg.NewSchema(schema.ID, holders...)
	l, err := key.in(keyed)
	if err != nil {
		return nil, err
	}
	s.keys = newSet(l)
	holdsKey := func(name string) bool {
		return slices.ContainsFunc(holders, func(f iceberg.NestedField) bool { return f.Name == name })
	}
	if s.keyed, err = selectColumns(s.given, keyed, holdsKey); err != nil {
		return nil, err
	}
	isStored := func(name string) bool { return s.marks < 0 || name != deleteColumn }
	if s.stored, s.unfit = selectColumns(s.given, schema, isStored); s.unfit == nil || s.marks < 0 {
		return s, s.unfit
	}
	s.stored, err = selectColumns(s.given, lenient, isStored)
	return s, err
}

// findMarks returns the place of the delete column, or -1.
func findMarks(given *arrow.Schema, schema *iceberg.Schema, name string) (int, error) {
	if name == "" {
		return -1, nil
	}
	if _, clashes := schema.FindFieldByName(name); clashes {
		return 0, invalid("the delete column %s is also one of the table's; give it another name", name)
	}
	places := given.FieldIndices(name)
	if len(places) == 0 {
		return -1, nil
	}
	if len(places) > 1 {
		return 0, invalid("the batch has the delete column %s twice", name)
	}
	if t := given.Field(places[0]).Type; t.ID() != arrow.BOOL && t.ID() != arrow.NULL {
		return 0, invalid("the delete column %s must be boolean, and the batch has %s for it", name, t)
	}
	return places[0], nil
}

// part yields the rows of the held changes, and goes on until some outdate a row that it has yielded. Those stay held.
func (s *stream) part(ctx context.Context) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		for s.firstOfPart, s.repeats = s.firstHeld, false; len(s.held) > 0 && !s.repeats; {
			for _, h := range s.held {
				if !s.convert(h.rows, s.current(h), yield) {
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

// current returns the rows of the first held batch that are the last of their keys so far.
func (s *stream) current(h heldBatch) []int {
	rows := make([]int, 0, len(h.keys))
	for row, number := range h.keys {
		if number >= 0 && s.keys.last[number] == s.firstHeld+int64(row) {
			rows = append(rows, row)
		}
	}
	return rows
}

func (s *stream) convert(batch arrow.RecordBatch, rows []int, yield func(arrow.RecordBatch, error) bool) (more bool) {
	if len(rows) == 0 {
		return true
	}
	converted, err := s.stored.Gather(batch, rows)
	if half := len(rows) / 2; errors.Is(err, conform.ErrTooLarge) && half > 0 {
		return s.convert(batch, rows[:half], yield) && s.convert(batch, rows[half:], yield)
	}
	if err != nil {
		yield(nil, err)
		return false
	}
	defer converted.Release()
	return yield(converted, nil)
}

func (s *stream) release() {
	for _, h := range s.held {
		h.rows.Release()
	}
	s.held = nil
}

// fill reads ahead. It holds nothing only at the end of the stream.
func (s *stream) fill(ctx context.Context) error {
	sameColumn := func(a, b arrow.Field) bool { return a.Name == b.Name && arrow.TypeEqual(a.Type, b.Type) }
	for size := 0; !s.ended && (size < holdBytes || len(s.held) == 0); {
		if err := ctx.Err(); err != nil {
			return err
		}
		if !s.rows.Next() {
			s.ended = true
			return s.rows.Err()
		}
		batch := s.rows.RecordBatch()
		if batch == nil || batch.Schema() != s.given && !slices.EqualFunc(batch.Schema().Fields(), s.given.Fields(), sameColumn) {
			return invalid("a batch is nil, or has other columns than its reader's schema")
		}
		for first := int64(0); first < batch.NumRows(); first += heldRows {
			if err := s.hold(batch.NewSlice(first, min(first+heldRows, batch.NumRows()))); err != nil {
				return err
			}
		}
		size += s.newBytes(batch)
	}
	return nil
}

// hold releases the batch that it is given.
func (s *stream) hold(batch arrow.RecordBatch) error {
	defer batch.Release()
	given := s.keyed.of(batch)
	defer given.Release()
	keys, err := s.keyed.Conform(given)
	if err != nil {
		return err
	}
	defer keys.Release()
	var marks *array.Boolean
	if s.marks >= 0 {
		marks, _ = batch.Column(s.marks).(*array.Boolean)
	}
	numbers := make([]int, 0, batch.NumRows())
	err = s.keys.touchAll(keys, s.changes, func(number int, previous int64) {
		s.repeats = s.repeats || s.firstOfPart <= previous && previous < s.firstHeld
		if row := len(numbers); marks != nil && marks.IsValid(row) && marks.Value(row) {
			number = -1
		}
		numbers = append(numbers, number)
	})
	if err != nil {
		return err
	}
	if s.unfit != nil && slices.Max(numbers) >= 0 {
		return s.unfit
	}
	s.held, s.changes = append(s.held, heldBatch{s.stored.of(batch), numbers}), s.changes+batch.NumRows()
	return nil
}

// newBytes is the memory that holding a batch adds.
func (s *stream) newBytes(batch arrow.RecordBatch) int {
	const perRow, perBuffer = 8, 128
	var buffers []*memory.Buffer
	for _, c := range batch.Columns() {
		buffers = appendBuffers(buffers, c.Data())
	}
	size := perRow*int(batch.NumRows()) + perBuffer*len(buffers)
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
	if data.DataType().ID() == arrow.DICTIONARY {
		return appendBuffers(all, data.Dictionary())
	}
	return all
}
