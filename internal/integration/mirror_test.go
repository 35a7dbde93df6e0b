package integration

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/iceberg-go/table"
	"github.com/apache/iceberg-go/view"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/mirror"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	restserver "github.com/lakedial/lakedial/rest/server"
)

// inTemp lets our server reach the warehouse of another catalog.
var inTemp = restserver.WithAllowedLocations(os.TempDir())

// checkMirror has the REST target go down while writers commit, and come back while they still do.
func (m runningMetastore) checkMirror(t *testing.T, pg sqlServer) {
	var down atomic.Bool
	served := testkit.Listen(t, testkit.Behind(testkit.Server(t, testkit.Open(t, testkit.SQLite(t)), inTemp),
		func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if down.Load() {
				panic(http.ErrAbortHandler)
			}
			next.ServeHTTP(w, r)
		}))
	database, folders := pg.newDatabase(t), testkit.Hadoop(t)
	source, targets := testkit.Open(t, testkit.SQLite(t)), map[string]catalog.Catalog{
		"hadoop": testkit.Open(t, folders), "hms": testkit.Open(t, m.block(t)), "postgres": testkit.Open(t,
			pg.blockAt(t, pg.address(), database, "")),
		"rest": testkit.Open(t, testkit.With(served, "rest.client.max-retries", "0")),
	}
	testkit.NewTable(t, source, orders)
	var log testkit.Log
	keeper, err := mirror.New(source, targets, mirror.WithInterval(time.Second), mirror.WithRemoval(), mirror.WithLogger(log.Logger()))
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { assert.ErrorIs(t, keeper.Run(ctx), context.Canceled) })
	defer running.Wait()
	defer stop()

	var last atomic.Int64
	write := func() {
		var writers sync.WaitGroup
		for range 3 {
			writers.Go(func() {
				for range 2 {
					assert.NoError(t, testkit.Append(ctx, source, orders, last.Add(1)))
				}
			})
		}
		writers.Wait()
	}
	await := func(rest mirror.State) {
		newest := testkit.Load(t, source, orders).MetadataLocation()
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			for _, target := range keeper.Status().Targets {
				require.Len(t, target.Tables, 1)
				if target.Name == "rest" && rest == mirror.StateFailed {
					require.Equal(t, rest, target.State)
				} else {
					require.Equal(t, newest, target.Tables[0].MetadataLocation, target)
				}
			}
		}, time.Minute, 20*time.Millisecond)
	}
	write()
	await(mirror.StateConnected)
	down.Store(true)
	write()
	await(mirror.StateFailed)
	down.Store(false)
	write()
	await(mirror.StateConnected)
	require.NotRegexp(t, "WARN.*target=(hadoop|hms|postgres)", log.String())

	rows := strings.ReplaceAll(fmt.Sprint(testkit.Rows(t, testkit.Load(t, source, orders))), " ", ", ") + "\n"
	require.Equal(t, strings.Repeat(rows, 4), python(t, "read_mirrors.py", "sales.orders",
		folders["warehouse"], m.keys["hive.metastore.uris"], pg.pythonScheme+"://rig:rig-password@"+pg.address()+"/"+
			database, served["uri"]))
	for name, c := range targets {
		require.ErrorIs(t, testkit.Append(ctx, c, orders, 0), catalog.ErrReadOnly, name)
		require.ErrorIs(t, c.PurgeTable(ctx, orders), catalog.ErrReadOnly, name)
	}
	require.Equal(t, "false", m.record(t, orders).Parameters["external.table.purge"])

	kept := testkit.Load(t, source, orders)
	require.NoError(t, source.DropTable(ctx, orders))
	for name, c := range targets {
		require.Eventually(t, func() bool {
			exists, err := c.CheckTableExists(ctx, orders)
			return err == nil && !exists
		}, time.Minute, 20*time.Millisecond, name)
	}
	testkit.RequireTidy(t, kept)
	require.Len(t, testkit.Rows(t, kept), 18)
}

// meddler commits to the source when the target first loads the table, which is after the migration has read it.
type meddler struct {
	catalog.Catalog
	id     catalog.Identifier
	meddle func()
}

func (m meddler) LoadTable(ctx context.Context, id catalog.Identifier) (*table.Table, error) {
	if id[1] == m.id[1] {
		m.meddle()
	}
	return m.Catalog.LoadTable(ctx, id)
}

func (m runningMetastore) checkMigration(t *testing.T, to map[string]string) {
	ctx, source, target := t.Context(), testkit.Open(t, m.block(t)), testkit.Open(t, to)
	busy, recent, text := catalog.Identifier{"sales", "busy"}, catalog.Identifier{"sales", "recent"}, catalog.Identifier{"sales", "text"}
	testkit.NewTable(t, source, busy)
	testkit.NewTable(t, source, orders, table.GCEnabledKey, "true") // its record then lets Hive purge it
	for row := range int64(3) {
		requireAppend(t, source, row+1)
	}
	query, err := view.NewVersionFromSQL(1, 0, "SELECT 1", orders[:1])
	require.NoError(t, err)
	created, err := source.CreateView(ctx, recent, query, testkit.Schema())
	require.NoError(t, err)
	require.NoError(t, source.CreateExternalTable(ctx, text,
		catalog.ExternalTable{Schema: testkit.Schema(), Storage: catalog.StorageFormat{FileFormat: "parquet"}}))
	migrate := func(target catalog.Catalog) (outcomes []string) {
		report, err := mirror.Migrate(ctx, source, target, mirror.WithDropSource())
		require.NoError(t, err)
		for _, entry := range report.Tables {
			t.Log(entry.Identifier, entry.Err)
			outcomes = append(outcomes, fmt.Sprint(entry.Identifier[1], " ", entry.Outcome, " ", entry.Snapshots))
		}
		return outcomes
	}

	meddle := sync.OnceFunc(func() { assert.NoError(t, testkit.Append(ctx, source, busy, 7)) })
	require.Equal(t, []string{"busy changed 0", "orders moved 3", "recent moved 0", "text skipped 0"},
		migrate(meddler{target, busy, meddle}))
	require.Equal(t, map[string]catalog.Format{"busy": catalog.FormatIceberg, "text": catalog.FormatHive},
		testkit.Formats(t, source, orders[:1]))
	require.Equal(t, []int64{7}, testkit.Rows(t, testkit.Load(t, source, busy)))
	moved := testkit.Load(t, target, orders)
	require.Len(t, moved.Metadata().Snapshots(), 3)
	for i, s := range moved.Metadata().Snapshots() {
		require.Equal(t, []int64{1, 2, 3}[:i+1], testkit.Rows(t, moved, table.WithSnapshotID(s.SnapshotID)))
	}
	testkit.RequireTidy(t, moved)
	requireAppend(t, target, 4)
	shown, err := target.LoadView(ctx, recent)
	require.NoError(t, err)
	require.Equal(t, created.MetadataLocation(), shown.MetadataLocation())

	require.Equal(t, []string{"busy moved 1", "text skipped 0"}, migrate(target))
	require.Equal(t, []int64{7}, testkit.Rows(t, testkit.Load(t, target, busy)))
}

// checkMoves starts PostgreSQL, which takes a fraction of the metastore's time to start.
func (m runningMetastore) checkMoves(t *testing.T) {
	pg := startSQL(t, postgres)
	t.Run("Mirror", func(t *testing.T) { m.checkMirror(t, pg) })
	t.Run("MigrateToPostgreSQL", func(t *testing.T) { m.checkMigration(t, pg.block(t)) })
	t.Run("MigrateToREST", func(t *testing.T) {
		m.checkMigration(t, testkit.Listen(t, testkit.Server(t, testkit.Open(t, pg.block(t)), inTemp)))
	})
}
