package server_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	"github.com/lakedial/lakedial/internal/wire/icebergrest"
	"github.com/lakedial/lakedial/rest/server"
)

var methods = []string{http.MethodPost, http.MethodGet, http.MethodDelete, http.MethodHead}

// Each request meets a new catalog in memory, with a table and a view. Nothing is wrong with that catalog, so no
// request may get a 5xx, and whatever the request leaves in it must still load.
func FuzzRoutes(f *testing.F) {
	const (
		post, get, remove = uint8(0), uint8(1), uint8(2)

		views   = "/v1/namespaces/sales/views"
		version = `{"version-id":1,"timestamp-ms":1,"schema-id":0,"summary":{},"default-namespace":["sales"],` +
			`"representations":[{"type":"sql","sql":"select 1","dialect":"spark"}]}`
		newView  = `{"name":"recent","schema":` + oneColumn + `,"view-version":` + version + `,"properties":{}}`
		spec     = `{"spec-id":1,"fields":[{"source-id":1,"field-id":1000,"name":"b","transform":"bucket[4]"}]}`
		order    = `{"order-id":1,"fields":[{"source-id":1,"transform":"identity","direction":"asc","null-order":"nulls-first"}]}`
		snapshot = `{"snapshot-id":7,"sequence-number":1,"timestamp-ms":4000000000000,"manifest-list":"mem://lake/w/list.avro",` +
			`"summary":{"operation":"append"}}`
		wider = `{"type":"struct","schema-id":1,"fields":[{"id":1,"name":"id","type":"long","required":false},
			{"id":2,"name":"m","required":false,"type":{"type":"map","key-id":3,"key":"decimal(9,2)","value-id":4,"value":"fixed[2]",
			"value-required":true}}]}`
	)
	for _, seed := range []struct {
		method     uint8
		path, body string
	}{
		{get, "/v1/config?warehouse=w", ""},
		{get, "/v1/.bGFrZQ/namespaces?parent=sales%1Feu&pageSize=1&pageToken=", ""},
		{get, tables + "?pageSize=1", ""},
		{get, theTable + "?snapshots=refs", ""},
		{remove, theTable + "?purgeRequested=true", ""},
		{remove, views + "/recent", ""},
		{post, "/v1/namespaces", `{"namespace":["sales","eu"],"properties":{"location":"mem://lake/w/eu"}}`},
		{post, "/v1/namespaces/sales/properties", `{"updates":{"a":"b"},"removals":["c"]}`},
		{post, "/v1/namespaces/sales/register", `{"name":"r","metadata-location":"mem://lake/w/none.metadata.json","overwrite":true}`},
		{post, "/v1/tables/rename",
			`{"source":{"namespace":["sales"],"name":"orders"},"destination":{"namespace":["sales"],"name":"a/b"}}`},
		{post, tables, `{"name":"t","location":"mem://lake/w/t","schema":` + wider + `,"partition-spec":` + spec + `,"write-order":` +
			order + `,"stage-create":false,"properties":{"format-version":"3"}}`},
		{post, theTable,
			`{"requirements":[{"type":"assert-ref-snapshot-id","ref":"main","snapshot-id":null}],` +
				`"updates":[{"action":"add-snapshot","snapshot":` + snapshot + `},
			{"action":"set-snapshot-ref","ref-name":"main","type":"branch","snapshot-id":7},
			{"action":"remove-snapshots","snapshot-ids":[8]}]}`},
		{post, theTable,
			`{"requirements":[{"type":"assert-current-schema-id","current-schema-id":0}],"updates":[{"action":"add-schema","schema":` +
				wider + `},{"action":"set-current-schema","schema-id":-1},
			{"action":"add-spec","spec":` + spec + `},{"action":"set-default-spec","spec-id":-1},{"action":"add-sort-order","sort-order":` +
				order + `},{"action":"upgrade-format-version","format-version":3}]}`},
		{post, tables + "/staged", `{"requirements":[{"type":"assert-create"}],"updates":[{"action":"add-schema","schema":` + oneColumn +
			`},{"action":"set-current-schema","schema-id":-1},{"action":"set-location","location":"mem://lake/w/s"}]}`},
		{post, "/v1/transactions/commit",
			`{"table-changes":[{"identifier":{"namespace":["sales"],"name":"orders"},"requirements":[],` +
				`"updates":[{"action":"set-properties","updates":{"write.metadata.compression-codec":"gzip"}}]}]}`},
		{post, theTable + "/metrics",
			`{"report-type":"commit-report","table-name":"t","snapshot-id":1,"sequence-number":1,"operation":"append","metrics":{}}`},
		{post, views, strings.Replace(newView, "recent", "other", 1)},
		{post, views + "/recent", `{"updates":[{"action":"add-view-version","view-version":` + strings.Replace(version, "select 1",
			"select 2", 1) + `},{"action":"set-current-view-version","view-version-id":-1}]}`},
	} {
		f.Add(seed.method, seed.path, seed.body)
	}
	f.Fuzz(func(t *testing.T, method uint8, path, body string) {
		target, err := url.ParseRequestURI(path)
		if err != nil {
			return
		}
		var log testkit.Log
		c := testkit.Open(t, map[string]string{"type": "sql", "uri": "jdbc:sqlite::memory:", "warehouse": "mem://lake/w"},
			catalog.WithHTTPClient(testkit.Offline))
		testkit.NewTable(t, c, orders)
		h := testkit.Server(t, c, server.WithLogger(log.Logger()))
		requireStatus(t, http.StatusOK, ask(t, h, "POST "+views, newView))

		request, reply := httptest.NewRequestWithContext(t.Context(), methods[int(method)%len(methods)], "/", strings.NewReader(body)),
			httptest.NewRecorder()
		request.URL = target
		testkit.RequireModest(t, func() { h.ServeHTTP(reply, request) })
		require.Less(t, reply.Code, http.StatusInternalServerError, "%s\n%s", reply.Body, &log)
		if reply.Code >= http.StatusBadRequest && request.Method != http.MethodHead {
			require.Equal(t, reply.Code, read[icebergrest.ErrorReply](t, reply).Error.Code)
		}
		c.Invalidate(nil)
		for _, id := range testkit.All(t, c.ListTables(t.Context(), orders[:1])) {
			testkit.Load(t, c, id)
		}
		for _, id := range testkit.All(t, c.ListViews(t.Context(), orders[:1])) {
			_, err := c.LoadView(t.Context(), id)
			require.NoError(t, err)
		}
	})
}
