package catalog_test

import (
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/fakes/gluetest"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func id(dotted string) catalog.Identifier { return strings.Split(dotted, ".") }

// lakeWith returns a way to open, with more properties, a catalog that holds these tables.
func lakeWith(t *testing.T, tables ...string) func(pairs ...string) catalog.Catalog {
	given := testkit.SQLite(t)
	c := testkit.Open(t, given)
	for _, name := range tables {
		testkit.NewTable(t, c, id(name))
	}
	return func(pairs ...string) catalog.Catalog { return testkit.Open(t, testkit.With(given, pairs...)) }
}

// tree lists every table that can be reached by listing, and checks that each loads.
func tree(t *testing.T, c catalog.Catalog, parent ...string) (names []string) {
	t.Helper()
	namespaces, err := c.ListNamespaces(t.Context(), parent)
	require.NoError(t, err)
	for _, ns := range namespaces {
		for _, table := range testkit.All(t, c.ListTables(t.Context(), ns)) {
			require.Equal(t, table, testkit.Load(t, c, table).Identifier())
			names = append(names, strings.Join(table, "."))
		}
		names = append(names, tree(t, c, ns...)...)
	}
	return names
}

func TestListsChooseWhatIsShown(t *testing.T) {
	open := lakeWith(t, "a.t", "a.u", "a.b.t", "a.c.t", "ab.t", "z.t")
	require.Equal(t, []string{"a.t", "a.u", "a.b.t", "a.c.t"}, tree(t, open("include_database_list", "a")))
	require.Equal(t, []string{"a.b.t", "z.t"}, tree(t, open("include_database_list", " a.b , z,")))
	require.Equal(t, []string{"a.t", "a.u", "a.c.t"}, tree(t, open("include_database_list", "a,z", "exclude_database_list", "z,a.b")))
	require.Equal(t, []string{"a.u", "a.b.t", "a.c.t", "ab.t", "z.t"}, tree(t, open("include_table_list", "a.u,malformed,a.absent")))
	require.Equal(t, []string{"b.t", "c.t"}, tree(t, open("external_catalog.name", "a")))
}

func TestHiddenNamesCannotBeReached(t *testing.T) {
	open := lakeWith(t, "a.t", "a.b.t")
	c, ctx := open("include_database_list", "a.b"), t.Context()
	exists, err := c.CheckTableExists(ctx, id("a.t"))
	require.NoError(t, err)
	require.False(t, exists)
	require.ErrorIs(t, second(c.LoadTable(ctx, id("a.t"))), catalog.ErrNoSuchTable)
	require.ErrorIs(t, c.PurgeTable(ctx, id("a.t")), catalog.ErrNoSuchTable)
	require.ErrorIs(t, second(c.RenameTable(ctx, id("a.t"), id("a.b.u"))), catalog.ErrNoSuchTable)
	require.ErrorIs(t, second(c.RenameTable(ctx, id("a.b.t"), id("a.u"))), catalog.ErrPermissionDenied)
	require.ErrorIs(t, second(c.CreateTable(ctx, id("a.u"), testkit.Schema())), catalog.ErrPermissionDenied)
	require.ErrorIs(t, c.CreateNamespace(ctx, id("z"), nil), catalog.ErrPermissionDenied)
	require.ErrorIs(t, second(c.UpdateNamespaceProperties(ctx, id("a"), nil, iceberg.Properties{"k": "v"})), catalog.ErrPermissionDenied)
	require.Equal(t, []string{"a.t", "a.b.t"}, tree(t, open()))
}

func TestCaseModes(t *testing.T) {
	open := lakeWith(t, "Sales.Orders")
	require.ErrorIs(t, second(open().LoadTable(t.Context(), orders)), catalog.ErrNoSuchTable)
	require.Equal(t, []string{"Sales.orders"}, tree(t, open("lower_case_table_names", "1")))
	require.Equal(t, []string{"sales.orders"}, tree(t, open("lower_case_meta_names", "true")))

	for mode, created := range map[string]string{"1": "Sales.new1", "2": "Sales.NEW2"} {
		c := open("lower_case_table_names", mode, "lower_case_database_names", mode)
		require.NoError(t, testkit.Append(t.Context(), c, id("SALES.ORDERS"), 1))
		require.ErrorIs(t, second(c.CreateTable(t.Context(), orders, testkit.Schema())), catalog.ErrTableAlreadyExists)
		require.ErrorIs(t, c.CreateNamespace(t.Context(), sales, nil), catalog.ErrNamespaceAlreadyExists)
		testkit.NewTable(t, c, id("sales.NEW"+mode))
		require.Contains(t, tree(t, open()), created)
	}
}

func TestNamesThatDifferOnlyInCaseAreAmbiguousUntilMapped(t *testing.T) {
	open := lakeWith(t, "Sales.Orders", "Sales.ORDERS", "Sales.other")
	c := open("lower_case_meta_names", "true")
	require.ErrorContains(t, c.PurgeTable(t.Context(), orders), `"ORDERS" and "Orders"`)
	require.ErrorIs(t, second(testkit.Collect(c.ListTables(t.Context(), sales))), catalog.ErrInvalidIdentifier)
	testkit.Load(t, c, id("sales.other"))

	mapping := `{"databases": [{"remoteDatabase": "Sales", "mapping": "shop"}],
		"tables": [{"remoteDatabase": "Sales", "remoteTable": "ORDERS", "mapping": "loud"}],
		"columns": [{"remoteDatabase": "Sales", "remoteTable": "ORDERS", "remoteColumn": "id", "mapping": "key"}]}`
	require.Equal(t, []string{"shop.loud", "shop.Orders", "shop.other"}, tree(t, open("meta_names_mapping", mapping)))
	c = open("lower_case_meta_names", "true", "meta_names_mapping", mapping)
	require.Equal(t, []string{"shop.loud", "shop.orders", "shop.other"}, tree(t, c))
	info, err := c.DescribeTable(t.Context(), id("shop.loud"))
	require.NoError(t, err)
	require.Equal(t, "key", info.Schema.Field(0).Name)
	require.True(t, strings.HasSuffix(info.Location, "/Sales/ORDERS"))
}

func TestAnotherSpellingDoesNotReachAHiddenName(t *testing.T) {
	given, ctx := gluetest.InMemory(t, "").Block(), t.Context() // Glue takes a name in any case
	all := testkit.Open(t, testkit.With(given, "warehouse", t.TempDir()))
	testkit.NewTable(t, all, id("private.t"))
	for _, pairs := range [][]string{
		{"exclude_database_list", "private"},
		{"exclude_database_list", "private", "lower_case_database_names", "2"},
		{"include_table_list", "private.other"},
	} {
		c := testkit.Open(t, testkit.With(given, pairs...))
		for _, name := range []string{"private.t", "PRIVATE.t", "prİvate.t"} {
			require.ErrorIs(t, second(c.LoadTable(ctx, id(name))), catalog.ErrNoSuchTable, "%s with %s", name, pairs)
			require.ErrorIs(t, c.DropTable(ctx, id(name)), catalog.ErrNoSuchTable)
		}
		require.ErrorIs(t, second(c.CreateTable(ctx, id("Private.u"), testkit.Schema())), catalog.ErrPermissionDenied)
	}
	require.Equal(t, []string{"private.t"}, tree(t, all))
}

func TestListsTellApartWhatTheBackendDoes(t *testing.T) {
	open := lakeWith(t, "A.t", "a.t", "a.b.t")
	require.Equal(t, []string{"a.t", "a.b.t"}, tree(t, open("exclude_database_list", "A")))
	require.Equal(t, []string{"a.t", "a.b.t"}, tree(t, open("include_table_list", "A.other")))
}
