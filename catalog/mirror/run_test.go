package mirror_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/ingest"
	"github.com/lakedial/lakedial/catalog/mirror"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

// A test with noPolling is not parallel: a mirror would hear the commits of other tests, which use the same names.
var noPolling = mirror.WithInterval(time.Hour)

func TestChangeInThisProcessIsPublishedWithNoPoll(t *testing.T) {
	r := newRig(t, testkit.SQLite(t))
	m := r.mirror(noPolling, mirror.WithRemoval())
	run(t, m)
	awaitState(t, m, "sales.orders", mirror.StateSynced)
	require.ErrorContains(t, m.Run(r.ctx), "running already")
	shown := func(id id) func() bool {
		want := testkit.Load(t, r.source, id).MetadataLocation()
		return func() bool {
			got, err := r.target.LoadTable(r.ctx, id)
			return err == nil && got.MetadataLocation() == want
		}
	}
	r.append(1)
	eventually(t, "Transact", shown(orders))
	a, err := ingest.NewAppender(r.ctx, r.source, orders)
	require.NoError(t, err)
	defer a.Close()
	require.NoError(t, second(a.Append(r.ctx, ingest.Batch{Records: testkit.Reader(2)})))
	eventually(t, "an Appender", shown(orders))
	require.NoError(t, number(r.ctx, testkit.Open(t, testkit.With(r.sourceBlock, "lower_case_table_names", "2")), id{"sales", "ORDERS"}, 1))
	eventually(t, "another catalog's name for it", shown(orders))
	testkit.NewTable(t, r.source, id{"hr", "people"})
	eventually(t, "a new table", shown(id{"hr", "people"}))
	require.NoError(t, second(r.source.RenameTable(r.ctx, orders, refunds)))
	eventually(t, "a new name", shown(refunds))
	eventually(t, "the old name", func() bool { return !r.has(r.target, orders) })
}

func TestRunEndsWhenTheSourceIsClosed(t *testing.T) {
	t.Parallel()
	r := newRig(t, testkit.SQLite(t))
	require.NoError(t, r.source.Close())
	require.ErrorIs(t, r.mirror().Run(r.ctx), catalog.ErrClosed)
}

func TestTargetThatIsDownCatchesUpAndOthersNeverNotice(t *testing.T) {
	var outage refusal
	r := newRig(t, serveEmpty(t, outage.front))
	steady := testkit.Open(t, testkit.Hadoop(t))
	outage.set(http.StatusServiceUnavailable, "/") // from the start
	var log testkit.Log
	m, err := mirror.New(r.source, targets{"flaky": r.target, "steady": steady}, noPolling, mirror.WithLogger(log.Logger()))
	require.NoError(t, err)
	run(t, m)
	for n := 1; n <= 2; n++ {
		require.NoError(t, number(r.ctx, r.source, orders, n))
		eventually(t, "the steady one follows", func() bool { return numberOf(r.ctx, steady, orders) == n })
		eventually(t, "the other has failed", func() bool { return m.Status().Targets[0].State == mirror.StateFailed })
		awaitState(t, m, "sales.orders", mirror.StateFailed)
		require.ErrorIs(t, m.Status().Targets[0].Err, catalog.ErrUnavailable)
		require.Positive(t, m.Status().Targets[0].Tables[0].Lag)
		outage.clear()
		awaitState(t, m, "sales.orders", mirror.StateSynced)
		require.Equal(t, n, numberOf(r.ctx, r.target, orders))
		require.Equal(t, mirror.StateConnected, m.Status().Targets[0].State)
		outage.set(http.StatusServiceUnavailable, "/")
	}
	require.NotRegexp(t, "WARN.*target=steady", log.String())
}

func TestListingFromBeforeAnOutageDoesNotHideACommit(t *testing.T) {
	var outage refusal
	r := newRig(t, serveEmpty(t, outage.front))
	m := r.mirror(noPolling)
	run(t, m)
	awaitState(t, m, "sales.orders", mirror.StateSynced)
	outage.set(http.StatusServiceUnavailable, "/")
	require.NoError(t, number(r.ctx, r.source, orders, 1))
	awaitState(t, m, "sales.orders", mirror.StateFailed)
	outage.clear()
	awaitState(t, m, "sales.orders", mirror.StateSynced)
	require.Equal(t, 1, numberOf(r.ctx, r.target, orders))
}

func TestStalledTableHoldsUpNeitherWritersNorOtherTables(t *testing.T) {
	t.Parallel()
	var stalled atomic.Int64
	release := make(chan struct{})
	r := newRig(t, serveEmpty(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/register") && strings.Contains(string(testkit.Body(r)), `"orders"`) {
			stalled.Add(1)
			<-release
		}
		next.ServeHTTP(w, r)
	}))
	testkit.NewTable(t, r.source, refunds)
	m := r.mirror(mirror.WithInterval(20*time.Millisecond), mirror.WithTimeout(time.Hour))
	run(t, m)
	eventually(t, "a request stalls", func() bool { return stalled.Load() == 1 })
	for n := 1; n <= 5; n++ {
		require.NoError(t, number(r.ctx, r.source, orders, n))
	}
	awaitState(t, m, "sales.refunds", mirror.StateSynced)
	require.NoError(t, r.target.DropTable(r.ctx, refunds))
	eventually(t, "polls go on", func() bool { return r.has(r.target, refunds) })
	close(release)
	eventually(t, "it catches up", func() bool { return numberOf(r.ctx, r.target, orders) == 5 })
	require.EqualValues(t, 2, stalled.Load(), "only the newest of five states is sent")
}

func TestPassingFailureIsRetriedAndLastingOnePauses(t *testing.T) {
	var trouble refusal
	r := newRig(t, serveEmpty(t, trouble.front))
	testkit.NewTable(t, r.source, refunds)
	const ofOrders = `/register {"name":"orders"`
	trouble.set(http.StatusInternalServerError, ofOrders)
	m := r.mirror(noPolling)
	run(t, m)
	awaitState(t, m, "sales.orders", mirror.StateFailed)
	require.Equal(t, mirror.StateConnected, m.Status().Targets[0].State)
	trouble.clear()
	awaitState(t, m, "sales.orders", mirror.StateSynced)

	trouble.set(http.StatusForbidden, ofOrders)
	require.NoError(t, number(r.ctx, r.source, orders, 1))
	awaitState(t, m, "sales.orders", mirror.StatePaused)
	trouble.clear()
	require.NoError(t, number(r.ctx, r.source, orders, 2))
	require.NoError(t, number(r.ctx, r.source, refunds, 2))
	eventually(t, "its neighbour goes on", func() bool { return numberOf(r.ctx, r.target, refunds) == 2 })
	require.Zero(t, numberOf(r.ctx, r.target, orders))
	require.NoError(t, m.Resume("it", orders))
	awaitState(t, m, "sales.orders", mirror.StateSynced)
	require.Equal(t, 2, numberOf(r.ctx, r.target, orders))
}

func TestPauseEndsByItselfOnceTheCauseHasCleared(t *testing.T) {
	t.Parallel()
	r := newRig(t, testkit.SQLite(t))
	testkit.NewTable(t, r.target, orders)
	m := r.mirror(mirror.WithInterval(10 * time.Millisecond))
	run(t, m)
	awaitState(t, m, "sales.orders", mirror.StatePaused)
	require.NoError(t, r.target.DropTable(r.ctx, orders))
	awaitState(t, m, "sales.orders", mirror.StateSynced)
}

func TestLostReplyIsFoundToHaveApplied(t *testing.T) {
	t.Parallel()
	var lost atomic.Int64
	r := newRig(t, serveEmpty(t, stranger, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/register") {
			lost.Add(1)
			testkit.LoseReply(r, next)
		}
		next.ServeHTTP(w, r)
	}))
	m := r.mirror()
	r.sync(m)
	r.requireSynced(m, orders)
	require.EqualValues(t, 1, lost.Load())
}
