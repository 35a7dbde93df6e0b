package change

import (
	"context"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/format/iceberg/manifest"
	"github.com/lakedial/lakedial/internal/format/predicate"
	"github.com/lakedial/lakedial/internal/read"
)

// CopiesOnWrite reports whether a table's write.delete.mode asks for files to be rewritten, as it does by default.
func CopiesOnWrite(props iceberg.Properties) (bool, error) {
	switch mode := props.Get(table.WriteDeleteModeKey, table.WriteDeleteModeDefault); strings.ToLower(mode) {
	case table.WriteModeCopyOnWrite:
		return true, nil
	case table.WriteModeMergeOnRead:
		return false, nil
	default:
		return false, invalid("the property %s is %q; it takes %s or %s", table.WriteDeleteModeKey, mode,
			table.WriteModeCopyOnWrite, table.WriteModeMergeOnRead)
	}
}

// Delete removes the rows of which filter is true, in the way that write.delete.mode says.
func (t Table) Delete(ctx context.Context, filter *predicate.Expr) (manifest.Change, error) {
	copyOnWrite, err := CopiesOnWrite(t.Planning.Metadata.Properties())
	if err != nil {
		return manifest.Change{}, err
	}
	if filter.IsTrue() {
		return manifest.Change{Operation: table.OpDelete, RemoveAll: t.Snapshot != nil}, nil
	}
	tasks, err := t.Tasks(ctx, filter)
	if err != nil {
		return manifest.Change{}, err
	}
	var (
		whole []iceberg.DataFile
		mixed []table.FileScanTask
	)
	for _, task := range tasks {
		if _, proven := task.Residual.(iceberg.AlwaysTrue); proven {
			whole = append(whole, task.File)
		} else {
			mixed = append(mixed, task)
		}
	}
	matching, err := t.positions(ctx, mixed, filter)
	if err != nil {
		return manifest.Change{}, err
	}
	rows := make([]Struck, len(mixed))
	for i, task := range mixed {
		rows[i] = Struck{task, matching[task.File.FilePath()]}
	}
	c, err := t.Strike(ctx, rows, copyOnWrite)
	c.Removed = append(c.Removed, whole...)
	return c, err
}

// positions returns, by file, where the live rows of which filter is true are. A file that has none is left out.
func (t Table) positions(ctx context.Context, tasks []table.FileScanTask, filter *predicate.Expr) (map[string]*roaring64.Bitmap, error) {
	if len(tasks) == 0 {
		return nil, nil
	}
	rows, err := t.read(ctx, tasks, read.Query{Projection: fileAndPosition(), Filter: filter})
	if err != nil {
		return nil, err
	}
	defer rows.Release()
	found := map[string]*roaring64.Bitmap{}
	for rows.Next() {
		batch := rows.RecordBatch() // which is of one file
		location := batch.Column(0).(*array.String).Value(0)
		if found[location] == nil {
			found[strings.Clone(location)] = roaring64.New()
		}
		found[location].AddMany(arrow.GetValues[uint64](batch.Column(1).Data(), 1))
	}
	return found, rows.Err()
}

// fileAndPosition is the projection of _file and _pos.
func fileAndPosition() *iceberg.Schema { return iceberg.NewSchema(0, read.MetadataColumns()[:2]...) }
