package integration

import (
	"bytes"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/base/retry"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func (m runningMetastore) checkPyIceberg(t *testing.T) {
	c, theirs := testkit.Open(t, m.block(t)), catalog.Identifier{"sales", "theirs"}
	testkit.NewTable(t, c, orders)
	const itsRows, mostRows = 12, 60 // on a busy machine it wins only once we have stopped
	var (
		group sync.WaitGroup
		last  atomic.Int64
		over  atomic.Bool
	)
	last.Store(itsRows)
	for range 3 {
		group.Go(func() {
			// The pause leaves PyIceberg, which takes longer over each commit, a chance to win.
			for retry.Sleep(t.Context(), retry.Delay(1, time.Second, time.Second)) == nil && !over.Load() && last.Load() < mostRows {
				if started, _ := c.CheckTableExists(t.Context(), theirs); started {
					assert.NoError(t, testkit.Append(t.Context(), c, orders, last.Add(1)))
				}
			}
		})
	}
	printed := python(t, "hive_catalog.py", m.keys["hive.metastore.uris"], "1", strconv.Itoa(itsRows))
	over.Store(true)
	group.Wait()
	t.Logf("%d rows of ours; its conflicts, and whether it saw them: %s", last.Load()-itsRows, printed)
	require.Contains(t, printed, "True")
	require.Greater(t, last.Load(), int64(itsRows))
	requireRows(t, c, last.Load())
	require.Empty(t, m.locks(t))

	require.NoError(t, testkit.Append(t.Context(), c, theirs, 2))
	require.Equal(t, []int64{1, 2}, testkit.Rows(t, testkit.Load(t, c, theirs)))
}

func parquetOf(t *testing.T, id int64) []byte {
	var file bytes.Buffer
	rows := testkit.Reader(id)
	writer, err := pqarrow.NewFileWriter(rows.Schema(), &file, nil, pqarrow.DefaultWriterProps())
	require.NoError(t, err)
	require.True(t, rows.Next())
	require.NoError(t, writer.Write(rows.RecordBatch()))
	require.NoError(t, writer.Close())
	return file.Bytes()
}

// createOurs makes a table for Spark to read.
func createOurs(t *testing.T, c catalog.Catalog) {
	ours, store := catalog.Identifier{"sales", "ours"}, testkit.Storage(t, nil)
	schema := iceberg.NewSchema(0, testkit.Schema().Field(0), iceberg.NestedField{ID: 2, Name: "tag", Type: iceberg.PrimitiveTypes.String})
	require.NoError(t, c.CreateNamespace(t.Context(), ours[:1], nil))
	require.NoError(t, c.CreateExternalTable(t.Context(), ours,
		catalog.ExternalTable{Schema: schema, PartitionKeys: []string{"tag"}, Storage: catalog.StorageFormat{FileFormat: "parquet"}}))
	tags := []string{"a/b c", "", "100%", "elsewhere"}
	for _, tag := range tags {
		p := catalog.Partition{Values: []catalog.PartitionValue{{Key: "tag", Value: tag, Null: tag == ""}}}
		if tag == "elsewhere" {
			p.Location = t.TempDir()
		}
		require.NoError(t, c.AddPartitions(t.Context(), ours, p))
	}
	for _, p := range testkit.All(t, c.ListPartitions(t.Context(), ours)) {
		require.NoError(t,
			store.WriteFile(t.Context(), p.Location+"/0.parquet", parquetOf(t, int64(slices.Index(tags, p.Values[0].Value)))))
	}
}

func (m runningMetastore) checkSpark(t *testing.T) {
	c := testkit.Open(t, m.block(t))
	createOurs(t, c)
	require.JSONEq(t, `[[0, "a/b c"], [1, null], [2, "100%"], [3, "elsewhere"]]`,
		python(t, "spark_tables.py", m.keys["hive.metastore.uris"], t.TempDir()))

	describe := func(name string, format catalog.Format, columns string) *catalog.TableInfo {
		info, err := c.DescribeTable(t.Context(), catalog.Identifier{"sales", name})
		require.NoError(t, err)
		require.Equal(t, format, info.Format)
		require.Equal(t, columns, strings.Join(info.RawTypes, " "))
		return info
	}
	// requireFiles compares a listing with the data files on the disk.
	requireFiles := func(id catalog.Identifier, partition, folder, suffix string) {
		var listed, stored []string
		for _, file := range testkit.All(t, c.ListFiles(t.Context(), id, partition)) {
			listed = append(listed, strings.TrimPrefix(file.Location, "file:"))
		}
		require.NoError(t, filepath.WalkDir(strings.TrimPrefix(folder, "file:"), func(name string, d fs.DirEntry, err error) error {
			if err == nil && strings.HasPrefix(d.Name(), "part-") && strings.HasSuffix(name, suffix) {
				stored = append(stored, name)
			}
			return err
		}))
		require.NotEmpty(t, stored)
		require.ElementsMatch(t, stored, listed)
	}

	events := describe("events", catalog.FormatHive, "bigint map<string,array<int>> string int")
	require.Equal(t, []string{"dt", "h"}, events.PartitionKeys)
	require.Equal(t, []string{"parquet", "the key", "map<string, list<int>>"},
		[]string{events.Hive.Storage.FileFormat, events.Schema.Field(0).Doc, events.Schema.Field(1).Type.String()})
	values := map[string][]catalog.PartitionValue{}
	for _, p := range testkit.All(t, c.ListPartitions(t.Context(), events.Identifier)) {
		values[p.Name] = p.Values
		requireFiles(events.Identifier, p.Name, events.Location+"/"+p.Name, "")
	}
	require.Equal(t, map[string][]catalog.PartitionValue{
		"dt=2024%2F01 02/h=2":               {{Key: "dt", Value: "2024/01 02"}, {Key: "h", Value: "2"}},
		"dt=a%3Db%3Ac%25+/h=10":             {{Key: "dt", Value: "a=b:c%+"}, {Key: "h", Value: "10"}},
		"dt=__HIVE_DEFAULT_PARTITION__/h=3": {{Key: "dt", Null: true}, {Key: "h", Value: "3"}},
		"dt=x/h=__HIVE_DEFAULT_PARTITION__": {{Key: "dt", Value: "x"}, {Key: "h", Null: true}},
	}, values)

	prices := describe("prices", catalog.FormatHive, "int decimal(9,2) varchar(3)")
	require.Equal(t, "orc", prices.Hive.Storage.FileFormat)
	require.Equal(t, catalog.Buckets{Count: 2, Columns: []string{"Id"}, SortColumns: []string{"Price"}}, prices.Hive.Buckets)
	require.EqualValues(t, 1, prices.Hive.Rows)
	require.Contains(t, prices.Hive.SparkSchema, `"name":"Price"`)
	requireFiles(prices.Identifier, "", prices.Location, ".orc")

	documents := describe("documents", catalog.FormatHive, "bigint struct<`a b`:string> char(4)")
	padded := testkit.All(t,
		c.ListPartitions(t.Context(), documents.Identifier, catalog.WithPartitionFilter(iceberg.EqualTo(iceberg.Reference("k"), "eu"))))
	require.Len(t, padded, 1)
	require.Equal(t, []string{"json", "json", "k=eu  "},
		[]string{documents.Hive.Storage.FileFormat, padded[0].Storage.FileFormat, padded[0].Name})
	require.Equal(t, "SELECT id FROM sales.events WHERE h > 5", describe("late", catalog.FormatView, "bigint").ViewText)
	require.Len(t, testkit.All(t, c.ListEntries(t.Context(), orders[:1])), 5)
	require.Empty(t, testkit.All(t, c.ListViews(t.Context(), orders[:1])), "it lists what LoadView can load")
}
