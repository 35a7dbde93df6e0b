package conformance

import (
	"context"
	"slices"
	"strconv"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

var commitChecks = []check{
	failedRequirementIsAConflict, staleHandleRetries, emptyChangeWritesNothing, lostSwapIsTriedAgain, otherBranchIsAConflict,
	repeatedCommitAppliesOnce, oldMetadataIsRemoved, stalledWriterCannotWin, stalledWriterCannotRevive, transactionIsAtomic,
	staleExpirySparesANewTag,
}

func failedRequirementIsAConflict(s *session) {
	s.create(orders)
	stale := s.staged(orders, 1)
	s.append(orders, 2)
	_, _, err := s.c.CommitTable(s.ctx, orders, stale.Requirements, stale.Updates)
	require.ErrorIs(s, err, catalog.ErrCommitFailed)
	require.Equal(s, []int64{2}, testkit.Rows(s, s.load(orders)))
	require.ErrorIs(s, s.set(s.ctx, refunds, "a", "b"), catalog.ErrNoSuchTable)
}

func staleHandleRetries(s *session) {
	stale := s.create(orders, table.CommitNumRetriesKey, "4")
	s.append(orders, 1)
	require.NoError(s, second(stale.Append(s.ctx, testkit.Reader(2), nil)))
	s.holds(orders, 1, 2)
	require.NoError(s, stale.Refresh(s.ctx))
	require.Equal(s, []int64{1, 2}, testkit.Rows(s, stale))
}

func emptyChangeWritesNothing(s *session) {
	created := s.create(orders)
	_, location, err := s.c.CommitTable(s.ctx, orders, nil, nil)
	require.NoError(s, err)
	require.Equal(s, created.MetadataLocation(), location)
	s.holds(orders)
}

func lostSwapIsTriedAgain(s *session) {
	s.create(orders)
	require.NoError(s, s.set(Delay(func() { require.NoError(s, s.set(s.ctx, orders, "rival", "1")) }).In(s.ctx), orders, "ours", "1"))
	require.Subset(s, s.load(orders).Properties(), iceberg.Properties{"rival": "1", "ours": "1"})
	s.holds(orders)
}

func otherBranchIsAConflict(s *session) {
	s.create(orders)
	s.append(orders, 1)
	stale := s.staged(orders, 2)
	_, err := catalog.Transact(s.ctx, s.c, orders, func(ctx context.Context, tx *catalog.Tx) error {
		return tx.Append(ctx, testkit.Reader(3), nil)
	}, catalog.WithBranch("audit"))
	require.NoError(s, err)
	_, _, err = s.c.CommitTable(s.ctx, orders, stale.Requirements, stale.Updates)
	require.ErrorIs(s, err, catalog.ErrCommitFailed, "its sequence number has been used")

	loaded := s.load(orders)
	require.Equal(s, []int64{1}, testkit.Rows(s, loaded))
	require.Equal(s, []int64{1, 3}, testkit.Rows(s, loaded, table.WithSnapshotID(loaded.SnapshotByName("audit").SnapshotID)))
}

func repeatedCommitAppliesOnce(s *session) {
	s.create(orders)
	commit := s.staged(orders, 1)
	for i := range int64(2) {
		_, _, err := s.c.CommitTable(s.ctx, orders, commit.Requirements, commit.Updates)
		require.NoError(s, err)
		s.append(orders, 2+i)
	}
	s.holds(orders, 1, 2, 3)
}

func staleExpirySparesANewTag(s *session) {
	s.create(orders)
	s.append(orders, 1)
	old := s.load(orders).CurrentSnapshot().SnapshotID
	s.append(orders, 2)
	tag := []table.Update{table.NewSetSnapshotRefUpdate("keep", old, table.TagRef, 0, 0, 0)}
	expire := []table.Update{table.NewRemoveSnapshotsUpdate([]int64{old}, false)}
	commit := func(updates []table.Update) error {
		_, _, err := s.c.CommitTable(s.ctx, orders, nil, updates)
		return err
	}
	require.NoError(s, commit(tag))
	require.ErrorIs(s, commit(expire), catalog.ErrCommitFailed)
	require.NoError(s, commit(append([]table.Update{table.NewRemoveSnapshotRefUpdate("keep")}, expire...)))
}

var shortHistory = []string{table.MetadataDeleteAfterCommitEnabledKey, "true", table.MetadataPreviousVersionsMaxKey, "1"}

func oldMetadataIsRemoved(s *session) {
	created := s.create(orders, shortHistory...)
	for i := range 4 {
		require.NoError(s, s.set(s.ctx, orders, "n", strconv.Itoa(i)))
	}
	require.Equal(s, s.target.Managed, slices.Contains(s.files(created), created.MetadataLocation()))
	s.holds(orders)
}

// stalledWriterCannotWin holds a writer back until clean-up has removed the version that it is about to make.
func stalledWriterCannotWin(s *session) {
	s.create(orders, shortHistory...)
	rival := testkit.Open(s, s.block)
	require.NoError(s, testkit.Append(Delay(func() {
		for id := range int64(4) {
			require.NoError(s, testkit.Append(s.ctx, rival, orders, id+1))
		}
	}).In(s.ctx), s.c, orders, 9))
	s.holds(orders, 1, 2, 3, 4, 9)
}

func stalledWriterCannotRevive(s *session) {
	for _, recreate := range []bool{false, true} {
		s.create(orders)
		err := s.set(Delay(func() {
			require.NoError(s, s.c.PurgeTable(s.ctx, orders))
			if recreate {
				s.create(orders, "new", "true")
			}
		}).In(s.ctx), orders, "ours", "1")
		require.Equal(s, recreate, s.exists(orders))
		if !recreate {
			require.Error(s, err)
			continue
		}
		props := s.load(orders).Properties()
		require.Equal(s, "true", props["new"], "the old table must not take the new one's place")
		require.Equal(s, err == nil, props["ours"] == "1")
	}
}

func transactionIsAtomic(s *session) {
	s.create(orders)
	s.create(refunds)
	commits := []table.TableCommit{s.staged(orders, 1), s.staged(refunds, 1)}
	commit := func() error { return s.c.CommitTransaction(s.ctx, commits) }
	if s.lacks(catalog.FeatureMultiTableCommit, commit) {
		return
	}
	require.ErrorIs(s, s.c.CommitTransaction(Delay(func() { s.append(refunds, 2) }).In(s.ctx), commits), catalog.ErrCommitFailed)
	require.Empty(s, testkit.Rows(s, s.load(orders)))

	commits[1] = s.staged(refunds, 3)
	require.NoError(s, s.c.CommitTransaction(LoseReply(func() {}).In(s.ctx), commits))
	s.holds(orders, 1)
	require.Equal(s, []int64{2, 3}, testkit.Rows(s, s.load(refunds)))

	head := s.load(refunds).CurrentSnapshot().SnapshotID
	commits = []table.TableCommit{s.staged(orders, 4),
		{Identifier: refunds, Requirements: []table.Requirement{table.AssertRefSnapshotID("main", &head)}}}
	require.ErrorIs(s, s.c.CommitTransaction(Delay(func() {
		s.append(refunds, 5)
	}).In(s.ctx), commits), catalog.ErrCommitFailed, "a table that is only checked")
	require.Equal(s, []int64{1}, testkit.Rows(s, s.load(orders)))
}
