package main

import (
	"bufio"
	"context"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

// start returns the block that the program prints, and the way to stop it.
func start(t *testing.T, dir string, args ...string) (map[string]string, func()) {
	ctx, cancel := context.WithCancel(t.Context())
	printed, out := io.Pipe()
	ended := make(chan error, 1)
	go func() { ended <- run(ctx, 0, dir, args, out); _ = out.Close() }()
	lines := bufio.NewScanner(printed)
	for lines.Scan() && !strings.HasPrefix(lines.Text(), "CREATE") {
		t.Log(lines.Text())
	}
	statement, err := catalog.ParseStatement(lines.Text())
	require.NoError(t, err)
	return statement.Properties, func() { cancel(); require.NoError(t, <-ended) }
}

func TestServesTheCatalogOfAStatementHoweverThatIsSaved(t *testing.T) {
	behind, orders := testkit.SQLite(t), catalog.Identifier{"sales", "orders"}
	created := testkit.NewTable(t, testkit.Open(t, behind), orders)
	for _, file := range testkit.StatementFiles(t, behind) {
		block, stop := start(t, "", file)
		c := testkit.Open(t, block)
		require.Equal(t, created.MetadataLocation(), testkit.Load(t, c, orders).MetadataLocation())
		require.NoError(t, c.Close())
		stop()
	}
}

func TestTablesOutliveTheServerInAFolder(t *testing.T) {
	dir, orders := filepath.Join(t.TempDir(), "lake"), catalog.Identifier{"sales", "orders"}
	block, stop := start(t, dir)
	c := testkit.Open(t, block)
	testkit.NewTable(t, c, orders)
	require.NoError(t, testkit.Append(t.Context(), c, orders, 1))
	require.NoError(t, c.Close())
	stop()

	t.Setenv("LAKEDIAL_TOKEN", "sesame")
	block, stop = start(t, dir)
	defer stop()
	_, err := catalog.Open(block)
	require.ErrorIs(t, err, catalog.ErrUnauthenticated)
	c = testkit.Open(t, testkit.With(block, "token", "sesame"))
	require.Equal(t, []int64{1}, testkit.Rows(t, testkit.Load(t, c, orders)))
	require.NoError(t, c.Close())
}
