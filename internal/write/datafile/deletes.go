package datafile

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/read/column"
	"github.com/lakedial/lakedial/internal/write/datafile/shred"
)

// Deleted is some rows of a data file.
type Deleted struct {
	File      iceberg.DataFile
	Positions *roaring64.Bitmap
}

// WriteDeleteGroups writes one position delete file for each group on version 2, and deletion vectors in few Puffin files on version 3.
// A group's data files must be of one partition. The results come in the order given, less those with no position.
// Each has its data file's spec and partition. No bitmap is changed.
func WriteDeleteGroups(ctx context.Context, t Target, groups [][]Deleted) ([]iceberg.DataFile, error) {
	deletions, err := checkDeleted(t, groups)
	if err != nil || len(deletions) == 0 {
		return nil, err
	}
	w := newWorkers(ctx)
	defer w.stop()
	out, err := newOutput(w, t)
	if err != nil {
		return nil, err
	}
	if t.Metadata.Version() >= 3 {
		return writeVectors(w, out, slices.Concat(deletions...))
	}
	return writePositions(w, out, deletions)
}

// deletion is a Deleted that has been checked.
type deletion struct {
	Deleted
	tuple
}

// checkDeleted leaves out what is empty, and sorts each group by location, as a file of positions must be.
func checkDeleted(t Target, groups [][]Deleted) (all [][]deletion, _ error) {
	specs, seen := map[int32]*iceberg.PartitionSpec{}, map[string]bool{}
	for _, group := range groups {
		deletions, err := checkGroup(t, group, specs, seen)
		if err != nil {
			return nil, err
		}
		slices.SortFunc(deletions, func(a, b deletion) int { return strings.Compare(a.File.FilePath(), b.File.FilePath()) })
		if len(deletions) > 0 {
			all = append(all, deletions)
		}
	}
	return all, nil
}

func checkGroup(t Target, deleted []Deleted, specs map[int32]*iceberg.PartitionSpec, seen map[string]bool) (deletions []deletion, _ error) {
	for _, d := range deleted {
		if d.Positions == nil || d.Positions.IsEmpty() {
			continue
		}
		id, location := d.File.SpecID(), d.File.FilePath()
		if specs[id] == nil {
			specs[id] = t.Metadata.PartitionSpecByID(int(id))
		}
		switch rows := d.File.Count(); {
		case t.Metadata.Version() < 2:
			return nil, errs.Errorf(iceberg.ErrInvalidArgument, "a table of version 1 cannot have delete files")
		case specs[id] == nil:
			return nil, errs.Errorf(iceberg.ErrInvalidArgument, "%s has the partition spec %d, and the table has none such", location, id)
		case seen[location]:
			return nil, errs.Errorf(iceberg.ErrInvalidArgument, "the deleted rows of %s are given twice", location)
		case d.Positions.Maximum() > math.MaxInt64, rows >= 0 && d.Positions.Maximum() >= uint64(rows):
			return nil, errs.Errorf(iceberg.ErrInvalidArgument, "%s has no row at position %d", location, d.Positions.Maximum())
		}
		seen[location], deletions = true, append(deletions, deletion{d, tuple{specs[id], d.File.Partition()}})
	}
	return deletions, nil
}

var positionSchema = iceberg.NewSchema(0,
	iceberg.NestedField{ID: math.MaxInt32 - 101, Name: "file_path", Type: iceberg.StringType{}, Required: true},
	iceberg.NestedField{ID: math.MaxInt32 - 102, Name: "pos", Type: iceberg.Int64Type{}, Required: true},
)

func writePositions(w *workers, out *output, groups [][]deletion) ([]iceberg.DataFile, error) {
	p := &properties{all: out.props, deletes: true}
	f, err := newFormat(out, positionSchema, p)
	if err != nil {
		return nil, err
	}
	if p.err != nil {
		return nil, p.err
	}
	// Whole bounds of file_path are what tie the file to its one data file, for readers that know no referenced_data_file.
	f.metrics = metrics{{f.layout.Leaves[0], full}, {f.layout.Leaves[1], full}}
	f.content, f.suffix, f.fileBytes = iceberg.EntryContentPosDeletes, "-deletes.parquet", math.MaxInt
	f.groupRows = max(f.groupRows, positionsAtOnce)
	all := make([]series, len(groups))
	for i, group := range groups {
		all[i] = series{format: f, tuple: group[0].tuple}
		if len(group) == 1 {
			all[i].referenced = group[0].File.FilePath()
		}
		w.run(func() error { return all[i].writePositions(w.ctx, group) }, nil)
	}
	err = w.wait()
	w.stop()
	var files []iceberg.DataFile
	for i := range all {
		all[i].abandon()
		files = append(files, all[i].written...)
	}
	if err != nil {
		return nil, err
	}
	return files, nil
}

// positionsAtOnce is the size of a row group of position deletes.
const positionsAtOnce = 256 << 10

// writePositions gives all parts of one data file the same column of paths, which would otherwise take most of the memory.
func (s *series) writePositions(ctx context.Context, group []deletion) error {
	const partRows = 1024
	var parts []*shred.Rows
	held := 0
	for _, d := range group {
		left := int(d.Positions.GetCardinality()) //nolint:gosec // it is in memory
		path, copies := []byte(d.File.FilePath()), min(left, partRows)
		paths := column.NewValues(0, copies, copies*len(path))
		for range copies {
			paths.Append(path)
		}
		for next := d.Positions.ManyIterator(); left > 0; {
			if held == positionsAtOnce {
				if err := s.write(ctx, parts); err != nil {
					return err
				}
				parts, held = nil, 0
			}
			n := min(left, partRows, positionsAtOnce-held)
			positions := make([]uint64, n)
			next.NextMany(positions)
			parts = append(parts, s.layout.RowsOf(
				column.Values{N: n, Data: paths.Data[:n*len(path)], Offsets: paths.Offsets[:n+1]},
				column.Values{N: n, Width: 8, Data: arrow.GetBytes(positions)}))
			left, held = left-n, held+n
		}
	}
	if err := s.write(ctx, parts); err != nil {
		return err
	}
	return s.end()
}
