package catalog_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/lake"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

// share is what a worker is sent.
type share struct {
	Block          map[string]string
	Version, Where string
	Splits         []lake.Split
	Output         string
}

const shareVariable = "LAKEDIAL_TEST_SHARE"

func TestSplitsReadInThreeOtherProcessesGiveEachRowOnce(t *testing.T) {
	if sent := os.Getenv(shareVariable); sent != "" {
		readShare(t, sent)
		return
	}
	block := testkit.Hadoop(t)
	c := testkit.Open(t, block)
	testkit.NewTable(t, c, orders, table.WriteDeleteModeKey, table.WriteModeMergeOnRead,
		table.ParquetRowGroupLimitKey, "100", table.ReadSplitTargetSizeKey, "1000")
	var ids []int64
	for id := range int64(3000) {
		ids = append(ids, id)
	}
	for part := range slices.Chunk(ids, 1000) {
		require.NoError(t, testkit.Append(t.Context(), c, orders, part...))
	}
	testkit.Delete(t, c, orders, "id between 950 and 1150 or id = 2500")
	const where = "id >= 10"
	want := slices.DeleteFunc(ids, func(id int64) bool { return id < 10 || id >= 950 && id <= 1150 || id == 2500 })

	planner := testkit.OpenTable(t, c, orders)
	splits := testkit.All(t, planner.Plan(t.Context(), testkit.Where(t, where)))
	require.Greater(t, len(splits), 6, "files are cut")
	require.NoError(t, testkit.Append(t.Context(), c, orders, 9999))
	addColumn(t, c)

	var workers errgroup.Group
	shares := make([]share, 3)
	for i := range shares {
		shares[i] = share{block, strconv.FormatInt(*planner.Info().Version, 10), where, nil, filepath.Join(t.TempDir(), "rows")}
		for n := i; n < len(splits); n += len(shares) {
			shares[i].Splits = append(shares[i].Splits, splits[n])
		}
		sent, err := json.Marshal(shares[i])
		require.NoError(t, err)
		worker := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		worker.Env = append(os.Environ(), shareVariable+"="+string(sent))
		workers.Go(func() error {
			if output, err := worker.CombinedOutput(); err != nil {
				return fmt.Errorf("%w: %s", err, output)
			}
			return nil
		})
	}
	require.NoError(t, workers.Wait())
	var got []int64
	for _, s := range shares {
		var read []int64
		text, err := os.ReadFile(s.Output)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(text, &read))
		require.NotEmpty(t, read)
		got = append(got, read...)
	}
	slices.Sort(got)
	require.Equal(t, want, got)
}

func readShare(t *testing.T, sent string) {
	var s share
	require.NoError(t, json.Unmarshal([]byte(sent), &s))
	opened := testkit.OpenTable(t, testkit.Open(t, s.Block), orders, lake.AtVersion(s.Version))
	text, err := json.Marshal(testkit.ReadSplits(t, opened, testkit.Where(t, s.Where), s.Splits))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(s.Output, text, 0o600))
}

func TestSplitIsRefusedByAnotherTableOrVersion(t *testing.T) {
	c := withDeletes(t, testkit.Hadoop(t))
	planned := testkit.Travelled(t, testkit.OpenTable(t, c, orders), lake.Query{})[0]
	require.NoError(t, testkit.Append(t.Context(), c, orders, 6))
	for _, other := range []lake.Table{testkit.OpenTable(t, c, orders), testkit.OpenTable(t, withDeletes(t, testkit.Hadoop(t)), orders)} {
		for _, s := range []lake.Split{planned, {}} {
			require.ErrorIs(t, second(other.Read(t.Context(), lake.Query{}, s)), iceberg.ErrInvalidArgument)
		}
	}
	require.ErrorIs(t, json.Unmarshal([]byte(`{"version": "v", "row-filter": "a = 1"}`), &planned), iceberg.ErrInvalidArgument)
}

// The newest version has the current schema, and AtVersion has the snapshot's.
func TestSplitPlannedAfterAChangeOfSchemaIsReadAtItsSnapshot(t *testing.T) {
	c := withDeletes(t, testkit.Hadoop(t))
	addColumn(t, c)
	planner := testkit.OpenTable(t, c, orders)
	splits := testkit.Travelled(t, planner, lake.Query{})
	require.Equal(t, []int64{1, 3, 4, 5}, testkit.ReadSplits(t, testkit.OpenTable(t, c, orders, versionOf(planner)), lake.Query{}, splits))
}

func TestSplitIsReadUnderThePlannersSchema(t *testing.T) {
	c := withDeletes(t, testkit.Hadoop(t))
	early := testkit.OpenTable(t, c, orders)
	require.NoError(t, second(catalog.Transact(t.Context(), c, orders, func(_ context.Context, tx *catalog.Tx) error {
		return tx.UpdateSchema(true, false).RenameColumn([]string{"id"}, "key").Commit()
	})))
	require.NoError(t, second(catalog.Transact(t.Context(), c, orders, func(_ context.Context, tx *catalog.Tx) error {
		return tx.UpdateSchema(true, false).AddColumn([]string{"id"}, iceberg.PrimitiveTypes.Int64, "", false, nil).Commit()
	})))
	planner, q := testkit.OpenTable(t, c, orders), testkit.Where(t, "id is null and key > 1")
	splits := testkit.Travelled(t, planner, q)
	require.Equal(t, []int64{3, 4, 5}, testkit.ReadSplits(t, testkit.OpenTable(t, c, orders, versionOf(planner)), q, splits))
	require.ErrorContains(t, second(early.Read(t.Context(), q, splits[0])), "planned under the schema 2, which this table lacks")
}

func TestSplitReachesOnlyTheTablesFiles(t *testing.T) {
	elsewhere, payroll := t.TempDir(), catalog.Identifier{"sales", "payroll"}
	c := withDeletes(t, testkit.Hadoop(t), table.WriteDataPathKey, elsewhere)
	testkit.NewTable(t, c, payroll)
	require.NoError(t, testkit.Append(t.Context(), c, payroll, 7, 8, 9))
	tasks, err := catalog.Scan(testkit.Load(t, c, payroll)).PlanFiles(t.Context())
	require.NoError(t, err)
	others := tasks[0].File.FilePath()

	splits, worker := testkit.Travelled(t, testkit.OpenTable(t, c, orders), lake.Query{}), testkit.OpenTable(t, c, orders)
	require.Equal(t, []int64{1, 3, 4, 5}, testkit.ReadSplits(t, worker, lake.Query{}, splits), "its own files are outside its folder")

	tasks, err = catalog.Scan(testkit.Load(t, c, orders), table.WithRowFilter(testkit.Where(t, "id = 1").Filter)).PlanFiles(t.Context())
	require.NoError(t, err)
	honest, err := json.Marshal(testkit.Travelled(t, worker, testkit.Where(t, "id = 1"))[0])
	require.NoError(t, err)
	_, inFolder, _ := strings.Cut(others, "/payroll/")
	for _, own := range []string{tasks[0].File.FilePath(), tasks[0].DeleteFiles[0].FilePath()} {
		for _, location := range []string{others, worker.Info().Location + "/../payroll/" + inFolder, elsewhere + "/unlisted.parquet"} {
			var altered lake.Split
			require.NoError(t, json.Unmarshal(bytes.Replace(honest, []byte(own), []byte(location), 1), &altered))
			require.ErrorIs(t, second(worker.Read(t.Context(), lake.Query{}, altered)), catalog.ErrPermissionDenied, location)
		}
	}
}
