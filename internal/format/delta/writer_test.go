package delta_test

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog/lake"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/delta"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

// table is a log on disk. Actions are given as JSON, whatever file they go to.
type table struct {
	testing.TB
	store *fileio.FileSystem
	dir   string
}

func newTable(t *testing.T) table { return table{t, testkit.Storage(t, nil), t.TempDir()} }

const (
	oldProtocol = `{"protocol":{"minReaderVersion":1,"minWriterVersion":2}}`
	idAndDay    = `{"name":"id","type":"long"},{"name":"day","type":"string"}`
)

func needs(feature string) string {
	return fmt.Sprintf(
		`{"protocol":{"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":[%q],"writerFeatures":[%[1]q,"invariants"]}}`, feature)
}

func schema(fields string) string {
	return strconv.Quote(`{"type":"struct","fields":[` + fields + `]}`)
}

// metadata is that of a table partitioned by day.
func metadata(fields string) string {
	return `{"metaData":{"id":"t","schemaString":` + schema(fields) + `,"partitionColumns":["day"]}}`
}

// add is of a file of 10 bytes and 2 rows.
func add(day, name string) string {
	return fmt.Sprintf(
		`{"add":{"path":"day=%s/%s","partitionValues":[{"key":"day","value":%[1]q}],"size":10,"stats":"{\"numRecords\":2}"}}`, day, name)
}

func remove(day, name string) string {
	return fmt.Sprintf(`{"remove":{"path":"day=%s/%s"}}`, day, name)
}

func version(n int, suffix string) string { return fmt.Sprintf("%020d.%s", n, suffix) }

func (t table) path(name string) string { return fileio.Join(t.dir, "_delta_log", name) }

// write takes the one pair of a map in Arrow's spelling.
func (t table) write(name string, actions ...string) {
	t.Helper()
	content := []byte(strings.NewReplacer(`[{"key":`, `{`, `,"value":`, `:`, `}],"size"`, `},"size"`).Replace(strings.Join(actions, "\n")))
	if strings.HasSuffix(name, ".parquet") {
		content = t.parquet(actions)
	}
	require.NoError(t, t.store.WriteFile(t.Context(), t.path(name), content))
}

func (t table) commit(n int, actions ...string) { t.write(version(n, "json"), actions...) }

// parquet has small pages and row groups, so that a few thousand rows cross every kind of boundary.
func (t table) parquet(actions []string) []byte {
	text, long := arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int64
	field := func(name string, kind arrow.DataType) arrow.Field {
		return arrow.Field{Name: name, Type: kind, Nullable: true}
	}
	group := func(name string, fields ...arrow.Field) arrow.Field { return field(name, arrow.StructOf(fields...)) }
	columns := arrow.NewSchema([]arrow.Field{
		group("add", field("path", text), field("partitionValues", arrow.MapOf(text, text)), field("size", long), field("stats", text),
			group("stats_parsed", field("numRecords", long))),
		group("remove", field("path", text)),
		group("sidecar", field("path", text)),
		group("metaData", field("id", text), field("schemaString", text), field("partitionColumns", arrow.ListOf(text))),
		group("protocol", field("minReaderVersion", arrow.PrimitiveTypes.Int32), field("minWriterVersion", arrow.PrimitiveTypes.Int32),
			field("readerFeatures", arrow.ListOf(text)), field("writerFeatures", arrow.ListOf(text))),
	}, nil)
	rows, err := array.TableFromJSON(memory.DefaultAllocator, columns, []string{"[" + strings.Join(actions, ",") + "]"})
	require.NoError(t, err)
	defer rows.Release()
	var out bytes.Buffer
	layout := parquet.NewWriterProperties(parquet.WithDataPageSize(512), parquet.WithBatchSize(50), parquet.WithDictionaryDefault(false))
	require.NoError(t, pqarrow.WriteTable(rows, &out, 2500, layout, pqarrow.DefaultWriterProps()))
	return out.Bytes()
}

func (t table) lose(names ...string) {
	for _, name := range names {
		require.NoError(t, os.Remove(t.path(name)))
	}
}

// cut takes bytes off the end of a file.
func (t table) cut(name string, n int64) {
	info, err := os.Stat(t.path(name))
	require.NoError(t, err)
	require.NoError(t, os.Truncate(t.path(name), max(info.Size()-n, 0)))
}

func (t table) describe() *lake.TableInfo {
	t.Helper()
	d, err := testkit.Folder(delta.Open, t.store, t.dir).Describe(t.Context())
	require.NoError(t, err)
	return d
}

// partitions spells each as its name, files, rows and bytes.
func (t table) partitions(filter iceberg.BooleanExpression) (spelt []string) {
	t.Helper()
	all, err := testkit.Partitions(t.Context(), testkit.Folder(delta.Open, t.store, t.dir), filter)
	require.NoError(t, err)
	for _, p := range all {
		spelt = append(spelt, fmt.Sprintf("%s %d %d %d", p.Name, p.Files, p.Rows, p.Bytes))
	}
	return spelt
}

func (t table) partitionsFail(naming string) error {
	t.Helper()
	_, err := testkit.Partitions(t.Context(), testkit.Folder(delta.Open, t.store, t.dir), nil)
	require.ErrorContains(t, err, naming)
	return err
}

func (t table) fails(naming string) error {
	t.Helper()
	_, err := testkit.Folder(delta.Open, t.store, t.dir).Describe(t.Context())
	require.ErrorContains(t, err, naming)
	return t.partitionsFail(naming)
}
