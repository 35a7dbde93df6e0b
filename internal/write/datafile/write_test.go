package datafile_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"math/big"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/internal/testing/handmade"
	"github.com/lakedial/lakedial/internal/testing/model"
	"github.com/lakedial/lakedial/internal/write/datafile"
)

// watched counts the files that are open, and makes those whose names have some text fail at one step.
type watched struct {
	open, mostOpen, mostGoroutines int
	text, step                     string
	mu                             sync.Mutex
}

var errDisk = errors.New("the disk is full")

func (w *watched) create(name string) (io.WriteCloser, error) {
	fails := func(step string) bool { return step == w.step && strings.Contains(name, w.text) }
	if fails("create") {
		return nil, errDisk
	}
	file, err := createLocal(name)
	w.count(1)
	return watchedFile{file, w, fails}, err
}

func (w *watched) count(change int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.open += change
	w.mostOpen, w.mostGoroutines = max(w.mostOpen, w.open), max(w.mostGoroutines, runtime.NumGoroutine())
}

type watchedFile struct {
	file  io.WriteCloser
	by    *watched
	fails func(step string) bool
}

func (f watchedFile) Write(p []byte) (int, error) {
	switch {
	case f.fails("write"):
		return 0, errDisk
	case f.fails("panic"):
		panic(errDisk)
	}
	return f.file.Write(p)
}

func (f watchedFile) Close() error {
	f.by.count(-1)
	if err := f.file.Close(); err != nil || !f.fails("close") {
		return err
	}
	return errDisk
}

func (f *fixture) watch(text, step string) *watched {
	w := &watched{text: text, step: step}
	f.create = w.create
	return w
}

// noise does not compress well.
func noise(i int) string { return fmt.Sprintf("%016x", uint64(i+1)*0x9e3779b97f4a7c15) }

func (f *fixture) inBatches(rows []handmade.Row, size int) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		for some := range slices.Chunk(rows, size) {
			if !yield(handmade.ToArrow(f.fields, some), nil) {
				return
			}
		}
	}
}

func TestOneFileThatFailsFailsTheCall(t *testing.T) {
	for _, step := range []string{"create", "write", "close", "panic"} {
		for _, rows := range []int{3, 60_000} { // the first fail as they end, and the second while rows still come
			f := newFixture(t, types.String).partitionBy(iceberg.TruncateTransform{Width: 1})
			w := f.watch("p=b", step)
			all := numbered(rows, func(i int) any { return string(rune('a'+i%3)) + noise(i) })
			files, err := datafile.WriteWithin(t.Context(), f.target(), f.inBatches(all, 1000), 500_000, 8)
			require.ErrorContains(t, err, errDisk.Error())
			if step != "panic" {
				require.ErrorIs(t, err, errDisk)
				require.ErrorContains(t, err, "/data/p=b/")
			}
			require.Empty(t, files)
			require.Zero(t, w.open)
		}
	}
}

func TestReadersPanicReachesTheCallerAndNothingStaysOpen(t *testing.T) {
	f := newFixture(t, types.String)
	w, batches := f.watch("", ""), f.inBatches(numbered(50_000, func(i int) any { return noise(i) }), 1000)
	require.PanicsWithValue(t, "a bug", func() {
		_, _ = datafile.WriteWithin(t.Context(), f.target(), func(yield func(arrow.RecordBatch, error) bool) {
			batches(yield)
			panic("a bug")
		}, 500_000, 8)
	})
	require.Equal(t, []int{1, 0}, []int{w.mostOpen, w.open})
}

func TestEndedContextStopsTheReading(t *testing.T) {
	f := newFixture(t, types.String)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var read atomic.Int64
	_, err := datafile.Write(ctx, f.target(), func(yield func(arrow.RecordBatch, error) bool) {
		for yield(handmade.ToArrow(f.fields, rowsOf("a")), nil) && read.Add(1) < 100 {
			cancel()
		}
	})
	require.ErrorIs(t, err, context.Canceled)
	require.EqualValues(t, 1, read.Load())
	require.Empty(t, filesUnder(t, f.location))
}

func TestThousandsOfPartitionsTakeFewDescriptorsAndOneFileEach(t *testing.T) {
	const partitions = 2000
	f := newFixture(t, types.Int64).partitionBy(iceberg.IdentityTransform{})
	w, before, target := f.watch("", ""), runtime.NumGoroutine(), f.target()
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	rows := numbered(10*partitions, func(i int) any { return int64(i % partitions) })
	files, err := datafile.WriteWithin(t.Context(), target, f.inBatches(rows, 1000), 200_000, 8)
	require.NoError(t, err)
	require.Len(t, files, partitions)
	for i, file := range files {
		require.Equal(t, []any{int64(i), int64(10)}, []any{file.Partition()[1000], file.Count()})
	}
	workers := max(8, runtime.GOMAXPROCS(0))
	require.LessOrEqual(t, w.mostOpen, workers+2)
	require.LessOrEqual(t, w.mostGoroutines, before+2*workers)
	require.Empty(t, filesUnder(t, temp))

	t.Setenv("TMPDIR", filepath.Join(temp, "missing"))
	_, err = datafile.WriteWithin(t.Context(), target, f.inBatches(rows, 1000), 200_000, 8)
	require.ErrorIs(t, err, os.ErrNotExist)
	require.ErrorContains(t, err, "spill rows to the temporary directory")
	_, err = datafile.WriteWithin(t.Context(), newFixture(t, types.Int64).target(), f.inBatches(rows, 1000), 200_000, 8)
	require.NoError(t, err, "rows of one partition need no spill")
}

func TestPartitionBeyondOneMergeIsSortedFileByFile(t *testing.T) {
	f := newFixture(t, types.String)
	f.order = ascending(2)
	rows := numbered(5000, func(i int) any { return noise(i) })
	files, err := datafile.WriteWithin(t.Context(), f.target(), f.inBatches(rows, 100), 40_000, 4)
	require.NoError(t, err)
	require.Greater(t, len(files), 2)
	for _, file := range files {
		require.True(t, slices.IsSortedFunc(f.read(file), func(a, b handmade.Row) int { return handmade.Compare(a[2], b[2]) }))
	}
	require.Equal(t, slices.Sorted(slices.Values(spell(rows))), slices.Sorted(slices.Values(spell(f.read(files...)))))
}

// The hashes are those of the spec's appendix, and the rest are its examples and the days before 1970.
func TestTransformsGiveTheValuesOfTheSpec(t *testing.T) {
	hash, truncate := iceberg.BucketTransform{NumBuckets: math.MaxInt32}, iceberg.TruncateTransform{Width: 10}
	const instant = int64(1510871468000000)
	for _, c := range []struct {
		column    iceberg.Type
		transform iceberg.Transform
		v         any
		want      any
	}{
		{types.Int32, hash, int64(34), 2017239379},
		{types.Int64, hash, int64(34), 2017239379},
		{iceberg.DecimalTypeOf(9, 2), hash, big.NewInt(1420), -500754589 & math.MaxInt32},
		{types.Date, hash, handmade.Date(17486), -653330422 & math.MaxInt32},
		{types.Time, hash, int64(81068000000), -662762989 & math.MaxInt32},
		{types.Timestamp, hash, instant, -2047944441 & math.MaxInt32},
		{types.TimestampTzNs, hash, instant*1000 + 1001, -1207196810 & math.MaxInt32},
		{types.String, hash, "iceberg", 1210000089},
		{types.UUID, hash, oneUUID, 1488055340},
		{iceberg.FixedTypeOf(4), hash, "\x00\x01\x02\x03", -188683207 & math.MaxInt32},
		{types.Int32, truncate, int64(-1), -10},
		{iceberg.DecimalTypeOf(9, 2), iceberg.TruncateTransform{Width: 50}, big.NewInt(-1065), -1100},
		{types.String, iceberg.TruncateTransform{Width: 2}, "日😀本", "日😀"},
		{types.Date, iceberg.YearTransform{}, handmade.Date(-1), -1},
		{types.Date, iceberg.MonthTransform{}, handmade.Date(-32), -2},
		{types.TimestampTz, iceberg.DayTransform{}, int64(-1), -1},
		{types.TimestampNs, iceberg.HourTransform{}, int64(-3600e9), -1},
		{types.String, iceberg.VoidTransform{}, "a", nil},
	} {
		f := newFixture(t, c.column).partitionBy(c.transform)
		f.format = 3
		require.Equal(t, model.Spell(c.want), model.Spell(plain(f.write(rowsOf(c.v))[0].Partition()[1000])),
			"%s of %s", c.transform, c.column)
	}
}

func TestEveryValueHasAPartitionAndASafeFolderOfItsOwn(t *testing.T) {
	values := []any{nil, "null", "", "eu", "/", "../..", ".", "a b", "a%20b", "a?b#c", "\x00",
		strings.Repeat("語", 30), strings.Repeat("話", 30), strings.Repeat("x", 5000)}
	for _, name := range []string{"region", "ship-mode", "2nd_leg", "größe", "a/b"} {
		f := newFixture(t, types.String).partitionBy(iceberg.IdentityTransform{})
		f.location, f.spec[0].Name, f.fields[1].Name = filepath.Join(f.location, "my data", "100%25"), name, name
		files, folders := f.write(rowsOf(values...)), map[string]bool{}
		require.Equal(t, spell(rowsOf(values...)), spell(f.read(files...)))
		for i, file := range files {
			require.Equal(t, map[int]any{1000: values[i]}, file.Partition())
			require.Regexp(t, `^/data/[\w.-]{1,60}=[\w.-]{0,60}/[\w-]+\.parquet$`, strings.TrimPrefix(file.FilePath(), f.location))
			folders[filepath.Dir(file.FilePath())] = true
		}
		require.Len(t, folders, len(values))
		require.Len(t, filesUnder(t, f.location), len(values))
	}
}

func TestColumnNamesAreEscapedAsJavaDoes(t *testing.T) {
	f := newFixture(t, types.String)
	for i, name := range []string{"ship-mode", "ship_x2Dmode", "2nd leg", "größe", "a.b"} {
		f.fields = append(f.fields, handmade.Optional(3+i, name, types.Int32))
	}
	var names []string
	for stored, i := f.footer(f.write(rowsOf("a"))[0]).MetaData().Schema, 2; i < stored.NumColumns(); i++ {
		names = append(names, stored.Column(i).Path())
	}
	require.Equal(t, []string{"ship_x2Dmode", "ship_x2Dmode_", "_2nd_x20leg", "größe", "a_x2Eb"}, names)
}

func TestRowsThatWereNotConformedAreRefused(t *testing.T) {
	f := newFixture(t, types.Int64)
	for _, fields := range [][]iceberg.NestedField{
		{f.fields[1], f.fields[0]}, f.fields[:1], {f.fields[0], handmade.Optional(2, "v", types.Int32)},
		{handmade.Optional(3, "id", types.Int64), f.fields[1]},
	} {
		_, err := datafile.Write(t.Context(), f.target(), array.IterFromReader(handmade.Reader(fields, rowsOf(int64(1)))))
		require.ErrorIs(t, err, iceberg.ErrInvalidArgument)
	}
}
