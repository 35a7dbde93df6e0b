package server_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/lake"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	"github.com/lakedial/lakedial/internal/wire/icebergrest"
	"github.com/lakedial/lakedial/rest/server"
)

// withRows returns a catalog whose orders are 1, 3, 4, 5 and 6, in three manifests, with a delete file for 2.
func withRows(t *testing.T, block map[string]string, pairs ...string) catalog.Catalog {
	c := testkit.Open(t, block)
	testkit.NewTable(t, c, orders, append(pairs, table.WriteDeleteModeKey, table.WriteModeMergeOnRead)...)
	for _, ids := range [][]int64{{1, 2, 3}, {4, 5}, {6}} {
		require.NoError(t, testkit.Append(t.Context(), c, orders, ids...))
	}
	testkit.Delete(t, c, orders, "id = 2")
	return c
}

func TestAnyReplicaAnswersForAPlan(t *testing.T) {
	for _, version := range []string{"2", "3"} {
		block := testkit.SQLite(t)
		replicas := []http.Handler{
			testkit.Server(t, withRows(t, block, "format-version", version), server.WithPartFiles(1)),
			testkit.Server(t, testkit.Open(t, block), server.WithPartFiles(1)),
		}
		var requests, parts atomic.Int64
		inTurn := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "/tasks") {
				parts.Add(1)
			}
			replicas[requests.Add(1)%2].ServeHTTP(w, r)
		})
		front := testkit.Listen(t, inTurn)
		require.Equal(t, []int64{1, 3, 4, 5, 6}, testkit.Scanned(t, testkit.OpenTable(t, testkit.Open(t, front), orders), lake.Query{}))
		require.Zero(t, parts.Load(), "by default, the client plans")

		c := testkit.Open(t, testkit.With(front, "scan-planning-mode", "server"))
		opened, q := testkit.OpenTable(t, c, orders), testkit.Where(t, "not id >= 4")
		require.Equal(t, []int64{1, 3, 4, 5, 6}, testkit.Scanned(t, opened, lake.Query{}))
		require.EqualValues(t, 2, parts.Load())
		splits := testkit.Travelled(t, opened, q)
		require.Len(t, splits, 1)
		require.Equal(t, []int64{1, 3}, testkit.ReadSplits(t, testkit.OpenTable(t, c, orders), q, splits))
		require.Equal(t, []int64{1, 3, 4, 5, 6}, testkit.Planned(t, testkit.Load(t, c, orders)))
		require.Zero(t, testkit.Stats(c, "manifest").Misses)
	}
}

func partRequest(part string) string { return fmt.Sprintf(`{"plan-task": %q}`, part) }

func TestPlanKeepsToItsSnapshotAndToTheProtocol(t *testing.T) {
	c := withRows(t, testkit.SQLite(t), "format-version", "3")
	h := testkit.LoadOpenAPI(t, "iceberg-rest-catalog-open-api.yaml").Guard(t, testkit.Server(t, c, server.WithPartFiles(1)))
	const asked = `{"filter": {"type": "lt", "left": {"type": "reference", "id": 1}, "right": 6}, "stats-fields": ["id"]}`
	plan := read[icebergrest.Plan](t, ask(t, h, "POST "+theTable+"/plan", asked))
	require.Equal(t, icebergrest.PlanCompleted, plan.Status)
	require.NoError(t, testkit.Append(t.Context(), c, orders, 0))

	require.Equal(t, plan, read[icebergrest.Plan](t, ask(t, h, "GET "+theTable+"/plan/"+plan.ID, "")))
	var counts []int64
	for _, part := range plan.More {
		tasks := read[icebergrest.Tasks](t, ask(t, h, "POST "+theTable+"/tasks", partRequest(part)))
		counts = append(counts, tasks.Scans[0].File.ValueCounts.Values[0], int64(len(tasks.Deletes)))
	}
	require.Empty(t, plan.Scans, "the newest file has only 6")
	require.Equal(t, []int64{2, 0, 3, 1}, counts)
	requireStatus(t, http.StatusNoContent, ask(t, h, "DELETE "+theTable+"/plan/"+plan.ID, ""))
}

func TestPlanThatCannotBeMadeOrFoundIsRefused(t *testing.T) {
	c := withRows(t, testkit.SQLite(t))
	testkit.NewTable(t, c, catalog.Identifier{"sales", "other"})
	h := testkit.Server(t, c, server.WithPartFiles(1))
	for _, body := range []string{
		`{"snapshot-id": 7}`, `{"filter": {"type": "eq", "term": "other", "value": 1}}`, `{"filter": {"type": "and"}}`, `{"filter": 3}`,
		`{"stats-fields": ["other"]}`,
	} {
		requireRefusal(t, ask(t, h, "POST "+theTable+"/plan", body), http.StatusBadRequest, "BadRequestException")
	}
	incremental := ask(t, h, "POST "+theTable+"/plan", `{"start-snapshot-id": 1, "end-snapshot-id": 2}`)
	requireRefusal(t, incremental, http.StatusNotAcceptable, "UnsupportedOperationException")

	plan := read[icebergrest.Plan](t, ask(t, h, "POST "+theTable+"/plan", "{}"))
	requireRefusal(t, ask(t, h, "GET "+theTable+"/plan/made-up", ""), http.StatusNotFound, "NoSuchPlanIdException")
	requireRefusal(t, ask(t, h, "DELETE "+tables+"/other/plan/"+plan.ID, ""), http.StatusNotFound, "NoSuchPlanIdException")
	requireRefusal(t, ask(t, h, "POST "+tables+"/other/tasks", partRequest(plan.More[0])), http.StatusNotFound, "NoSuchPlanTaskException")
	require.JSONEq(t, "[]", string(read[map[string]json.RawMessage](t, ask(t, h, "POST "+tables+"/other/plan", "{}"))["file-scan-tasks"]))

	planned := testkit.Load(t, c, orders).CurrentSnapshot().SnapshotID
	require.NoError(t, testkit.Append(t.Context(), c, orders, 7))
	_, _, err := c.CommitTable(t.Context(), orders, nil, []table.Update{table.NewRemoveSnapshotsUpdate([]int64{planned}, false)})
	require.NoError(t, err)
	requireRefusal(t, ask(t, h, "POST "+theTable+"/tasks", partRequest(plan.More[0])), http.StatusNotFound, "NoSuchPlanTaskException")
}

// Its writer has made the table's list a copy of another's.
func TestPlanShowsNoManifestOutsideTheTablesHome(t *testing.T) {
	c, payroll := withRows(t, testkit.SQLite(t)), catalog.Identifier{"sales", "payroll"}
	testkit.NewTable(t, c, payroll)
	require.NoError(t, testkit.Append(t.Context(), c, payroll, 7))
	g := newGateway(t, named{"lake": c}, testkit.Grants{"ann": {testkit.Grant("lake/sales:orders", mayRead, mayWrite)}})
	requireStatus(t, http.StatusOK, g.as("ann", "POST "+lakeOrders+"/plan", "{}"))
	requireStatus(t, http.StatusForbidden, g.as("ann", "POST "+lakeTables+"/payroll/plan", "{}"))

	listOf := func(id catalog.Identifier) string {
		return strings.TrimPrefix(testkit.Load(t, c, id).CurrentSnapshot().ManifestList, "file://")
	}
	require.NoError(t, os.Rename(listOf(payroll), listOf(orders)))
	c.Invalidate(nil)
	reply := g.as("ann", "POST "+lakeOrders+"/plan", "{}")
	requireStatus(t, http.StatusForbidden, reply)
	require.NotContains(t, reply.Body.String(), ".parquet")
}
