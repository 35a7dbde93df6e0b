package catalog_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func TestOurOwnCommitsFillTheCache(t *testing.T) {
	for _, block := range []map[string]string{testkit.SQLite(t), testkit.Hadoop(t), {"type": "hadoop", "warehouse": "mem://lake/w"}} {
		c := testkit.Open(t, block)
		testkit.NewTable(t, c, orders)
		require.NoError(t, testkit.Append(t.Context(), c, orders, 1))
		committed, _, err := c.CommitTable(t.Context(), orders, nil,
			[]table.Update{table.NewSetPropertiesUpdate(iceberg.Properties{"a": "b"})})
		require.NoError(t, err)
		require.Same(t, committed, testkit.Load(t, c, orders).Metadata())
	}
}

func TestTTLAnswersWithoutAskingButNeverForAWriter(t *testing.T) {
	block := testkit.SQLite(t)
	c, other := testkit.Open(t, testkit.With(block, "meta.cache.iceberg.table.ttl-second", "3600")), testkit.Open(t, block)
	testkit.NewTable(t, c, orders)
	rows := int64(0)
	behindItsBack := func() *table.Table {
		held := testkit.Load(t, c, orders)
		rows++
		require.NoError(t, testkit.Append(t.Context(), other, orders, rows))
		require.Equal(t, held.MetadataLocation(), testkit.Load(t, c, orders).MetadataLocation())
		return held
	}
	for _, catchUp := range []func(held *table.Table){
		func(*table.Table) { c.Invalidate(orders) },
		func(*table.Table) { c.Invalidate(orders[:1]) },
		func(*table.Table) { c.Invalidate(nil) },
		func(held *table.Table) { require.NoError(t, held.Refresh(t.Context())) },
		func(*table.Table) {
			seen, err := catalog.Transact(t.Context(), c, orders, func(context.Context, *catalog.Tx) error { return nil })
			require.NoError(t, err)
			require.Len(t, seen.Metadata().Snapshots(), int(rows))
		},
		func(*table.Table) {
			_, _, err := c.CommitTable(t.Context(), orders, nil, []table.Update{table.NewSetPropertiesUpdate(iceberg.Properties{"a": "b"})})
			require.NoError(t, err)
		},
		func(*table.Table) {
			remote := testkit.Open(t, testkit.Listen(t, testkit.Server(t, c)))
			require.Len(t, testkit.Load(t, remote, orders).Metadata().Snapshots(), int(rows))
		},
	} {
		catchUp(behindItsBack())
		require.Len(t, testkit.Load(t, c, orders).Metadata().Snapshots(), int(rows))
	}
	require.NoError(t, c.DropTable(t.Context(), orders))
	_, err := c.LoadTable(t.Context(), orders)
	require.ErrorIs(t, err, catalog.ErrNoSuchTable)
}

func TestFileWhoseNameIsUsedAgainIsReadAgain(t *testing.T) {
	block := testkit.SQLite(t)
	c, other := testkit.Open(t, block), testkit.Open(t, block)
	require.NoError(t, c.CreateNamespace(t.Context(), orders[:1], nil))
	for name, registrar := range map[string]catalog.Catalog{"v1": other, uuid.NewString(): c} {
		file := filepath.Join(t.TempDir(), name+".metadata.json")
		for _, location := range []string{"s3://lake/a", "s3://lake/b"} {
			require.NoError(t, os.WriteFile(file, testkit.History(location, 1, 1), 0o600))
			_, err := registrar.RegisterTable(t.Context(), orders, file, catalog.WithOverwrite())
			require.NoError(t, err)
			require.Equal(t, location, testkit.Load(t, c, orders).Location())
		}
	}
}

func TestWalkingManyTablesStaysWithinTheBound(t *testing.T) {
	const tables, bound = 2000, 2 << 20
	block, file := testkit.SQLite(t), filepath.Join(t.TempDir(), uuid.NewString()+".metadata.json")
	c, text := testkit.Open(t, testkit.With(block, "meta.cache.iceberg.table.max-weight", "2MB")), testkit.History("s3://lake/t", 1, 30)
	require.NoError(t, os.WriteFile(file, text, 0o600))
	db, err := sql.Open("sqlite", strings.TrimPrefix(block["uri"], "jdbc:sqlite:"))
	require.NoError(t, err)
	defer db.Close()
	_, err = db.ExecContext(t.Context(), `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
		INSERT INTO iceberg_tables SELECT 'default', 'sales', i, ?, NULL, 'TABLE' FROM n`, tables, file)
	require.NoError(t, err)
	for i := range tables {
		testkit.Load(t, c, catalog.Identifier{"sales", strconv.Itoa(i + 1)})
		stats := testkit.Stats(c, "table")
		require.LessOrEqual(t, stats.Bytes, int64(bound))
		require.Greater(t, stats.Bytes, int64(stats.Entries*len(text)))
	}
	require.Equal(t, int64(tables), testkit.Stats(c, "table").Misses)
}

func TestWhatACallerDoesToAValueReachesNoOther(t *testing.T) {
	for _, ttl := range []string{"", "-1"} {
		c := testkit.Open(t, testkit.With(testkit.SQLite(t), "meta.cache.iceberg.table.ttl-second", ttl, "schema.cache.ttl-second", ttl))
		require.NoError(t, c.CreateNamespace(t.Context(), orders[:1], nil))
		_, err := c.CreateTable(t.Context(), orders, testkit.Schema(), catalog.WithPartitionSpec(new(iceberg.NewPartitionSpec(
			iceberg.PartitionField{SourceIDs: []int{1}, FieldID: 1000, Name: "id", Transform: iceberg.IdentityTransform{}}))))
		require.NoError(t, err)
		tx := testkit.Load(t, c, orders).NewTransaction()
		require.NoError(t, tx.Append(t.Context(), testkit.Reader(1, 2), nil))
		commit, err := tx.TableCommit()
		require.NoError(t, err)
		given := &table.Snapshot{SnapshotID: 7, SequenceNumber: 9, TimestampMs: 1 << 42, ManifestList: "none",
			Summary: &table.Summary{Operation: table.OpAppend, Properties: iceberg.Properties{}}}
		_, _, err = c.CommitTable(t.Context(), orders, nil,
			append(commit.Updates, table.NewAddSnapshotUpdate(given), table.NewSetSnapshotRefUpdate("side", 7, table.BranchRef, 5, 0, 0)))
		require.NoError(t, err)

		want := seenAndSpoilt(t, c)
		given.Summary.Properties["spoilt"] = "yes"
		var group sync.WaitGroup
		for range 4 {
			group.Go(func() {
				for range 3 {
					assert.Equal(t, want, seenAndSpoilt(t, c))
				}
			})
		}
		group.Wait()
	}
}

// seenAndSpoilt writes out what the catalog says of a table, and then changes all of it that can be reached.
func seenAndSpoilt(t *testing.T, c catalog.Catalog) []string {
	loaded, err := c.LoadTable(t.Context(), orders)
	assert.NoError(t, err)
	info, err := c.DescribeTable(t.Context(), orders)
	assert.NoError(t, err)
	tasks, err := catalog.Scan(loaded).PlanFiles(t.Context())
	assert.NoError(t, err)
	meta := loaded.Metadata()
	schemas, snapshots := append(meta.Schemas(), meta.CurrentSchema(), info.Schema), meta.Snapshots()
	snapshots = append(snapshots, *meta.CurrentSnapshot(), *meta.SnapshotByName("side"), *meta.SnapshotByID(7))
	text, err := json.Marshal([]any{meta, schemas, snapshots, info, loaded.Properties(), meta.PartitionSpecs(), meta.LastPartitionSpecID()})
	assert.NoError(t, err)
	seen := append(testkit.DescribeTasks(tasks), string(text))

	for _, s := range schemas {
		s.ID, s.Fields()[0].Name = 9, "spoilt"
	}
	for _, s := range snapshots {
		s.Summary.Properties["spoilt"] = "yes"
		if s.SchemaID != nil {
			*s.SchemaID = 9
		}
	}
	for _, ref := range meta.Refs() {
		if ref.MaxRefAgeMs != nil {
			*ref.MaxRefAgeMs++
		}
	}
	loaded.Properties()["spoilt"], info.Properties["spoilt"], info.PartitionKeys[0], *meta.LastPartitionSpecID() = "yes", "yes", "", 9
	meta.PartitionSpecByID(0).Field(0).SourceIDs[0] = 9
	for i, task := range tasks {
		task.File.Partition()[1000], task.File.ValueCounts()[1], task.File.LowerBoundValues()[1][0], task.File.SplitOffsets()[0] = nil, 9,
			9, 9
		*task.DataSequenceNumber, tasks[i].Length = 9, 9
	}
	assert.NoError(t, loaded.Refresh(t.Context()))
	return seen
}
