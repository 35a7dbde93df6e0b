package mirror_test

import (
	"errors"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/mirror"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func TestHazardPurge_RemovalIsOptInAndKeepsEveryFile(t *testing.T) {
	eachKind(t, func(r *rig) {
		r.append(1)
		testkit.NewTable(r, r.source, id{"hr", "people"})
		r.requireSynced(r.mirror(), orders, id{"hr", "people"})
		kept := testkit.Load(r, r.source, orders)
		require.NoError(r, second(r.source.RenameTable(r.ctx, orders, refunds)))
		require.NoError(r, r.source.DropTable(r.ctx, id{"hr", "people"}))
		require.NoError(r, r.source.DropNamespace(r.ctx, id{"hr"}))
		r.requireSynced(r.mirror(), refunds)
		r.sync(r.mirror(mirror.WithRemoval(), mirror.WithName("another")))
		r.sync(r.mirror(mirror.WithRemoval(), mirror.WithTables(".*refunds")))
		require.True(r, r.has(r.target, orders) && r.has(r.target, id{"hr", "people"}))

		require.Len(r, r.sync(r.mirror(mirror.WithRemoval())), 1)
		require.False(r, r.has(r.target, orders) || r.has(r.target, id{"hr", "people"}))
		require.Equal(r, []int64{1}, testkit.Rows(r, kept))
		properties, err := r.target.LoadNamespaceProperties(r.ctx, id{"hr"})
		require.NoError(r, err)
		for key := range properties {
			require.NotContains(r, key, "lakedial")
		}
	})
}

// traffic notes each request that changes something.
type traffic struct {
	mu   sync.Mutex
	sent []string
}

func (f *traffic) front(w http.ResponseWriter, r *http.Request, next http.Handler) {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		f.mu.Lock()
		f.sent = append(f.sent, r.Method+" "+r.URL.String()+" "+string(testkit.Body(r)))
		f.mu.Unlock()
	}
	next.ServeHTTP(w, r)
}

func (f *traffic) with(text string) []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(f.sent), func(request string) bool { return !strings.Contains(request, text) })
}

func TestHazardPurge_DropSaysNotToPurge(t *testing.T) {
	t.Parallel()
	var seen traffic
	r := newRig(t, serveEmpty(t, seen.front, stranger))
	m := r.mirror(mirror.WithRemoval())
	r.requireSynced(m, orders)
	require.NoError(t, r.source.DropTable(r.ctx, orders))
	r.sync(m)
	require.Equal(t, []string{"DELETE /v1/namespaces/sales/tables/orders?purgeRequested=false "}, seen.with("DELETE"))
}

func TestHazardPurge_TargetThatWouldOwnTheFilesIsRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t, testkit.With(serveEmpty(t), "iceberg.rest.vendor", "s3tables"))
	for want, m := range map[error]*mirror.Mirror{
		errors.ErrUnsupported: r.mirror(),
		catalog.ErrReadOnly:   newMirror(t, r.source, testkit.Open(t, testkit.With(testkit.Hadoop(t), "read_only", "true"))),
	} {
		status, err := m.Sync(r.ctx)
		require.NoError(t, err)
		require.Equal(t, []mirror.State{mirror.StateFailed, mirror.StateFailed},
			[]mirror.State{status.Targets[0].State, status.Targets[0].Tables[0].State})
		require.ErrorIs(t, status.Targets[0].Err, want)
	}
	inSource := newMirror(t, r.source, testkit.Open(t, testkit.With(testkit.Hadoop(t), "warehouse", r.sourceBlock["warehouse"])))
	require.ErrorContains(t, r.sync(inSource)["sales.orders"].Err, "another warehouse")
	testkit.RequireTidy(t, testkit.Load(t, r.source, orders))
}

func TestHazardReRegister_ServerThatIgnoresOverwriteKeepsItsEntry(t *testing.T) {
	t.Parallel()
	var seen traffic
	r := newRig(t, serveEmpty(t, seen.front, stranger, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.Contains(string(testkit.Body(r)), `"overwrite":true`) {
			testkit.Refuse(w, http.StatusConflict, "AlreadyExistsException", "it exists")
			return
		}
		next.ServeHTTP(w, r)
	}))
	m := r.mirror(mirror.WithRemoval())
	r.requireSynced(m, orders)
	r.append(1)
	got := r.sync(m)["sales.orders"]
	require.Equal(t, mirror.StatePaused, got.State)
	require.ErrorContains(t, got.Err, "does not honour overwrite")
	require.Empty(t, seen.with("DELETE"))
	require.True(t, r.has(r.target, orders))
}

func TestHazardOverwrite_StalledMirrorStepsBackOnlyWithNoConditionalSwap(t *testing.T) {
	eachKind(t, func(r *rig) {
		source := &hooked{Catalog: r.source}
		slow, quick := newMirror(r, source, testkit.Open(r, r.targetBlock)), r.mirror()
		for round, n := range []int{1, 3} { // as it creates the entry, and as it moves it
			require.NoError(r, number(r.ctx, r.source, orders, n))
			source.afterLoad(func() {
				require.NoError(r, number(r.ctx, r.source, orders, n+1))
				r.requireSynced(quick, orders)
			})
			require.Equal(r, mirror.StateSynced, r.sync(slow)["sales.orders"].State)
			if r.kind == "other-rest" && round == 1 {
				require.Equal(r, n, numberOf(r.ctx, r.target, orders))
				r.sync(quick)
			}
			require.Equal(r, n+1, numberOf(r.ctx, r.target, orders))
		}
	})
}

func TestHazardStale_EntryWhoseFileIsDeletedMovesOn(t *testing.T) {
	eachKind(t, func(r *rig) {
		testkit.NewTable(r, r.source, refunds, table.MetadataDeleteAfterCommitEnabledKey, "true", table.MetadataPreviousVersionsMaxKey, "1")
		n, source := 0, &hooked{Catalog: r.source}
		outrun := func() {
			for range 3 {
				n++
				require.NoError(r, number(r.ctx, r.source, refunds, n))
			}
		}
		pass := func() {
			status, err := newMirror(r, source, testkit.Open(r, r.targetBlock), mirror.WithTables(".*refunds")).Sync(r.ctx)
			require.NoError(r, err)
			require.NoError(r, status.Targets[0].Tables[0].Err)
		}
		pass()
		first := testkit.Load(r, r.source, refunds).MetadataLocation()
		outrun()
		require.NoFileExists(r, first)
		require.ErrorIs(r, testkit.Open(r, r.targetBlock).PurgeTable(r.ctx, refunds), catalog.ErrReadOnly)
		source.afterLoad(outrun) // so that the file is gone before the target reads it
		pass()
		if r.kind == "hadoop" { // whose copy is whole, however old
			pass()
		}
		require.Equal(r, 6, numberOf(r.ctx, r.target, refunds))
	})
}

func TestHazardSameName_EntryOfAnotherIsLeftAlone(t *testing.T) {
	eachKind(t, func(r *rig) {
		theirs := testkit.NewTable(r, r.target, orders)
		testkit.NewTable(r, r.source, refunds)
		m := r.mirror(mirror.WithRemoval())
		r.requireSynced(m, refunds)
		require.ErrorIs(r, r.sync(m)["sales.orders"].Err, catalog.ErrTableAlreadyExists)
		require.Equal(r, mirror.StatePaused, r.sync(m)["sales.orders"].State)
		require.NoError(r, r.source.DropTable(r.ctx, orders))
		r.sync(m)
		require.Equal(r, theirs.MetadataLocation(), testkit.Load(r, r.target, orders).MetadataLocation())
		require.NoError(r, number(r.ctx, r.target, orders, 1), "it has no mark")

		other := testkit.Open(r, testkit.SQLite(r))
		rival := newMirror(r, other, r.target, mirror.WithRemoval())
		r.sync(rival)
		testkit.NewTable(r, other, refunds)
		require.ErrorContains(r, r.sync(rival)["sales.refunds"].Err, m.Status().Name)
		require.Equal(r, testkit.Load(r, r.source, refunds).Metadata().TableUUID(),
			testkit.Load(r, r.target, refunds).Metadata().TableUUID())

		// The source's table is replaced, and so is the entry that the mirror made for it.
		require.NoError(r, r.source.DropTable(r.ctx, refunds))
		testkit.NewTable(r, r.source, refunds)
		r.requireSynced(m, refunds)
	})
}

func TestHazardSameName_EntryThatAnotherEngineReplacedIsLeftAlone(t *testing.T) {
	t.Parallel()
	behind := testkit.Open(t, testkit.SQLite(t))
	r := newRig(t, serve(t, behind, stranger))
	m := r.mirror(mirror.WithRemoval())
	r.requireSynced(m, orders)
	require.NoError(t, behind.DropTable(r.ctx, orders))
	theirs := testkit.NewTable(t, behind, orders)
	r.append(1)
	require.Equal(t, mirror.StatePaused, r.sync(m)["sales.orders"].State)
	require.NoError(t, r.source.DropTable(r.ctx, orders))
	r.sync(m)
	require.Equal(t, theirs.MetadataLocation(), testkit.Load(t, behind, orders).MetadataLocation())
	require.NoError(t, number(r.ctx, r.target, orders, 1))
}

func TestHazardSameName_EntryThatIsReplacedDuringItsRemovalIsLeftAlone(t *testing.T) {
	eachKind(t, func(r *rig) {
		var replace atomic.Bool
		source := testkit.Open(r, serve(r, r.source, func(w http.ResponseWriter, request *http.Request, next http.Handler) {
			if strings.HasSuffix(request.URL.Path, "/tables/orders") && replace.Swap(false) {
				assert.NoError(r, r.target.DropTable(r.ctx, orders))
				assert.NoError(r, second(r.target.CreateTable(r.ctx, orders, testkit.Schema())))
			}
			next.ServeHTTP(w, request)
		}))
		m := newMirror(r, source, r.target, mirror.WithRemoval())
		r.requireSynced(m, orders)
		require.NoError(r, r.source.DropTable(r.ctx, orders))
		replace.Store(true)
		r.sync(m)
		require.NoError(r, number(r.ctx, r.target, orders, 1))
	}, "hadoop")
}

func TestHazardSameName_MarkOutlastsTablesThatNeverReachedItsEntry(t *testing.T) {
	t.Parallel()
	var denial refusal
	r := newRig(t, serveEmpty(t, denial.front, stranger))
	m := r.mirror()
	r.requireSynced(m, orders)
	denial.set(http.StatusForbidden, "/register")
	for range 4 {
		require.NoError(t, r.source.DropTable(r.ctx, orders))
		testkit.NewTable(t, r.source, orders)
		require.ErrorIs(t, r.sync(m)["sales.orders"].Err, catalog.ErrPermissionDenied)
	}
	require.ErrorIs(t, r.target.PurgeTable(r.ctx, orders), catalog.ErrReadOnly)
	denial.clear()
	r.requireSynced(m, orders)
}

func TestSourceUnderAnotherAddressKeepsItsEntries(t *testing.T) {
	eachKind(t, func(r *rig) {
		direct, served := r.mirror(), newMirror(r, testkit.Open(r, serve(r, r.source)), r.target)
		require.NotEqual(r, direct.Status().Name, served.Status().Name)
		for n, m := range []*mirror.Mirror{direct, served, direct} {
			require.NoError(r, number(r.ctx, r.source, orders, n))
			r.requireSynced(m, orders)
		}
		r.requireSynced(served, orders)
	})
}

func TestHazardSameName_OnlyALoadProvesATableGone(t *testing.T) {
	t.Parallel()
	var (
		outage refusal
		empty  bool
	)
	r := newRig(t, testkit.SQLite(t))
	testkit.NewTable(t, r.source, id{"hr", "people"})
	served := serve(t, r.source, outage.front, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if empty && strings.HasSuffix(r.URL.Path, "/tables") {
			testkit.Reply(w, http.StatusOK, map[string][]string{"identifiers": {}})
			return
		}
		next.ServeHTTP(w, r)
	})
	open := func(pairs ...string) *mirror.Mirror {
		return newMirror(t, testkit.Open(t, testkit.With(served, pairs...)), r.target, mirror.WithRemoval(), mirror.WithName("m"))
	}
	m := open()
	r.requireSynced(m, orders)

	outage.set(http.StatusInternalServerError, "/sales/tables")
	require.NoError(t, number(r.ctx, r.source, id{"hr", "people"}, 1))
	status, err := m.Sync(r.ctx)
	require.ErrorContains(t, err, "sales")
	require.Equal(t, mirror.StateFailed, byName(status.Targets[0])["sales.orders"].State)
	require.Equal(t, 1, numberOf(r.ctx, r.target, id{"hr", "people"}), "the other namespace goes on")

	empty = true
	outage.set(http.StatusInternalServerError, "/sales/tables/orders")
	require.ErrorContains(t, r.sync(m)["sales.orders"].Err, "did not prove")
	outage.clear()
	r.sync(m)
	r.sync(open("exclude_database_list", "sales"))
	require.NoError(t, os.Rename(testkit.Load(t, r.source, orders).MetadataLocation(), t.TempDir()+"/lost"))
	r.source.Invalidate(nil)
	clear(r.files)
	r.sync(open())
	require.True(t, r.has(r.target, orders) && r.has(r.target, id{"hr", "people"}))
}

func TestHazardSameName_GatewayWithNoRouteProvesNothingGone(t *testing.T) {
	t.Parallel()
	var unrouted atomic.Bool
	r := newRig(t, testkit.SQLite(t))
	m := newMirror(t, testkit.Open(t, serve(t, r.source, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if unrouted.Load() {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		next.ServeHTTP(w, r)
	})), r.target, mirror.WithRemoval())
	r.requireSynced(m, orders)
	unrouted.Store(true)
	require.ErrorContains(t, r.sync(m)["sales.orders"].Err, "did not prove")
	require.True(t, r.has(r.target, orders))
}

func TestHazardNames_CollisionsAreFoundBeforeAnyWrite(t *testing.T) {
	eachKind(t, func(r *rig) {
		nested, upper := id{"sales", "refunds", "eu"}, id{"sales", "Orders"}
		m := r.mirror(mirror.WithNamespaceAs(id{"a"}, id{"both"}), mirror.WithNamespaceAs(id{"b"}, id{"both"}))
		r.requireSynced(m, orders)
		for _, id := range []id{{"a", "t"}, {"b", "t"}, upper, refunds, nested} {
			testkit.NewTable(r, r.source, id)
		}
		r.append(1)
		r.requireSynced(m, orders)
		want := map[string][]string{"glue": {"sales.Orders", "sales.refunds.eu"}, "dlf": {"sales.Orders", "sales.refunds.eu"},
			"hadoop": {"sales.refunds", "sales.refunds.eu"}}[r.kind]
		var paused []string
		for name, got := range r.sync(m) {
			if got.State != mirror.StateSynced {
				require.Equal(r, mirror.StatePaused, got.State)
				require.ErrorIs(r, got.Err, catalog.ErrInvalidIdentifier)
				paused = append(paused, name)
			}
		}
		require.ElementsMatch(r, append(want, "a.t", "b.t"), paused)
		require.ErrorContains(r, r.sync(m)["a.t"].Err, "a.t and b.t would both be both.t")
		require.ErrorIs(r, second(r.target.LoadNamespaceProperties(r.ctx, id{"both"})), catalog.ErrNoSuchNamespace)

		require.NoError(r, r.source.DropTable(r.ctx, id{"a", "t"}))
		r.requireSynced(m, id{"b", "t"})
	})
}

func TestHazardAccess_TargetMustReadTheFilesItself(t *testing.T) {
	t.Parallel()
	keys := testkit.S3(t, func(w http.ResponseWriter, r *http.Request, s3 http.Handler) {
		if strings.Contains(r.Header.Get("Authorization"), "=outsider/") && strings.Contains(r.URL.Path, "/orders/") ||
			strings.Contains(r.Header.Get("Authorization"), "=partial/") && strings.HasSuffix(r.URL.Path, ".avro") {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		s3.ServeHTTP(w, r)
	})
	as := func(identity string) catalog.Catalog {
		b := testkit.With(keys, "type", "iceberg", "iceberg.catalog.type", "jdbc", "uri", testkit.SQLite(t)["uri"], "warehouse",
			"s3://lake/w")
		b["s3.access_key"] = identity
		return testkit.Open(t, b)
	}
	source, target := as("owner"), as("outsider")
	testkit.NewTable(t, source, orders)
	require.NoError(t, testkit.Append(t.Context(), source, orders, 1))
	status, err := newMirror(t, source, target).Sync(t.Context())
	require.NoError(t, err)
	require.Equal(t, mirror.StatePaused, status.Targets[0].Tables[0].State)
	require.ErrorIs(t, status.Targets[0].Tables[0].Err, catalog.ErrPermissionDenied)
	require.Empty(t, testkit.All(t, target.ListTables(t.Context(), sales)))

	report, err := mirror.Migrate(t.Context(), source, as("partial"), mirror.WithDropSource())
	require.NoError(t, err)
	require.ErrorIs(t, report.Tables[0].Err, catalog.ErrPermissionDenied)
	require.Equal(t, []int64{1}, testkit.Rows(t, testkit.Load(t, source, orders)))
}
