package read

import (
	"context"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/lakedial/lakedial/internal/read/column"
	"github.com/lakedial/lakedial/internal/wire/split"
)

// A split with more equality deletes than mostHeldKeys does not hold them. It holds the keys of windowRows of its own rows at a time,
// and reads the delete files through for each such window. That is slower, and its memory does not grow with either side.
var mostHeldKeys, windowRows int64 = 1 << 20, 1 << 19

func isEquality(d split.Delete) bool { return d.Kind == split.Equality }

func deletedKeys(s *split.Split) (n int64) {
	for _, d := range s.Deletes {
		if isEquality(d) {
			n += max(d.File.Rows, 0)
		}
	}
	return n
}

// keyBytes is about what a split's equality deletes take of memory.
func keyBytes(s *split.Split) int64 {
	if held := deletedKeys(s); held <= mostHeldKeys {
		return held * bytesPerKey
	}
	return 2 * bytesPerKey * min(windowRows, max(s.File.Rows, 0))
}

// matchEqualities returns the positions of the rows that a split's equality deletes remove.
func (r *Reader) matchEqualities(ctx context.Context, s *split.Split) (*bitmap, error) {
	byColumns := map[string][]split.Delete{}
	for _, d := range s.Deletes {
		if isEquality(d) {
			columns := fmt.Sprint(d.FieldIDs)
			byColumns[columns] = append(byColumns[columns], d)
		}
	}
	matched := roaring64.New()
	for _, files := range byColumns {
		keys, err := r.comparedKeys(files[0])
		if err != nil {
			return nil, nameFile(files[0].File, err)
		}
		w := &window{Reader: r, keys: keys, deletes: files, matched: matched, positions: map[string][]uint64{}}
		if err := w.slide(ctx, s); err != nil {
			return nil, err
		}
	}
	return matched, nil
}

// window is some rows of a data file, by their keys, and the delete files that compare those.
type window struct {
	*Reader
	keys      []*column.Field
	deletes   []split.Delete
	matched   *bitmap
	positions map[string][]uint64
	rows      int64
	spelled   []byte
}

func (w *window) slide(ctx context.Context, s *split.Split) error {
	request := &column.Request{Split: *s, Keys: w.fields.row(w.keys), Columns: w.fields.row(nil)}
	err := decode(ctx, w.table.Files, request, func(b batch) error {
		arrays, err := b.allKeys(s, w.keys)
		if err != nil {
			return err
		}
		for row := range b.rows {
			w.spelled = appendRow(w.spelled[:0], arrays, row)
			key := string(w.spelled)
			w.positions[key] = append(w.positions[key], uint64(b.first)+uint64(row)) //nolint:gosec // positions are not negative
		}
		if w.rows += int64(b.rows); w.rows < windowRows {
			return nil
		}
		return w.match(ctx)
	})
	if err != nil || w.rows == 0 {
		return err
	}
	return w.match(ctx)
}

// match leaves the window empty.
func (w *window) match(ctx context.Context) error {
	for _, d := range w.deletes {
		err := w.decodeDeletes(ctx, d.File, w.keys, func(keys []column.Vector) error {
			for row := range keys[0].N {
				w.spelled = appendRow(w.spelled[:0], keys, row)
				if found := w.positions[string(w.spelled)]; found != nil {
					w.matched.AddMany(found)
					delete(w.positions, string(w.spelled))
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	clear(w.positions)
	w.rows = 0
	return nil
}
