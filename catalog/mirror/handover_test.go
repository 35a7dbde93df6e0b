package mirror_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog/mirror"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func TestTableThatARivalTakesFromTheSourceIsNotReportedAsMigrated(t *testing.T) {
	eachKind(t, func(r *rig) {
		source, target := r.target, &hooked{Catalog: testkit.Open(r, testkit.With(testkit.SQLite(r), storageOf(r.targetBlock)...))}
		for _, option := range []mirror.Option{dropping, keeping} {
			testkit.NewTable(r, source, refunds)
			target.afterLoad(func() { require.NoError(r, source.DropTable(r.ctx, refunds)) }) // a rename or a purge looks the same
			require.ErrorContains(r, r.migrate(source, target, option, mirror.OutcomeFailed)[0].Err, "renamed or dropped")
			require.NoError(r, target.DropTable(r.ctx, refunds))
		}
	}, "hadoop")
}

func TestDropWhoseReplyIsLostIsReportedAsMoved(t *testing.T) {
	t.Parallel()
	r := newRig(t, testkit.SQLite(t))
	source := testkit.Open(t, serve(t, r.source, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodDelete {
			testkit.LoseReply(r, next)
		}
		next.ServeHTTP(w, r)
	}))
	r.migrate(source, r.target, dropping, mirror.OutcomeMoved)
	require.Empty(t, testkit.All(t, r.source.ListTables(r.ctx, sales)))
}

func TestMoveThatTheTargetDoesNotConfirmNamesItsFile(t *testing.T) {
	t.Parallel()
	var outage refusal
	r := newRig(t, serveEmpty(t, outage.front))
	location := testkit.Load(t, r.source, orders).MetadataLocation()
	source := testkit.Open(t, serve(t, r.source, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodDelete {
			outage.set(http.StatusServiceUnavailable, "/")
		}
		next.ServeHTTP(w, r)
	}))
	require.ErrorContains(t, r.migrate(source, r.target, dropping, mirror.OutcomeFailed)[0].Err, "register "+location)
}

func TestMigrationIntoItselfDropsNothingWhereAListHidesTheProbe(t *testing.T) {
	t.Parallel()
	var seen traffic
	r := newRig(t, testkit.SQLite(t))
	open := serve(t, r.source, seen.front)
	limited := testkit.With(open, "include_database_list", "sales")
	for _, target := range []block{limited, open} {
		require.ErrorIs(t, r.migrate(testkit.Open(t, limited), testkit.Open(t, target), dropping, mirror.OutcomeFailed)[0].Err,
			iceberg.ErrInvalidArgument)
		require.Empty(t, seen.with("orders"))
	}
	source, target := testkit.Open(t, limited), testkit.Open(t, testkit.With(r.targetBlock, "include_database_list", "sales"))
	r.migrate(source, target, keeping, mirror.OutcomeRegistered)
	r.migrate(source, target, dropping, mirror.OutcomeMoved)
}

func TestOuterNamespacesMigrateWithTheirProperties(t *testing.T) {
	eachKind(t, func(r *rig) {
		require.NoError(r, r.source.CreateNamespace(r.ctx, id{"hr"}, block{"team": "people"}))
		require.NoError(r, r.source.CreateNamespace(r.ctx, id{"hr", "eu"}, block{"team": "europe"}))
		testkit.NewTable(r, r.source, id{"hr", "eu", "staff"})
		r.migrate(r.source, r.target, mirror.WithNamespaceAs(id{"hr"}, id{"old", "hr"}), mirror.OutcomeRegistered, mirror.OutcomeRegistered)
		for name, want := range (block{"old": "", "old.hr": "people", "old.hr.eu": "europe"}) {
			got, err := r.target.LoadNamespaceProperties(r.ctx, strings.Split(name, "."))
			require.NoError(r, err)
			require.Equal(r, want, got["team"], name)
		}
	}, "hadoop", "glue", "dlf")
}
