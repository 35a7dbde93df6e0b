package catalog

import (
	"reflect"
	"slices"
	"sync"
	"weak"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakedial/lakedial/internal/write/change"
)

// take has write read a caller's rows, unless the reader has given rows that were then thrown away. It comes before a call stages anything.
// The Tx is open to other calls meanwhile, which the reader may itself make, so [call.table] may have more rows afterwards.
func (c *call) take(rows array.RecordReader, write func(change.Table, array.RecordReader) error) error {
	if v := reflect.ValueOf(rows); !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return invalid("the record reader is nil")
	}
	tx, id := c.tx, identify(rows)
	if tx.of.readers.isSpent(id, tx.number) {
		return invalid("the record reader was used up by an earlier attempt, or by a call that failed; create it inside fn")
	}
	before := c.table()
	watched := &watchedReader{RecordReader: rows, onRows: sync.OnceFunc(func() {
		tx.of.readers.keep([]readerID{id}, 0)
		c.readers = append(c.readers, id)
	})}
	if err := tx.unlocked(func() error { return write(before, watched) }); err != nil {
		return err
	}
	if err := tx.catchUp(); err != nil {
		return err
	}
	c.staged = tx.staged
	if c.meta.CurrentSchema().ID != before.Planning.Metadata.CurrentSchema().ID {
		return invalid("another call changed the schema while the rows were being written")
	}
	return nil
}

func (tx *Tx) unlocked(work func() error) error {
	tx.mu.Unlock()
	defer tx.mu.Lock()
	return work()
}

type watchedReader struct {
	array.RecordReader
	onRows func()
}

func (r *watchedReader) Next() bool {
	if !r.RecordReader.Next() {
		return false
	}
	if batch := r.RecordBatch(); batch != nil && batch.NumRows() > 0 {
		r.onRows()
	}
	return true
}

// readerID is equal for two readers just if they are the same one.
type readerID struct {
	of reflect.Type
	// address is weak, so that the rows of an abandoned attempt can be freed. It equals none that is allocated later.
	address weak.Pointer[byte]
	value   array.RecordReader
}

func identify(rows array.RecordReader) readerID {
	v := reflect.ValueOf(rows)
	switch {
	case v.Kind() == reflect.Pointer:
		return readerID{of: v.Type(), address: weak.Make((*byte)(v.UnsafePointer()))}
	case v.Comparable():
		return readerID{value: rows}
	case v.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			if !field.CanInterface() {
				continue
			}
			if inner, ok := field.Interface().(array.RecordReader); ok {
				return identify(inner)
			}
		}
	}
	return readerID{of: v.Type()} // nothing tells such values apart, so all count as one
}

// readerLog has the readers that have given rows in one call of Transact.
type readerLog struct {
	mu sync.Mutex
	// keptBy is the attempt that has staged a reader's rows, or 0 if none has.
	keptBy map[readerID]int
	// filled has each n for which the n-th overwrite of some attempt had rows.
	filled []int
}

func (l *readerLog) keep(readers []readerID, attempt int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.keptBy == nil {
		l.keptBy = map[readerID]int{}
	}
	for _, id := range readers {
		l.keptBy[id] = attempt
	}
}

func (l *readerLog) isSpent(id readerID, attempt int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	keeper, used := l.keptBy[id]
	return used && keeper != attempt
}

// ranDry reports whether an attempt's n-th overwrite has no rows, where an earlier attempt's had some. No identity shows that a new
// reader is over a source that is used up, and here that would delete rows and put none in their place.
func (l *readerLog) ranDry(n int, hasRows bool) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	had := slices.Contains(l.filled, n)
	if hasRows && !had {
		l.filled = append(l.filled, n)
	}
	return had && !hasRows
}
