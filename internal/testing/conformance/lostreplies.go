package conformance

import (
	"context"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

var lostReplyChecks = []check{
	lostReplyIsReportedAsApplied, lostReplyIsFoundUnderLaterCommits, lostRefusalIsAConflict, cancelledCommitIsStillSettled,
	undecidedCommitDeletesNothing, lateRequestStillLands, lostRepliesToOtherChanges, renameIsNotTakenForALostDrop,
}

var shortStatusCheck = []string{backend.StatusTimeoutKey, "200"}

func lostReplyIsReportedAsApplied(s *session) {
	s.create(orders)
	fault := LoseReply(func() {})
	require.NoError(s, testkit.Append(fault.In(s.ctx), s.c, orders, 1))
	require.True(s, fault.struck.Load())
	require.NoError(s, second(s.load(orders).Append(LoseReply(func() {}).In(s.ctx), testkit.Reader(2), nil)))
	s.holds(orders, 1, 2)
}

func lostReplyIsFoundUnderLaterCommits(s *session) {
	s.create(orders)
	require.NoError(s, testkit.Append(LoseReply(func() { s.append(orders, 2); s.append(orders, 3) }).In(s.ctx), s.c, orders, 1))
	require.NoError(s, s.set(LoseReply(func() { s.append(orders, 4); s.append(orders, 5) }).In(s.ctx), orders, "a", "b"))
	s.holds(orders, 1, 2, 3, 4, 5)

	s.create(refunds, shortHistory...)
	require.NoError(s, testkit.Append(LoseReply(func() {
		s.append(refunds, 2)
		s.append(refunds, 3)
		s.append(refunds, 4)
	}).In(s.ctx), s.c, refunds, 1))
	s.holds(refunds, 1, 2, 3, 4)
}

func lostRefusalIsAConflict(s *session) {
	s.create(orders)
	fault := &Fault{Intercept: func(send func() error) error {
		s.append(orders, 2)
		require.Error(s, send())
		return ErrCut
	}}
	require.NoError(s, testkit.Append(fault.In(s.ctx), s.c, orders, 1))
	s.holds(orders, 1, 2)
}

func cancelledCommitIsStillSettled(s *session) {
	s.create(orders)
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	require.NoError(s, testkit.Append(LoseReply(cancel).In(ctx), s.c, orders, 1))
	require.ErrorIs(s, testkit.Append(ctx, s.c, orders, 2), context.Canceled)
	s.holds(orders, 1)
}

func (s *session) requireUnknown(err error) {
	s.Helper()
	require.ErrorIs(s, err, catalog.ErrCommitStateUnknown)
	require.NotErrorIs(s, err, catalog.ErrCommitFailed)
}

func undecidedCommitDeletesNothing(s *session) {
	s.create(orders, shortStatusCheck...)
	blind := func() context.Context {
		fault := LoseReply(func() {})
		fault.Blind = true
		return fault.In(s.ctx)
	}
	runs := 0
	s.requireUnknown(second(catalog.Transact(blind(), s.c, orders, func(ctx context.Context, tx *catalog.Tx) error {
		runs++
		return tx.Append(ctx, testkit.Reader(1), nil)
	})))
	require.Equal(s, 1, runs)
	s.requireUnknown(second(s.load(orders).Append(blind(), testkit.Reader(2), nil)))
	s.holds(orders, 1, 2)
}

func lateRequestStillLands(s *session) {
	s.create(orders, shortStatusCheck...)
	var deliver func() error
	fault := &Fault{Intercept: func(send func() error) error {
		deliver = send
		return ErrCut
	}}
	s.requireUnknown(testkit.Append(fault.In(s.ctx), s.c, orders, 1))
	require.Empty(s, testkit.Rows(s, s.load(orders)))
	require.NoError(s, deliver())
	s.holds(orders, 1)
}

func lostRepliesToOtherChanges(s *session) {
	lost := func() context.Context { return LoseReply(func() {}).In(s.ctx) }
	require.NoError(s, s.c.CreateNamespace(s.ctx, sales, nil))
	require.NoError(s, second(s.c.CreateTable(lost(), orders, testkit.Schema())))
	s.holds(orders)
	if s.c.Supports(catalog.FeatureViews) {
		require.NoError(s, second(s.c.CreateView(lost(), recent, s.query(1, "SELECT 1"), testkit.Schema())))
	}
	if s.c.Supports(catalog.FeatureRename) && s.c.Supports(catalog.FeatureDrop) {
		require.NoError(s, second(s.c.RenameTable(lost(), orders, refunds)))
		s.requireUnknown(s.c.DropTable(lost(), refunds))
		require.Empty(s, testkit.All(s, s.c.ListTables(s.ctx, sales)))
	}
}

func renameIsNotTakenForALostDrop(s *session) {
	if !s.c.Supports(catalog.FeatureRename) {
		return
	}
	s.create(orders)
	from, to := orders, refunds
	for feature, remove := range map[catalog.Feature]func(context.Context, catalog.Identifier) error{catalog.FeatureDrop: s.c.DropTable,
		catalog.FeaturePurge: s.c.PurgeTable} {
		if s.c.Supports(feature) {
			s.requireUnknown(remove((&Fault{Intercept: func(func() error) error {
				require.NoError(s, second(s.c.RenameTable(s.ctx, from, to)))
				return ErrCut
			}}).In(s.ctx), from))
			s.holds(to)
			from, to = to, from
		}
	}
}
