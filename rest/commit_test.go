package rest_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/apache/iceberg-go/view"
	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func failures() map[string]testkit.Front {
	return map[string]testkit.Front{
		"500": refuse(500, "CommitStateUnknownException", "x"), "502": answer(502, "text/html", "<h1>Bad Gateway</h1>"),
		"503": refuse(503, "x", "x"), "504": answer(504, "", ""), "dropped": drop,
		"a page": answer(200, "text/html", "<h1>Welcome</h1>"), "half a reply": answer(200, "application/json", `{"metadata": {"form`),
	}
}

func TestAppliedCommitIsFoundAfterAnyFailure(t *testing.T) {
	for name, failure := range failures() {
		x := newRig(t, when(onCommit, after(failure)))
		c := x.open()
		require.NoError(t, testkit.Append(t.Context(), c, orders, 1), name)
		require.NoError(t, second(catalog.Transact(t.Context(), c, orders, func(_ context.Context, tx *catalog.Tx) error {
			return tx.UpdateSchema(true, false).AddColumn([]string{"note"}, iceberg.PrimitiveTypes.String, "", false, nil).Commit()
		})), name)
		require.Len(t, x.requests(onCommit), 2, name)
		x.holds(1)
	}
}

func TestUpgradeOfTheFormatIsAConflictOnThePlainProtocol(t *testing.T) {
	c := testkit.Open(t, serving(t, testkit.Behind(new(served).server(t, testkit.SQLite(t)), plain)))
	testkit.NewTable(t, c, orders, table.PropertyFormatVersion, "1")
	require.NoError(t, testkit.Append(t.Context(), c, orders, 1))
	for _, version := range []int{2, 3} {
		runs := 0
		require.NoError(t, second(catalog.Transact(t.Context(), c, orders, func(ctx context.Context, tx *catalog.Tx) error {
			if runs++; runs == 1 {
				upgrade := []table.Update{table.NewUpgradeFormatVersionUpdate(version)}
				_, _, err := c.CommitTable(ctx, orders, nil, upgrade)
				require.NoError(t, err)
			}
			return tx.Append(ctx, testkit.Reader(int64(version)), nil)
		})))
		require.Equal(t, 2, runs)
	}
	require.Equal(t, []int64{1, 2, 3}, testkit.Rows(t, testkit.Load(t, c, orders)))
}

func TestCommitThatMayStillArriveIsUnknownAndNotSentAgain(t *testing.T) {
	for name, failure := range failures() {
		x := newRig(t, when(onCommit, failure))
		require.NoError(t, second(catalog.Transact(t.Context(), x.backend, orders, func(_ context.Context, tx *catalog.Tx) error {
			return tx.SetProperties(iceberg.Properties{"commit.status-check.total-timeout-ms": "100"})
		})))
		err := testkit.Append(t.Context(), x.open(), orders, 1)
		require.ErrorIs(t, err, catalog.ErrCommitStateUnknown, name)
		require.NotErrorIs(t, err, catalog.ErrCommitFailed, name)
		require.Len(t, x.requests(onCommit), 1, name)
		require.Len(t, testkit.Files(t, testkit.Load(t, x.backend, orders)), 2+3, name)
	}
}

func TestConflictWithItselfIsNotBelieved(t *testing.T) {
	x := newRig(t, when(onCommit, after(refuse(http.StatusConflict, "CommitFailedException", "a proxy sent it twice"))))
	require.NoError(t, testkit.Append(t.Context(), x.open(), orders, 1))
	x.holds(1)
}

func TestCurrentSnapshotOfMinusOneMeansNone(t *testing.T) {
	for _, version := range []string{"1", "2"} {
		x := newRig(t, edit(`^GET .*/empty$`, func(loaded object) { loaded["metadata"].(object)["current-snapshot-id"] = -1 }))
		id := catalog.Identifier{"sales", "empty"}
		testkit.NewTable(t, x.backend, id, "format-version", version)
		require.NoError(t, testkit.Append(t.Context(), x.open(), id, 1), version)
		sent := x.last(`^POST .*/empty$`).body
		require.Contains(t, sent, `"ref":"main","snapshot-id":null`)
		require.NotContains(t, sent, "parent-snapshot-id")
		require.Equal(t, []int64{1}, testkit.Rows(t, testkit.Load(t, x.backend, id)))
	}
}

func TestLostRefusalIsProvenInFormatV1(t *testing.T) {
	var x *rig
	old := catalog.Identifier{"sales", "v1"}
	x = newRig(t, when(`^POST .*/v1$`, inTurn(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		assert.NoError(t, testkit.Append(r.Context(), x.backend, old, 2))
		drop(w, r, next)
	})))
	testkit.NewTable(t, x.backend, old, "format-version", "1")
	require.NoError(t, testkit.Append(t.Context(), x.backend, old, 1))
	require.NoError(t, testkit.Append(t.Context(), x.open(), old, 3))
	require.Equal(t, []int64{1, 2, 3}, testkit.Rows(t, testkit.Load(t, x.backend, old)))
}

func TestCommitIsSentAgainOnlyWhereTheServerInvitesThat(t *testing.T) {
	keyed := edit(onConfig, func(config object) { config["idempotency-key-lifetime"] = "PT30M" })
	for name, tc := range map[string]struct {
		front, config testkit.Front
		sent          int
	}{
		"throttled":         {inTurn(refuse(429, "x", "x", "Retry-After", "0")), pass, 2},
		"throttled by Glue": {inTurn(refuse(400, "", "Rate exceeded", "X-Amzn-ErrorType", "ThrottlingException:http://x")), pass, 2},
		"asked to":          {inTurn(refuse(503, "x", "x", "Retry-After", "0")), pass, 2},
		"asked to, in vain": {inTurn(after(refuse(503, "x", "x", "Retry-After", "0"))), pass, 1},
		"with a key":        {inTurn(drop, refuse(502, "x", "x")), keyed, 3},
	} {
		x := newRig(t, tc.config, when(onCommit, tc.front))
		require.NoError(t, testkit.Append(t.Context(), x.open(), orders, 1), name)
		x.holds(1)
		sent := x.requests(onCommit)
		require.Len(t, sent, tc.sent, name)
		key := sent[0].Header.Get("Idempotency-Key")
		require.Equal(t, key, sent[len(sent)-1].Header.Get("Idempotency-Key"), name)
		if name != "with a key" {
			require.Empty(t, key, name)
			continue
		}
		require.EqualValues(t, 7, uuid.MustParse(key).Version())
		require.NoError(t, x.open().DropTable(t.Context(), orders))
		require.NotContains(t, []string{"", key}, x.last("^DELETE").Header.Get("Idempotency-Key"))
	}
}

func TestRefusalOfARepeatIsNotBelieved(t *testing.T) {
	x := newRig(t, when(onCommit,
		inTurn(refuse(503, "x", "x", "Retry-After", "0"), refuse(409, "CommitFailedException", "the first is in progress"))))
	require.ErrorIs(t, testkit.Append(t.Context(), x.open("commit.status-check.total-timeout-ms", "500"), orders, 1),
		catalog.ErrCommitStateUnknown)
	require.Len(t, x.requests(onCommit), 2)
}

func TestTableThatWasThereBeforeIsNotTakenForOurs(t *testing.T) {
	x := newRig(t, when(onCreate, after(drop)))
	require.NoError(t, testkit.Append(t.Context(), x.backend, orders, 1))
	require.ErrorIs(t, second(x.open().CreateTable(t.Context(), orders, testkit.Schema())), catalog.ErrCommitStateUnknown)
}

func TestLostRepliesToNamespaceAndViewChanges(t *testing.T) {
	c, ns := newRig(t, when(`^(POST|DELETE)`, after(drop))).open(), catalog.Identifier{"other"}
	require.NoError(t, c.CreateNamespace(t.Context(), ns, iceberg.Properties{"a": "1"}))
	require.NoError(t, second(c.UpdateNamespaceProperties(t.Context(), ns, []string{"a"}, iceberg.Properties{"b": "2"})))
	require.NoError(t, c.DropNamespace(t.Context(), ns))

	id := catalog.Identifier{"sales", "v"}
	query := func(sql string) *view.Version {
		version, err := view.NewVersionFromSQL(1, 0, sql, sales)
		require.NoError(t, err)
		return version
	}
	require.NoError(t, second(c.CreateView(t.Context(), id, query("SELECT 1"), testkit.Schema())))
	updated, err := c.UpdateView(t.Context(), id, nil,
		[]view.Update{view.NewAddViewVersionUpdate(query("SELECT 2")), view.NewSetCurrentVersionUpdate(-1)})
	require.NoError(t, err)
	require.Equal(t, "SELECT 2", updated.CurrentVersion().Representations[0].Sql)
}

// Each writer appends its rows, and adds one to a counter for each, which only our server's additions protect.
func TestTwoReplicasLandEachCommitOnceThoughRepliesAreDropped(t *testing.T) {
	const writers, each = 8, 6
	backend := testkit.SQLite(t)
	direct := testkit.Open(t, backend)
	testkit.NewTable(t, direct, orders, table.MetadataPreviousVersionsMaxKey, "1000")
	replicas := []http.Handler{testkit.Server(t, testkit.Open(t, backend)), testkit.Server(t, testkit.Open(t, backend))}
	var (
		mu      sync.Mutex
		random  = rand.New(rand.NewPCG(1, 2))
		dropped atomic.Int32
	)
	block := testkit.Listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		replica, lose := replicas[random.IntN(2)], random.IntN(4) == 0
		mu.Unlock()
		if lose {
			dropped.Add(1)
			testkit.LoseReply(r, replica)
		}
		replica.ServeHTTP(w, r)
	}))

	errs, want := make([]error, writers), []int64{}
	var group sync.WaitGroup
	for i := range int64(writers) {
		c := testkit.Open(t, testkit.With(block, "rest.client.max-retries", "20"))
		for n := range int64(each) {
			want = append(want, i*each+n)
		}
		group.Go(func() {
			for n := range int64(each) {
				errs[i] = errors.Join(errs[i], testkit.Append(t.Context(), c, orders, i*each+n),
					second(catalog.Transact(t.Context(), c, orders, increment)))
			}
		})
	}
	group.Wait()
	require.NoError(t, errors.Join(errs...))
	require.Greater(t, dropped.Load(), int32(writers*each/2))
	loaded := testkit.Load(t, direct, orders)
	require.Equal(t, want, testkit.Rows(t, loaded))
	require.Equal(t, writers*each, loaded.Properties().GetInt("count", 0))
	testkit.RequireTidy(t, loaded)
}

func increment(_ context.Context, tx *catalog.Tx) error {
	now, err := tx.StagedTable()
	if err != nil {
		return err
	}
	return tx.SetProperties(iceberg.Properties{"count": strconv.Itoa(now.Properties().GetInt("count", 0) + 1)})
}
