package change_test

import (
	"context"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/handmade"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func TestOnlyRowsOfWhichTheFilterIsTrueGo(t *testing.T) {
	for _, c := range []struct {
		name   string
		of     iceberg.Type
		values []any
		filter string
		left   []int64
	}{
		{"a null is not equal", types.Int64, []any{7, 8, nil}, "v = 7", []int64{2, 3}},
		{"nothing matches", types.Int64, []any{6, 8, nil}, "v = 7", []int64{1, 2, 3}},
		{"a null is not unequal", types.Int64, []any{7, 8, nil}, "not (v = 7)", []int64{1, 3}},
		{"a null beside equal bounds", types.Int64, []any{7, 7, nil}, "v = 7", []int64{3}},
		{"half are null", types.String, []any{"paid", nil, "sent", nil}, "v is null", []int64{1, 3}},
		{"NaN is not less", types.Float64, []any{2.5, math.NaN(), 2.5}, "v < 9", []int64{2}},
		{"short bounds", types.String, []any{strings.Repeat("a", 16), strings.Repeat("a", 17)}, "v = 'aaaaaaaaaaaaaaaa'", []int64{2}},
	} {
		t.Run(c.name, func(t *testing.T) {
			eachKind(t, func(t *testing.T, k kind) {
				f := newFixture(t, k, c.of)
				f.do(f.appending(c.values...))
				first := f.load().CurrentSnapshot().SnapshotID
				f.do(f.deleting(c.filter))
				f.holds(c.left...)

				f.do(func(_ context.Context, tx *catalog.Tx) error { return tx.RollbackToSnapshot(first) })
				f.do(f.overwriting(c.filter, c.values[0]))
				f.holds(append(c.left, f.lastID)...)
				require.Equal(t, table.OpOverwrite, f.load().CurrentSnapshot().Summary.Operation)
				testkit.RequireTidy(t, f.load())
			})
		})
	}
}

func TestAddedFilesTimesAreJudgedInTheirOwnUnit(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		f, in2022 := newFixture(t, k, types.Timestamp), time.Date(2022, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro()
		f.do(addingFiles(f.outside("v", types.Timestamp, handmade.Milliseconds, in2022, in2022+1000)))
		f.do(f.deleting("v < '2001-01-01 00:00:00'"))
		f.holds(1, 2)
		f.do(f.deleting("v > '2022-01-01 00:00:00'"))
		f.finds("v = '2022-01-01 00:00:00'", 1)
		f.holds(1)
	})
}

func TestRowThatAnotherWriterDeletedStaysDeleted(t *testing.T) {
	type deleter func(theirs *handmade.Table, first, second *handmade.File) []*handmade.File
	positions := func(theirs *handmade.Table, deleted map[*handmade.File][]int64) []*handmade.File {
		if theirs.Format < 3 {
			return []*handmade.File{theirs.PositionDeletes(deleted, handmade.Layout{})}
		}
		return theirs.Vectors(slices.Collect(maps.Keys(deleted)), deleted)
	}
	for name, remove := range map[string]deleter{
		"by position, in a file each": func(theirs *handmade.Table, a, b *handmade.File) []*handmade.File {
			return append(positions(theirs, map[*handmade.File][]int64{a: {0}}), positions(theirs, map[*handmade.File][]int64{b: {0}})...)
		},
		"by position, in one file": func(theirs *handmade.Table, a, b *handmade.File) []*handmade.File {
			return positions(theirs, map[*handmade.File][]int64{a: {0}, b: {0}})
		},
		"by value": func(theirs *handmade.Table, _, _ *handmade.File) []*handmade.File {
			of := func(key int64) *handmade.File { // in a file each, whose bounds rule out the rows that are deleted later
				keys := []handmade.Row{{1: key}}
				return theirs.EqualityDeletes(handmade.Partition{}, theirs.Fields()[:1], []int{1}, keys, handmade.Layout{})
			}
			return []*handmade.File{of(1), of(4)}
		},
	} {
		for _, upgraded := range []bool{false, true} {
			t.Run(fmt.Sprint(name, "/upgraded=", upgraded), func(t *testing.T) {
				eachKind(t, func(t *testing.T, k kind) {
					if k.version == 1 || upgraded && k.version == 3 {
						return // the one has no delete files, and the other no newer version
					}
					f, theirs := foreign(t, k, types.Int64)
					a := theirs.Data(handmade.Partition{}, theirs.Fields(), f.rows(1, 2, 3), handmade.Layout{})
					b := theirs.Data(handmade.Partition{}, theirs.Fields(), f.rows(4, 5, 6), handmade.Layout{})
					theirs.Add(a, b)
					theirs.Add(remove(theirs, a, b)...)
					theirs.Publish()
					if upgraded {
						f.do(func(_ context.Context, tx *catalog.Tx) error { return tx.UpgradeFormatVersion(3) })
					}
					f.do(f.deleting("id = 2"))
					f.holds(3, 5, 6)
					f.do(f.deleting("id = 3"))
					f.holds(5, 6)
					require.Equal(t, 1, f.total("data-files"), "a file with no row left is dropped")
				})
			})
		}
	}
}

func TestOverwriteFindsAPartitionBesideAnEmptyOne(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		f := newFixture(t, k, types.String)
		f.do(inTurn(byV, f.appending("", "a")))
		f.do(f.overwriting("v = 'a'", "a"))
		f.holds(1, 3)
		f.do(f.overwriting("v = ''", ""))
		f.holds(3, 4)
	})
}

func TestRowFromBeforeAPartitionFieldIsDeleted(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		f := newFixture(t, k, types.String)
		f.do(f.appending("a", "b", "c", "d"))
		f.do(inTurn(byV, f.appending("a")))
		f.do(f.deleting("id = 1"))
		f.do(func(ctx context.Context, tx *catalog.Tx) error { return tx.DeleteKeys(ctx, testkit.Reader(2)) })
		f.holds(3, 4, 5)
		f.finds("v = 'c'", 3)
	})
}

func TestDeleteFollowsTheMode(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		f := newFixture(t, k, types.Int64)
		f.do(f.appending(1, 2, 3, 4, 5))
		before := f.tasks()[0].File.FilePath()
		f.do(inTurn(f.deleting("v = 1"), f.deleting("v = 2")))
		f.do(f.deleting("v < 4"))
		f.holds(4, 5)
		require.Equal(t, []int64{4, 5}, testkit.Rows(t, f.load()), "as iceberg-go reads it")

		task := f.tasks()[0]
		require.Equal(t, k.rewrites(), task.File.FilePath() != before)
		if k.rewrites() {
			require.Zero(t, f.total("delete-files"))
			return
		}
		require.Equal(t, 1, f.total("delete-files"), "they do not pile up")
		require.Equal(t, 3, f.total("position-deletes"))
		require.Equal(t, k.version == 3, len(task.DeletionVectorFiles) == 1)
		require.Equal(t, table.OpDelete, f.load().CurrentSnapshot().Summary.Operation)

		f.do(f.deleting("v in (4, 5)"))
		require.Equal(t, [2]int{0, 0}, [2]int{f.total("data-files"), f.total("delete-files")})
	})
}

func TestFileIsDroppedUnreadOnlyWhereThatIsProven(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		f := newFixture(t, k, types.String)
		f.do(inTurn(byV, f.appending("a", "a", "b", "b", nil, "c", "c")))
		for _, task := range f.tasks() {
			require.NoError(t, os.Remove(strings.TrimPrefix(task.File.FilePath(), "file://")))
		}
		f.do(f.deleting("v = 'a'"))
		f.do(f.deleting("id <= 4"))
		f.do(f.deleting("v is null"))
		require.Equal(t, 2, f.total("records"))
		require.ErrorIs(t, f.try(f.deleting("id = 6")), os.ErrNotExist)
		f.do(func(ctx context.Context, tx *catalog.Tx) error { return tx.Overwrite(ctx, f.reader("d"), nil, nil) })
		f.holds(8)
	})
}

func TestDeleteOfNoRowCommitsNothingButItsProperties(t *testing.T) {
	f := newFixture(t, plain, types.Int64)
	f.do(func(ctx context.Context, tx *catalog.Tx) error { return tx.Delete(ctx, iceberg.AlwaysTrue{}, nil) })
	require.Nil(t, f.load().CurrentSnapshot())
	f.do(f.appending(6, 8))
	before := f.load().MetadataLocation()
	f.do(f.deleting("v = 7"))
	require.Equal(t, before, f.load().MetadataLocation())
	f.do(func(ctx context.Context, tx *catalog.Tx) error {
		return tx.Delete(ctx, iceberg.AlwaysFalse{}, iceberg.Properties{"offset": "9"})
	})
	require.Equal(t, "9", f.load().CurrentSnapshot().Summary.Properties["offset"])
	f.holds(1, 2)
}

func TestRewriteKeepsRowLineage(t *testing.T) {
	f := newFixture(t, kind{3, table.WriteModeCopyOnWrite}, types.String)
	f.do(f.appending("a", "b", "c"))
	f.do(f.appending("a", "b", "c"))
	f.do(inTurn(byV, f.deleting("v = 'a'")))
	f.do(f.overwriting("id = 2", "d"))
	require.Equal(t, []string{"2", "4", "5"}, f.column("_row_id")[:3])
	require.NotContains(t, []string{"0", "1", "2", "3", "4", "5", "null"}, f.column("_row_id")[3])
	require.Equal(t, []string{"1", "2", "2", "4"}, f.column("_last_updated_sequence_number"))
}

func TestFileThatIsListedTwiceLosesTheRowInBoth(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		f, theirs := foreign(t, k, types.Int64)
		file := theirs.Data(handmade.Partition{}, theirs.Fields(), f.rows(1, 2), handmade.Layout{})
		theirs.Add(file)
		theirs.Add(new(*file))
		theirs.Publish()
		f.holds(1, 1, 2, 2)
		f.do(f.deleting("v = 1"))
		f.holds(2, 2)
	})
}

func TestBadDeleteIsRefused(t *testing.T) {
	f := newFixture(t, plain, types.Int64, table.WriteDeleteModeKey, "sometimes")
	f.do(f.appending(1))
	f.refuses("write.delete.mode", f.deleting("v = 1"))
	f.refuses("write.delete.mode", f.overwriting("v = 1", 2))
	f.refuses(`"w"`, f.deleting("w = 1"))
	f.refuses("the filter is nil", func(ctx context.Context, tx *catalog.Tx) error { return tx.Delete(ctx, nil, nil) })
}
