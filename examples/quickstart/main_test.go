package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

const sums = "sales.orders where dt = '2026-05-01', sum of amount by region:\nus 184320.50\neu 91200.00\n"

func TestPrintsTheSums(t *testing.T) {
	testkit.Isolate()
	for name, args := range map[string][]string{
		"no statement": nil,
		"jdbc":         {testkit.StatementFile(t, testkit.SQLite(t))},
		"from Windows": {testkit.StatementFiles(t, testkit.SQLite(t))[1]},
		"in UTF-16":    {testkit.StatementFiles(t, testkit.SQLite(t))[2]},
		"rest":         {testkit.StatementFile(t, testkit.Listen(t, testkit.Server(t, testkit.Open(t, testkit.SQLite(t)))))},
		"hadoop on S3": {testkit.StatementFile(t, testkit.With(testkit.S3(t, nil), "type", "hadoop", "warehouse", "s3://lake/w"))},
	} {
		var out strings.Builder
		require.NoError(t, run(t.Context(), args, &out), name)
		require.Equal(t, sums, out.String(), name)
	}
}

func TestLeavesAnExistingTableAlone(t *testing.T) {
	block := testkit.SQLite(t)
	c := testkit.Open(t, block)
	theirs := testkit.NewTable(t, c, orders)
	var out strings.Builder
	require.ErrorIs(t, run(t.Context(), []string{testkit.StatementFile(t, block)}, &out), catalog.ErrTableAlreadyExists)
	require.Equal(t, theirs.MetadataLocation(), testkit.Load(t, c, orders).MetadataLocation())
	testkit.RequireTidy(t, theirs)
	require.Empty(t, out.String())
}
