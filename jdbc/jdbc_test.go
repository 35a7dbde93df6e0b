package jdbc_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

var orders = catalog.Identifier{"sales", "orders"}

func second[T any](_ T, err error) error { return err }

func rawDatabase(t *testing.T, block map[string]string) *sqlx.DB {
	db := sqlx.MustOpen("sqlite", strings.TrimPrefix(block["uri"], "jdbc:sqlite:"))
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return db
}

func TestRowsAreWhatJavaWrites(t *testing.T) {
	block := testkit.With(testkit.SQLite(t), "iceberg.jdbc.catalog_name", "prod")
	c, id := testkit.Open(t, block, catalog.WithName("ignored")), catalog.Identifier{"a", "b", "t"}
	created := testkit.NewTable(t, c, id)
	require.NoError(t, testkit.Append(t.Context(), c, id, 1))
	current := testkit.Load(t, c, id).MetadataLocation()
	require.Regexp(t, `/warehouse/a/b/t/metadata/00001-[0-9a-f-]{36}\.metadata\.json$`, current)

	db := rawDatabase(t, block)
	row, err := db.QueryRowx("SELECT * FROM iceberg_tables").SliceScan()
	require.NoError(t, err)
	require.Equal(t, []any{"prod", "a.b", "t", current, created.MetadataLocation(), "TABLE"}, row)
	row, err = db.QueryRowx("SELECT * FROM iceberg_namespace_properties").SliceScan()
	require.NoError(t, err)
	require.Equal(t, []any{"prod", "a.b", "exists", "true"}, row)
}

func TestLayoutIsUpgradedOnlyOnRequest(t *testing.T) {
	block := testkit.SQLite(t)
	old := testkit.Open(t, testkit.With(block, "jdbc.schema-version", "V0"))
	testkit.NewTable(t, old, orders)
	plain := testkit.Open(t, block)
	require.False(t, plain.Supports(catalog.FeatureViews))
	require.ErrorContains(t, plain.DropView(t.Context(), orders), "schema-version=V1")

	upgraded := testkit.Open(t, testkit.With(block, "jdbc.schema-version", "V1"))
	require.True(t, upgraded.Supports(catalog.FeatureViews))
	require.True(t, testkit.Open(t, testkit.With(block, "jdbc.schema-version", "V0")).Supports(catalog.FeatureViews))
	require.NoError(t, testkit.Append(t.Context(), upgraded, orders, 1), "a row with no type is a table")

	rawDatabase(t, block).MustExec("INSERT INTO iceberg_tables VALUES ('default', 'sales', 'v', '/x', NULL, 'VIEW')")
	require.Equal(t, []catalog.Identifier{orders}, testkit.All(t, old.ListTables(t.Context(), orders[:1])),
		"a client that opened before the upgrade")
}

func TestUnusableDatabaseIsExplainedAndLeftAlone(t *testing.T) {
	block := testkit.SQLite(t)
	notes := filepath.Join(t.TempDir(), "notes.txt")
	require.NoError(t, os.WriteFile(notes, []byte(strings.Repeat("not a database\n", 100)), 0o600))
	for want, given := range map[string]map[string]string{
		"holds no Iceberg catalog": testkit.With(block, "jdbc.init-catalog-tables", "false"),
		"folder in uri exists":     testkit.With(block, "uri", "jdbc:sqlite:"+filepath.Join(t.TempDir(), "absent", "a.db")),
		"not a database":           testkit.With(block, "uri", "jdbc:sqlite:"+notes),
	} {
		_, err := catalog.Open(given)
		require.ErrorIs(t, err, catalog.ErrInvalidConfig)
		require.ErrorContains(t, err, want)
	}
	text, err := os.ReadFile(notes)
	require.NoError(t, err)
	require.Equal(t, strings.Repeat("not a database\n", 100), string(text))
}

func TestFileNameIsLiteral(t *testing.T) {
	name := filepath.Join(t.TempDir(), "100% #1 é.db")
	testkit.Open(t, testkit.With(testkit.SQLite(t), "uri", "jdbc:sqlite:"+name+"?journal_mode=WAL"))
	require.FileExists(t, name+"-wal")
}

func TestOtherCatalogNamesAreLogged(t *testing.T) {
	block := testkit.SQLite(t)
	testkit.NewTable(t, testkit.Open(t, testkit.With(block, "iceberg.jdbc.catalog_name", "spark")), orders)
	var log testkit.Log
	require.ErrorIs(t, second(testkit.Open(t, block, log.Option()).LoadTable(t.Context(), orders)), catalog.ErrNoSuchTable)
	require.Contains(t, log.String(), "name=default others=[spark]")
}

func TestNamespacesOfOtherClients(t *testing.T) {
	block := testkit.SQLite(t)
	c, ctx, elsewhere := testkit.Open(t, block), t.Context(), t.TempDir()
	rawDatabase(t, block).MustExec("INSERT INTO iceberg_namespace_properties VALUES ('default', 'sales', 'location', ?)", elsewhere)
	require.NoError(t, second(c.UpdateNamespaceProperties(ctx, orders[:1], []string{"location"}, nil)))
	require.NoError(t, second(c.UpdateNamespaceProperties(ctx, orders[:1], nil, iceberg.Properties{"location": elsewhere})),
		"it outlives its only row")
	require.Equal(t, elsewhere+"/orders", testkit.NewTable(t, c, orders).Location())

	lenient := testkit.Open(t, testkit.With(block, "jdbc.strict-mode", "false"))
	require.NoError(t, second(lenient.CreateTable(ctx, catalog.Identifier{"x", "y", "t"}, testkit.Schema())))
	for name, want := range map[string]bool{"x": true, "X": false, "%": false, "_": false} {
		exists, err := c.CheckNamespaceExists(ctx, catalog.Identifier{name})
		require.NoError(t, err)
		require.Equal(t, want, exists, name)
	}
	require.ErrorIs(t, second(c.LoadTable(ctx, catalog.Identifier{"x.y", "t"})), catalog.ErrInvalidIdentifier)
	require.ErrorContains(t, c.CreateNamespace(ctx, catalog.Identifier{"long"}, iceberg.Properties{"k": strings.Repeat("é", 1001)}),
		"1001 characters")
}

func TestLockedDatabaseIsADefiniteRefusal(t *testing.T) {
	block := testkit.SQLite(t)
	c := testkit.Open(t, testkit.With(block, "uri", block["uri"]+"?busy_timeout=1000"))
	created := testkit.NewTable(t, c, orders)
	holder, err := rawDatabase(t, block).Connx(t.Context())
	require.NoError(t, err)
	defer holder.Close()

	require.NoError(t, second(holder.ExecContext(t.Context(), "BEGIN IMMEDIATE")))
	err = testkit.Append(t.Context(), c, orders, 1)
	require.ErrorIs(t, err, catalog.ErrUnavailable)
	require.ErrorContains(t, err, "locked")
	testkit.RequireTidy(t, created)

	require.NoError(t, second(holder.ExecContext(t.Context(), "ROLLBACK")))
	require.NoError(t, testkit.Append(t.Context(), c, orders, 1))
}
