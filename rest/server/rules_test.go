package server_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	"github.com/lakedial/lakedial/internal/wire/icebergrest"
	"github.com/lakedial/lakedial/rest/server"
)

type allowing func(server.Privilege, server.Resource) (bool, error)

func (f allowing) Allows(_ context.Context, _ server.Caller, p server.Privilege, on server.Resource) (bool, error) {
	return f(p, on)
}

const renaming = `{"source": {"namespace": ["n"], "name": "t"}, "destination": {"namespace": ["m"], "name": "u"}}`

// ruled is each request, and exactly what it must need. The path names c.n.t.
var ruled = []struct {
	route              icebergrest.Route
	query, body, needs string
}{
	{icebergrest.Config, "?warehouse=c", "", "list c"},
	{icebergrest.ListNamespaces, "", "", "list c"},
	{icebergrest.ListNamespaces, "?parent=n%1Fm", "", "list c.n.m"},
	{icebergrest.LoadNamespace, "", "", "list c.n"},
	{icebergrest.NamespaceExists, "", "", "list c.n"},
	{icebergrest.CreateNamespace, "", `{"namespace": ["n", "m"]}`, "create c.n.m"},
	{icebergrest.DropNamespace, "", "", "drop c.n"},
	{icebergrest.UpdateNamespace, "", "{}", "admin c.n"},
	{icebergrest.ListTables, "", "", "list c.n"},
	{icebergrest.LoadTable, "", "", "read c.n.t"},
	{icebergrest.TableExists, "", "", "list c.n.t"},
	{icebergrest.ReportMetrics, "", "{}", "read c.n.t"},
	{icebergrest.LoadCredentials, "", "", "read c.n.t"},
	{icebergrest.PlanScan, "", "{}", "read c.n.t"},
	{icebergrest.FetchPlan, "", "", "read c.n.t"},
	{icebergrest.CancelPlan, "", "", "read c.n.t"},
	{icebergrest.FetchTasks, "", "{}", "read c.n.t"},
	{icebergrest.CreateTable, "", `{"name": "t"}`, "create c.n.t"},
	{icebergrest.CommitTable, "", "{}", "write c.n.t, read c.n.t"},
	{icebergrest.CommitTable, "", `{"requirements": [{"type": "assert-create"}]}`, "create c.n.t, write c.n.t, read c.n.t"},
	{icebergrest.DropTable, "", "", "drop c.n.t"},
	{icebergrest.DropTable, "?purgeRequested=True", "", "drop c.n.t, write c.n.t"},
	{icebergrest.RegisterTable, "", `{"name": "t"}`, "create c.n.t, read c.n.t, admin c"},
	{icebergrest.RegisterTable, "", `{"name": "t", "overwrite": true}`, "create c.n.t, read c.n.t, write c.n.t, drop c.n.t, admin c"},
	{icebergrest.RenameTable, "", renaming, "drop c.n.t, read c.n.t, write c.n.t, create c.m.u"},
	{icebergrest.CommitTransaction, "", "{}", "list c"},
	{icebergrest.CommitTransaction, "", `{"table-changes": [{"identifier": {"namespace": ["n"], "name": "t"}},
		{"identifier": {"namespace": ["m"], "name": "u"}, "requirements": [{"type": "assert-create"}]}]}`,
		"write c.n.t, read c.n.t, create c.m.u, write c.m.u, read c.m.u"},
	{icebergrest.ListViews, "", "", "list c.n"},
	{icebergrest.LoadView, "", "", "read c.n.t"},
	{icebergrest.ViewExists, "", "", "list c.n.t"},
	{icebergrest.CreateView, "", `{"name": "t"}`, "create c.n.t"},
	{icebergrest.RegisterView, "", `{"name": "t"}`, "create c.n.t, read c.n.t, admin c"},
	{icebergrest.UpdateView, "", "{}", "write c.n.t, read c.n.t"},
	{icebergrest.DropView, "", "", "drop c.n.t"},
	{icebergrest.RenameView, "", renaming, "drop c.n.t, read c.n.t, write c.n.t, create c.m.u"},
}

// With no catalog behind the server, 404 shows that a request got as far as looking for one, and 403 that it did not.
func TestEveryRouteChecksEveryNameBeforeTheCatalogIsAsked(t *testing.T) {
	var held []string
	s, err := server.New(named{}, server.AllowAnonymous(),
		server.WithAuthorizer(allowing(func(p server.Privilege, on server.Resource) (bool, error) {
			return slices.Contains(held, fmt.Sprint(p, " ", on)), nil
		})))
	require.NoError(t, err)
	walked := map[icebergrest.Route]bool{}
	for _, tc := range ruled {
		line := strings.NewReplacer("{prefix}", "c", "{namespace}", "n", "{table}", "t", "{view}", "t").Replace(string(tc.route)) + tc.query
		needs := strings.Split(tc.needs, ", ")
		held, walked[tc.route] = needs, true
		require.Equal(t, http.StatusNotFound, ask(t, s, line, tc.body).Code, line)
		for i := range needs {
			held = slices.Delete(slices.Clone(needs), i, i+1)
			require.Equal(t, http.StatusForbidden, ask(t, s, line, tc.body).Code, "%s without %s", line, needs[i])
		}
	}
	require.Equal(t, walked, server.Ruled(), "each route needs a rule, and a line in this test")
}

func TestOneCatalogIsNotOpenedByAGrantOnAnother(t *testing.T) {
	c := testkit.Open(t, testkit.Hadoop(t), catalog.WithName("lake"))
	g := newGateway(t, server.Single(c), testkit.Grants{"ann": {testkit.Grant("lake", mayRead)}, "bob": {testkit.Grant("sandbox", isBoss)}})
	requireStatus(t, http.StatusOK, g.as("ann", "GET /v1/namespaces", ""))
	requireStatus(t, http.StatusForbidden, g.as("bob", "GET /v1/sandbox/namespaces", ""))
}

func TestFailingAuthorizerAllowsNothing(t *testing.T) {
	c := withOrders(t, testkit.SQLite(t))
	h := testkit.Server(t, c, server.WithAuthorizer(allowing(func(server.Privilege, server.Resource) (bool, error) {
		return true, errors.Join(catalog.ErrNoSuchTable, errors.New("hunter2"))
	})))
	reply := ask(t, h, "DELETE "+theTable, "")
	requireRefusal(t, reply, http.StatusServiceUnavailable, "ServiceUnavailableException")
	require.NotContains(t, reply.Body.String(), "hunter2")
	testkit.Load(t, c, orders)
}

func TestRefusalIsTheSameWhetherOrNotTheNameExists(t *testing.T) {
	c := withOrders(t, testkit.SQLite(t))
	testkit.NewTable(t, c, catalog.Identifier{"sales", "there"})
	testkit.NewTable(t, c, catalog.Identifier{"there", "t"})
	g := newGateway(t, named{"lake": c, "there": c}, testkit.Grants{"ann": {testkit.Grant("lake/sales:orders", isBoss)}})
	for _, request := range [][2]string{
		{"GET /v1/config?warehouse=NAME"}, {"GET /v1/NAME/namespaces"}, {"GET /v1/lake/namespaces?parent=NAME"},
		{"HEAD /v1/lake/namespaces/NAME"}, {"GET /v1/lake/namespaces/NAME/tables"}, {"POST /v1/lake/namespaces", `{"namespace": ["NAME"]}`},
		{"HEAD " + lakeTables + "/NAME"}, {"GET " + lakeTables + "/NAME"}, {"POST " + lakeTables, newTable("NAME", false)},
		{"POST /v1/lake/tables/rename",
			`{"source": {"namespace": ["sales"], "name": "orders"}, "destination": {"namespace": ["sales"], "name": "NAME"}}`},
	} {
		answer := func(name string) string {
			reply := g.as("ann", strings.ReplaceAll(request[0], "NAME", name), strings.ReplaceAll(request[1], "NAME", name))
			requireStatus(t, http.StatusForbidden, reply)
			return strings.ReplaceAll(reply.Body.String(), name, "NAME")
		}
		require.Equal(t, answer("there"), answer("absent"))
	}
}

func TestListingsShowOnlyWhatTheCallerMaySee(t *testing.T) {
	ctx, c := t.Context(), withOrders(t, testkit.SQLite(t))
	for _, id := range []catalog.Identifier{{"sales", "a"}, {"sales", "p"}, {"sales", "z"}, {"sales", "eu", "t"}, {"sales", "us", "t"},
		{"hr", "pay"}} {
		testkit.NewTable(t, c, id)
	}
	require.NoError(t, second(c.UpdateNamespaceProperties(ctx, orders[:1], nil, map[string]string{"owner": "bob"})))
	g := newGateway(t, named{"lake": c}, testkit.Grants{
		"ann": {testkit.Grant("lake/sales:orders", mayRead), testkit.Grant("lake/sales:z", mayList),
			testkit.Grant("lake/sales/eu", mayRead)},
		"bob": {testkit.Grant("lake/sales", mayRead)},
	})
	ann := g.open("ann")
	for parent, want := range map[string]catalog.Identifier{"": {"sales"}, "sales": {"sales", "eu"}} {
		got, err := ann.ListNamespaces(ctx, strings.Fields(parent))
		require.NoError(t, err)
		require.Equal(t, []catalog.Identifier{want}, got)
	}
	require.Equal(t, []catalog.Identifier{orders, {"sales", "z"}}, testkit.All(t, ann.ListTables(ctx, orders[:1])))
	require.ErrorIs(t, second(ann.LoadTable(ctx, catalog.Identifier{"sales", "z"})), catalog.ErrPermissionDenied)

	reply := g.as("ann", "GET "+lakeTables+"?pageSize=1&pageToken=", "")
	require.Equal(t, "b3JkZXJz", read[icebergrest.Page](t, reply).Next, "orders, and not a hidden name")
	require.Equal(t, []string{"ann list lake.sales true", "ann list lake.sales false"}, g.trail(reply))

	require.NotContains(t, g.as("ann", "GET /v1/lake/namespaces/sales", "").Body.String(), "owner")
	require.Contains(t, g.as("bob", "GET /v1/lake/namespaces/sales", "").Body.String(), "owner")
}

func TestListingThatFailsShowsNoHiddenName(t *testing.T) {
	block := testkit.SQLite(t)
	exact := withOrders(t, block)
	for _, id := range []catalog.Identifier{{"sales", "layoffs"}, {"sales", "Layoffs"}, {"sales", "layoffs2", "t"},
		{"sales", "Layoffs2", "t"}} {
		testkit.NewTable(t, exact, id)
	}
	g := newGateway(t, named{"lake": testkit.Open(t, testkit.With(block, "lower_case_meta_names", "true"))},
		testkit.Grants{"ann": {testkit.Grant("lake/sales:orders", mayRead)}})
	for _, path := range []string{lakeTables, "/v1/lake/namespaces?parent=sales"} {
		reply := g.as("ann", "GET "+path, "")
		require.NotContains(t, reply.Body.String(), "ayoffs")
		requireRefusal(t, reply, http.StatusInternalServerError, "InternalServerError")
	}
	require.Contains(t, g.log.String(), "Layoffs")
}

func TestGrantsReachExactlyWhatTheyName(t *testing.T) {
	policy := testkit.Grants{"ann": {
		testkit.Grant("lake/sales:orders", mayWrite), testkit.Grant("lake/hr/eu", mayCreate, mayDrop), testkit.Grant("own",
			isBoss), testkit.Grant("*/public", mayRead),
	}}.Policy(t)
	for on, want := range map[string]string{
		"lake": "list", "lake/sales": "list", "lake/sales:orders": "list read write", "lake/sales:Orders": "", "lake/sales:orders2": "",
		"lake/sales/orders": "", "lake/sales/orders:t": "", "lake/sales/x:orders": "", "lake/sales.orders": "", "other/sales:orders": "",
		"lake/hr": "list", "lake/hr:eu": "", "lake/hr/eu": "list create drop", "lake/hr/eu/de:t": "list create drop", "lake/hr/europe": "",
		"own/a:b": "list read write create drop admin", "other/public:t": "list read", "*/sales:orders": "",
	} {
		var got []string
		for _, p := range []server.Privilege{mayList, mayRead, mayWrite, mayCreate, mayDrop, isBoss} {
			allowed, err := policy.Allows(t.Context(), server.Caller{Name: "ann"}, p, testkit.Grant(on).Resource)
			require.NoError(t, err)
			if allowed {
				got = append(got, string(p))
			}
		}
		require.Equal(t, want, strings.Join(got, " "), on)
	}
}

func TestMistakesInAPolicyAreNamed(t *testing.T) {
	role := func(g server.Grant) []server.Role { return []server.Role{{Name: "r", Grants: []server.Grant{g}}} }
	for want, tc := range map[string]struct {
		principals []server.Principal
		roles      []server.Role
	}{
		`"select" is not a privilege`:  {nil, role(testkit.Grant("lake", "select"))},
		"no privileges":                {nil, role(testkit.Grant("lake"))},
		"names no catalog":             {nil, role(testkit.Grant("/sales", mayRead))},
		"namespace is missing":         {nil, role(testkit.Grant("lake:orders", mayRead))},
		`role "r": it needs a name`:    {nil, []server.Role{{Name: "r"}, {Name: "r"}}},
		`"ann": it needs a name`:       {[]server.Principal{{Name: "ann"}, {Name: "ann"}}, nil},
		`the role "r" is not defined`:  {[]server.Principal{{Name: "ann", Roles: []string{"r"}}}, nil},
		"never give the secret itself": {[]server.Principal{{Name: "ann", SecretHash: "hunter2"}}, nil},
		"is cut short":                 {[]server.Principal{{Name: "ann", SecretHash: testkit.Hash("s")[:59]}}, nil},
		"logs in at its issuer":        {[]server.Principal{{Name: "ann", Issuer: "i", SecretHash: testkit.Hash("s")}}, nil},
	} {
		_, err := server.NewPolicy(tc.principals, tc.roles)
		require.ErrorIs(t, err, catalog.ErrInvalidConfig)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "hunter2")
	}
}
