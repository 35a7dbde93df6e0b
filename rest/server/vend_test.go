package server_test

import (
	"errors"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/mirror"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	"github.com/lakedial/lakedial/internal/wire/icebergrest"
	"github.com/lakedial/lakedial/rest/server"
)

var readerAndRoot = testkit.Grants{"reader": {testkit.Grant("*", mayRead)}, "maker": {testkit.Grant("*", mayCreate)},
	"root": {testkit.Grant("*", isBoss)}}

func TestCredentialsFollowTheCallersRights(t *testing.T) {
	c := withOrders(t, testkit.SQLite(t))
	g, folder := newGateway(t, named{"lake": c}, readerAndRoot), testkit.Load(t, c, orders).Location()
	for principal, writes := range map[string]string{"reader": "false", "root": "true"} {
		loaded := read[icebergrest.Loaded](t, g.as(principal, "GET "+lakeOrders, ""))
		require.Equal(t, [3]string{folder + "/", folder, writes},
			[3]string{loaded.Grants[0].Prefix, loaded.Config["reaches"], loaded.Config["writes"]})
		renewed := g.as(principal, "GET /"+loaded.Config["client.refresh-credentials-endpoint"], "")
		require.Equal(t, loaded.Grants, read[icebergrest.Credentials](t, renewed).Grants)
	}
	require.NotContains(t, ask(t, g, "GET "+lakeOrders, "", "Authorization", "Bearer "+tokenOf(t, g, "root")).Body.String(), "reaches",
		"it did not ask")
	created := g.as("maker", "POST "+lakeTables, newTable("new", false))
	requireStatus(t, http.StatusOK, created)
	require.NotContains(t, created.Body.String(), "reaches")

	g = newGateway(t, named{"lake": c}, readerAndRoot, server.ReadOnly())
	require.Equal(t, "false", read[icebergrest.Loaded](t, g.as("root", "GET "+lakeOrders, "")).Config["writes"])
}

func TestKeysForAMirroredEntryOnlyRead(t *testing.T) {
	source, target := withOrders(t, testkit.SQLite(t)), testkit.Open(t, testkit.SQLite(t))
	m, err := mirror.New(source, map[string]catalog.Catalog{"it": target})
	require.NoError(t, err)
	_, err = m.Sync(t.Context())
	require.NoError(t, err)
	allowed := server.WithAllowedLocations(source.Properties()["warehouse"])
	for _, c := range []catalog.Catalog{target, testkit.Open(t, testkit.Listen(t, testkit.Server(t, target, allowed)))} {
		g := newGateway(t, named{"lake": c}, readerAndRoot, allowed)
		require.Equal(t, "false", read[icebergrest.Loaded](t, g.as("root", "GET "+lakeOrders, "")).Config["writes"], c.CatalogType())
	}
}

func TestNothingIsVendedOutsideTheAllowedLocationsOrForAllOfOne(t *testing.T) {
	backend := withOrders(t, testkit.SQLite(t))
	remote := testkit.Open(t, testkit.Listen(t, testkit.Server(t, backend)))
	for _, allowed := range []string{t.TempDir(), testkit.Load(t, backend, orders).Location()} {
		g := newGateway(t, named{"lake": remote}, readerAndRoot, server.WithCatalogLocations("lake", allowed),
			server.WithAllowedLocations("/"))
		loaded := g.as("root", "GET "+lakeOrders, "")
		requireStatus(t, http.StatusOK, loaded)
		require.NotContains(t, loaded.Body.String(), "reaches")
		requireStatus(t, http.StatusForbidden, g.as("root", "GET "+lakeOrders+"/credentials", ""))
	}
}

func TestFailingVendorNeverHidesThatATableWasMade(t *testing.T) {
	c := withOrders(t, testkit.SQLite(t))
	g := newGateway(t, named{"lake": c}, readerAndRoot)
	g.vendorErr = errors.New("throttled")
	requireStatus(t, http.StatusServiceUnavailable, g.as("root", "GET "+lakeOrders, ""))
	requireStatus(t, http.StatusServiceUnavailable, g.as("root", "POST "+lakeTables, newTable("new", true)))
	requireStatus(t, http.StatusOK, g.as("root", "POST "+lakeTables, newTable("new", false)))
	testkit.Load(t, c, catalog.Identifier{"sales", "new"})
	require.Contains(t, g.log.String(), "throttled")
}
