package catalog

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/format/iceberg/manifest"
	"github.com/lakedial/lakedial/internal/format/predicate"
	"github.com/lakedial/lakedial/internal/write/change"
	"github.com/lakedial/lakedial/internal/write/datafile"
)

// Append adds rows. Columns go by name, and one that is absent gets its default, or null. A value that the column cannot hold exactly
// is an error that names the column. props, here and in the other methods, go in the snapshot's summary, and may be nil.
func (tx *Tx) Append(ctx context.Context, rows array.RecordReader, props iceberg.Properties) error {
	return tx.call(ctx, "append to", func(c *call) error {
		added, err := c.write(ctx, rows)
		if err != nil {
			return err
		}
		return c.stage(ctx, manifest.Change{Operation: table.OpAppend, Added: added, Properties: props})
	})
}

// AppendTable is [Tx.Append] of an Arrow table, in batches of at most batchSize rows if that is positive. The table is not used up.
func (tx *Tx) AppendTable(ctx context.Context, rows arrow.Table, batchSize int64, props iceberg.Properties) error {
	if rows == nil {
		return tx.of.failedTo("append to", invalid("the Arrow table is nil"))
	}
	reader := array.NewTableReader(rows, batchSize)
	defer reader.Release()
	return tx.Append(ctx, reader, props)
}

// Delete removes the rows of which where is true, as in SQL: a comparison with null is not, and neither is its negation.
// To remove all rows, give iceberg.AlwaysTrue{}.
//
// A file whose rows all match is dropped, unread if its partition or its statistics prove that. Any other is written again,
// or gets a delete file if the table's write.delete.mode is merge-on-read and its format version is at least 2.
func (tx *Tx) Delete(ctx context.Context, where iceberg.BooleanExpression, props iceberg.Properties) error {
	return tx.call(ctx, "delete from", func(c *call) error {
		if where == nil {
			return invalid("the filter is nil; to delete every row, give iceberg.AlwaysTrue{}")
		}
		filter, err := predicate.Bind(c.meta.CurrentSchema(), where, true)
		if err != nil {
			return err
		}
		deletion, err := c.table().Delete(ctx, filter)
		if err != nil {
			return err
		}
		deletion.Properties = props
		return c.stage(ctx, deletion)
	})
}

// Overwrite is [Tx.Delete] and then [Tx.Append], in one snapshot. If where is nil, it replaces all rows. The new rows need not match where.
func (tx *Tx) Overwrite(ctx context.Context, rows array.RecordReader, where iceberg.BooleanExpression, props iceberg.Properties) error {
	return tx.call(ctx, "overwrite", func(c *call) error {
		filter, err := predicate.Bind(c.meta.CurrentSchema(), where, true)
		if err != nil {
			return err
		}
		added, err := c.write(ctx, rows)
		if err != nil {
			return err
		}
		tx.overwrites++
		if tx.of.readers.ranDry(tx.overwrites, len(added) > 0) {
			return invalid("the reader gave rows to an earlier attempt and gives none now, as if its source were used up; " +
				"open the source inside fn, or call Delete to replace rows with none")
		}
		both, err := c.table().Delete(ctx, filter)
		if err != nil {
			return err
		}
		both.Operation, both.Added, both.Properties = table.OpOverwrite, append(both.Added, added...), props
		return c.stage(ctx, both)
	})
}

func (c *call) write(ctx context.Context, rows array.RecordReader) (added []manifest.Addition, _ error) {
	err := c.take(rows, func(t change.Table, rows array.RecordReader) error {
		files, err := datafile.Write(ctx, t.Target(), datafile.Conform(rows, t.Planning.Metadata.CurrentSchema()))
		added = t.Addition(files)
		return err
	})
	return added, err
}
