package catalog_test

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/conformance"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func spansNamed(w *testkit.Watch, name string) (found tracetest.SpanStubs) {
	for _, s := range w.Spans() {
		if s.Name == name {
			found = append(found, s)
		}
	}
	return found
}

func TestCallIsASpanAMeasurementAndARecord(t *testing.T) {
	w := testkit.NewWatch(t)
	c := testkit.Open(t, testkit.SQLite(t), append(w.Options(), catalog.WithName("lake"))...)
	testkit.NewTable(t, c, orders)
	ctx, request := w.Traces.Tracer("test").Start(t.Context(), "request")
	_, err := c.LoadTable(ctx, orders)
	require.NoError(t, err)
	_, err = c.LoadTable(ctx, catalog.Identifier{"sales", "absent"})
	for range c.ListTables(ctx, orders[:1]) {
		break
	}

	loads := spansNamed(w, "lakedial.LoadTable")
	require.Len(t, loads, 2)
	require.Equal(t, request.SpanContext(), loads[0].Parent)
	require.ElementsMatch(t,
		[]attribute.KeyValue{attribute.String("lakedial.catalog", "lake"), attribute.String("lakedial.backend", "jdbc"),
			attribute.String("lakedial.operation", "LoadTable"), attribute.String("lakedial.identifier", "sales.orders")},
		loads[0].Attributes)
	require.Equal(t, []codes.Code{codes.Unset, codes.Error}, []codes.Code{loads[0].Status.Code, loads[1].Status.Code})
	require.Equal(t, err.Error(), loads[1].Status.Description)
	require.Len(t, spansNamed(w, "lakedial.ListTables"), 1)
	require.Len(t, spansNamed(w, "lakedial.Open"), 1)

	require.EqualValues(t, 2, w.Count("lakedial.call.duration", "lakedial.catalog", "lake", "lakedial.operation", "LoadTable"))
	require.EqualValues(t, 1, w.Count("lakedial.call.duration", "error.type", "not_found"))
	require.EqualValues(t, 1, w.Count("lakedial.cache.lookups", "lakedial.cache", "table", "lakedial.outcome", "hit"))
	require.Equal(t, testkit.Stats(c, "table").Bytes, w.Count("lakedial.cache.usage"))
	require.Regexp(t, `level=DEBUG .*catalog=lake operation=LoadTable identifier=sales.absent took=.* error=`, w.String())
	require.NoError(t, c.Close())
	require.Zero(t, w.Count("lakedial.cache.lookups"), "the provider has let go of the catalog")
}

func TestCommitsAreCountedByHowTheyEnd(t *testing.T) {
	w, block := testkit.NewWatch(t), testkit.With(testkit.SQLite(t), "commit.status-check.total-timeout-ms", "200")
	ctx, c, rival := t.Context(), testkit.Open(t, block, w.Options()...), testkit.Open(t, block)
	testkit.NewTable(t, rival, orders)
	overtaken := false
	_, err := catalog.Transact(ctx, c, orders, func(ctx context.Context, tx *catalog.Tx) error {
		if !overtaken {
			overtaken = true
			require.NoError(t, testkit.Append(ctx, rival, orders, 1))
		}
		return tx.Append(ctx, testkit.Reader(2), nil)
	})
	require.NoError(t, err)
	require.NoError(t, testkit.Append(conformance.LoseReply(func() {}).In(ctx), c, orders, 3))
	lost := &conformance.Fault{Intercept: func(func() error) error { return conformance.ErrCut }}
	require.ErrorIs(t, testkit.Append(lost.In(ctx), c, orders, 4), catalog.ErrCommitStateUnknown)

	for outcome, want := range map[string][]int64{"applied": {2, 1}, "refused": {1, 0}, "unknown": {1, 1}} {
		require.Equal(t, want, []int64{w.Count("lakedial.commits", "lakedial.outcome", outcome),
			w.Count("lakedial.status_checks", "lakedial.outcome", outcome)}, outcome)
	}
	require.EqualValues(t, 1, w.Count("lakedial.commits", "error.type", "commit_failed"))
	require.EqualValues(t, 1, w.Count("lakedial.retries", "lakedial.reason", "conflict"))
	commits, checks := spansNamed(w, "lakedial.CommitTable"), spansNamed(w, "lakedial.StatusCheck")
	require.Equal(t, commits[3].SpanContext, checks[1].Parent)
	require.Regexp(t, "level=WARN .*operation=CommitTable .*commit state unknown", w.String())
}

func TestRetriesAndRenewalsAreCounted(t *testing.T) {
	var busyServer, busyStore atomic.Bool
	once := func(busy *atomic.Bool) testkit.Front {
		return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if busy.Swap(false) {
				w.WriteHeader(http.StatusServiceUnavailable)
			} else {
				next.ServeHTTP(w, r)
			}
		}
	}
	keys, authority, w := testkit.S3(t, once(&busyStore)), &testkit.Authority{Life: time.Hour}, testkit.NewWatch(t)
	behind := testkit.Open(t, testkit.With(keys, "type", "sql", "uri", testkit.SQLite(t)["uri"], "warehouse", "s3://lake/w"))
	testkit.NewTable(t, behind, orders)
	block := testkit.With(keys, "type", "rest", "credential", "id:secret", "uri",
		testkit.Listen(t, testkit.Behind(testkit.Server(t, behind), authority.Front, once(&busyServer)))["uri"])
	c := testkit.Open(t, block, w.Options()...)
	authority.Revoke()
	busyServer.Store(true)
	loaded := testkit.Load(t, c, orders)
	busyStore.Store(true)
	_, err := testkit.FS(t, loaded).Open(loaded.MetadataLocation() + ".absent")
	require.Error(t, err)

	require.EqualValues(t, 1, w.Count("lakedial.retries", "lakedial.reason", "request"))
	require.EqualValues(t, 1, w.Count("lakedial.retries", "lakedial.reason", "storage"))
	require.Equal(t, "lakedial.retry", spansNamed(w, "lakedial.LoadTable")[0].Events[0].Name)
	require.EqualValues(t, 2, w.Count("lakedial.credential.renewals"))
	require.Len(t, spansNamed(w, "lakedial.RenewCredential"), 2)

	_, err = catalog.Open(testkit.With(block, "credential", "id:wrong"), w.Options()...)
	require.ErrorIs(t, err, catalog.ErrUnauthenticated)
	require.EqualValues(t, 1, w.Count("lakedial.credential.renewals", "error.type", "unauthenticated"))
}

func TestCatalogWithNoSinkRecordsNothing(t *testing.T) {
	w := testkit.NewWatch(t)
	ctx, request := w.Traces.Tracer("test").Start(t.Context(), "request")
	c := testkit.Open(t, testkit.SQLite(t))
	testkit.NewTable(t, c, orders)
	require.NoError(t, testkit.Append(conformance.LoseReply(func() {}).In(ctx), c, orders, 1))
	request.End()
	require.False(t, strings.Contains(w.Text(), "lakedial"), w.Text())
}
