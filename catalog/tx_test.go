package catalog_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func idIs(id int64) iceberg.BooleanExpression { return iceberg.EqualTo(iceberg.Reference("id"), id) }

// soFar returns the rows that a transaction has.
func soFar(ctx context.Context, tx *catalog.Tx, opts ...table.ScanOption) array.RecordReader {
	schema, batches, err := must(tx.Scan(opts...)).ToArrowRecords(ctx)
	return must(array.ReaderFromIter(schema, batches), err)
}

func TestEachCallSeesTheEarlierOnesAndAllLandInOneCommit(t *testing.T) {
	for _, branch := range []string{table.MainBranch, "audit"} {
		x := newContest(t)
		before := testkit.Load(t, x.c, orders)
		require.NoError(t, x.transact(0, func(ctx context.Context, tx *catalog.Tx) error {
			require.NoError(t, tx.Append(ctx, testkit.Reader(3, 4), nil))
			require.NoError(t, tx.SetProperties(iceberg.Properties{table.WriteDeleteModeKey: table.WriteModeMergeOnRead}))
			require.NoError(t, tx.Delete(ctx, idIs(3), nil))
			require.Equal(t, "1", must(tx.Head()).Summary.Properties["added-position-deletes"])
			require.Equal(t, []int64{1, 2, 4}, must(testkit.Drain(soFar(ctx, tx), nil)))
			earlier := table.WithSnapshotID(before.CurrentSnapshot().SnapshotID)
			require.Equal(t, []int64{1, 2}, must(testkit.Drain(soFar(ctx, tx, earlier), nil)))
			require.Equal(t, []int64{1, 2}, testkit.Rows(t, testkit.Load(t, x.rival, orders)))
			return tx.Append(ctx, soFar(ctx, tx, table.WithRowFilter(idIs(4))), nil)
		}, catalog.WithBranch(branch)))
		after := testkit.Load(t, x.c, orders)
		require.Equal(t, []int64{1, 2, 4, 4}, testkit.Planned(t, after, table.WithSnapshotID(after.SnapshotByName(branch).SnapshotID)))
		require.Len(t, slices.Collect(after.Metadata().PreviousFiles()), 2)
		testkit.RequireTidy(t, after)
	}
}

// cutShort gives its rows and then fails.
type cutShort struct {
	array.RecordReader
	err error
}

func (c *cutShort) Err() error { return c.err }

func TestFailedCallLeavesNothingStaged(t *testing.T) {
	x := newContest(t)
	require.NoError(t, x.transact(0, func(ctx context.Context, tx *catalog.Tx) error {
		broken := &cutShort{testkit.Reader(7), errors.New("the source broke")}
		require.ErrorIs(t, tx.Overwrite(ctx, broken, nil, nil), broken.err)
		broken.err = nil
		require.ErrorContains(t, tx.Overwrite(ctx, broken, nil, nil), "used up", "it would now add none of its rows")
		require.Error(t, tx.AddFiles(ctx, []string{t.TempDir() + "/missing.parquet"}, nil, false))
		require.Error(t, tx.SetProperties(iceberg.Properties{"a": "b", table.DefaultNameMappingKey: "{"}))
		require.Error(t, tx.UpdateSchema(true, false).RenameColumn([]string{"id"}, "key").DeleteColumn([]string{"absent"}).Commit())
		require.ErrorIs(t, tx.Append(ctx, nil, nil), iceberg.ErrInvalidArgument)
		require.ErrorIs(t, tx.AppendTable(ctx, nil, 0, nil), iceberg.ErrInvalidArgument)
		ended, cancel := context.WithCancel(ctx)
		cancel()
		require.ErrorIs(t, tx.Delete(ended, idIs(1), nil), context.Canceled)
		return appendThree(ctx, tx)
	}))
	x.holds(1, 2, 3)
	after := testkit.Load(t, x.c, orders)
	require.NotContains(t, after.Properties(), "a")
	require.NotContains(t, after.Properties(), table.DefaultNameMappingKey)
	require.Len(t, after.Metadata().Schemas(), 1)
}

func TestTxIsRefusedAfterItsFunctionHasReturned(t *testing.T) {
	var (
		x       = newContest(t)
		kept    *catalog.Tx
		builder *table.UpdateSchema
		late    errgroup.Group
	)
	reading, ended := make(chan struct{}), make(chan struct{})
	require.NoError(t, x.transact(0, func(ctx context.Context, tx *catalog.Tx) error {
		kept, builder = tx, tx.UpdateSchema(true, false).RenameColumn([]string{"id"}, "key")
		rows := testkit.Reader(8)
		late.Go(func() error {
			return tx.Append(ctx, array.ReaderFromIter(rows.Schema(), func(yield func(arrow.RecordBatch, error) bool) {
				close(reading)
				<-ended
				array.IterFromReader(rows)(yield)
			}), nil)
		})
		<-reading
		return appendThree(ctx, tx)
	}))
	close(ended)
	for _, err := range []error{
		late.Wait(), appendThree(t.Context(), kept), kept.SetProperties(iceberg.Properties{"a": "b"}), second(kept.StagedTable()),
		second(kept.Scan()), kept.Delete(t.Context(), idIs(1), nil),
	} {
		require.ErrorContains(t, err, "after its function has returned")
	}
	require.Error(t, builder.Commit())
	require.Error(t, kept.UpdateSpec(true).AddIdentity("id").Commit())
	x.holds(1, 2, 3)
}

func TestCallsMayRunSideBySide(t *testing.T) {
	x := newContest(t)
	require.NoError(t, x.transact(1, func(ctx context.Context, tx *catalog.Tx) error {
		var calls errgroup.Group
		for id := range int64(4) {
			calls.Go(func() error { return tx.Append(ctx, testkit.Reader(3+id), nil) })
		}
		calls.Go(func() error { return tx.Delete(ctx, idIs(1), nil) })
		return calls.Wait()
	}))
	x.holds(2, 3, 4, 5, 6, 101)
}

// byValue is a reader that == cannot compare.
type byValue struct {
	array.RecordReader
	_ []string
}

func TestOnlyTheReaderThatGaveRowsIsUsedUp(t *testing.T) {
	x, empty, outside := newContest(t), testkit.Reader(), byValue{RecordReader: testkit.Reader(9)}
	require.ErrorContains(t, x.transact(1, func(ctx context.Context, tx *catalog.Tx) error {
		return tx.Append(ctx, outside, nil)
	}), "used up")

	x.runs = 1
	require.NoError(t, x.transact(2, func(ctx context.Context, tx *catalog.Tx) error {
		missing := []int64{102} // which the rival adds first, so that the rerun has no rows to add
		if slices.Contains(must(testkit.Drain(soFar(ctx, tx), nil)), 102) {
			missing = nil
		}
		return errors.Join(tx.Append(ctx, empty, nil), tx.Append(ctx, byValue{RecordReader: testkit.Reader(missing...)}, nil))
	}))
	x.holds(1, 2, 101, 102)
}

func TestOverwriteFromASourceThatIsUsedUpEmptiesNoTable(t *testing.T) {
	x, source := newContest(t), testkit.Reader(9)
	require.ErrorContains(t, x.transact(1, func(ctx context.Context, tx *catalog.Tx) error {
		return tx.Overwrite(ctx, &struct{ array.RecordReader }{source}, nil, nil)
	}), "as if its source were used up")
	x.holds(1, 2, 101)
}

func TestRefusedSchemaChangeEndsTheTx(t *testing.T) {
	x := newContest(t)
	require.ErrorContains(t, x.transact(0, func(ctx context.Context, tx *catalog.Tx) error {
		require.NoError(t, appendThree(ctx, tx))
		require.NoError(t, tx.UpdateSchema(true, false).DeleteColumn([]string{"id"}).Commit())
		require.ErrorContains(t, appendThree(ctx, tx), "at least one column")
		return nil
	}), "at least one column")
	x.holds(1, 2)
}

func TestBuilderMayBeCommittedAfterOtherCalls(t *testing.T) {
	x := newContest(t)
	add := func(tx *catalog.Tx, name string) *table.UpdateSchema {
		return tx.UpdateSchema(true, false).AddColumn([]string{name}, iceberg.PrimitiveTypes.String, "", false, nil)
	}
	require.ErrorContains(t, x.transact(0, func(_ context.Context, tx *catalog.Tx) error {
		first, second := add(tx, "a"), add(tx, "b") // which would get the same id
		return errors.Join(first.Commit(), second.Commit())
	}), "commit one builder before")
	require.NoError(t, x.transact(0, func(ctx context.Context, tx *catalog.Tx) error {
		builder := add(tx, "a")
		return errors.Join(appendThree(ctx, tx), builder.Commit(), tx.UpdateSpec(true).AddIdentity("a").Commit(), add(tx, "b").Commit())
	}))
	x.holds(1, 2, 3)
	require.Equal(t, 3, testkit.Load(t, x.c, orders).Schema().NumFields())
}

func TestBranchIsAuditedAndThenPublished(t *testing.T) {
	x := newContest(t)
	first := testkit.Load(t, x.c, orders).CurrentSnapshot().SnapshotID
	audit := table.SnapshotRef{SnapshotID: first, SnapshotRefType: table.BranchRef, MinSnapshotsToKeep: new(5)}
	require.NoError(t, x.transact(0, func(ctx context.Context, tx *catalog.Tx) error {
		require.NoError(t, errors.Join(tx.CreateTag("before", first), tx.CreateBranch("other", first), tx.SetRef("audit", audit)))
		require.NoError(t, appendThree(ctx, tx))
		kept := must(tx.Head()).SnapshotID
		return errors.Join(tx.Delete(ctx, idIs(1), nil), tx.RollbackToSnapshot(kept))
	}, catalog.WithBranch("audit")))
	x.holds(1, 2)

	require.NoError(t, x.transact(0, func(_ context.Context, tx *catalog.Tx) error {
		require.NoError(t, errors.Join(tx.FastForward("main", "audit"), tx.RemoveRef("other")))
		for i, err := range []error{
			tx.FastForward("main", "before"), tx.FastForward("before", "main"), tx.FastForward("main", "absent"),
			tx.CreateTag("audit", first), tx.RollbackToSnapshot(12345),
			tx.CreateTag("", first), tx.CreateBranch("new", 12345), tx.RemoveRef("main"), tx.RemoveRef("other"),
			tx.SetRef("main", table.SnapshotRef{SnapshotID: first, SnapshotRefType: table.TagRef}), tx.UpgradeFormatVersion(1),
			tx.SetRef("new", table.SnapshotRef{SnapshotID: first, SnapshotRefType: table.BranchRef, MaxRefAgeMs: new(int64(0))}),
		} {
			require.ErrorIs(t, err, iceberg.ErrInvalidArgument, i)
		}
		return nil
	}))
	x.holds(1, 2, 3)
	refs := maps.Collect(testkit.Load(t, x.c, orders).Metadata().Refs())
	require.Len(t, refs, 3)
	require.Equal(t, first, refs["before"].SnapshotID)
	require.Equal(t, new(5), refs["audit"].MinSnapshotsToKeep)
	require.ErrorContains(t, x.transact(0, appendThree, catalog.WithBranch("before")), "is a tag")
}

func TestExpiryFreesTheFilesOfSnapshotsThatWereOnlyStaged(t *testing.T) {
	x := newContest(t)
	require.NoError(t, x.transact(0, func(ctx context.Context, tx *catalog.Tx) error {
		require.NoError(t, errors.Join(appendThree(ctx, tx), tx.Overwrite(ctx, testkit.Reader(4), nil, nil)))
		time.Sleep(2 * time.Millisecond)
		return tx.ExpireSnapshots(table.WithRetainLast(1), table.WithOlderThan(0))
	}))
	x.holds(4)
	require.Len(t, testkit.Load(t, x.c, orders).Metadata().Snapshots(), 1)
	require.NotContains(t, x.log.String(), "left behind")
}

// plainCatalog is a fake whose tables are iceberg-go's own, so that only requirements hold a commit.
type plainCatalog struct{ catalog.Catalog }

func (p plainCatalog) LoadTable(ctx context.Context, id catalog.Identifier) (*table.Table, error) {
	t, err := p.Catalog.LoadTable(ctx, id)
	if err != nil {
		return nil, err
	}
	return table.NewFromLocation(ctx, id, t.MetadataLocation(), localFS, p)
}

func TestFakesTableIsChangedAndItsConflictsAreSeen(t *testing.T) {
	x := newContest(t)
	x.c = plainCatalog{x.c}
	require.NoError(t, x.transact(1, func(ctx context.Context, tx *catalog.Tx) error {
		return tx.Overwrite(ctx, testkit.Reader(3), iceberg.GreaterThan(iceberg.Reference("id"), int64(1)), nil)
	}))
	x.holds(1, 3)

	x.runs = 0
	require.NoError(t, x.transact(1, appendThree, catalog.WithBranch("new")))
	require.EqualValues(t, 2, x.runs, "the branch starts from main, which had moved")
}
