package datafile_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/internal/testing/handmade"
)

// writeWith writes one file of texts, of which there are a hundred.
func writeWith(t *testing.T, rows int, pairs ...string) (*fixture, iceberg.DataFile) {
	f := newFixture(t, types.String)
	for pair := range slices.Chunk(pairs, 2) {
		f.props[pair[0]] = pair[1]
	}
	all := numbered(rows, func(i int) any { return noise(i * i % 197) })
	files := f.write(all)
	require.Len(t, files, 1)
	require.Equal(t, spell(all), spell(f.read(files...)))
	return f, files[0]
}

func (f *fixture) chunk(file iceberg.DataFile, column int) *metadata.ColumnChunkMetaData {
	chunk, err := f.footer(file).MetaData().RowGroup(0).ColumnChunk(column)
	require.NoError(f.t, err)
	return chunk
}

func TestCodecAndLevelAreTheTables(t *testing.T) {
	codecs := compress.Codecs
	for name, want := range map[string]compress.Compression{
		"": codecs.Zstd, "GZIP": codecs.Gzip, "snappy": codecs.Snappy, "brotli": codecs.Brotli, "uncompressed": codecs.Uncompressed,
		"lz4": codecs.Snappy,
	} {
		f, file := writeWith(t, 10, "write.parquet.compression-codec", name)
		require.Equal(t, want, f.chunk(file, 1).Compression())
	}
	_, stored := writeWith(t, 2000, "write.parquet.compression-codec", "gzip", "write.parquet.compression-level", "0")
	_, packed := writeWith(t, 2000, "write.parquet.compression-codec", "gzip", "write.parquet.compression-level", "9")
	require.Less(t, packed.FileSizeBytes(), stored.FileSizeBytes()/2)
}

func TestTableOfORCOrAvroGetsParquet(t *testing.T) {
	for _, format := range []string{"orc", "avro"} {
		_, file := writeWith(t, 3, "write.format.default", format)
		require.Equal(t, iceberg.ParquetFile, file.FileFormat())
	}
}

func TestRowGroupsAndPagesHaveTheTablesSizes(t *testing.T) {
	f, file := writeWith(t, 1001, "write.parquet.row-group-limit", "500", "write.parquet.page-row-limit", "100")
	footer := f.footer(file)
	require.Len(t, file.SplitOffsets(), 3)
	for i, offset := range file.SplitOffsets() {
		s := whole(file)
		s.Start, s.Length = offset, 1
		require.InDelta(t, 334, len(f.scan(s, nil)), 1)
		indexes, err := footer.GetPageIndexReader().RowGroup(i)
		require.NoError(t, err)
		for column := range 2 {
			pages, err := indexes.GetOffsetIndex(column)
			require.NoError(t, err)
			require.Len(t, pages.GetPageLocations(), 4)
			bounds, err := indexes.GetColumnIndex(column)
			require.NoError(t, err)
			require.Len(t, bounds.GetMinValues(), 4)
		}
	}

	f, file = writeWith(t, 1000, "write.parquet.row-group-size-bytes", "8000", "write.parquet.page-size-bytes", "1000")
	require.Len(t, file.SplitOffsets(), 4)
	indexes, err := f.footer(file).GetPageIndexReader().RowGroup(0)
	require.NoError(t, err)
	pages, err := indexes.GetOffsetIndex(1)
	require.NoError(t, err)
	require.Len(t, pages.GetPageLocations(), 6)
}

func TestFilesEndNearTheTargetSize(t *testing.T) {
	f := newFixture(t, types.String)
	f.props["write.target-file-size-bytes"] = "50000"
	files := f.write(numbered(30_000, func(i int) any { return noise(i) }))
	require.Greater(t, len(files), 4)
	for _, file := range files[:len(files)-1] {
		require.InEpsilon(t, 50000, file.FileSizeBytes(), 0.15)
	}
}

func TestDictionaryIsUsedWhereItPaysAndIsAllowed(t *testing.T) {
	f, file := writeWith(t, 2000)
	require.False(t, f.chunk(file, 0).HasDictionaryPage())
	require.True(t, f.chunk(file, 1).HasDictionaryPage())
	for _, off := range [][]string{
		{"parquet.enable.dictionary", "false"}, {"write.parquet.dict-encoding-enabled.column.v", "false"},
		{"write.parquet.dict-size-bytes", "100"},
	} {
		f, file := writeWith(t, 2000, off...)
		require.False(t, f.chunk(file, 1).HasDictionaryPage(), off[0])
	}
}

func TestBloomFilterFitsItsRows(t *testing.T) {
	const enabled = "write.parquet.bloom-filter-enabled.column.v"
	size := func(rows int, pairs ...string) int32 {
		f, file := writeWith(t, rows, pairs...)
		require.Zero(t, f.chunk(file, 0).BloomFilterLength())
		return f.chunk(file, 1).BloomFilterLength()
	}
	require.Zero(t, size(1))
	require.InDelta(t, 50, size(1, enabled, "true"), 30)
	require.InDelta(t, 4096, size(2000, enabled, "true"), 30)
	require.InDelta(t, 2048, size(2000, enabled, "true", "write.parquet.bloom-filter-fpp.column.v", "0.1"), 30)
	require.InDelta(t, 128, size(2000, enabled, "true", "write.parquet.bloom-filter-ndv.column.v", "100"), 30)
	require.InDelta(t, 1024, size(2000, enabled, "true", "write.parquet.bloom-filter-max-bytes", "1024"), 30)
}

func TestFilesGoWhereTheTableSays(t *testing.T) {
	const hash, name = `[01]{4}/[01]{4}/[01]{4}/[01]{8}`, `[\w-]+\.parquet`
	const hashed, path = "write.object-storage.enabled", "write.data.path"
	root := t.TempDir()
	for want, props := range map[string]iceberg.Properties{
		`sales/orders/data/p=1969-12/`:              {},
		`else where/p=1969-12/`:                     {path: root + "/else where/"},
		`older/p=1969-12/`:                          {"write.folder-storage.path": root + "/older"},
		`sales/orders/data/` + hash + `/p=1969-12/`: {hashed: "true"},
		`sales/orders/data/` + hash + `-`:           {hashed: "true", "write.object-storage.partitioned-paths": "false"},
		`all/` + hash + `/sales/orders/p=1969-12/`:  {hashed: "true", path: root + "/all"},
	} {
		f := newFixture(t, types.Date).partitionBy(iceberg.MonthTransform{})
		f.location, f.props = filepath.Join(root, "sales", "orders"), props
		require.Regexp(t, "^"+regexp.QuoteMeta(root)+"/"+want+name+"$", f.write(rowsOf(handmade.Date(-1)))[0].FilePath())
	}
}

func TestMalformedPropertyIsRefusedByName(t *testing.T) {
	for key, value := range map[string]string{
		"write.parquet.compression-codec": "zip", "write.parquet.compression-level": "23", "write.parquet.page-size-bytes": "1MB",
		"write.target-file-size-bytes": "0", "write.metadata.metrics.column.v": "truncate(0)", "write.parquet.page-version": "3",
		"write.parquet.bloom-filter-fpp.column.v": "NaN",
	} {
		f := newFixture(t, types.String)
		f.props[key], f.props["write.parquet.bloom-filter-enabled.column.v"] = value, "true"
		f.requireRefused(handmade.ToArrow(f.fields, rowsOf("a")), fmt.Sprintf("%s is %q", key, value))
	}
}

func TestEncryptedTableGetsNoPlainFile(t *testing.T) {
	f := newFixture(t, types.String)
	f.props["encryption.key-id"] = "master"
	_, err := f.try(rowsOf("a"))
	require.ErrorIs(t, err, errors.ErrUnsupported)
	require.Empty(t, filesUnder(t, f.location))
}

func TestDefaultLevelMakesNoColumnLargerThanZstdsOwn(t *testing.T) {
	words := strings.Fields("the quick brown fox jumps over a lazy dog and then runs far away from every one of them")
	prose := func(i int) any {
		random, text := rand.New(rand.NewPCG(uint64(i%3000), 0)), fmt.Sprint(i)
		for range 12 {
			text += " " + pick(random, words...)
		}
		return text
	}
	for _, value := range []func(int) any{prose, func(i int) any { return noise(i) }} {
		f, rows := newFixture(t, types.String), numbered(20_000, value)
		chosen := f.write(rows)[0]
		f.props["write.parquet.compression-level"] = "3"
		for id, size := range f.write(rows)[0].ColumnSizes() {
			require.LessOrEqual(t, chosen.ColumnSizes()[id], size+size/100)
		}
	}
}

func ids[T any](byID map[int]T) []int { return slices.Sorted(maps.Keys(byID)) }

func TestMetricsFollowTheirModes(t *testing.T) {
	f := newFixture(t, point)
	f.fields = append(f.fields, handmade.Optional(5, "l", &iceberg.ListType{ElementID: 6, Element: types.Int64}))
	write := func(props iceberg.Properties) iceberg.DataFile {
		f.props = props
		return f.write([]handmade.Row{{1: int64(1), 2: handmade.Row{3: int64(1), 4: strings.Repeat("a", 20)}, 5: []any{int64(1)}}})[0]
	}
	file := write(nil)
	require.Equal(t, [][]int{{1, 3, 4, 6}, {1, 3, 4}, {1, 3, 4}},
		[][]int{ids(file.ColumnSizes()), ids(file.NullValueCounts()), ids(file.LowerBoundValues())})
	require.Equal(t, "aaaaaaaaaaaaaaab", string(file.UpperBoundValues()[4]))

	file = write(iceberg.Properties{"write.metadata.metrics.default": "None",
		"write.metadata.metrics.column.v.x": "counts", "write.metadata.metrics.column.v.y": "full"})
	require.Equal(t, [][]int{{3, 4}, {4}}, [][]int{ids(file.ValueCounts()), ids(file.LowerBoundValues())})
	require.Len(t, file.UpperBoundValues()[4], 20)

	require.Equal(t, []int{1}, ids(write(iceberg.Properties{"write.metadata.metrics.max-inferred-column-defaults": "1"}).ValueCounts()))
	f.order = ascending(3)
	require.Equal(t, []int{3}, ids(write(iceberg.Properties{"write.metadata.metrics.default": "counts"}).LowerBoundValues()))
}

func TestTruncatedUpperBoundIsAboveItsValue(t *testing.T) {
	for _, c := range []struct {
		column       iceberg.Type
		v            string
		lower, upper any
	}{
		{types.String, "日本", "日本", "日本"},
		{types.String, "日本語", "日本", "日札"},
		{types.String, "a\ud7ffz", "a\ud7ff", "a\ue000"},
		{types.String, "a\U0010ffffz", "a\U0010ffff", "b"},
		{types.String, "\U0010ffff\U0010ffffz", "\U0010ffff\U0010ffff", nil},
		{types.String, "", "", ""},
		{types.Binary, "\x01\xff\x00", "\x01\xff", "\x02"},
		{types.Binary, "\xff\xff\x00", "\xff\xff", nil},
		{iceberg.FixedTypeOf(3), "abc", "abc", "abc"},
	} {
		f := newFixture(t, c.column)
		f.props["write.metadata.metrics.default"] = "truncate(2)"
		file := f.write(rowsOf(c.v))[0]
		require.Equal(t, []any{c.lower, c.upper},
			[]any{bound(t, c.column, file.LowerBoundValues()[2]), bound(t, c.column, file.UpperBoundValues()[2])})
	}
}

func TestUUIDBoundsAreLeftOutWhereJavaWouldMisreadThem(t *testing.T) {
	f, low := newFixture(t, types.UUID), strings.Repeat("\x01", 16)
	require.Contains(t, f.write(rowsOf(low, "\x7f"+low[1:]))[0].UpperBoundValues(), 2)
	require.NotContains(t, f.write(rowsOf(low, "\x80"+low[1:]))[0].UpperBoundValues(), 2)
}
