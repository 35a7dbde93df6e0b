package rest_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	"github.com/lakedial/lakedial/internal/wire/icebergrest"
)

const statusTimeout = "commit.status-check.total-timeout-ms"

// pinned is a rig's backend and a client of it, with our server's additions left on.
func pinned(t *testing.T, fronts ...testkit.Front) (backend, c catalog.Catalog) {
	backend = testkit.Open(t, testkit.SQLite(t))
	testkit.NewTable(t, backend, orders)
	return backend, testkit.Open(t,
		testkit.With(testkit.Listen(t, testkit.Behind(testkit.Server(t, backend), fronts...)), statusTimeout, "500"))
}

// blinding answers the first commit with reply, and fails that many loads after it.
func blinding(loads int32, reply testkit.Front) []testkit.Front {
	var left atomic.Int32
	return []testkit.Front{
		when(`^POST .*/(orders|commit)$`, inTurn(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			left.Store(loads)
			reply(w, r, next)
		})),
		when("^GET .*/tables/", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if left.Add(-1) >= 0 {
				next = testkit.Behind(next, refuse(503, "x", "x"))
			}
			next.ServeHTTP(w, r)
		}),
	}
}

func TestRefusalIsNotBelievedUntilALookSucceeds(t *testing.T) {
	for _, status := range []int{409, 400, 422} {
		resent := after(refuse(status, "x", "a proxy sent it twice"))
		x := newRig(t, blinding(2, resent)...)
		require.NoError(t, testkit.Append(t.Context(), x.open("rest.client.max-retries", "0"), orders, 1), status)
		x.holds(1)

		x = newRig(t, blinding(1000, resent)...)
		err := testkit.Append(t.Context(), x.open(statusTimeout, "100"), orders, 1)
		require.ErrorIs(t, err, catalog.ErrCommitStateUnknown, status)
		require.NotErrorIs(t, err, catalog.ErrCommitFailed, status)
		x.holds(1)
	}

	x := newRig(t, blinding(2, refuse(409, "CommitFailedException", "a true conflict"))...)
	require.NoError(t, testkit.Append(t.Context(), x.open("rest.client.max-retries", "0"), orders, 1))
	require.Len(t, x.requests(onCommit), 2)
	x.holds(1)
}

func TestRefusalOfATransactionIsNotBelievedWithoutALook(t *testing.T) {
	x := newRig(t, blinding(1000, after(refuse(409, "CommitFailedException", "a proxy sent it twice")))...)
	ids := []catalog.Identifier{orders, {"sales", "refunds"}}
	testkit.NewTable(t, x.backend, ids[1])
	var commits []table.TableCommit
	for _, id := range ids {
		tx := testkit.Load(t, x.backend, id).NewTransaction()
		require.NoError(t, tx.Append(t.Context(), testkit.Reader(1), nil))
		commit, err := tx.TableCommit()
		require.NoError(t, err)
		commits = append(commits, commit)
	}
	require.ErrorIs(t, x.open(statusTimeout, "100").CommitTransaction(t.Context(), commits), catalog.ErrCommitStateUnknown)
	x.holds(1)
}

func TestChangeWithNoSnapshotThatAProxyResendsLandsOnce(t *testing.T) {
	backend, c := pinned(t, when(onCommit, inTurn(after(pass))))
	require.NoError(t, second(catalog.Transact(t.Context(), c, orders, increment)))
	require.Equal(t, "1", testkit.Load(t, backend, orders).Properties()["count"])
}

func stripping(w http.ResponseWriter, r *http.Request, next http.Handler) {
	r.Header.Del(icebergrest.BaseHeader)
	r.Header.Del(icebergrest.MarkHeader)
	next.ServeHTTP(w, r)
}

func TestStrippedHeadersDoubleNoCommit(t *testing.T) {
	backend, c := pinned(t, stripping, when(onCommit, inTurn(after(drop))))
	require.NoError(t, second(catalog.Transact(t.Context(), c, orders, increment)))
	require.Equal(t, "1", testkit.Load(t, backend, orders).Properties()["count"])
}

func TestStrippedHeadersCostALateCommitNoFile(t *testing.T) {
	var backend, c catalog.Catalog
	late := make(chan func(), 1)
	backend, c = pinned(t, stripping, when(onCommit, inTurn(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		body, kept := testkit.Body(r), r.Clone(context.WithoutCancel(r.Context()))
		kept.Body = io.NopCloser(bytes.NewReader(body))
		late <- func() { next.ServeHTTP(httptest.NewRecorder(), kept) }
		assert.NoError(t, second(catalog.Transact(r.Context(), backend, orders, increment)))
		w.WriteHeader(http.StatusGatewayTimeout)
	})))
	require.ErrorIs(t, testkit.Append(t.Context(), c, orders, 1), catalog.ErrCommitStateUnknown)
	(<-late)()
	require.Equal(t, []int64{1}, testkit.Rows(t, testkit.Load(t, backend, orders)))
}
