package rest_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func TestPrefixIsInsertedAsGivenAndEscapedOnce(t *testing.T) {
	for prefix, path := range map[string]string{
		"projects/12/catalogs/lake":                         "projects/12/catalogs/lake",
		"/catalogs/main/":                                   "catalogs/main",
		"arn%3Aaws%3As3tables%3Aus-east-1%3A1%3Abucket%2Fb": "arn%3Aaws%3As3tables%3Aus-east-1%3A1%3Abucket%2Fb",
		"main|lake":   "main%7Clake",
		"main%7Clake": "main%7Clake",
		"100% é":      "100%25%20%C3%A9",
	} {
		x := newRig(t, override("prefix", prefix), rewritePath("/v1/"+path+"/", "/v1/"))
		testkit.Load(t, x.open("prefix", "the server's wins"), orders)
		require.Equal(t, "/v1/"+path+"/namespaces/sales/tables/orders", x.last(onLoad).RequestURI)
	}
}

func TestAddressKeepsItsOwnPath(t *testing.T) {
	x := newRig(t, rewritePath("/iceberg/v1/main%7Clake", ""))
	x.open("uri", x.block["uri"]+"/iceberg/v1/main|lake/", "warehouse", "gs+x://a b&c")
	require.Equal(t, "/iceberg/v1/main%7Clake/v1/config?warehouse=gs%2Bx%3A%2F%2Fa%20b%26c", x.last(onConfig).RequestURI)

	err := x.tryOpen("uri", x.block["uri"]+"/v1")
	require.ErrorIs(t, err, catalog.ErrInvalidConfig)
	require.ErrorContains(t, err, "the address before /v1/config")
}

func TestServersDefaultsYieldAndItsOverridesWin(t *testing.T) {
	x := newRig(t, edit(onConfig, func(config object) {
		config["defaults"] = object{"rest-page-size": "7", "header.X-A": "default", "header.X-B": "default"}
		config["overrides"] = object{"header.X-C": "override"}
	}))
	c := x.open("header.X-B", "ours", "header.X-C", "ours")
	testkit.All(t, c.ListTables(t.Context(), sales))
	listed := x.last(`GET .*/tables`)
	require.Equal(t, "pageSize=7&pageToken=", listed.URL.RawQuery)
	require.Equal(t, "default ours override",
		fmt.Sprint(listed.Header.Get("X-A"), " ", listed.Header.Get("X-B"), " ", listed.Header.Get("X-C")))
}

func TestNamespaceSeparatorIsTheServersOrTheUsers(t *testing.T) {
	nested := catalog.Identifier{"sales", "eu", "t"}
	picky := []testkit.Front{when("%1F", answer(http.StatusBadRequest, "text/html", "<h1>Suspicious Path Character</h1>")),
		rewritePath("sales.eu", "sales%1Feu")}

	x := newRig(t, append(picky, override("namespace-separator", "%2E"))...)
	testkit.NewTable(t, x.open(), nested)
	require.ErrorIs(t, second(x.open().LoadTable(t.Context(), catalog.Identifier{"sales.eu", "t"})), catalog.ErrInvalidIdentifier)

	x = newRig(t, picky...)
	testkit.NewTable(t, x.backend, nested)
	require.ErrorContains(t, second(x.open().LoadTable(t.Context(), nested)), "set namespace-separator")
	testkit.Load(t, x.open("namespace-separator", "."), nested)
}

func TestParentsAreCreatedFirst(t *testing.T) {
	x := newRig(t)
	require.NoError(t, x.open().CreateNamespace(t.Context(), catalog.Identifier{"sales", "a", "b"}, nil))
	created := x.requests(`POST .*/namespaces$`)
	require.Len(t, created, 2)
	require.Contains(t, created[0].body, `["sales","a"]`)
	require.Contains(t, created[1].body, `["sales","a","b"]`)
}

func TestNameIsOneSegment(t *testing.T) {
	x, id := newRig(t), catalog.Identifier{"sales", "a/b c+d.e"}
	testkit.NewTable(t, x.open(), id)
	testkit.Load(t, x.open(), id)
	require.Equal(t, "/v1/namespaces/sales/tables/a%2Fb%20c%2Bd.e", x.last("^GET .*/tables/").RequestURI)
}

func TestListingsFollowTokensThatWereNotAskedFor(t *testing.T) {
	x := newRig(t, when(`^GET .*/(tables|namespaces)(\?|$)`, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		r.URL.RawQuery = "pageSize=2&pageToken=" + r.URL.Query().Get("pageToken")
		next.ServeHTTP(w, r)
	}))
	for i := range 6 {
		testkit.NewTable(t, x.backend, catalog.Identifier{"sales", fmt.Sprint("t", i)})
		require.NoError(t, x.backend.CreateNamespace(t.Context(), catalog.Identifier{fmt.Sprint("n", i)}, nil))
	}
	c := x.open()
	require.Len(t, testkit.All(t, c.ListTables(t.Context(), sales)), 7)
	require.Len(t, x.requests(`GET .*/tables`), 4)
	namespaces, err := c.ListNamespaces(t.Context(), nil)
	require.NoError(t, err)
	require.Len(t, namespaces, 7)

	children, err := c.ListNamespaces(t.Context(), sales)
	require.NoError(t, err)
	require.Empty(t, children, "this front also drops the parameter parent")
}

func TestAbsenceIsNeverInferredFromAListing(t *testing.T) {
	x := newRig(t, edit(`^GET .*/(tables|namespaces)(\?|$)`, func(page object) { clear(page) }))
	for _, c := range []catalog.Catalog{x.open(), x.open("lower_case_table_names", "2", "lower_case_database_names", "1")} {
		require.Empty(t, testkit.All(t, c.ListTables(t.Context(), sales)))
		exists, err := c.CheckTableExists(t.Context(), orders)
		require.NoError(t, err)
		require.True(t, exists)
	}
}

func TestHeadIsTrustedOnlyWhereItIsListedAndWorks(t *testing.T) {
	for name, fronts := range map[string][]testkit.Front{
		"listed":              nil,
		"listed, but refused": {when("^HEAD", answer(http.StatusBadRequest, "", ""))},
		"always succeeds":     {when("^HEAD", answer(http.StatusOK, "", "")), noEndpoints},
	} {
		x := newRig(t, fronts...)
		c := x.open()
		for want, id := range map[bool]catalog.Identifier{true: orders, false: {"absent", "absent"}} {
			hasTable, tableErr := c.CheckTableExists(t.Context(), id)
			hasNamespace, namespaceErr := c.CheckNamespaceExists(t.Context(), id[:1])
			require.NoError(t, errors.Join(tableErr, namespaceErr), name)
			require.Equal(t, [2]bool{want, want}, [2]bool{hasTable, hasNamespace}, name)
		}
		require.Equal(t, name == "listed", len(x.requests(onLoad)) == 0, name)
	}
}

func TestUnchangedTableIsNotSentAgain(t *testing.T) {
	var statuses []int
	x := newRig(t, when(onLoad, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		reply := httptest.NewRecorder()
		next.ServeHTTP(reply, r)
		statuses = append(statuses, reply.Code)
		testkit.Relay(w, reply)
	}))
	c := x.open()
	require.NotSame(t, testkit.Load(t, c, orders), testkit.Load(t, c, orders))
	require.NoError(t, testkit.Append(t.Context(), c, orders, 1))
	require.Equal(t, []int64{1}, testkit.Rows(t, testkit.Load(t, c, orders)))
	require.NoError(t, testkit.Append(t.Context(), x.backend, orders, 2))
	require.Equal(t, []int64{1, 2}, testkit.Rows(t, testkit.Load(t, c, orders)))
	require.Equal(t, []int{200, 304, 304, 304, 200}, statuses)
}
