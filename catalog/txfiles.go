package catalog

import (
	"context"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
)

// AddFiles appends Parquet files that another program wrote, where they are. It reads each one's footer for its statistics and its
// partition. Columns with no field ids go by the table's name mapping, which it starts if there is none.
//
// A file that the table already has, or that is given twice, is refused. With ignoreDuplicates it is left out instead.
func (tx *Tx) AddFiles(ctx context.Context, locations []string, props iceberg.Properties, ignoreDuplicates bool) error {
	return tx.call(ctx, "add files to", func(c *call) (err error) {
		if ignoreDuplicates {
			locations, err = c.table().Lacks(ctx, locations)
		}
		if err != nil || len(locations) == 0 {
			return err
		}
		if err := c.remap(ctx, c.meta.CurrentSchema()); err != nil {
			return err
		}
		files, err := c.table().Describe(ctx, locations)
		if err != nil {
			return err
		}
		return c.add(ctx, files, props)
	})
}

// AddDataFiles appends data files that the caller has described, under any of the table's specs. It opens none of them, so
// their statistics and partitions must be true. A file that the table already has is refused.
// Like [Tx.AddFiles], it starts a name mapping.
func (tx *Tx) AddDataFiles(ctx context.Context, files []iceberg.DataFile, props iceberg.Properties) error {
	return tx.call(ctx, "add files to", func(c *call) error {
		if len(files) == 0 {
			return nil
		}
		if err := c.remap(ctx, c.meta.CurrentSchema()); err != nil {
			return err
		}
		return c.add(ctx, files, props)
	})
}

func (c *call) add(ctx context.Context, files []iceberg.DataFile, props iceberg.Properties) error {
	addition, err := c.table().Add(ctx, files)
	if err != nil {
		return err
	}
	addition.Properties = props
	return c.stage(ctx, addition)
}

// ReplaceFiles swaps data files for others with the same live rows, as an engine's compaction does. read are the tasks that the engine
// read, from [TableScan.PlanFiles] at any earlier time: all the tasks of each file, and all of their rows.
//
// It is refused if one of the files has left the table or has gained or lost a delete since then, or if written has another number of rows.
func (tx *Tx) ReplaceFiles(ctx context.Context, read []table.FileScanTask, written []iceberg.DataFile, props iceberg.Properties) error {
	return tx.replace(ctx, read, written, props, true)
}

// OverwriteFiles is [Tx.ReplaceFiles] for an engine that has changed, added or removed rows. So it does not count them.
func (tx *Tx) OverwriteFiles(ctx context.Context, read []table.FileScanTask, written []iceberg.DataFile, props iceberg.Properties) error {
	return tx.replace(ctx, read, written, props, false)
}

func (tx *Tx) replace(ctx context.Context, read []table.FileScanTask, written []iceberg.DataFile, props iceberg.Properties, same bool,
) error {
	return tx.call(ctx, "replace files of", func(c *call) error {
		swap, err := c.table().Replace(ctx, read, written, same)
		if err != nil {
			return err
		}
		swap.Properties = props
		return c.stage(ctx, swap)
	})
}
