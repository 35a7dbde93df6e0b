package catalog_test

import (
	"io/fs"
	"os"
	"testing"

	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

// A conflict would tell the sender to delete the files of the table that it has made.
func TestRepeatedCreationIsNoConflictWhileItsTableCannotBeRead(t *testing.T) {
	c, ctx := testkit.Open(t, testkit.SQLite(t)), t.Context()
	require.NoError(t, c.CreateNamespace(ctx, sales, nil))
	staged, err := c.StageTable(ctx, orders, testkit.Schema())
	require.NoError(t, err)
	tx := staged.NewTransaction()
	require.NoError(t, tx.Append(ctx, testkit.Reader(1), nil))
	commit, err := tx.TableCommit()
	require.NoError(t, err)
	create := func() (string, error) {
		c.Invalidate(nil)
		_, location, err := c.CommitTable(ctx, orders, []table.Requirement{table.AssertCreate()},
			append(metadata.CreateUpdates(staged.Metadata()), commit.Updates...))
		return location, err
	}
	location, err := create()
	require.NoError(t, err)

	require.NoError(t, os.Rename(location, location+".away"))
	_, err = create()
	require.NotErrorIs(t, err, catalog.ErrCommitFailed)
	require.ErrorIs(t, err, fs.ErrNotExist)

	require.NoError(t, os.Rename(location+".away", location))
	require.NoError(t, second(create()))
	require.Equal(t, []int64{1}, testkit.Rows(t, testkit.Load(t, c, orders)))
}
