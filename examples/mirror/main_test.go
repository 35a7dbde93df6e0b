package main

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

var orders = catalog.Identifier{"sales", "orders"}

func TestMain(m *testing.M) {
	testkit.Isolate()
	m.Run()
}

// file saves a statement for a catalog of this name.
func file(t *testing.T, name string, block map[string]string) string {
	path := testkit.StatementFile(t, block)
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, []byte(strings.Replace(string(text), " lake ", " "+name+" ", 1)), 0o600))
	return path
}

func newSource(t *testing.T) (map[string]string, catalog.Catalog) {
	block := testkit.SQLite(t)
	c := testkit.Open(t, block)
	testkit.NewTable(t, c, orders)
	require.NoError(t, testkit.Append(t.Context(), c, orders, 1))
	return block, c
}

func TestFilesGiveTheSameHoweverTheyWereSaved(t *testing.T) {
	source, c := newSource(t)
	testkit.NewTable(t, c, catalog.Identifier{"sales", "scratch"})
	testkit.NewTable(t, c, catalog.Identifier{"hr", "orders"})
	for form, statement := range testkit.StatementFiles(t, source) {
		rows, copies := testkit.SQLite(t), testkit.Hadoop(t)
		var out testkit.Log
		require.NoError(t, run(t.Context(), []string{"-once", "-namespace", "sales", "-tables", ".*orders", "-as", "sales=lake.eu",
			statement, testkit.StatementFiles(t, rows)[form], file(t, "copies", copies)}, &out))
		require.Regexp(t, `^(time=\S+ level=INFO msg=published target=\w+ table=sales.orders location=\S+\n){2}`+
			`TARGET  TABLE         NAMESPACE  STATE      LAG  ERROR
copies                           connected +
copies  sales.orders  lake.eu    synced     0s +
lake                             connected +
lake    sales.orders  lake.eu    synced     0s +
$`, out.String())
		for _, block := range []map[string]string{rows, copies} {
			require.Equal(t, []int64{1},
				testkit.Rows(t, testkit.Load(t, testkit.Open(t, block), catalog.Identifier{"lake", "eu", "orders"})))
		}
	}
}

func TestPatternThatMatchesNothingIsPointedOut(t *testing.T) {
	source, _ := newSource(t)
	var out testkit.Log
	require.NoError(t,
		run(t.Context(), []string{"-once", "-tables", "orders", file(t, "source", source), file(t, "copies", testkit.Hadoop(t))}, &out))
	require.Contains(t, out.String(), "Found nothing")
}

func TestFollowsTheSourceWhileATargetIsDown(t *testing.T) {
	source, c := newSource(t)
	up, down := testkit.SQLite(t), map[string]string{"type": "rest", "uri": "http://" + testkit.DeadAddress(), "token": "hunter2",
		"rest.client.max-retries": "0"}
	target := testkit.Open(t, up)
	files := []string{file(t, "source", source), file(t, "up", up), file(t, "down", down)}
	require.ErrorContains(t, run(t.Context(), append([]string{"-once"}, files...), io.Discard), "not every table")

	var out testkit.Log
	ctx, interrupt := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- run(ctx, append([]string{"-every", "20ms", "-remove"}, files...), &out) }()
	require.NoError(t, second(c.RenameTable(ctx, orders, catalog.Identifier{"sales", "renamed"})))
	require.Eventually(t, func() bool {
		old, err := target.CheckTableExists(ctx, orders)
		return err == nil && !old && strings.Contains(strings.Join(strings.Fields(out.String()), " "), "up sales.renamed sales synced")
	}, time.Minute, 10*time.Millisecond)
	interrupt()
	require.NoError(t, <-ended)
	require.Regexp(t, `down +failed +.*refused`, out.String())
	require.NotContains(t, out.String(), "hunter2")
}

func second[T any](_ T, err error) error { return err }

func TestMistakesAreNamed(t *testing.T) {
	block, _ := newSource(t)
	source, target := file(t, "source", block), file(t, "it", testkit.Hadoop(t))
	for want, args := range map[string][]string{
		"usage":                   {source},
		"put -once before":        {source, target, "-once"},
		"absent.sql":              {source, filepath.Join(t.TempDir(), "absent.sql")},
		"catalog.sql: parse":      {source, file(t, "two words", block)},
		`two targets are named`:   {source, target, target},
		"regular expression":      {"-tables", "*", source, target},
		"WithNamespaceAs":         {"-as", "sales", source, target},
		`names the target "gleu"`: {"-notify", "gleu", source, target},
		"sails":                   {"-namespace", "sails", source, target},
	} {
		require.ErrorContains(t, run(t.Context(), append([]string{"-once"}, args...), io.Discard), want)
	}
}
