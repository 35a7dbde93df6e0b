package integration

import (
	"bytes"
	"crypto/rand"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/testing/conformance"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

// emulator is a running GCS or Azure.
type emulator struct {
	server
	keys        map[string]string
	endpointKey string
	root        string // the location of its bucket
}

func (e emulator) folder() string { return e.root + "/" + rand.Text() }

func (e emulator) hadoop(*testing.T) map[string]string {
	return testkit.With(e.keys, "type", "iceberg", "iceberg.catalog.type", "hadoop", "warehouse", e.folder())
}

// behind returns an endpoint that leads to the emulator through a front.
func (e emulator) behind(t *testing.T, front testkit.Front) string {
	proxy := httptest.NewServer(testkit.Behind(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: e.address()}), front))
	t.Cleanup(proxy.Close)
	return strings.Replace(e.keys[e.endpointKey], "http://"+e.address(), proxy.URL, 1)
}

// run holds an emulator to what both clouds must do.
func (e emulator) run(t *testing.T) {
	t.Run("WarehouseIsTheBucket", e.checkWarehouseIsTheBucket) // while that is empty
	t.Run("Storage", func(t *testing.T) { testkit.CheckStorage(t, e.keys, e.folder()) })
	t.Run("Folders", e.checkFolders)
	t.Run("LostCreate", e.checkLostCreate)
	t.Run("Conformance", func(t *testing.T) { conformance.Run(t, conformance.Target{Block: e.hadoop, Appends: 1}) })
}

func (e emulator) checkWarehouseIsTheBucket(t *testing.T) {
	block := testkit.With(e.hadoop(t), "warehouse", e.root+"/")
	c := testkit.Open(t, block)
	testkit.NewTable(t, c, orders)
	require.NoError(t, testkit.Append(t.Context(), c, orders, 1))
	require.Equal(t, []int64{1}, testkit.Rows(t, testkit.Load(t, c, orders)))
	namespaces, err := c.ListNamespaces(t.Context(), nil)
	require.NoError(t, err)
	require.Equal(t, []catalog.Identifier{orders[:1]}, namespaces)
	require.NoError(t, c.PurgeTable(t.Context(), orders))
	require.NoError(t, c.DropNamespace(t.Context(), orders[:1]))
	require.Empty(t, testkit.All(t, testkit.Storage(t, e.keys).List(t.Context(), e.root, "")))

	_, err = catalog.Open(testkit.With(block, "warehouse", strings.Replace(e.root, "lake", "absent", 1)))
	require.ErrorIs(t, err, catalog.ErrInvalidConfig)
	require.ErrorContains(t, err, `"absent" does not exist`)
}

func (e emulator) checkFolders(t *testing.T) {
	ctx, store, dir := t.Context(), testkit.Storage(t, e.keys), e.folder()
	require.NoError(t, store.MakeDir(ctx, dir+"/d"))
	require.ErrorIs(t, store.MakeDir(ctx, dir+"/d"), fs.ErrExist)
	require.ErrorIs(t, second(store.ReadFile(ctx, dir+"/d")), fs.ErrNotExist)
	require.NoError(t, store.WriteFile(ctx, dir+"/d/f", []byte("x")))
	listed := testkit.All(t, store.List(ctx, dir, ""))
	require.Len(t, listed, 1)
	require.True(t, listed[0].Dir)
	require.Len(t, testkit.All(t, store.Walk(ctx, dir)), 1)

	require.ErrorIs(t, store.RemoveDir(ctx, dir+"/d"), fileio.ErrNotEmpty)
	require.NoError(t, store.RemoveDir(ctx, dir+"/d/f"))
	require.NoError(t, second(store.Stat(ctx, dir+"/d/f")), "a file is not removed as a folder")
	require.NoError(t, store.Remove(ctx, dir+"/d/f"))
	require.NoError(t, store.RemoveDir(ctx, dir+"/d"))
	require.Empty(t, testkit.All(t, store.List(ctx, dir, "")))
}

// checkLostCreate strikes the request that is a hadoop table's commit.
func (e emulator) checkLostCreate(t *testing.T) {
	for name, tc := range map[string]struct {
		fault   testkit.Front
		applies bool
	}{
		"the reply is lost": {func(_ http.ResponseWriter, r *http.Request, next http.Handler) { testkit.LoseReply(r, next) }, true},
		"a gateway times out": {func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			next.ServeHTTP(httptest.NewRecorder(), r)
			w.WriteHeader(http.StatusGatewayTimeout)
		}, true},
		"a gateway delivers it twice": {func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			first := r.Clone(r.Context())
			first.Body = io.NopCloser(bytes.NewReader(testkit.Body(r)))
			next.ServeHTTP(httptest.NewRecorder(), first)
			next.ServeHTTP(w, r)
		}, true},
		"it is denied": {func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusForbidden) }, false},
	} {
		var sent atomic.Int32
		c := testkit.Open(t,
			testkit.With(e.hadoop(t), e.endpointKey, e.behind(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if r.ContentLength > 0 && strings.Contains(r.RequestURI, "v2.metadata.json") && sent.Add(1) == 1 {
					tc.fault(w, r, next)
				} else {
					next.ServeHTTP(w, r)
				}
			})))
		testkit.NewTable(t, c, orders)
		err, rows := testkit.Append(t.Context(), c, orders, 1), []int64{}
		if tc.applies {
			require.NoError(t, err, name)
			rows = append(rows, 1)
		} else {
			require.ErrorIs(t, err, catalog.ErrPermissionDenied, name)
			require.NotErrorIs(t, err, catalog.ErrCommitStateUnknown, name)
		}
		require.EqualValues(t, 1, sent.Load(), name)
		loaded := testkit.Load(t, c, orders)
		require.Equal(t, rows, testkit.Rows(t, loaded), name)
		testkit.RequireTidy(t, loaded)
	}
}

// vending returns the block, with no storage keys, of a REST catalog whose tables are on the emulator.
func (e emulator) vending(t *testing.T, authority *testkit.Authority) map[string]string {
	backend := testkit.Open(t, testkit.With(e.keys, "type", "sql", "uri", testkit.SQLite(t)["uri"], "warehouse", e.folder()))
	return testkit.With(testkit.Listen(t, testkit.Behind(testkit.Server(t, backend), authority.Front)), testkit.AuthorityKeys...)
}
