package server_test

import (
	"context"
	"net/http"
	"os"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/apache/iceberg-go/view"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	"github.com/lakedial/lakedial/rest/server"
)

// detached is a program's own wrapper. It passes on none of a context's values, and refuses each change if veto is set.
type detached struct {
	catalog.Catalog
	veto error
}

func (d detached) LoadTable(_ context.Context, id catalog.Identifier) (*table.Table, error) {
	return d.Catalog.LoadTable(context.Background(), id)
}

func (d detached) CreateTable(
	_ context.Context, id catalog.Identifier, schema *iceberg.Schema, opts ...catalog.CreateTableOpt,
) (*table.Table, error) {
	if d.veto != nil {
		return nil, d.veto
	}
	return d.Catalog.CreateTable(context.Background(), id, schema, opts...)
}

func (d detached) RegisterTable(
	_ context.Context, id catalog.Identifier, location string, opts ...catalog.RegisterOption,
) (*table.Table, error) {
	if d.veto != nil {
		return nil, d.veto
	}
	return d.Catalog.RegisterTable(context.Background(), id, location, opts...)
}

func (d detached) CommitTable(
	_ context.Context, id catalog.Identifier, requirements []table.Requirement, updates []table.Update,
) (table.Metadata, string, error) {
	if d.veto != nil {
		return nil, "", d.veto
	}
	return d.Catalog.CommitTable(context.Background(), id, requirements, updates)
}

func (d detached) PurgeTable(_ context.Context, id catalog.Identifier) error {
	if d.veto != nil {
		return d.veto
	}
	return d.Catalog.PurgeTable(context.Background(), id)
}

type wrapping func(catalog.Catalog) catalog.Catalog

func bareAndWrapped(t *testing.T, test func(*testing.T, wrapping)) {
	t.Run("bare", func(t *testing.T) { test(t, func(c catalog.Catalog) catalog.Catalog { return c }) })
	t.Run("wrapped", func(t *testing.T) { test(t, func(c catalog.Catalog) catalog.Catalog { return detached{Catalog: c} }) })
}

func TestWrapperCanRefuseEachChange(t *testing.T) {
	backend, ctx := withOrders(t, testkit.SQLite(t)), t.Context()
	before := testkit.Load(t, backend, orders)
	c := testkit.Open(t, testkit.Listen(t, testkit.Server(t, detached{backend, catalog.ErrPermissionDenied})))
	id := catalog.Identifier{"sales", "new"}
	require.ErrorIs(t, second(c.CreateTable(ctx, id, testkit.Schema())), catalog.ErrPermissionDenied)
	require.ErrorIs(t, second(c.RegisterTable(ctx, id, before.MetadataLocation())), catalog.ErrPermissionDenied)
	require.ErrorIs(t, testkit.Append(ctx, c, orders, 1), catalog.ErrPermissionDenied)
	require.ErrorIs(t, c.PurgeTable(ctx, orders), catalog.ErrPermissionDenied)
	require.Equal(t, []catalog.Identifier{orders}, testkit.All(t, c.ListTables(ctx, orders[:1])))
	require.Equal(t, before.MetadataLocation(), testkit.Load(t, c, orders).MetadataLocation())
}

// The requests name no location: what leads outside was stored by a program with the run of the catalog.
func TestStoredLocationsDoNotLeadOutside(t *testing.T) {
	bareAndWrapped(t, func(t *testing.T, wrap wrapping) {
		c, outside, ctx := withOrders(t, testkit.SQLite(t)), t.TempDir(), t.Context()
		require.NoError(t, c.CreateNamespace(ctx, catalog.Identifier{"far"}, iceberg.Properties{"location": outside}))
		version, err := view.NewVersionFromSQL(1, 0, "SELECT 1", orders[:1])
		require.NoError(t, err)
		require.NoError(t, second(c.CreateView(ctx, catalog.Identifier{"far", "v"}, version, testkit.Schema())))
		far := testkit.NewTable(t, c, catalog.Identifier{"far", "t"})

		h := testkit.Server(t, wrap(c), server.WithAllowedLocations(c.Properties()["warehouse"]))
		const change = `{"updates": [{"action": "set-properties", "updates": {"a": "b"}}]}`
		for line, body := range map[string]string{
			"POST /v1/namespaces/far/tables":                         newTable("new", false),
			"GET /v1/namespaces/far/tables/t":                        "",
			"POST /v1/namespaces/far/tables/t":                       change,
			"DELETE /v1/namespaces/far/tables/t?purgeRequested=true": "",
			"GET /v1/namespaces/far/views/v":                         "",
			"POST /v1/namespaces/far/views/v":                        change,
		} {
			reply := ask(t, h, line, body)
			require.Equal(t, http.StatusForbidden, reply.Code, "%s: %s", line, reply.Body)
		}
		require.Equal(t, far.MetadataLocation(), testkit.Load(t, c, far.Identifier()).MetadataLocation())
		require.Len(t, testkit.All(t, c.ListEntries(ctx, catalog.Identifier{"far"})), 2)
	})
}

func TestCatalogsDefaultsDoNotLeadOutside(t *testing.T) {
	bareAndWrapped(t, func(t *testing.T, wrap wrapping) {
		outside := t.TempDir()
		c := testkit.Open(t, testkit.With(testkit.SQLite(t), "table-default.write.metadata.path", outside))
		require.NoError(t, c.CreateNamespace(t.Context(), orders[:1], nil))
		requireStatus(t, http.StatusForbidden, ask(t, testkit.Server(t, wrap(c)), "POST "+tables, newTable("new", false)))
		requireEmpty(t, outside)
	})
}

func TestViewCannotFallBackToALocationOutside(t *testing.T) {
	bareAndWrapped(t, func(t *testing.T, wrap wrapping) {
		c, outside := withOrders(t, testkit.SQLite(t)), t.TempDir()
		version, err := view.NewVersionFromSQL(1, 0, "SELECT 1", orders[:1])
		require.NoError(t, err)
		require.NoError(t, second(c.CreateView(t.Context(), catalog.Identifier{"sales", "v"}, version, testkit.Schema(),
			catalog.WithViewLocation(outside),
			catalog.WithViewProperties(iceberg.Properties{"write.metadata.path": c.Properties()["warehouse"] + "/v"}))))
		const change = `{"updates": [{"action": "remove-properties", "removals": ["write.metadata.path"]}]}`
		requireStatus(t, http.StatusForbidden, ask(t, testkit.Server(t, wrap(c)), "POST /v1/namespaces/sales/views/v", change))
		requireEmpty(t, outside)
	})
}

func TestDamagedFileOutsideIsNotToldOf(t *testing.T) {
	bareAndWrapped(t, func(t *testing.T, wrap wrapping) {
		c := withOrders(t, testkit.SQLite(t))
		require.NoError(t, os.WriteFile(testkit.Load(t, c, orders).MetadataLocation(), []byte(`{"format-version": "private"}`), 0o600))
		c.Invalidate(nil)
		h := testkit.Server(t, wrap(c), server.WithAllowedLocations(t.TempDir()))
		requireStatus(t, http.StatusForbidden, ask(t, h, "GET "+theTable, ""))
	})
}

func TestTableThatWasMovedInsideTakesCommits(t *testing.T) {
	bareAndWrapped(t, func(t *testing.T, wrap wrapping) {
		c, inside := withOrders(t, testkit.SQLite(t)), t.TempDir()
		first := testkit.Load(t, c, orders).MetadataLocation()
		_, _, err := c.CommitTable(t.Context(), orders, nil, []table.Update{table.NewSetLocationUpdate(inside + "/t"),
			table.NewRemovePropertiesUpdate([]string{table.MetadataDeleteAfterCommitEnabledKey})})
		require.NoError(t, err)
		h := testkit.Server(t, wrap(c), server.WithAllowedLocations(inside))
		requireStatus(t, http.StatusOK, ask(t, h, "POST "+theTable, `{"updates": [{"action": "set-properties", "updates": {"a": "b"}}]}`))
		ask(t, h, "POST "+theTable, `{"updates": [{"action": "set-properties", "updates":
			{"write.metadata.delete-after-commit.enabled": "true", "write.metadata.previous-versions-max": "1"}}]}`)
		require.FileExists(t, first)
	})
}

func requireEmpty(t *testing.T, folder string) {
	t.Helper()
	held, err := os.ReadDir(folder)
	require.NoError(t, err)
	require.Empty(t, held)
}
