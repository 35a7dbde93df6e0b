package datafile

import (
	"context"
	"math"
	"slices"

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

// WriteDeletes writes one position delete file for each data file on version 2, and deletion vectors in few Puffin files on version 3.
// They come in the order given, less those with no position. Each has its data file's spec and partition. No bitmap is changed.
func WriteDeletes(ctx context.Context, t Target, deleted []Deleted) ([]iceberg.DataFile, error) {
	deletions, err := checkDeleted(t, deleted)
	if err != nil || len(deletions) == 0 {
		return nil, err
	}
	w := newWorkers(ctx)
	defer w.stop()
	out, err := newOutput(w.ctx, t)
	if err != nil {
		return nil, err
	}
	if t.Metadata.Version() >= 3 {
		return writeVectors(w, out, deletions)
	}
	return writePositions(w, out, deletions)
}

// deletion is a Deleted that has been checked.
type deletion struct {
	Deleted
	tuple
}

func checkDeleted(t Target, deleted []Deleted) (deletions []deletion, _ error) {
	specs, seen := map[int32]*iceberg.PartitionSpec{}, map[string]bool{}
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

func writePositions(w *workers, out *output, deletions []deletion) ([]iceberg.DataFile, error) {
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
	all := make([]series, len(deletions))
	for i, d := range deletions {
		all[i] = series{format: f, tuple: d.tuple, referenced: d.File.FilePath()}
		w.run(func() error { return all[i].writePositions(w.ctx, d.Positions) }, nil)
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

// writePositions gives every part of a row group the same column of paths, which would otherwise take most of the memory.
func (s *series) writePositions(ctx context.Context, deleted *roaring64.Bitmap) error {
	left := int(deleted.GetCardinality()) //nolint:gosec // it is in memory
	paths := column.NewValues(0, 0, 0)
	for range min(left, 1024) {
		paths.Append([]byte(s.referenced))
	}
	for next := deleted.ManyIterator(); left > 0; left -= positionsAtOnce {
		positions := make([]uint64, min(left, positionsAtOnce))
		next.NextMany(positions)
		var parts []*shred.Rows
		for some := range slices.Chunk(positions, paths.N) {
			n := len(some)
			parts = append(parts, s.layout.RowsOf(
				column.Values{N: n, Data: paths.Data, Offsets: paths.Offsets[:n+1]},
				column.Values{N: n, Width: 8, Data: arrow.GetBytes(some)}))
		}
		if err := s.write(ctx, parts); err != nil {
			return err
		}
	}
	return s.end()
}
