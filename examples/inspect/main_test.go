package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func TestPrintsEverythingButADamagedTable(t *testing.T) {
	block := testkit.SQLite(t)
	c := testkit.Open(t, block)
	damaged := testkit.NewTable(t, c, catalog.Identifier{"sales", "damaged"})
	require.NoError(t, os.WriteFile(damaged.MetadataLocation(), []byte("{"), 0o600))
	orders := catalog.Identifier{"sales", "eu", "orders"}
	testkit.NewTable(t, c, orders)
	require.NoError(t, testkit.Append(t.Context(), c, orders, 1, 2))

	for _, file := range testkit.StatementFiles(t, block) {
		var out strings.Builder
		require.ErrorContains(t, run(t.Context(), []string{file}, &out), damaged.MetadataLocation())
		require.Regexp(t, `^catalog lake
namespace sales
  sales.damaged \(iceberg\)
namespace sales.eu
  sales.eu.orders \(iceberg\)
    location \S+/sales/eu/orders
    column id long
    snapshot \d+ \S+Z append, 2 rows in all \(current\)
$`, out.String())
	}
}

func TestCreatesNothing(t *testing.T) {
	block := testkit.SQLite(t)
	require.ErrorIs(t, run(t.Context(), []string{testkit.StatementFile(t, block)}, &strings.Builder{}), catalog.ErrInvalidConfig)
	require.NoFileExists(t, strings.TrimPrefix(block["uri"], "jdbc:sqlite:"))
}
