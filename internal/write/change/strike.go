package change

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"golang.org/x/sync/errgroup"

	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/iceberg/manifest"
	"github.com/lakedial/lakedial/internal/format/iceberg/plan"
	"github.com/lakedial/lakedial/internal/read"
	"github.com/lakedial/lakedial/internal/write/datafile"
)

// Struck is rows of one file to delete. Some may be deleted already. Task is one that [Table.Tasks] gave, and Positions is not changed.
type Struck struct {
	Task      table.FileScanTask
	Positions *roaring64.Bitmap
}

// Strike deletes rows by position. It takes each task at most once.
//
// On version 2 it writes a delete file for each data file, in place of that file's own earlier ones, and on version 3 one merged vector.
// On version 1, or if copyOnWrite is set, it writes the other rows again, under the current schema and spec.
// A file with no row left is dropped, and one that loses no row is left alone.
func (t Table) Strike(ctx context.Context, rows []Struck, copyOnWrite bool) (manifest.Change, error) {
	hits, err := t.assess(ctx, rows)
	if err != nil {
		return manifest.Change{}, err
	}
	listings := map[string]int{}
	for _, r := range rows {
		listings[r.Task.File.FilePath()]++
	}
	var (
		c         = manifest.Change{Operation: table.OpDelete}
		deleted   []datafile.Deleted
		rewritten []table.FileScanTask
		omitted   = map[string]*roaring64.Bitmap{}
	)
	for _, h := range hits {
		file := h.Task.File
		switch {
		case h.leavesNothing:
			c.Removed = append(c.Removed, file)
		// A file that the table lists twice may have other deletes each time, which a delete file could not keep apart.
		case copyOnWrite || t.formatVersion() == 1 || listings[file.FilePath()] > 1:
			c.Removed, rewritten, omitted[file.FilePath()] = append(c.Removed, file), append(rewritten, h.Task), h.Positions
		case h.losesRows:
			c.Removed, deleted = append(c.Removed, h.replaced...), append(deleted, datafile.Deleted{File: file, Positions: h.merged})
		}
	}
	if len(deleted) > 0 {
		files, err := datafile.WriteDeletes(ctx, t.Target(), deleted)
		if err != nil {
			return manifest.Change{}, err
		}
		c.Added = t.Addition(files)
	}
	files, err := t.rewrite(ctx, rewritten, omitted)
	if len(files) > 0 {
		c.Operation, c.Added = table.OpOverwrite, append(c.Added, t.Addition(files)...)
	}
	return c, err
}

// Addition describes files, if there are any, that were written with the current schema.
func (t Table) Addition(files []iceberg.DataFile) []manifest.Addition {
	if len(files) == 0 {
		return nil
	}
	return []manifest.Addition{{Files: files, Schema: t.schema()}}
}

// hit is what striking rows comes to in one file, given the deletes that it has.
type hit struct {
	Struck
	losesRows, leavesNothing bool
	// merged is what a new delete file must have, if it takes the place of those in replaced.
	merged   *roaring64.Bitmap
	replaced []iceberg.DataFile
}

// assess leaves out the files that would lose no row, under any of their listings.
func (t Table) assess(ctx context.Context, rows []Struck) ([]hit, error) {
	rows = slices.DeleteFunc(slices.Clone(rows), func(r Struck) bool { return r.Positions == nil || r.Positions.IsEmpty() })
	var (
		tasks = make([]table.FileScanTask, len(rows))
		hits  = make([]hit, len(rows))
	)
	for i, r := range rows {
		tasks[i] = r.Task
	}
	earlier, err := t.earlierDeletes(ctx, tasks)
	if err != nil {
		return nil, err
	}
	losing := map[string]bool{}
	for i, r := range rows {
		if hits[i], err = t.assessOne(r, earlier[i]); err != nil {
			return nil, err
		}
		losing[r.Task.File.FilePath()] = losing[r.Task.File.FilePath()] || hits[i].losesRows
	}
	return slices.DeleteFunc(hits, func(h hit) bool { return !losing[h.Task.File.FilePath()] }), nil
}

func (t Table) assessOne(r Struck, earlier deletes) (hit, error) {
	file, fresh := r.Task.File, roaring64.AndNot(r.Positions, earlier.all)
	h := hit{Struck: r, losesRows: !fresh.IsEmpty(), merged: roaring64.Or(fresh, earlier.own), replaced: earlier.ownFiles}
	if t.formatVersion() >= 3 { // where there is a vector, readers pass over every file of positions
		h.merged.Or(earlier.shared)
	}
	if file.Count() < 0 { // as the first writers of version 1 could leave it
		return h, nil
	}
	count := uint64(file.Count()) //nolint:gosec // it is not negative
	if last := r.Positions.Maximum(); last >= count {
		return h, invalid("%s has no row at position %d: its manifest gives it %d rows", file.FilePath(), last, count)
	}
	h.leavesNothing = fresh.GetCardinality()+earlier.all.Rank(count-1) == count
	return h, nil
}

// deletes is the rows that are gone from a data file.
type deletes struct {
	// own are those of ownFiles, which name no other data file. shared are those of the other files of positions.
	own, shared *roaring64.Bitmap
	ownFiles    []iceberg.DataFile
	// all has those that equality deletes remove, too.
	all *roaring64.Bitmap
}

// earlierDeletes opens a data file only if equality deletes apply to it.
func (t Table) earlierDeletes(ctx context.Context, tasks []table.FileScanTask) ([]deletes, error) {
	reader, splitter, err := t.reader(read.Query{})
	if err != nil {
		return nil, err
	}
	found, byPosition := make([]deletes, len(tasks)), reader.DeletedPositions()
	group, loading := errgroup.WithContext(ctx)
	group.SetLimit(fileio.Parallelism)
	for i, task := range tasks {
		group.Go(func() (err error) {
			load := func(files []iceberg.DataFile) (*roaring64.Bitmap, error) {
				s, err := splitter.Split(table.FileScanTask{File: task.File, DeleteFiles: files})
				if err != nil {
					return nil, err
				}
				return byPosition(loading, s)
			}
			found[i], err = deletedByPosition(task, load)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return found, t.addDeletedByValue(ctx, tasks, found)
}

func deletedByPosition(task table.FileScanTask, load func([]iceberg.DataFile) (*roaring64.Bitmap, error)) (d deletes, err error) {
	var sharedFiles []iceberg.DataFile
	for _, f := range slices.Concat(task.DeletionVectorFiles, task.DeleteFiles) {
		if plan.SoleTarget(f) == task.File.FilePath() {
			d.ownFiles = append(d.ownFiles, f)
		} else {
			sharedFiles = append(sharedFiles, f)
		}
	}
	if d.own, err = load(d.ownFiles); err != nil {
		return d, err
	}
	if d.shared, err = load(sharedFiles); err != nil {
		return d, err
	}
	d.all = roaring64.Or(d.own, d.shared)
	return d, nil
}

func (t Table) addDeletedByValue(ctx context.Context, tasks []table.FileScanTask, found []deletes) error {
	unaffected := func(task table.FileScanTask) bool { return len(task.EqualityDeleteFiles) == 0 || task.File.Count() < 0 }
	live, err := t.positions(ctx, slices.DeleteFunc(slices.Clone(tasks), unaffected), nil)
	if err != nil {
		return err
	}
	for i, task := range tasks {
		if unaffected(task) {
			continue
		}
		gone := roaring64.New()
		gone.AddRange(0, uint64(task.File.Count())) //nolint:gosec // it is not negative
		if left := live[task.File.FilePath()]; left != nil {
			gone.AndNot(left)
		}
		found[i].all.Or(gone)
	}
	return nil
}

// rewrite writes the live rows of tasks again, but for those at the omitted positions of each file.
func (t Table) rewrite(ctx context.Context, tasks []table.FileScanTask, omitted map[string]*roaring64.Bitmap) ([]iceberg.DataFile, error) {
	if len(tasks) == 0 {
		return nil, nil
	}
	fields := t.schema().Fields()
	if t.formatVersion() >= 3 {
		fields = append(fields, iceberg.RowID(), iceberg.LastUpdatedSequenceNumber())
	}
	rows, err := t.read(ctx, tasks, read.Query{Projection: iceberg.NewSchema(t.schema().ID, fields...), Omit: omitted})
	if err != nil {
		return nil, err
	}
	defer rows.Release()
	return datafile.Write(ctx, t.Target(), func(yield func(arrow.RecordBatch, error) bool) {
		for rows.Next() {
			if !yield(rows.RecordBatch(), nil) {
				return
			}
		}
		if err := rows.Err(); err != nil {
			yield(nil, err)
		}
	})
}
