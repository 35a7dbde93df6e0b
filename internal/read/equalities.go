package read

import (
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/format/predicate"
	"github.com/lakedial/lakedial/internal/read/column"
	"github.com/lakedial/lakedial/internal/wire/split"
)

// rowSet has rows as appendRow spells them.
type rowSet map[string]struct{}

// equalities are the equality deletes of a split that compare the same columns.
type equalities struct {
	ids  []int
	keys []*column.Field
	sets []rowSet
}

// appendRow spells two rows alike just if a delete takes them for equal. As in Java, a null equals a null, NaN equals NaN,
// and the two zeros differ.
func appendRow(to []byte, keys []column.Vector, row int) []byte {
	const null, nan, ordinary = 0, 1, 2
	for i := range keys {
		switch v := &keys[i]; {
		case v.IsNull(row):
			to = append(to, null)
		case v.Kind == predicate.Floating && math.IsNaN(column.Scalar(v.Kind, v.At(row)).Float):
			to = append(to, nan)
		default:
			value := v.At(row)
			to = append(binary.AppendUvarint(to, ordinary+uint64(len(value))), value...)
		}
	}
	return to
}

func (e *equalities) strike(kept selection, keys []column.Vector) {
	var spelled []byte
	for row, in := range kept {
		if in == 0 {
			continue
		}
		spelled = appendRow(spelled[:0], keys, row)
		for _, set := range e.sets {
			if _, deleted := set[string(spelled)]; deleted {
				kept[row] = 0
				break
			}
		}
	}
}

// joinSmallSets copies into one the sets for which that is less work than looking up each row of the data file.
func (e *equalities) joinSmallSets(rows int64) {
	const mostJoined = 1 << 16
	if len(e.sets) < 2 {
		return
	}
	sets := []rowSet{{}}
	for _, set := range e.sets {
		if int64(len(set)) < rows/4 && len(sets[0])+len(set) <= mostJoined {
			maps.Copy(sets[0], set)
		} else {
			sets = append(sets, set)
		}
	}
	e.sets = sets
}

// bytesPerKey is about what a key takes in a map, beside its text.
const bytesPerKey = 48

func (r *Reader) readEqualities(ctx context.Context, d split.Delete) (_ *deleteFile, err error) {
	f := &deleteFile{rows: rowSet{}}
	if f.keys, err = r.comparedKeys(d); err != nil {
		return nil, err
	}
	var spelled []byte
	err = r.decodeDeletes(ctx, d.File, f.keys, func(keys []column.Vector) error {
		for row := range keys[0].N {
			spelled = appendRow(spelled[:0], keys, row)
			f.rows[string(spelled)] = struct{}{}
			f.size += bytesPerKey + int64(len(spelled))
		}
		return r.table.Files.Limits().File.Check(f.size)
	})
	return f, err
}

func (r *Reader) comparedKeys(d split.Delete) ([]*column.Field, error) {
	if len(d.FieldIDs) == 0 {
		return nil, errors.New("it names no columns to compare")
	}
	keys, err := r.equalityKeys(d.FieldIDs)
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		if field := key.Innermost(); predicate.KindOf(field.Type) == predicate.Opaque && field.Arrow.ID() != arrow.NULL {
			return nil, errs.Errorf(errors.ErrUnsupported, "an equality delete cannot compare %s, a %s", field.Path, field.Type.Type())
		}
	}
	return keys, nil
}
