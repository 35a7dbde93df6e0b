package datafile

import (
	"errors"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/write/datafile/conform"
)

// Conformer does for one batch what [Conform] does for a reader's.
type Conformer = conform.Conformer

// NewConformer refuses the columns and types that could not be stored, whatever their values.
func NewConformer(given *arrow.Schema, schema *iceberg.Schema) (*Conformer, error) {
	return conform.New(given, schema)
}

// conformRows is the most rows of a batch that Conform gives, so that converting a huge one does not double it.
const conformRows = 64 << 10

// Conform turns a caller's batches into the Arrow types that the reader gives for a schema, or for a projection of one. Columns go by
// name, and an absent one has its write default, or null. It refuses what does not fit, with ErrInvalidArgument and the column's name.
// rows is read in the goroutine that ranges over the result. A batch has some rows, and is valid until the next unless it is retained.
func Conform(rows array.RecordReader, schema *iceberg.Schema) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		if rows == nil {
			yield(nil, errs.Errorf(iceberg.ErrInvalidArgument, "the reader of rows is nil"))
			return
		}
		c, err := NewConformer(rows.Schema(), schema)
		if err != nil {
			yield(nil, err)
			return
		}
		for rows.Next() {
			if !conformInParts(c, rows.RecordBatch(), yield) {
				return
			}
		}
		if err := rows.Err(); err != nil {
			yield(nil, err)
		}
	}
}

func conformInParts(c *Conformer, batch arrow.RecordBatch, yield func(arrow.RecordBatch, error) bool) (more bool) {
	if batch == nil || batch.NumRows() <= conformRows {
		conformed, err := c.Conform(batch)
		if err == nil {
			defer conformed.Release()
			return conformed.NumRows() == 0 || yield(conformed, nil)
		}
		if !errors.Is(err, conform.ErrTooLarge) || batch.NumRows() == 1 {
			yield(nil, err)
			return false
		}
	}
	half := batch.NumRows() / 2
	if half > 8 {
		half -= half % 8 // a slice that starts within a byte of its bitmaps would be copied
	}
	first, second := batch.NewSlice(0, half), batch.NewSlice(half, batch.NumRows())
	defer first.Release()
	defer second.Release()
	return conformInParts(c, first, yield) && conformInParts(c, second, yield)
}
