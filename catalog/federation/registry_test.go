package federation_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"sync/atomic"
	"testing"

	ice "github.com/apache/iceberg-go/catalog"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/federation"
	"github.com/lakedial/lakedial/internal/testing/conformance"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	_ "github.com/lakedial/lakedial/rest"
	"github.com/lakedial/lakedial/rest/server"
	_ "github.com/lakedial/lakedial/storage/s3"
)

func TestMain(m *testing.M) { conformance.Main(m) }

var (
	sales  = catalog.Identifier{"sales"}
	orders = catalog.Identifier{"sales", "orders"}

	_ server.Catalogs = (*federation.Registry)(nil)
)

func second[T any](_ T, err error) error { return err }

// define creates a catalog, and returns it.
func define(t testing.TB, r *federation.Registry, name string, block map[string]string) catalog.Catalog {
	t.Helper()
	require.NoError(t, r.Create(t.Context(), name, block))
	c, err := r.Catalog(t.Context(), name)
	require.NoError(t, err)
	return c
}

func describe(t *testing.T, r *federation.Registry, name string) federation.Definition {
	t.Helper()
	d, err := r.Describe(t.Context(), name)
	require.NoError(t, err)
	return d
}

func set(pairs ...string) federation.Change {
	return federation.SetProperties(testkit.With(nil, pairs...))
}

// remote is a REST catalog that takes one token, and counts its requests.
type remote struct {
	block    map[string]string
	token    atomic.Pointer[string]
	requests atomic.Int64
	front    atomic.Pointer[testkit.Front]
}

func newRemote(t *testing.T) *remote {
	r := &remote{}
	r.token.Store(new("hush-1"))
	r.block = testkit.With(testkit.Listen(t, testkit.Behind(testkit.Server(t, testkit.Open(t, testkit.SQLite(t))),
		func(w http.ResponseWriter, req *http.Request, next http.Handler) {
			r.requests.Add(1)
			if sent := req.Header.Get("Authorization"); sent != "Bearer "+*r.token.Load() {
				testkit.Refuse(w, http.StatusUnauthorized, "NotAuthorizedException", "not "+sent)
			} else if front := r.front.Load(); front != nil {
				(*front)(w, req, next)
			} else {
				next.ServeHTTP(w, req)
			}
		})), "token", "hush-1", "rest.client.max-retries", "0")
	return r
}

func TestFailedTestStoresNothingAndCarriesTheCause(t *testing.T) {
	ctx, r, far := t.Context(), testkit.Registry(t), newRemote(t)
	for want, block := range map[error]map[string]string{
		catalog.ErrUnauthenticated: testkit.With(far.block, "token", "hush-wrong"),
		catalog.ErrUnavailable:     testkit.With(far.block, "uri", "http://"+testkit.DeadAddress()),
		catalog.ErrInvalidConfig:   testkit.With(far.block, "uri", ""), // which is required
	} {
		err := r.Create(ctx, "lake", block)
		require.ErrorIs(t, err, want)
		require.NotContains(t, err.Error(), "hush")
		require.ErrorIs(t, second(r.Catalog(ctx, "lake")), federation.ErrNoSuchCatalog)
	}
	c := define(t, r, "lake", far.block)
	before := describe(t, r, "lake")
	require.ErrorIs(t, r.Alter(ctx, "lake", set("token", "hush-wrong"), federation.SetComment("new"), federation.Rename("pond")),
		catalog.ErrUnauthenticated)
	require.Equal(t, before, describe(t, r, "lake"))
	require.NoError(t, c.Ping(ctx))

	far.token.Store(new("hush-2"))
	require.NoError(t, r.Alter(ctx, "lake", set("token", "hush-2")))
	require.NoError(t, c.Ping(ctx))
	require.ErrorIs(t, r.Create(ctx, "lake", far.block), federation.ErrCatalogAlreadyExists)
	require.NoError(t, r.Create(ctx, "lake", nil, federation.IfNotExists()))
}

func TestKindsOfProperty(t *testing.T) {
	ctx, r, block := t.Context(), testkit.Registry(t), testkit.With(testkit.SQLite(t), "iceberg.jdbc.password", "hush",
		"table-default.a", "1")
	require.NoError(t, r.Create(ctx, "lake", block, federation.WithComment("ours")))
	for want, change := range map[string]federation.Change{
		"type is immutable":                 set("type", "hms"),
		"iceberg.catalog.type is immutable": set("iceberg.catalog.type", ""),
		"jdbc.catalog_name is immutable":    set("jdbc.catalog_name", "other"),
		"provider is immutable":             set("provider", "hive"),
		"in-use cannot be supplied":         set("in-use", "false"),
		"gateway grants":                    set("authorization-provider", "ranger"),
		"uri is required":                   set("uri", ""),
		"is the mask":                       federation.SetProperties(describe(t, r, "lake").Properties),
		"jdbc.password would have no":       set("jdbc.password", "hush-2"),
	} {
		err := r.Alter(ctx, "lake", change)
		require.ErrorIs(t, err, catalog.ErrInvalidConfig)
		require.ErrorContains(t, err, want)
	}
	for _, reserved := range []string{"in-use", "gravitino.identifier", "authorization-provider"} {
		require.ErrorContains(t, r.Create(ctx, "other", testkit.With(block, reserved, "x")), reserved+" cannot be supplied")
	}
	require.NoError(t,
		r.Alter(ctx, "lake", set("type", "ICEBERG", "jdbc.catalog_name", "default", "table-default.a", "", " table-default.b ", " 2 ")))

	d := describe(t, r, "lake")
	want := testkit.With(block, "iceberg.jdbc.password", "*XXX", "type", "ICEBERG", "jdbc.catalog_name", "default", "table-default.b", "2")
	delete(want, "table-default.a")
	require.Equal(t, federation.Definition{Name: "lake", Comment: "ours", Family: "iceberg", Backend: "jdbc", Properties: want,
		Created: d.Created, Updated: d.Updated}, d)
	c, err := r.Catalog(ctx, "lake")
	require.NoError(t, err)
	require.Equal(t, want, c.Properties())
	require.Equal(t, ice.SQL, c.CatalogType())
	require.Equal(t, "2", testkit.NewTable(t, c, orders).Properties()["b"])
	require.NotContains(t, fmt.Sprintf("%v %#v %+v %#v", r, r, c, c), "hush")

	require.NoError(t, r.Create(ctx, "plain", testkit.With(testkit.SQLite(t), "type", "jdbc")))
	require.ErrorContains(t, r.Alter(ctx, "plain", set("uri", "", "jdbc_url", block["uri"])), "kind of a catalog is immutable")
}

func TestGravitinosProvidersAndKeys(t *testing.T) {
	var log testkit.Log
	ctx, r, ours := t.Context(), testkit.Registry(t, federation.WithLogger(log.Logger())), testkit.SQLite(t)
	testkit.NewTable(t, testkit.Open(t, testkit.With(ours, "jdbc.catalog_name", "jdbc")), orders)
	theirs := map[string]string{"provider": "lakehouse-iceberg", "catalog-backend": "JDBC", "uri": ours["uri"],
		"warehouse":   ours["warehouse"],
		"jdbc-driver": "org.sqlite.JDBC", "jdbc-password": "hush", "gravitino.bypass.table-default.a": "1", "cloud.name": "aws",
		"cloud.region-code": "eu-west-1"}
	testkit.Load(t, define(t, r, "lake", theirs), orders)
	require.Subset(t, describe(t, r, "lake").Properties,
		map[string]string{"provider": "lakehouse-iceberg", "cloud.name": "aws", "jdbc.password": "*XXX", "table-default.a": "1"})
	require.NoError(t, r.Alter(ctx, "lake", set("cloud.name", "gcp", "jdbc-password", "")))
	require.NotContains(t, describe(t, r, "lake").Properties, "jdbc.password")
	require.ErrorContains(t, r.Alter(ctx, "lake", set("catalog-backend-name", "other")), "immutable")

	own := define(t, r, "own", map[string]string{"provider": "jdbc-mysql", "type": "relational", "jdbc-url": ours["uri"]})
	require.Len(t, testkit.All(t, own.ListEntries(ctx, catalog.Identifier{"main"})), 2)
	define(t, r, "paimon", map[string]string{"provider": "lakehouse-paimon", "catalog-backend": "filesystem", "warehouse": t.TempDir()})
	require.Equal(t, "paimon", describe(t, r, "paimon").Family)
	require.NotContains(t, log.String(), "a property")

	for want, pairs := range map[string][]string{
		"it accepts hive, glue":   {"provider", "kafka"},
		"it accepts aws":          {"cloud.name", "moon"},
		"each needs the other":    {"catalog-backend", ""},
		"name different kinds":    {"type", "hms"},
		"needs jdbc-url":          {"provider", "jdbc-postgresql", "catalog-backend", ""},
		"under Gravitino's name":  {"jdbc.password", "another"},
		`lakedial/lakedial/hms"`:  {"provider", "hive", "catalog-backend", ""},
		`lakedial/lakedial/glue"`: {"provider", "glue", "catalog-backend", ""},
	} {
		err := r.Create(ctx, "other", testkit.With(theirs, pairs...))
		require.ErrorIs(t, err, catalog.ErrInvalidConfig)
		require.ErrorContains(t, err, want)
	}
}

func TestUnreachableCatalogStaysListedAndDelaysNoOther(t *testing.T) {
	ctx, r, far := t.Context(), testkit.Registry(t), newRemote(t)
	stalled, near := define(t, r, "far", far.block), define(t, r, "near", testkit.SQLite(t))
	dead := define(t, r, "dead", testkit.With(far.block, "uri", "http://"+testkit.DeadAddress(), "test_connection", "false"))
	err := dead.Ping(ctx)
	require.ErrorIs(t, err, catalog.ErrUnavailable)
	require.NotErrorIs(t, err, federation.ErrDisabled)

	arrived, ended := make(chan struct{}, 2), make(chan error, 2)
	far.front.Store(new(func(_ http.ResponseWriter, req *http.Request, _ http.Handler) {
		arrived <- struct{}{}
		<-req.Context().Done()
	}))
	waiting, giveUp := context.WithCancel(ctx)
	go func() { ended <- stalled.Ping(waiting) }()
	go func() { ended <- r.Create(waiting, "another", far.block) }()
	<-arrived
	<-arrived

	testkit.NewTable(t, near, orders)
	require.NoError(t, r.Alter(ctx, "far", federation.SetComment("down")))
	all, err := r.List(ctx)
	require.NoError(t, err)
	require.Equal(t, []string{"dead", "far", "near"}, []string{all[0].Name, all[1].Name, all[2].Name})
	require.Equal(t, far.block["uri"], all[1].Properties["uri"])
	require.Equal(t, far.block["uri"], stalled.Properties()["uri"])
	require.Empty(t, ended)
	giveUp()
	require.ErrorIs(t, <-ended, context.Canceled)
	require.ErrorIs(t, <-ended, context.Canceled)
}

// requireEveryCallFails also shows that the handle forwards each method of the interface.
func requireEveryCallFails(t *testing.T, c catalog.Catalog, want error) {
	t.Helper()
	for method := range reflect.TypeFor[catalog.Catalog]().Methods() {
		if !method.IsExported() {
			continue
		}
		var args []reflect.Value
		for in := range method.Type.Ins() {
			args = append(args, reflect.Zero(in))
		}
		if method.Type.IsVariadic() {
			args = args[:len(args)-1]
		}
		waits := len(args) > 0 && args[0].Type() == reflect.TypeFor[context.Context]()
		if waits {
			args[0] = reflect.ValueOf(t.Context())
		}
		if results := reflect.ValueOf(c).MethodByName(method.Name).Call(args); waits {
			last := results[len(results)-1]
			if last.Kind() == reflect.Func {
				for _, err := range last.Seq2() {
					last = err
				}
			}
			require.ErrorIs(t, last.Interface().(error), want, method.Name)
		}
	}
}

func TestDisabledDroppedAndClosedAreToldApart(t *testing.T) {
	ctx, r, block := t.Context(), testkit.Registry(t), testkit.SQLite(t)
	c, other := define(t, r, "lake", block), define(t, r, "other", testkit.Hadoop(t))
	held := testkit.NewTable(t, c, orders)
	requireRefused := func(want error) {
		t.Helper()
		requireEveryCallFails(t, c, want)
		err := second(held.Append(ctx, testkit.Reader(9), nil))
		require.ErrorIs(t, err, want)
		require.False(t, errors.Is(err, catalog.ErrUnavailable) || errors.Is(err, catalog.ErrCommitStateUnknown))
	}
	require.NoError(t, r.Disable(ctx, "lake"))
	requireRefused(federation.ErrDisabled)
	require.ErrorIs(t, second(r.Catalog(ctx, "lake")), federation.ErrDisabled)
	require.NoError(t, other.Ping(ctx))

	require.NoError(t, r.DisableAll(ctx))
	require.ErrorIs(t, other.Ping(ctx), federation.ErrDisabled)
	require.ErrorContains(t, other.Ping(ctx), "whole registry")
	require.True(t, describe(t, r, "other").RegistryDisabled)
	require.NoError(t, r.EnableAll(ctx))
	require.NoError(t, other.Ping(ctx))
	require.True(t, describe(t, r, "lake").Disabled)
	require.NoError(t, r.Enable(ctx, "lake"))
	require.NoError(t, second(held.Append(ctx, testkit.Reader(1), nil)))

	require.NoError(t, r.Drop(ctx, "lake"))
	require.ErrorIs(t, r.Drop(ctx, "lake"), federation.ErrNoSuchCatalog)
	again := define(t, r, "lake", block)
	requireRefused(federation.ErrNoSuchCatalog)
	require.NoError(t, again.Close())
	held = testkit.Load(t, again, orders)
	require.Equal(t, []int64{1}, testkit.Rows(t, held))

	require.NoError(t, r.Close())
	c = again
	requireRefused(catalog.ErrClosed)
	require.ErrorIs(t, r.Create(ctx, "late", block), catalog.ErrClosed)
}

func TestHeldCatalogAndTableFollowAlter(t *testing.T) {
	ctx, r := t.Context(), testkit.Registry(t)
	c := define(t, r, "lake", testkit.With(testkit.SQLite(t), "meta.cache.iceberg.table.ttl-second", "-1"))
	held := testkit.NewTable(t, c, orders)
	testkit.Load(t, c, orders)
	require.NoError(t, testkit.Append(ctx, testkit.Open(t, c.Properties()), orders, 1))
	require.Empty(t, testkit.Rows(t, testkit.Load(t, c, orders)))
	require.NoError(t, r.Refresh(ctx, "lake"))
	require.Equal(t, []int64{1}, testkit.Rows(t, testkit.Load(t, c, orders)))

	require.NoError(t, r.Alter(ctx, "lake", federation.Rename("pond"), set("read_only", "true")))
	require.Equal(t, "pond", c.Name())
	require.False(t, c.Supports(catalog.FeatureWrite))
	require.ErrorIs(t, second(r.Catalog(ctx, "lake")), federation.ErrNoSuchCatalog)
	require.NoError(t, held.Refresh(ctx))
	require.ErrorIs(t, second(held.Append(ctx, testkit.Reader(2), nil)), catalog.ErrReadOnly)
}

func TestRelativeWarehouseIsStoredWhole(t *testing.T) {
	dir, r := t.TempDir(), testkit.Registry(t)
	t.Chdir(dir)
	require.NoError(t, os.Mkdir("w", 0o700))
	require.Equal(t, filepath.Join(dir, "w"),
		define(t, r, "lake", map[string]string{"type": "hadoop", "warehouse": "w"}).Properties()["warehouse"])
}
