package keys

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/write/datafile"
)

// Batch is a stream of changes, written. They are numbered from 0, in the order of their rows. It never changes.
type Batch struct {
	// Files are its data files. There are none if it only deletes.
	Files []iceberg.DataFile

	schema  *iceberg.Schema
	keys    *set
	parts   []part
	changes int64
}

// part is the files of a run of changes, which hold each key at most once. end is the number of the change after the run.
type part struct {
	files []iceberg.DataFile
	end   int64
}

// Changes counts the rows that the batch was given, with those that delete and those that later ones replace.
func (b *Batch) Changes() int64 { return b.changes }

// Write stores rows that replace those with the same key. The last row of a key wins.
//
// deleteColumn, unless it is empty, names a boolean column that is not stored. Where it is true the row's key is deleted,
// and the row needs no other value. Rows that lack the column delete nothing.
func Write(ctx context.Context, t datafile.Target, key Key, rows array.RecordReader, deleteColumn string) (*Batch, error) {
	b := &Batch{schema: t.Metadata.CurrentSchema()}
	s, err := newStream(b.schema, key, rows, deleteColumn)
	if err != nil {
		return nil, err
	}
	defer s.release()
	if err := s.fill(ctx); err != nil {
		return nil, err
	}
	for len(s.held) > 0 {
		files, err := datafile.Write(ctx, t, s.part(ctx))
		if err != nil {
			return nil, err
		}
		b.Files, b.parts = append(b.Files, files...), append(b.parts, part{files, s.firstHeld})
	}
	b.keys, b.changes = s.keys, s.changes
	return b, nil
}

// Deletes returns a batch that deletes keys. The reader's columns are the key, and a struct stands for the fields that it has.
func Deletes(ctx context.Context, schema *iceberg.Schema, keys array.RecordReader) (*Batch, error) {
	if keys == nil || keys.Schema() == nil {
		return nil, errNoReader
	}
	ids, err := givenIDs(keys.Schema().Fields(), schema.Fields(), "")
	if err != nil {
		return nil, err
	}
	key, err := newKey(schema, ids)
	if err != nil {
		return nil, err
	}
	projection, err := key.project(key.lenient(schema))
	if err != nil {
		return nil, err
	}
	l, err := key.in(projection)
	if err != nil {
		return nil, err
	}
	b := &Batch{schema: schema, keys: newSet(l)}
	for batch, err := range datafile.Conform(keys, projection) {
		if err != nil {
			return nil, err
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := b.keys.touchAll(batch, b.changes, func(int, int64) {}); err != nil {
			return nil, err
		}
		b.changes += batch.NumRows()
	}
	return b, nil
}

var errNoReader = invalid("there is no reader of rows")
