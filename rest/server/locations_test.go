package server_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/view"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	"github.com/lakedial/lakedial/rest/server"
)

// placements returns every request in which a client can name a location.
func placements(location string) map[string][2]string {
	update := func(format string) string { return fmt.Sprintf(`{"updates": [`+format+`]}`, location) }
	const version = `{"version-id": 1, "schema-id": 0, "timestamp-ms": 1, "summary": {}, "default-namespace": [], "representations": ` +
		`[{"type": "sql", "sql": "x", "dialect": "d"}]}`
	create := func(format string) string {
		return fmt.Sprintf(`{"name": "new", "schema": `+oneColumn+`, "view-version": `+version+`, `+format+`}`, location)
	}
	requests := map[string][2]string{
		"create":       {tables, create(`"location": %q`)},
		"stage":        {tables, create(`"stage-create": true, "location": %q`)},
		"register":     {"/v1/namespaces/sales/register", create(`"metadata-location": %q`)},
		"set-location": {theTable, update(`{"action": "set-location", "location": %q}`)},
		"manifest list": {theTable, update(
			`{"action": "add-snapshot", "snapshot": {"snapshot-id": 1, "sequence-number": 1, "timestamp-ms": 1, "manifest-list": %q}}`)},
		"statistics": {theTable,
			update(`{"action": "set-statistics", "snapshot-id": 1, "statistics": {"snapshot-id": 1, "statistics-path": %q,
			"file-size-in-bytes": 1, "file-footer-size-in-bytes": 1, "blob-metadata": []}}`)},
		"transaction": {"/v1/transactions/commit",
			fmt.Sprintf(`{"table-changes": [{"identifier": {"namespace": ["sales"], "name": "orders"},
			"updates": [{"action": "set-location", "location": %q}]}]}`, location)},
		"view":               {"/v1/namespaces/sales/views", create(`"location": %q`)},
		"view's location":    {"/v1/namespaces/sales/views/v", update(`{"action": "set-location", "location": %q}`)},
		"namespace":          {"/v1/namespaces", fmt.Sprintf(`{"namespace": ["n"], "properties": {"location": %q}}`, location)},
		"namespace's update": {"/v1/namespaces/sales/properties", fmt.Sprintf(`{"updates": {"location": %q}}`, location)},
	}
	for _, key := range []string{"write.data.path", "write.metadata.path", "write.object-storage.path", "write.folder-storage.path"} {
		requests["create with "+key] = [2]string{tables, create(`"properties": {"` + key + `": %q}`)}
		requests["set "+key] = [2]string{theTable, update(`{"action": "set-properties", "updates": {"` + key + `": %q}}`)}
	}
	return requests
}

func TestNoRequestPlacesFilesOutsideTheWarehouse(t *testing.T) {
	bareAndWrapped(t, func(t *testing.T, wrap wrapping) {
		block := testkit.SQLite(t)
		c, w := withOrders(t, block), block["warehouse"]
		h := testkit.Server(t, wrap(c))
		for _, location := range []string{
			filepath.Dir(w) + "/outside", w + "-sibling/t", w + "/../outside", w + "/a/../../outside", w + "/%2e%2e/outside",
			w + `/..\outside`,
			"file://" + w + "/..", "relative", "mem://lake" + w, "file://host" + w,
			w + "/..#", w + "/..?", w + "/..?a=b", w + "/%2e%2E#x", w + "/..;x", w + "/.. ", w + "/.\t./outside", w + "/%2e%2e/%zz",
			w + "/%zz/..%2f..%2Foutside",
		} {
			for name, request := range placements(location) {
				reply := ask(t, h, "POST "+request[0], request[1])
				require.Equal(t, http.StatusForbidden, reply.Code, "%s at %s: %s", name, location, reply.Body)
			}
		}
		beside, err := os.ReadDir(filepath.Dir(w))
		require.NoError(t, err)
		require.Len(t, beside, 2, "the warehouse and the database")
		testkit.RequireTidy(t, testkit.Load(t, c, orders))

		for name, request := range placements("file://" + w + "/inside") {
			require.NotEqual(t, http.StatusForbidden, ask(t, h, "POST "+request[0], request[1]).Code, name)
		}
	})
}

func TestFilesInsideCannotLeadOutside(t *testing.T) {
	bareAndWrapped(t, func(t *testing.T, wrap wrapping) {
		block := testkit.SQLite(t)
		backend := withOrders(t, block)
		c, ctx := testkit.Open(t, testkit.Listen(t, testkit.Server(t, wrap(backend)))), t.Context()

		private := testkit.Open(t, testkit.SQLite(t))
		testkit.NewTable(t, private, orders)
		require.NoError(t, testkit.Append(ctx, private, orders, 1))
		victim := testkit.Load(t, private, orders)

		text, err := os.ReadFile(victim.MetadataLocation())
		require.NoError(t, err)
		planted := block["warehouse"] + "/planted.metadata.json"
		require.NoError(t, os.WriteFile(planted, text, 0o600))
		require.ErrorIs(t, second(c.RegisterTable(ctx, catalog.Identifier{"sales", "copy"}, planted)), catalog.ErrPermissionDenied)

		disguised := strings.Replace(string(text), `"location":"`+victim.Location(), `"location":"`+block["warehouse"]+"/copy", 1)
		require.NoError(t, os.WriteFile(planted, []byte(disguised), 0o600))
		require.NoError(t, second(c.RegisterTable(ctx, catalog.Identifier{"sales", "copy"}, planted)))
		require.ErrorIs(t, c.PurgeTable(ctx, catalog.Identifier{"sales", "copy"}), catalog.ErrPermissionDenied)

		tasks, err := victim.Scan().PlanFiles(ctx)
		require.NoError(t, err)
		require.NoError(t, second(catalog.Transact(ctx, c, orders, func(ctx context.Context, tx *catalog.Tx) error {
			return tx.AddDataFiles(ctx, []iceberg.DataFile{tasks[0].File}, nil)
		})))
		require.ErrorIs(t, c.PurgeTable(ctx, orders), catalog.ErrPermissionDenied)
		testkit.Load(t, c, orders)
		testkit.RequireTidy(t, victim)
	})
}

func TestAllowedLocationsReplaceTheWarehouse(t *testing.T) {
	bareAndWrapped(t, func(t *testing.T, wrap wrapping) {
		allowed := t.TempDir()
		c := testkit.Open(t, testkit.Listen(t,
			testkit.Server(t, wrap(withOrders(t, testkit.SQLite(t))), server.WithAllowedLocations("file://"+allowed+"/"))))
		id := catalog.Identifier{"sales", "new"}
		require.ErrorIs(t, second(c.LoadTable(t.Context(), orders)), catalog.ErrPermissionDenied)
		require.ErrorIs(t, second(c.StageTable(t.Context(), id, testkit.Schema())), catalog.ErrPermissionDenied)
		require.ErrorIs(t, second(c.CreateTable(t.Context(), id, testkit.Schema())), catalog.ErrPermissionDenied)
		require.NoError(t, second(c.CreateTable(t.Context(), id, testkit.Schema(), catalog.WithLocation(allowed+"/t"))))
	})
}

func TestDotsInsideANameAreAllowed(t *testing.T) {
	block := testkit.SQLite(t)
	h := testkit.Server(t, withOrders(t, block))
	for _, name := range []string{"..a", "a..", "...", "..%23", "100%"} {
		request := placements(block["warehouse"] + "/" + name)["namespace's update"]
		require.Equal(t, http.StatusOK, ask(t, h, "POST "+request[0], request[1]).Code, name)
	}
}

func TestPathPropertyMustAlsoBeInsideAsAURL(t *testing.T) {
	block := testkit.SQLite(t)
	odd := t.TempDir() + "/a#b"
	h := testkit.Server(t, withOrders(t, block), server.WithAllowedLocations(block["warehouse"], odd))
	request := placements(odd + "/data")["set write.data.path"]
	requireRefusal(t, ask(t, h, "POST "+request[0], request[1]), http.StatusForbidden, "ForbiddenException")
}

func TestEntryThatLiesOutsideIsNotRenamed(t *testing.T) {
	bareAndWrapped(t, func(t *testing.T, wrap wrapping) {
		c := withOrders(t, testkit.SQLite(t))
		version, err := view.NewVersionFromSQL(1, 0, "SELECT 1", orders[:1])
		require.NoError(t, err)
		require.NoError(t, second(c.CreateView(t.Context(), catalog.Identifier{"sales", "v"}, version, testkit.Schema())))
		before := testkit.All(t, c.ListEntries(t.Context(), orders[:1]))
		h := testkit.Server(t, wrap(c), server.WithAllowedLocations(t.TempDir()))
		for kind, name := range map[string]string{"tables": "orders", "views": "v"} {
			body := fmt.Sprintf(`{"source": {"namespace": ["sales"], "name": %q}, "destination": {"namespace": ["sales"], "name": "new"}}`,
				name)
			requireRefusal(t, ask(t, h, "POST /v1/"+kind+"/rename", body), http.StatusForbidden, "ForbiddenException")
		}
		require.Equal(t, before, testkit.All(t, c.ListEntries(t.Context(), orders[:1])))
	})
}

func TestRelativeWarehouseIsAllowed(t *testing.T) {
	t.Chdir(t.TempDir())
	backend := testkit.Open(t, map[string]string{"type": "hadoop", "warehouse": "w"})
	testkit.NewTable(t, testkit.Open(t, testkit.Listen(t, testkit.Server(t, backend))), orders)
}
