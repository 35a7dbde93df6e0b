package server_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/conformance"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	"github.com/lakedial/lakedial/internal/wire/icebergrest"
	"github.com/lakedial/lakedial/rest/server"
	_ "github.com/lakedial/lakedial/storage/s3"
)

func TestMain(m *testing.M) { conformance.Main(m) }

var orders = catalog.Identifier{"sales", "orders"}

const (
	tables    = "/v1/namespaces/sales/tables"
	theTable  = tables + "/orders"
	oneColumn = `{"type": "struct", "fields": [{"id": 1, "name": "id", "type": "long", "required": false}]}`
)

func second[T any](_ T, err error) error { return err }

// ask sends "METHOD path". header is names and values.
func ask(t *testing.T, h http.Handler, line, body string, header ...string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(line, " ")
	request, reply := httptest.NewRequestWithContext(t.Context(), method, path, strings.NewReader(body)), httptest.NewRecorder()
	for name, value := range testkit.With(nil, header...) {
		request.Header.Set(name, value)
	}
	h.ServeHTTP(reply, request)
	return reply
}

func read[Body any](t *testing.T, reply *httptest.ResponseRecorder) (body Body) {
	t.Helper()
	require.NoError(t, json.Unmarshal(reply.Body.Bytes(), &body), "%s", reply.Body)
	return body
}

func requireRefusal(t *testing.T, reply *httptest.ResponseRecorder, status int, kind string) {
	t.Helper()
	problem := read[icebergrest.ErrorReply](t, reply).Error
	require.Equal(t, [3]any{status, status, kind}, [3]any{reply.Code, problem.Code, problem.Type}, problem.Message)
}

func withOrders(t *testing.T, block map[string]string) catalog.Catalog {
	c := testkit.Open(t, block)
	testkit.NewTable(t, c, orders)
	return c
}

func TestAuthenticationMustBeChosen(t *testing.T) {
	one := server.Single(testkit.Open(t, testkit.Hadoop(t)))
	for want, opts := range map[string][]server.Option{
		"no authentication is chosen": {server.ReadOnly()},
		"keep one":                    {server.AllowAnonymous(), server.WithTokens("t")},
		"not empty":                   {server.WithTokens(os.Getenv("A_VARIABLE_THAT_IS_NOT_SET"))},
		"needs a function":            {server.WithAuthenticator(nil)},
		"absolute locations":          {server.AllowAnonymous(), server.WithAllowedLocations("data")},
	} {
		_, err := server.New(one, opts...)
		require.ErrorIs(t, err, catalog.ErrInvalidConfig)
		require.ErrorContains(t, err, want)
	}
}

func TestEveryRequestIsAuthenticated(t *testing.T) {
	s, err := server.New(server.Single(withOrders(t, testkit.SQLite(t))), server.WithTokens("good"),
		server.WithAuthenticator(func(r *http.Request) (string, error) {
			return "ann", map[string]error{"ann": nil, "bob": catalog.ErrPermissionDenied,
				"": errors.New("hunter2")}[r.Header.Get("X-User")]
		}))
	require.NoError(t, err)
	for _, line := range []string{"GET /v1/config", "DELETE " + theTable, "GET /nowhere"} {
		for _, value := range []string{"", "Bearer", "Bearer bad", "Basic good", "good"} {
			reply := ask(t, s, line, "", "Authorization", value)
			requireRefusal(t, reply, http.StatusUnauthorized, "NotAuthorizedException")
			require.NotContains(t, reply.Body.String(), "hunter2")
		}
	}
	require.Equal(t, http.StatusOK, ask(t, s, "GET "+theTable, "", "Authorization", "bearer good").Code)
	require.Equal(t, http.StatusOK, ask(t, s, "GET "+theTable, "", "X-User", "ann").Code)
	requireRefusal(t, ask(t, s, "GET "+theTable, "", "X-User", "bob"), http.StatusForbidden, "ForbiddenException")
}

func TestEndpointsAreListedExactlyIfTheyAreServed(t *testing.T) {
	full := testkit.Server(t, withOrders(t, testkit.SQLite(t)))
	every := read[icebergrest.ConfigReply](t, ask(t, full, "GET /v1/config", "")).Endpoints
	require.Len(t, every, 28)
	for count, h := range map[int]http.Handler{
		28: full,
		16: testkit.Server(t, withOrders(t, testkit.Hadoop(t))),
		14: testkit.Server(t, withOrders(t, testkit.SQLite(t)), server.ReadOnly()),
	} {
		listed := read[icebergrest.ConfigReply](t, ask(t, h, "GET /v1/config", "")).Endpoints
		require.Len(t, listed, count)
		for _, route := range every {
			reply := ask(t, h, strings.NewReplacer("/{prefix}", "", "{namespace}", "x", "{table}", "x", "{view}",
				"x").Replace(string(route))+"?purgeRequested=true", "{}")
			off := strings.Contains(reply.Body.String(), "UnsupportedOperation") || reply.Code == http.StatusForbidden
			require.Equal(t, !slices.Contains(listed, route), off, "%s: %s", route, reply.Body)
		}
	}
}

func TestReadOnlyServerIsReadOnlyToTheDriver(t *testing.T) {
	backend := withOrders(t, testkit.SQLite(t))
	c := testkit.Open(t, testkit.Listen(t, testkit.Server(t, backend, server.ReadOnly())))
	require.False(t, c.Supports(catalog.FeatureWrite))
	require.ErrorIs(t, testkit.Append(t.Context(), c, orders, 1), catalog.ErrReadOnly)
	require.ErrorIs(t, c.PurgeTable(t.Context(), orders), catalog.ErrReadOnly)
	testkit.RequireTidy(t, testkit.Load(t, c, orders))
}

func TestMistakesGetTheProtocolsErrors(t *testing.T) {
	h := testkit.Server(t, withOrders(t, testkit.SQLite(t)), server.WithMaxRequestBytes(1000))
	for _, tc := range []struct {
		line, body string
		status     int
		kind       string
	}{
		{"GET /", "", 404, "NotFoundException"},
		{"PUT " + theTable, "", 405, "UnsupportedOperationException"},
		{"GET " + tables + "/absent", "", 404, "NoSuchTableException"},
		{"GET " + tables + "/%2E%2E", "", 400, "BadRequestException"},
		{"GET /v1/namespaces/absent/tables", "", 404, "NoSuchNamespaceException"},
		{"GET " + tables + "?pageToken=!", "", 400, "BadRequestException"},
		{"GET " + tables + "?pageSize=0", "", 400, "BadRequestException"},
		{"DELETE " + theTable + "?purgeRequested=maybe", "", 400, "BadRequestException"},
		{"DELETE /v1/namespaces/sales", "", 409, "NamespaceNotEmptyException"},
		{"POST /v1/namespaces", `{"namespace": ["sales"]}`, 409, "AlreadyExistsException"},
		{"POST /v1/namespaces", `{"namespace": ["` + strings.Repeat("x", 1000) + `"]}`, 413, "BadRequestException"},
		{"POST /v1/namespaces/sales/properties", `{"removals": ["a"], "updates": {"a": "b"}}`, 422, "UnprocessableEntityException"},
		{"POST " + tables, `{"name": "t"}`, 400, "BadRequestException"},
		{"POST " + tables, `{"name": "t", "schema": {"type": "struct", "fields": [null]}}`, 400, "BadRequestException"},
		{"POST " + tables, `{"name": "t", "schema": ` + oneColumn +
			`, "partition-spec": {"fields": [{"source-id": 9, "name": "p", "transform": "identity"}]}}`, 400, "BadRequestException"},
		{"POST " + theTable, `{"updates": [`, 400, "BadRequestException"},
		{"POST " + theTable, `{"updates": [{"action": "explode"}]}`, 400, "BadRequestException"},
		{"POST " + theTable, `{"updates": [{"action": "add-schema", "schema": null}]}`, 400, "BadRequestException"},
		{"POST " + theTable, `{"updates": [{"action": "set-current-schema", "schema-id": 9}]}`, 400, "BadRequestException"},
		{"POST " + theTable, `{"identifier": {"namespace": ["sales"], "name": "other"}}`, 400, "BadRequestException"},
		{"POST " + theTable, `{"requirements": [{"type": "assert-current-schema-id", "current-schema-id": 9}]}`, 409,
			"CommitFailedException"},
		{"POST " + theTable, `{"requirements": [{"type": "assert-create"}]}`, 409, "CommitFailedException"},
		{"POST /v1/transactions/commit", `{"table-changes": [{}]}`, 400, "BadRequestException"},
	} {
		t.Run(tc.line, func(t *testing.T) { requireRefusal(t, ask(t, h, tc.line, tc.body), tc.status, tc.kind) })
	}
	requireRefusal(t, ask(t, h, "POST "+theTable, "{}", icebergrest.MarkHeader, "../../escape"), 400, "BadRequestException")
}

func TestOwnFailuresAreNeverCalledRefusals(t *testing.T) {
	var logged testkit.Log
	c := withOrders(t, testkit.With(testkit.SQLite(t), "commit.status-check.total-timeout-ms", "50"))
	h := testkit.Server(t, c, server.WithLogger(slog.New(slog.NewTextHandler(&logged, nil))))
	const change = `{"updates": [{"action": "set-properties", "updates": {"a": "b"}}]}`
	fault := conformance.LoseReply(func() {})
	fault.Blind = true
	faulty := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { h.ServeHTTP(w, r.WithContext(fault.In(r.Context()))) })
	reply := ask(t, faulty, "POST "+theTable, change)
	requireRefusal(t, reply, http.StatusInternalServerError, "CommitStateUnknownException")
	require.Empty(t, reply.Header().Get("Retry-After"))

	require.NoError(t, c.Close())
	reply = ask(t, h, "POST "+theTable, change)
	requireRefusal(t, reply, http.StatusServiceUnavailable, "ServiceUnavailableException")
	require.NotEmpty(t, reply.Header().Get("Retry-After"))
	require.Contains(t, logged.String(), "the catalog is closed")
}

func TestPagesSurviveChangesBetweenThem(t *testing.T) {
	c := withOrders(t, testkit.SQLite(t))
	for _, name := range []string{"a", "b", "c"} {
		testkit.NewTable(t, c, catalog.Identifier{"sales", name})
	}
	page := func(query string) (string, string) {
		got, names := read[icebergrest.Page](t, ask(t, testkit.Server(t, c), "GET "+tables+query, "")), ""
		for _, id := range got.Identifiers {
			names += id.Name + " "
		}
		return names, got.Next
	}
	names, next := page("?pageSize=2")
	require.Equal(t, "a b c orders ", names+next, "with no token, it must not page")
	names, next = page("?pageSize=2&pageToken=")
	require.Equal(t, "a b ", names)
	require.NoError(t, c.DropTable(t.Context(), catalog.Identifier{"sales", "b"}))
	names, next = page("?pageSize=2&pageToken=" + next)
	require.Equal(t, "c orders ", names+next)
}

func TestNewTableUnderAnOldNameHasANewTag(t *testing.T) {
	c := withOrders(t, testkit.Hadoop(t))
	h := testkit.Server(t, c)
	tag := ask(t, h, "GET "+theTable, "").Header().Get("ETag")
	require.Equal(t, http.StatusNotModified, ask(t, h, "GET "+theTable, "", "If-None-Match", `"other", W/`+tag).Code)
	require.NoError(t, c.PurgeTable(t.Context(), orders))
	testkit.NewTable(t, c, orders)
	require.Equal(t, http.StatusOK, ask(t, h, "GET "+theTable, "", "If-None-Match", tag).Code)
}

func TestFieldsThatWeDoNotKnowArePassedOn(t *testing.T) {
	c := withOrders(t, testkit.SQLite(t))
	file := testkit.Load(t, c, orders).MetadataLocation()
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(file, append([]byte(`{"from-the-future":1,`), text[1:]...), 0o600))
	c.Invalidate(orders)
	require.Contains(t, ask(t, testkit.Server(t, c), "GET "+theTable, "").Body.String(), `"from-the-future":1`)
}

type named map[string]catalog.Catalog

func (n named) Catalog(_ context.Context, name string) (catalog.Catalog, error) {
	if c, ok := n[name]; ok {
		return c, nil
	}
	return nil, fmt.Errorf("%w: %s", server.ErrNoSuchCatalog, name)
}

func TestWarehouseChoosesTheCatalog(t *testing.T) {
	catalogs := named{}
	for _, name := range []string{"", "plain", "namespaces", "s3://a/b c", ".cGxhaW4"} {
		catalogs[name] = withOrders(t, testkit.Hadoop(t))
	}
	s, err := server.New(catalogs, server.AllowAnonymous())
	require.NoError(t, err)
	block := testkit.Listen(t, http.StripPrefix("/api/catalog", s))
	block["uri"] += "/api/catalog"
	for name, backend := range catalogs {
		require.Equal(t, testkit.Load(t, backend, orders).Location(),
			testkit.Load(t, testkit.Open(t, testkit.With(block, "warehouse", name)), orders).Location(), name)
	}
	_, err = catalog.Open(testkit.With(block, "warehouse", "absent"))
	require.ErrorIs(t, err, catalog.ErrInvalidConfig)
	require.ErrorContains(t, err, "check warehouse")
}

func TestServerCanStandBeforeAnotherServer(t *testing.T) {
	backend := testkit.SQLite(t)
	inner := testkit.Open(t, testkit.Listen(t, testkit.Server(t, testkit.Open(t, backend))))
	c := testkit.Open(t, testkit.Listen(t, testkit.Server(t, inner, server.WithAllowedLocations(backend["warehouse"]))))
	testkit.NewTable(t, c, orders)
	require.NoError(t, testkit.Append(t.Context(), c, orders, 1))
	require.Equal(t, []int64{1}, testkit.Rows(t, testkit.Load(t, c, orders)))
}
