package federation_test

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"gocloud.dev/secrets/localsecrets"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/federation"
	"github.com/lakedial/lakedial/internal/testing/conformance"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

// sqlite is a store's file, and a way in past the registry.
type sqlite struct {
	path string
	*sql.DB
}

func newStore(t *testing.T) sqlite {
	s := sqlite{path: filepath.Join(t.TempDir(), "registry.db")}
	var err error
	s.DB, err = sql.Open("sqlite", s.path+"?_pragma=busy_timeout(10000)")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

func (s sqlite) open(t *testing.T, opts ...federation.Option) *federation.Registry {
	return testkit.Registry(t, append(opts, federation.WithStore("jdbc:sqlite:"+s.path))...)
}

func (s sqlite) exec(t *testing.T, statement string, args ...any) {
	require.NoError(t, second(s.ExecContext(t.Context(), statement, args...)))
}

func (s sqlite) requireNoSecret(t *testing.T) {
	names, err := filepath.Glob(s.path + "*")
	require.NoError(t, err)
	require.NotEmpty(t, names)
	for _, name := range names {
		content, err := os.ReadFile(name)
		require.NoError(t, err)
		require.NotContains(t, string(content), "hush")
	}
}

func keeper(key byte) federation.Option {
	return federation.WithKeeper(localsecrets.NewKeeper([32]byte{key}))
}

func TestRegistriesShareAStore(t *testing.T) {
	conformance.RunRegistryStore(t, federation.WithStore("jdbc:sqlite:"+newStore(t).path))
}

func TestStoreURLIsTrimmed(t *testing.T) {
	s := newStore(t)
	define(t, s.open(t), "lake", testkit.Hadoop(t))
	describe(t, testkit.Registry(t, federation.WithStore("jdbc:sqlite:"+s.path+"\r\n")), "lake")
}

func TestRegistriesShareACallersDatabase(t *testing.T) {
	s := newStore(t)
	t.Run("until they are closed", func(t *testing.T) { conformance.RunRegistryStore(t, federation.WithDB(s.DB, federation.SQLite)) })
	require.NoError(t, s.PingContext(t.Context()))
	require.ErrorIs(t, second(federation.New(t.Context(), federation.WithDB(s.DB, "Oracle"))), catalog.ErrInvalidConfig)
}

func TestRestartInAnotherFolderFindsTheSameDatabase(t *testing.T) {
	for uri, folder := range map[string]string{
		"jdbc:sqlite:lake.db": "100% plain", "sqlite:///lake.db": "why?", "jdbc:sqlite:file:a%20b.db?journal_mode=wal": "me@100%",
	} {
		s, dir := newStore(t), filepath.Join(t.TempDir(), folder)
		require.NoError(t, os.Mkdir(dir, 0o700))
		t.Chdir(dir)
		r := s.open(t)
		testkit.NewTable(t, define(t, r, "lake", testkit.With(testkit.SQLite(t), "uri", uri)), orders)
		require.NoError(t, r.Close())

		t.Chdir(t.TempDir())
		c, err := s.open(t).Catalog(t.Context(), "lake")
		require.NoError(t, err)
		testkit.Load(t, c, orders)
		require.Equal(t, strings.Contains(uri, "?"), strings.HasSuffix(c.Properties()["uri"], "?journal_mode=wal"))
	}
}

func TestSecretIsRefusedUnlessItCanBeKept(t *testing.T) {
	s, far := newStore(t), newRemote(t)
	ctx, r := t.Context(), s.open(t)
	for _, block := range []map[string]string{far.block,
		testkit.With(testkit.SQLite(t), "uri", "jdbc:postgresql://"+testkit.DeadAddress()+"/db?password=hush"),
		testkit.With(testkit.SQLite(t), "uri", "postgresql://me:hush@"+testkit.DeadAddress()+"/db"), testkit.With(testkit.SQLite(t),
			"my.own.api-key", "hush")} {
		err := r.Create(ctx, "lake", block)
		require.ErrorIs(t, err, catalog.ErrInvalidConfig)
		require.Regexp(t, "WithSecretResolver.*WithKeeper", err)
		require.NotContains(t, err.Error(), "hush")
	}
	require.Zero(t, far.requests.Load())
	url := "jdbc:postgresql://" + testkit.DeadAddress() + "/db?user=me&sslmode=require"
	require.Equal(t, url, define(t, r, "lake", testkit.With(testkit.SQLite(t), "uri", url, "test_connection", "false")).Properties()["uri"])
	require.ErrorContains(t, r.Alter(ctx, "lake", set("jdbc.password", "hush")), "WithKeeper")
	s.requireNoSecret(t)
}

func TestKeeperEncryptsSecretsForOneDefinition(t *testing.T) {
	var log testkit.Log
	s, far := newStore(t), newRemote(t)
	ctx, r := t.Context(), s.open(t, keeper(1), federation.WithLogger(log.Logger()))
	define(t, r, "lake", testkit.With(far.block, "header.X-Long", strings.Repeat("hush", 2000), "tokne", "hush"))
	require.NoError(t, r.Alter(ctx, "lake", set("table-default.a", "1"), federation.Rename("pond")))
	ping := func(opts ...federation.Option) error {
		other := s.open(t, opts...)
		require.Equal(t, "*XXX", describe(t, other, "pond").Properties["token"])
		c, err := other.Catalog(ctx, "pond")
		require.NoError(t, err)
		return c.Ping(ctx)
	}
	require.NoError(t, ping(keeper(1)))
	require.ErrorContains(t, ping(keeper(2)), "did not decrypt")
	require.ErrorIs(t, ping(keeper(2)), catalog.ErrUnavailable)
	require.ErrorContains(t, ping(), "pass WithKeeper")
	s.requireNoSecret(t)
	require.Contains(t, log.String(), "tokne")
	require.NotContains(t, log.String(), "hush")

	elsewhere := newRemote(t)
	s.exec(t, "UPDATE lakedial_catalogs SET definition = replace(definition, ?, ?)", far.block["uri"], elsewhere.block["uri"])
	require.ErrorContains(t, ping(keeper(1)), "changed outside the registry")
	require.Zero(t, elsewhere.requests.Load())
}

func TestReferenceIsResolvedAtEachOpening(t *testing.T) {
	s, far, errSealed := newStore(t), newRemote(t), errors.New("the vault is sealed")
	ctx, r := t.Context(), s.open(t, federation.WithSecretResolver(func(_ context.Context, reference string) (string, error) {
		return map[string]string{"lake/token": *far.token.Load() + "\n",
			"url": "hush://x"}[reference], map[string]error{"sealed": errSealed}[reference]
	}))
	c := define(t, r, "lake", testkit.With(far.block, "token", "${secret:lake/token}"))
	require.NoError(t, c.Ping(ctx))
	far.token.Store(new("hush-2"))
	require.ErrorIs(t, c.Ping(ctx), catalog.ErrUnauthenticated)
	require.NoError(t, r.Refresh(ctx, "lake"))
	require.NoError(t, c.Ping(ctx))

	require.ErrorIs(t, r.Alter(ctx, "lake", set("token", "${secret:sealed}")), errSealed)
	for want, change := range map[string]federation.Change{"is empty": set("token", "${secret:other}"),
		"whole value": set("token", "hush${secret:lake/token}"), "uri=": set("uri", "${secret:url}")} {
		err := r.Alter(ctx, "lake", change)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "hush")
	}
	require.ErrorContains(t, s.open(t).Alter(ctx, "lake", set("table-default.a", "1")), "pass WithSecretResolver")
	s.requireNoSecret(t)
}

func TestRowThatCannotBeReadHidesNoOther(t *testing.T) {
	s := newStore(t)
	ctx, r := t.Context(), s.open(t)
	define(t, r, "lake", testkit.Hadoop(t))
	s.exec(t,
		`INSERT INTO lakedial_catalogs VALUES ('1', 'cut', 1, '{"format":1,"prop'), ('2', 'newer', 1, '{"format":2,"properties":[]}')`)
	all, err := r.List(ctx)
	require.NoError(t, err)
	require.ErrorContains(t, all[0].Err, "damaged")
	require.NoError(t, all[1].Err)
	require.ErrorContains(t, second(r.Catalog(ctx, "newer")), "later release")
	require.ErrorContains(t, r.Disable(ctx, "newer"), "later release")
	require.NoError(t, r.Drop(ctx, "cut"))
}

// The rows are as format 1 has them, with the key 1 of localsecrets. Every later release must read them.
func TestStoredFormat1(t *testing.T) {
	s := newStore(t)
	dump, err := os.ReadFile("testdata/format1.sql")
	require.NoError(t, err)
	s.exec(t, string(dump))
	web := testkit.NewWeb(t, testkit.Server(t, testkit.Open(t, testkit.SQLite(t))).ServeHTTP)
	ctx, r := t.Context(), s.open(t, keeper(1), federation.WithCatalogOptions(catalog.WithHTTPClient(web.Client())),
		federation.WithSecretResolver(func(_ context.Context, reference string) (string, error) { return "value of " + reference, nil }))
	d := describe(t, r, "lake")
	require.Equal(t, federation.Definition{Name: "lake", Comment: "ours", Family: "iceberg", Backend: "rest", Disabled: true,
		RegistryDisabled: true, Created: d.Created, Updated: d.Updated,
		Properties: map[string]string{"type": "rest", "uri": "http://lake.example", "token": "*XXX", "header.X-Key": "*XXX",
			"test_connection": "false"}}, d)
	require.NoError(t, errors.Join(r.EnableAll(ctx), r.Enable(ctx, "lake")))
	c, err := r.Catalog(ctx, "lake")
	require.NoError(t, err)
	require.NoError(t, c.Ping(ctx))
	require.Equal(t, []string{"Bearer hush", "value of key"},
		[]string{web.Last().Header.Get("Authorization"), web.Last().Header.Get("X-Key")})
}
