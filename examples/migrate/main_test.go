package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

var orders = catalog.Identifier{"sales", "orders"}

func TestMain(m *testing.M) {
	testkit.Isolate()
	m.Run()
}

func TestFilesGiveTheSameHoweverTheyWereSaved(t *testing.T) {
	for form := range testkit.StatementFiles(t, nil) {
		ctx, from, to := t.Context(), testkit.SQLite(t), testkit.SQLite(t)
		source := testkit.Open(t, from)
		testkit.NewTable(t, source, orders)
		testkit.NewTable(t, source, catalog.Identifier{"hr", "people"})
		require.NoError(t, testkit.Append(ctx, source, orders, 1))
		for _, step := range []struct {
			flags, row string
			left       int
		}{
			{"-dry-run -drop-source", "planned +0", 1}, {"", "registered +1", 1}, {"-drop-source", "moved +1", 0},
		} {
			var out testkit.Log
			args := append(strings.Fields("-namespace sales -as sales=lake "+step.flags), testkit.StatementFiles(t, from)[form],
				testkit.StatementFiles(t, to)[form])
			require.NoError(t, run(ctx, args, &out))
			require.Regexp(t, `^time=\S+ level=INFO msg=\w+ table=sales.orders
ENTRY +FORMAT +NAMESPACE +OUTCOME +SNAPSHOTS +ERROR
sales.orders +iceberg +lake +`+step.row+` +
$`, out.String())
			require.Len(t, testkit.All(t, source.ListTables(ctx, orders[:1])), step.left)
		}
		require.Equal(t, []int64{1}, testkit.Rows(t, testkit.Load(t, testkit.Open(t, to), catalog.Identifier{"lake", "orders"})))
	}
}

func TestEntryThatFailsIsReportedAndTheRestMigrate(t *testing.T) {
	from, to := testkit.SQLite(t), testkit.SQLite(t)
	source := testkit.Open(t, from)
	testkit.NewTable(t, source, orders)
	testkit.NewTable(t, source, catalog.Identifier{"sales", "refunds"})
	testkit.NewTable(t, testkit.Open(t, to), orders)
	var out testkit.Log
	require.ErrorContains(t, run(t.Context(), []string{"-drop-source", testkit.StatementFile(t, from), testkit.StatementFile(t, to)}, &out),
		"1 of 2 entries")
	require.Regexp(t, `sales.orders +iceberg +sales +failed .*another UUID.*\nsales.refunds +iceberg +sales +moved`, out.String())
	require.Equal(t, []catalog.Identifier{orders}, testkit.All(t, source.ListTables(t.Context(), orders[:1])))
}

func TestMistakesAreNamed(t *testing.T) {
	block := testkit.SQLite(t)
	testkit.NewTable(t, testkit.Open(t, block), orders)
	source, target := testkit.StatementFile(t, block), testkit.StatementFile(t, testkit.SQLite(t))
	blank := filepath.Join(t.TempDir(), "blank.sql")
	require.NoError(t, os.WriteFile(blank, []byte("\ufeff\r\n"), 0o600))
	for want, args := range map[string][]string{
		"with the flags first": {source, target, "-dry-run"},
		"absent.sql":           {source, filepath.Join(t.TempDir(), "absent.sql")},
		"blank.sql: parse":     {source, blank},
		"regular expression":   {"-tables", "*", source, target},
		"sails":                {"-namespace", "sails", source, target},
		"cannot register":      {source, testkit.StatementFile(t, testkit.Hadoop(t))},
		"did not migrate":      {"-drop-source", source, source},
	} {
		require.ErrorContains(t, run(t.Context(), args, io.Discard), want)
	}
	var out testkit.Log
	require.NoError(t, run(t.Context(), []string{"-drop-source", "-tables", "orders", source, target}, &out))
	require.Contains(t, out.String(), "Found nothing")
	testkit.Load(t, testkit.Open(t, block), orders)
}
