package core

import (
	"cmp"
	"context"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go/table"

	icebergformat "github.com/lakedial/lakedial/internal/format/iceberg"
	"github.com/lakedial/lakedial/internal/format/predicate"
	"github.com/lakedial/lakedial/internal/read"
	"github.com/lakedial/lakedial/internal/wire/split"
)

// taskGroup is tasks that are read under one filter.
type taskGroup struct {
	filter *predicate.Expr
	tasks  []table.FileScanTask
}

// read takes at least one group, and reads one after another.
func (b *boundScan) read(ctx context.Context, groups []taskGroup) (*arrow.Schema, Batches, error) {
	columns, err := b.version.Columns()
	if err != nil {
		return nil, nil, err
	}
	from := readable(cmp.Or(b.granted.Load(), b.planning.Files), columns)
	query := read.Query{Projection: b.projection, Limit: max(b.limit, 0), Concurrency: b.concurrency, Arrow: table.ArrowSchemaOptions{
		UseLargeTypes: b.options.GetBool(table.ScanOptionArrowUseLargeTypes, false), TableProperties: b.table.Properties(),
	}}
	readers := make([]*read.Reader, len(groups))
	for i, group := range groups {
		query.Filter = group.filter
		if readers[i], err = read.New(from, query); err != nil {
			return nil, nil, err
		}
	}
	ctx, splitter := Recorded(ctx, b.table), b.version.Splitter()
	batches := func(yield func(arrow.RecordBatch, error) bool) {
		out := batchSink{yield, b.limit, int64(cmp.Or(b.arrowBatchSize, b.options.GetInt(table.ParquetBatchSizeKey, 0)))}
		for i := 0; i < len(groups) && out.left != 0; i++ {
			splits := func(context.Context) iter.Seq2[split.Split, error] {
				return splitter.Splits(icebergformat.Each(groups[i].tasks))
			}
			out.drain(readers[i].ReadAll(ctx, splits))
		}
	}
	return readers[0].Schema(), batches, nil
}

// batchSink hands batches to a loop, which owns them.
type batchSink struct {
	yield func(arrow.RecordBatch, error) bool
	// left is how many more rows are wanted, or negative for all. largest is the most that a batch may have, if it is positive.
	left, largest int64
}

func (s *batchSink) drain(records array.RecordReader) {
	defer records.Release()
	for s.left != 0 && records.Next() {
		s.put(records.RecordBatch())
	}
	if err := records.Err(); err != nil {
		s.yield(nil, err)
		s.left = 0
	}
}

func (s *batchSink) put(batch arrow.RecordBatch) {
	for start := int64(0); start < batch.NumRows() && s.left != 0; {
		rows := batch.NumRows() - start
		for _, most := range []int64{s.left, s.largest} {
			if most > 0 {
				rows = min(rows, most)
			}
		}
		s.left -= rows
		if !s.yield(batch.NewSlice(start, start+rows), nil) {
			s.left = 0
		}
		start += rows
	}
}
