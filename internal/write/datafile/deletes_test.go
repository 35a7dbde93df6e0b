package datafile_test

import (
	"context"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/puffin"
	"github.com/apache/iceberg-go/table/dv"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/internal/testing/handmade"
	"github.com/lakedial/lakedial/internal/wire/split"
	"github.com/lakedial/lakedial/internal/write/datafile"
)

// deleting has three files of four rows, in three partitions.
func deleting(t *testing.T, format int) (*fixture, []iceberg.DataFile) {
	f := newFixture(t, types.String).partitionBy(iceberg.IdentityTransform{})
	f.format, f.location = format, f.location+"/"+strings.Repeat("long", 20)
	return f, f.write(numbered(12, func(i int) any { return []any{"", nil, "a"}[i/4] }))
}

func TestDeletesRemoveTheirRowsAndNameTheirFile(t *testing.T) {
	for format, encoding := range map[int]iceberg.FileFormat{2: iceberg.ParquetFile, 3: iceberg.PuffinFile} {
		f, files := deleting(t, format)
		deletes, err := writeApart(t.Context(), f.target(), []datafile.Deleted{
			{File: files[0], Positions: roaring64.BitmapOf(3, 0)}, {File: files[1], Positions: roaring64.BitmapOf(1)},
			{File: files[2], Positions: roaring64.New()},
		})
		require.NoError(t, err)
		require.Len(t, deletes, 2)
		require.Equal(t, format == 3, deletes[0].FilePath() == deletes[1].FilePath())
		for i, live := range [][]int64{{2, 3}, {5, 7, 8}} {
			d, s := deletes[i], whole(files[i])
			info, err := os.Stat(d.FilePath())
			require.NoError(t, err)
			require.Equal(t, []any{iceberg.EntryContentPosDeletes, encoding, files[i].Partition(), files[i].FilePath(), info.Size()},
				[]any{d.ContentType(), d.FileFormat(), d.Partition(), *d.ReferencedDataFile(), d.FileSizeBytes()})
			if s.Deletes = []split.Delete{{Kind: split.Positions, File: splitFile(d)}}; format == 3 {
				s.Deletes[0] = split.Delete{Kind: split.Vector, File: splitFile(d),
					Offset: *d.ContentOffset(), Length: *d.ContentSizeInBytes()}
			}
			var got []int64
			for _, row := range f.scan(s, nil) {
				got = append(got, row[1].(int64))
			}
			require.Equal(t, live, got)
		}
	}
}

func imagined(t *testing.T, location string, rows int64) iceberg.DataFile {
	b, err := iceberg.NewDataFileBuilder(*iceberg.UnpartitionedSpec, iceberg.EntryContentData, location, iceberg.ParquetFile,
		nil, nil, nil, rows, 1)
	require.NoError(t, err)
	return b.Build()
}

func TestPositionDeletesAreSortedAndHaveWholeBounds(t *testing.T) {
	const pathID, posID = math.MaxInt32 - 101, math.MaxInt32 - 102
	f, location := newFixture(t, types.String), "s3://lake/"+strings.Repeat("long/", 20)
	f.props["write.metadata.metrics.default"], f.props["write.delete.parquet.compression-codec"] = "none", "snappy"
	positions := roaring64.BitmapOf(1 << 33)
	positions.AddRange(5, 270_000)
	deletes, err := writeApart(t.Context(), f.target(),
		[]datafile.Deleted{{File: imagined(t, location, 1<<34), Positions: positions}})
	require.NoError(t, err)
	d := deletes[0]
	require.Equal(t, []string{location, location}, []string{string(d.LowerBoundValues()[pathID]), string(d.UpperBoundValues()[pathID])})
	require.Equal(t, compress.Codecs.Snappy, f.chunk(d, 1).Compression())
	f.fields = []iceberg.NestedField{handmade.Required(posID, "pos", types.Int64)}
	var stored []uint64
	for _, row := range f.read(d) {
		stored = append(stored, uint64(row[posID].(int64)))
	}
	require.True(t, slices.Equal(positions.ToArray(), stored))
}

func TestVectorsAreSplitAtTheTargetSize(t *testing.T) {
	f := newFixture(t, types.String)
	f.format, f.props["write.delete.target-file-size-bytes"] = 3, "100"
	var deleted []datafile.Deleted
	for _, name := range []string{"/a", "/b", "/c"} {
		deleted = append(deleted, datafile.Deleted{File: imagined(t, name, 1<<34), Positions: roaring64.BitmapOf(7, 1<<33)})
	}
	vectors, err := writeApart(t.Context(), f.target(), deleted)
	require.NoError(t, err)
	require.Len(t, filesUnder(t, f.location), 2)
	for _, vector := range vectors {
		positions, err := dv.ReadDV(f.files.FS(t.Context()), vector)
		require.NoError(t, err)
		require.True(t, positions.Contains(7) && positions.Contains(1<<33) && positions.Cardinality() == 2)
	}
	file, err := f.files.Open(t.Context(), vectors[2].FilePath())
	require.NoError(t, err)
	defer file.Close()
	footer, err := puffin.NewReader(file)
	require.NoError(t, err)
	require.Equal(t, map[string]string{"referenced-data-file": "/c", "cardinality": "2"}, footer.Blobs()[0].Properties)
}

func TestDeletesThatCannotBeRightAreRefused(t *testing.T) {
	f, files := deleting(t, 2)
	first := datafile.Deleted{File: files[0], Positions: roaring64.BitmapOf(0)}
	refused := func(message string, deleted ...datafile.Deleted) {
		_, err := writeApart(t.Context(), f.target(), deleted)
		require.ErrorIs(t, err, iceberg.ErrInvalidArgument)
		require.ErrorContains(t, err, message)
	}
	refused("given twice", first, first)
	refused("no row at position 4", datafile.Deleted{File: files[0], Positions: roaring64.BitmapOf(4)})
	f.format = 1
	refused("version 1", first)
}

func TestDeleteFileThatFailsFailsTheCall(t *testing.T) {
	for _, format := range []int{2, 3} {
		for _, step := range []string{"create", "write", "close"} {
			f, files := deleting(t, format)
			w := f.watch("-00001-deletes", step)
			deletes, err := writeApart(t.Context(), f.target(), []datafile.Deleted{
				{File: files[0], Positions: roaring64.BitmapOf(0)}, {File: files[1], Positions: roaring64.BitmapOf(0)},
			})
			require.ErrorIs(t, err, errDisk)
			require.Empty(t, deletes)
			require.Zero(t, w.open)
		}
	}
}

// writeApart makes a group of each data file.
func writeApart(ctx context.Context, to datafile.Target, deleted []datafile.Deleted) ([]iceberg.DataFile, error) {
	return datafile.WriteDeleteGroups(ctx, to, slices.Collect(slices.Chunk(deleted, 1)))
}
