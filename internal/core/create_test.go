package core_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	_ "github.com/lakedial/lakedial/hadoop"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

const deletesOld = table.MetadataDeleteAfterCommitEnabledKey

func metadataFiles(t *testing.T, of *table.Table) []string {
	return slices.DeleteFunc(testkit.Files(t, of), func(name string) bool { return !strings.HasSuffix(name, ".metadata.json") })
}

func TestNewTableKeepsEverySnapshotAndFewMetadataFiles(t *testing.T) {
	for name, block := range map[string]map[string]string{"jdbc": testkit.SQLite(t), "hadoop": testkit.Hadoop(t),
		"rest": testkit.Listen(t, testkit.Server(t, testkit.Open(t, testkit.SQLite(t))))} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := testkit.Open(t, block)
			own := testkit.NewTable(t, c, orders, table.MetadataPreviousVersionsMaxKey, "3")
			for i := range int64(5) {
				var err error
				own, err = own.Append(t.Context(), testkit.Reader(i), nil)
				require.NoError(t, err)
			}
			for i := range int64(5) {
				require.NoError(t, testkit.Append(t.Context(), c, orders, i))
			}
			loaded := testkit.Load(t, c, orders)
			require.Len(t, metadataFiles(t, loaded), 4)
			require.Len(t, loaded.Metadata().Snapshots(), 10)
			testkit.RequireTidy(t, loaded)
		})
	}
}

func TestEachWayToCreateHasTheDefaultAndTakesAnotherValue(t *testing.T) {
	c := testkit.Open(t, testkit.SQLite(t))
	require.Equal(t, "false", testkit.NewTable(t, c, orders, deletesOld, "false").Properties()[deletesOld])
	byBlock := testkit.Open(t, testkit.With(testkit.SQLite(t), "table-default."+deletesOld, "false"))
	require.Equal(t, "false", testkit.NewTable(t, byBlock, orders).Properties()[deletesOld])

	staged, err := c.StageTable(t.Context(), []string{"sales", "staged"}, testkit.Schema())
	require.NoError(t, err)
	staged, err = staged.Append(t.Context(), testkit.Reader(1), nil)
	require.NoError(t, err)
	require.Equal(t, "true", staged.Properties()[deletesOld])

	for i, given := range []iceberg.Properties{nil, {deletesOld: "false"}} { // as a client of the server may, with no staging
		defined, err := table.NewMetadata(testkit.Schema(), nil, table.UnsortedSortOrder, t.TempDir(), given)
		require.NoError(t, err)
		created, _, err := c.CommitTable(t.Context(), []string{"sales", fmt.Sprint("t", i)}, []table.Requirement{table.AssertCreate()},
			metadata.CreateUpdates(defined))
		require.NoError(t, err)
		require.Equal(t, given.Get(deletesOld, "true"), created.Properties()[deletesOld])
	}
}

func TestOldMetadataFilesAreTheCatalogsToDelete(t *testing.T) {
	c := testkit.Open(t, testkit.SQLite(t))
	own := testkit.NewTable(t, c, orders, table.MetadataPreviousVersionsMaxKey, "1")
	first := own.MetadataLocation()
	own, err := own.Append(t.Context(), testkit.Reader(1), nil)
	require.NoError(t, err)
	require.NoError(t, own.Refresh(t.Context()))
	require.NoError(t, testkit.Append(t.Context(), c, orders, 2))
	require.NoFileExists(t, first)
	require.NoError(t, testkit.FS(t, own).WriteFile(first, nil)) // as if the catalog had chosen to keep it
	require.NoError(t, second(own.Append(t.Context(), testkit.Reader(3), nil)))
	require.FileExists(t, first)
	require.NoError(t, testkit.FS(t, own).Remove(first))
	require.NoFileExists(t, first)
}
