package datafile_test

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/internal/format/predicate"
	"github.com/lakedial/lakedial/internal/testing/handmade"
	"github.com/lakedial/lakedial/internal/testing/model"
	"github.com/lakedial/lakedial/internal/write/datafile"
)

var seeds = flag.Uint64("seeds", 100, "how many random tables to write")

// sample is a fixture with a random definition.
type sample struct {
	*fixture
	*model.Sample
	random *rand.Rand
}

func eachSample(t *testing.T, check func(s sample)) {
	for seed := range *seeds {
		passed := t.Run(fmt.Sprint(seed), func(t *testing.T) {
			s := sample{newFixture(t, nil), model.Draw(seed), rand.New(rand.NewPCG(seed, 2))}
			s.format, s.fields, s.spec, s.order = s.Format, s.Fields, s.Spec, s.Order
			check(s)
		})
		require.True(t, passed)
	}
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (s sample) chooseProperties() {
	for _, choice := range [][]string{
		{"write.parquet.compression-codec", "snappy", "uncompressed", "lz4_raw"}, {"write.parquet.page-version", "2"},
		{"write.parquet.page-row-limit", "1", "3", "10"}, {"write.parquet.page-size-bytes", "1", "50"},
		{"write.parquet.dict-size-bytes", "1", "20"}, {"write.parquet.row-group-limit", "7", "40"},
		{"write.parquet.row-group-size-bytes", "500"}, {"write.target-file-size-bytes", "2000"},
		{"write.metadata.metrics.default", "full", "truncate(1)"},
	} {
		if s.random.IntN(3) == 0 {
			s.props[choice[0]] = pick(s.random, choice[1:]...)
		}
	}
	for _, f := range s.Primitives() {
		name, _ := s.schema().FindColumnName(f.ID)
		s.props["write.parquet.bloom-filter-enabled.column."+name] = pick(s.random, "true", "false")
	}
}

// store writes slices of one batch. Some pass through Conform, and the others keep their offsets.
func (s sample) store() []iceberg.DataFile {
	all := handmade.ToArrow(s.fields, s.Rows)
	var batches []arrow.RecordBatch
	for start, end := int64(0), int64(0); start < all.NumRows(); start = end {
		end = min(all.NumRows(), start+s.random.Int64N(60))
		batches = append(batches, all.NewSlice(start, end))
	}
	rows := datafile.Conform(readerOf(s.t, batches...), s.schema())
	if s.random.IntN(2) == 0 {
		rows = func(yield func(arrow.RecordBatch, error) bool) {
			_ = slices.ContainsFunc(batches, func(b arrow.RecordBatch) bool { return !yield(b, nil) })
		}
	}
	files, err := datafile.WriteWithin(s.t.Context(), s.target(), rows, pick(s.random, 1500, 5000, 1<<20), 512)
	require.NoError(s.t, err)
	return files
}

func (s sample) transformed(source int, transform iceberg.Transform, row handmade.Row) any {
	t, _ := s.schema().FindTypeByID(source)
	return handmade.Apply(transform, t, row.Find(source))
}

func (s sample) partitionOf(row handmade.Row) string {
	var values []any
	for _, f := range s.spec {
		values = append(values, s.transformed(f.SourceID(), f.Transform, row))
	}
	return model.Spell(values)
}

func (s sample) partitionOfFile(file iceberg.DataFile) string {
	require.Len(s.t, file.Partition(), len(s.spec))
	var values []any
	for _, f := range s.spec {
		values = append(values, plain(file.Partition()[f.FieldID]))
	}
	return model.Spell(values)
}

// inOrder is the spec's order of values that are not null.
func inOrder(a, b any) int {
	x, isFloat := a.(float64)
	if !isFloat {
		return handmade.Compare(a, b)
	}
	y := b.(float64)
	if math.IsNaN(x) || math.IsNaN(y) {
		return -cmp.Compare(x, y)
	}
	return cmp.Or(cmp.Compare(x, y), cmp.Compare(math.Copysign(1, x), math.Copysign(1, y)))
}

func (s sample) compareRows(a, b handmade.Row) int {
	for _, f := range s.order {
		x, y := s.transformed(f.SourceID(), f.Transform, a), s.transformed(f.SourceID(), f.Transform, b)
		switch {
		case x == nil && y == nil:
		case (x == nil || y == nil) && (x == nil) == (f.NullOrder == table.NullsFirst):
			return -1
		case x == nil || y == nil:
			return 1
		case inOrder(x, y) != 0 && f.Direction == table.SortDESC:
			return inOrder(y, x)
		case inOrder(x, y) != 0:
			return inOrder(x, y)
		}
	}
	return 0
}

// requireTrueStatistics allows any to be missing or wider than need be, unless they are to be exact.
func (s sample) requireTrueStatistics(file iceberg.DataFile, rows []handmade.Row, exact bool) (bounded int) {
	info, err := os.Stat(file.FilePath())
	require.NoError(s.t, err)
	require.Equal(s.t, info.Size(), file.FileSizeBytes())
	require.EqualValues(s.t, len(rows), file.Count())
	for _, f := range s.Primitives() {
		var ordinary []any
		var nulls, nans int64
		for _, row := range rows {
			switch v := row.Find(f.ID); {
			case v == nil:
				nulls++
			case handmade.IsNaN(v):
				nans++
			default:
				ordinary = append(ordinary, v)
			}
		}
		require.EqualValues(s.t, len(rows), file.ValueCounts()[f.ID])
		if count, found := file.NullValueCounts()[f.ID]; found || exact {
			require.True(s.t, found && count == nulls, "%s has %d nulls, and not %d", f, nulls, count)
		}
		if count, found := file.NaNValueCounts()[f.ID]; found || exact && predicate.KindOf(f.Type) == predicate.Floating {
			require.True(s.t, found && count == nans, "%s has %d NaNs, and not %d", f, nans, count)
		}
		lower, upper := bound(s.t, f.Type, file.LowerBoundValues()[f.ID]), bound(s.t, f.Type, file.UpperBoundValues()[f.ID])
		if lower != nil {
			bounded++
		}
		s.requireBounds(f, ordinary, lower, upper, exact)
	}
	return bounded
}

func (s sample) requireBounds(f iceberg.NestedField, values []any, lower, upper any, exact bool) {
	if len(values) == 0 {
		require.True(s.t, lower == nil && upper == nil, "%s has bounds, and no values", f)
		return
	}
	least, most := slices.MinFunc(values, inOrder), slices.MaxFunc(values, inOrder)
	require.False(s.t, lower != nil && inOrder(lower, least) > 0 || upper != nil && inOrder(upper, most) < 0 || handmade.IsNaN(upper),
		"%s is from %#v to %#v, and not from %#v to %#v", f, least, most, lower, upper)
	cut := s.props["write.metadata.metrics.default"] != "full" && (f.Type.Equals(types.String) || f.Type.Equals(types.Binary))
	if exact && !cut && (lower != nil || !f.Type.Equals(types.UUID)) {
		require.Equal(s.t, model.Spell([]any{least, most}), model.Spell([]any{lower, upper}), f.String())
	}
}

// requireSameAnswers holds the file's own statistics, page indexes and bloom filters to the rows, since the reader prunes by them.
func (s sample) requireSameAnswers(file iceberg.DataFile, rows []handmade.Row) {
	for range 4 {
		where, keeps := s.Filter()
		filter, err := predicate.Bind(s.schema(), where, true)
		require.NoError(s.t, err)
		want := slices.DeleteFunc(slices.Clone(rows), func(row handmade.Row) bool { return !keeps(row) })
		require.Equal(s.t, spell(want), spell(s.scan(whole(file), filter)), where.String())
	}
}

func TestFilesHoldTheRowsOfTheModel(t *testing.T) {
	eachSample(t, func(s sample) {
		s.chooseProperties()
		want, got := map[string][]string{}, map[string][]string{}
		for _, row := range slices.SortedStableFunc(slices.Values(s.Rows), s.compareRows) {
			want[s.partitionOf(row)] = append(want[s.partitionOf(row)], model.Spell(row))
		}
		files := s.store()
		for _, file := range files {
			rows, partition := s.read(file), s.partitionOfFile(file)
			got[partition] = append(got[partition], spell(rows)...)
			s.requireTrueStatistics(file, rows, true)
			s.requireSameAnswers(file, rows)
			require.Equal(s.t, len(s.order) > 0, file.SortOrderID() != nil)
			described, err := datafile.Describe(s.t.Context(), s.target(), file.FilePath())
			require.NoError(s.t, err)
			require.Equal(s.t, partition, s.partitionOfFile(described))
			require.Equal(s.t, file.SplitOffsets(), described.SplitOffsets())
			require.Equal(s.t, file.ColumnSizes(), described.ColumnSizes())
			s.requireTrueStatistics(described, rows, false)
		}
		require.Equal(s.t, want, got)
		require.Len(s.t, filesUnder(s.t, s.location), len(files))
		if s.props["write.target-file-size-bytes"] == "" {
			require.Len(s.t, files, len(want), "a partition has one file")
		}
	})
}

// The files are in other units and encodings than ours, and some have no ids or no statistics.
func TestOtherProgramsFilesAreDescribedTruly(t *testing.T) {
	bounded, refused := 0, 0
	eachSample(t, func(s sample) {
		s.Layout.NoIDs = s.random.IntN(2) == 0
		describe := func(rows []handmade.Row) (iceberg.DataFile, error) {
			content, _ := handmade.Parquet(s.fields, rows, s.Layout)
			location := filepath.Join(s.location, "theirs.parquet")
			require.NoError(s.t, os.WriteFile(location, content, 0o600))
			return datafile.Describe(s.t.Context(), s.target(), location)
		}
		partition := s.partitionOf(s.Rows[0])
		rows := slices.DeleteFunc(slices.Clone(s.Rows), func(row handmade.Row) bool { return s.partitionOf(row) != partition })
		file, err := describe(rows)
		require.NoError(s.t, err)
		require.Equal(s.t, partition, s.partitionOfFile(file))
		bounded += s.requireTrueStatistics(file, rows, false)
		if len(rows) < len(s.Rows) {
			_, err := describe(s.Rows)
			require.ErrorIs(s.t, err, iceberg.ErrInvalidArgument)
			require.ErrorContains(s.t, err, "more than one value of the partition field")
			refused++
		}
	})
	require.Greater(t, bounded, int(*seeds))
	require.Greater(t, refused, int(*seeds/4))
}
