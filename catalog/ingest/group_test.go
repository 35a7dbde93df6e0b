package ingest_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/ingest"
	"github.com/lakedial/lakedial/internal/testing/conformance"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func TestLoneCallerIsNotDelayed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		x, started := newRig(t, nil), time.Now()
		result := x.append(ingest.Batch{Records: testkit.Reader(1, 2)})
		require.Equal(t, started, time.Now(), "the bubble's clock moves only for a timer")
		require.Equal(t, ingest.Result{SnapshotID: x.table().CurrentSnapshot().SnapshotID, Rows: 2}, result)
		require.Zero(t, x.append(ingest.Batch{Records: testkit.Reader()}))
		x.holds(1, 2)
	})
}

func TestWaitingBatchesShareASnapshotAndABadOneFailsAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		x := newRig(t, nil)
		release := x.stall()
		good := []*call{x.start(x.ctx, numbered(2)), x.start(x.ctx, numbered(1)), x.start(x.ctx, row(7)),
			x.start(x.ctx, ingest.Batch{Files: x.files(testkit.Reader(8))})}
		synctest.Wait()
		twin := x.start(x.ctx, numbered(2))
		bad := map[error]*call{ingest.ErrGap: x.start(x.ctx, numbered(4)),
			errBroken:                  x.start(x.ctx, ingest.Batch{Records: broken{testkit.Reader(9)}}),
			iceberg.ErrInvalidArgument: x.start(x.ctx, ingest.Batch{Files: []iceberg.DataFile{nil}})}
		synctest.Wait()
		release()
		for _, c := range good {
			require.NoError(t, c.wait())
			require.Equal(t, x.table().CurrentSnapshot().SnapshotID, c.result.SnapshotID)
		}
		for want, c := range bad {
			require.ErrorIs(t, c.wait(), want)
		}
		require.NoError(t, twin.wait())
		require.True(t, twin.result.Repeat)
		require.Subset(t, x.table().CurrentSnapshot().Summary.Properties,
			iceberg.Properties{"added-records": "4", "total-records": "5", "total-data-files": "5", "total-delete-files": "0"})
		x.holds(0, 1, 2, 7, 8)
	})
}

// slow gives its rows after an hour.
type slow struct{ array.RecordReader }

func (s slow) Next() bool {
	time.Sleep(time.Hour)
	return s.RecordReader.Next()
}

func TestQuickBatchWaitsForItsWritersSlowOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		x := newRig(t, nil)
		first := x.start(x.ctx, ingest.Batch{Records: slow{testkit.Reader(1)}, Writer: "w", Sequence: 1})
		synctest.Wait()
		require.NoError(t, errors.Join(x.start(x.ctx, numbered(2)).wait(), first.wait()))
		x.holds(1, 2)
	})
}

func TestFullQueuePushesBackAndCancelledBatchesLeaveNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		x := newRig(t, nil, ingest.WithQueueLimit(2))
		release := x.stall()
		ctx, cancel := context.WithCancel(x.ctx)
		queued := x.start(ctx, row(1))
		synctest.Wait()
		files := len(testkit.Files(t, x.table()))
		kept, dropped := x.start(x.ctx, row(2)), x.start(ctx, row(3))
		synctest.Wait()
		require.Len(t, testkit.Files(t, x.table()), files, "neither has been let in")
		cancel()
		for _, err := range []error{queued.wait(), dropped.wait()} {
			require.ErrorIs(t, err, context.Canceled)
			require.NotErrorIs(t, err, catalog.ErrCommitStateUnknown)
		}
		release()
		require.NoError(t, kept.wait())
		x.holds(0, 2)
	})
}

func TestCallerWhoLeavesDuringACommitDoesNotEndItForTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		x := newRig(t, nil)
		release := x.stall()
		ctx, cancel := context.WithTimeout(conformance.Delay(func() { time.Sleep(time.Minute) }).In(x.ctx), time.Second)
		defer cancel()
		leaving := x.start(ctx, row(1))
		synctest.Wait()
		staying := x.start(x.ctx, row(2))
		synctest.Wait()
		release()
		require.ErrorIs(t, leaving.wait(), catalog.ErrCommitStateUnknown)
		require.NoError(t, staying.wait())
		x.holds(0, 1, 2)
	})
}

func TestCloseDrains(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		x := newRig(t, nil, ingest.WithQueueLimit(2))
		release := x.stall()
		calls := []*call{x.start(x.ctx, row(1)), x.start(x.ctx, row(2))}
		synctest.Wait()
		closed := make(chan error, 1)
		go func() { closed <- x.a.Close() }()
		synctest.Wait()
		require.Empty(t, closed)
		require.ErrorIs(t, second(x.a.Append(x.ctx, row(3))), catalog.ErrClosed)
		release()
		require.NoError(t, <-closed)
		require.Equal(t, []int64{0, 1, 2}, testkit.Rows(t, x.table()))
		require.NoError(t, errors.Join(calls[0].wait(), calls[1].wait()))
	})
}

func TestMistakesAreNamed(t *testing.T) {
	x := newRig(t, nil)
	file := x.files(testkit.Reader(1))[0]
	alien, err := iceberg.NewDataFileBuilder(iceberg.NewPartitionSpecID(9), iceberg.EntryContentData, "f", iceberg.ParquetFile, nil, nil,
		nil, 1, 1)
	require.NoError(t, err)
	for want, b := range map[string]ingest.Batch{
		"not both": {Records: testkit.Reader(1), Files: []iceberg.DataFile{file}}, "needs a Writer": {Sequence: 1},
		"starts at 1": {Writer: "w"},
		"twice":       {Files: []iceberg.DataFile{file, file}}, "partition spec 9": {Files: []iceberg.DataFile{alien.Build()}},
	} {
		_, err := x.a.Append(x.ctx, b)
		require.ErrorIs(t, err, iceberg.ErrInvalidArgument)
		require.ErrorContains(t, err, want)
	}
	x.append(ingest.Batch{Files: []iceberg.DataFile{file}})
	x.setRef("v1", table.TagRef, 0)
	for want, opt := range map[string]ingest.Option{"is a tag": ingest.WithBranch("v1"), "needs a name": ingest.WithBranch(""),
		"room":    ingest.WithQueueLimit(0),
		"to keep": ingest.WithExpiry(time.Hour, 0), "operation": ingest.WithSnapshotProperties(iceberg.Properties{"operation": "delete"})} {
		require.ErrorContains(t, second(ingest.NewAppender(x.ctx, x.c, orders, opt)), want)
	}
	require.ErrorIs(t, second(ingest.NewAppender(x.ctx, x.c, catalog.Identifier{"sales", "none"})), catalog.ErrNoSuchTable)
}

func TestFullQueueKeepsAWritersBatchesInOrder(t *testing.T) {
	for range 10 {
		synctest.Test(t, func(t *testing.T) {
			x := newRig(t, nil, ingest.WithQueueLimit(4))
			release := x.stall()
			var calls []*call
			for n := range int64(24) {
				calls = append(calls, x.start(x.ctx, ingest.Batch{Writer: "w", Sequence: n + 1}))
				synctest.Wait()
			}
			release()
			for _, c := range calls {
				require.NoError(t, c.wait())
			}
		})
	}
}
