package plan_test

import (
	"maps"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	model "github.com/lakedial/lakedial/internal/testing/filtermodel"
)

// storedFile is a data file or a delete file of the model.
type storedFile struct {
	iceberg.DataFile
	spec      iceberg.PartitionSpec
	partition model.Row
	sequence  int64
	rows      []model.Row // of a data file, or of an equality delete
	positions []position
}

type position struct {
	path string
	row  int
}

func (g *generator) dataFiles() []*storedFile {
	return slices.DeleteFunc(slices.Clone(g.live), func(f *storedFile) bool { return f.ContentType() != iceberg.EntryContentData })
}

func partitionOf(spec iceberg.PartitionSpec, row model.Row) model.Row {
	values := model.Row{}
	for _, field := range spec.Fields() {
		values[field.FieldID] = model.Apply(field.Transform, row[field.SourceID()])
	}
	return values
}

// samePartition tells the two zeros apart, as the spec does.
func samePartition(a, b model.Row) bool {
	return maps.EqualFunc(a, b, func(x, y iceberg.Literal) bool {
		return model.Same(x, y) && (x == nil || (x.String() == "-0") == (y.String() == "-0"))
	})
}

func (g *generator) dataFile() *storedFile {
	f := &storedFile{spec: g.t.Spec(), rows: []model.Row{{}, {}, {}, {}}}
	for _, c := range g.leaves() {
		for i, v := range c.Sample(g.Rand, len(f.rows)) {
			f.rows[i][c.ID] = v
		}
	}
	f.partition = partitionOf(f.spec, f.rows[0])
	for _, row := range f.rows {
		if samePartition(f.partition, partitionOf(f.spec, row)) {
			continue
		}
		for _, field := range f.spec.Fields() {
			row[field.SourceID()] = f.rows[0][field.SourceID()]
		}
	}
	b := g.builder(f, iceberg.EntryContentData, pick(g, iceberg.ParquetFile, iceberg.OrcFile), len(f.rows))
	if g.oneIn(2) {
		b.SplitOffsets([]int64{4, 300, 900}).SortOrderID(0)
	}
	if g.t.Metadata().Version() == 3 && g.oneIn(4) {
		b.FirstRowID(77)
	}
	f.DataFile = g.measured(b, f.rows).Build()
	return f
}

// current gives a value the type that has since been widened.
func (g *generator) current(v iceberg.Literal, t iceberg.Type) iceberg.Literal {
	if v == nil || !t.Equals(iceberg.PrimitiveTypes.Int64) && !t.Equals(iceberg.PrimitiveTypes.Float64) {
		return v
	}
	wide, err := v.To(t)
	require.NoError(g, err)
	return wide
}

func (g *generator) builder(f *storedFile, content iceberg.ManifestEntryContent, as iceberg.FileFormat, rows int) *iceberg.DataFileBuilder {
	values := map[int]any{}
	for _, field := range f.spec.PartitionType(g.t.Schema()).FieldList {
		values[field.ID] = nil
		if v := g.current(f.partition[field.ID], field.Type); v != nil {
			values[field.ID] = v.Any()
		}
	}
	b, err := iceberg.NewDataFileBuilder(f.spec, content, g.name("file"), as, values, nil, nil, int64(rows), pick[int64](g, 400, 2000))
	require.NoError(g, err)
	return b
}

func (g *generator) measured(b *iceberg.DataFileBuilder, rows []model.Row) *iceberg.DataFileBuilder {
	values, nulls, nans, lower, upper := map[int]int64{}, map[int]int64{}, map[int]int64{}, map[int][]byte{}, map[int][]byte{}
	for _, c := range g.leaves() {
		var column []iceberg.Literal
		for _, row := range rows {
			column = append(column, g.current(row[c.ID], c.Type))
		}
		s := model.Measure(g.Rand, column)
		values[c.ID], nulls[c.ID] = int64(len(rows)), s.Nulls
		if c.NaN() != nil {
			nans[c.ID] = s.NaNs
		}
		if s.NaNs > 0 && g.oneIn(3) { // as old writers did
			s.Upper = model.Bytes(c.NaN())
		}
		if s.Lower != nil {
			lower[c.ID] = s.Lower
		}
		if s.Upper != nil {
			upper[c.ID] = s.Upper
		}
	}
	return b.ColumnSizes(thinned(g, values)).ValueCounts(thinned(g, values)).NullValueCounts(thinned(g, nulls)).
		NaNValueCounts(thinned(g, nans)).LowerBoundValues(thinned(g, lower)).UpperBoundValues(thinned(g, upper))
}

// thinned leaves out some statistics, or all.
func thinned[T any](g *generator, all map[int]T) map[int]T {
	if g.oneIn(8) {
		return nil
	}
	for _, id := range slices.Sorted(maps.Keys(all)) {
		if g.oneIn(5) {
			delete(all, id)
		}
	}
	return all
}

// equalityDelete has the key of one of a data file's rows, and other values in its other columns.
func (g *generator) equalityDelete(of *storedFile) *storedFile {
	f := &storedFile{spec: of.spec, partition: of.partition, rows: g.dataFile().rows[:1]}
	if g.oneIn(3) {
		f.spec, f.partition = *g.t.Metadata().PartitionSpecByID(0), model.Row{}
	}
	var keys []int
	leaves, row := g.leaves(), pick(g, of.rows...)
	for _, i := range g.Perm(len(leaves))[:1+g.IntN(2)] {
		id := leaves[i].ID
		keys, f.rows[0][id] = append(keys, id), row[id]
	}
	f.DataFile = g.measured(g.builder(f, iceberg.EntryContentEqDeletes, iceberg.ParquetFile, 1), f.rows).EqualityFieldIDs(keys).Build()
	return f
}

// positionDelete names a row of a data file, and at times of the others in its partition.
func (g *generator) positionDelete(of *storedFile) *storedFile {
	const pathColumn = 2147483546
	f := &storedFile{spec: of.spec, partition: of.partition}
	var paths []string
	for _, data := range g.dataFiles() {
		if data == of || data.inScopeOf(f) && g.oneIn(2) {
			paths, f.positions = append(paths, data.FilePath()), append(f.positions, position{data.FilePath(), g.IntN(len(data.rows))})
		}
	}
	b := g.builder(f, iceberg.EntryContentPosDeletes, iceberg.ParquetFile, len(paths))
	switch g.IntN(3) {
	case 0:
		b.LowerBoundValues(map[int][]byte{pathColumn: []byte(slices.Min(paths))})
		b.UpperBoundValues(map[int][]byte{pathColumn: []byte(slices.Max(paths))})
	case 1:
		if len(paths) == 1 {
			b.ReferencedDataFile(paths[0])
		}
	}
	f.DataFile = b.Build()
	return f
}

func (g *generator) vector(of *storedFile) *storedFile {
	f := &storedFile{spec: of.spec, partition: of.partition, positions: []position{{of.FilePath(), g.IntN(len(of.rows))}}}
	b := g.builder(f, iceberg.EntryContentPosDeletes, iceberg.PuffinFile, 1)
	f.DataFile = b.ReferencedDataFile(of.FilePath()).ContentOffset(4).ContentSizeInBytes(40).Build()
	return f
}

func (s *snapshot) addDelete() {
	of := pick(s.generator, s.dataFiles()...)
	hasVector := slices.ContainsFunc(s.live, func(d *storedFile) bool {
		return d.FileFormat() == iceberg.PuffinFile && d.positions[0].path == of.FilePath()
	})
	write := pick(s.generator, s.equalityDelete, s.positionDelete)
	if s.t.Metadata().Version() == 3 {
		write = s.equalityDelete
		if !hasVector && s.oneIn(2) {
			write = s.vector
		}
	}
	s.addManifest(iceberg.ManifestContentDeletes, write(of))
}

func (f *storedFile) inScopeOf(d *storedFile) bool {
	return f.spec.ID() == d.spec.ID() && samePartition(f.partition, d.partition)
}

// isSubjectTo has the scope rules of the spec.
func (f *storedFile) isSubjectTo(d *storedFile) bool {
	switch d.ContentType() {
	case iceberg.EntryContentPosDeletes:
		return f.sequence <= d.sequence && f.inScopeOf(d)
	case iceberg.EntryContentEqDeletes:
		return f.sequence < d.sequence && (d.spec.IsUnpartitioned() || f.inScopeOf(d))
	}
	return false
}

// removes is what a reader does with a delete file that it is given.
func (f *storedFile) removes(data *storedFile, row int) bool {
	return slices.Contains(f.positions, position{data.FilePath(), row}) || slices.ContainsFunc(f.rows, func(key model.Row) bool {
		return !slices.ContainsFunc(f.EqualityFieldIDs(), func(id int) bool { return !model.Same(key[id], data.rows[row][id]) })
	})
}
