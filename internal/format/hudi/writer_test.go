package hudi_test

import (
	"bytes"
	"fmt"
	"path"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/lakedial/lakedial/catalog/lake"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/hudi"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

const (
	properties = ".hoodie/hoodie.properties"
	idAndDay   = `{"name":"id","type":"long"},{"name":"day","type":["null","string"]}`
)

// table is a folder on disk.
type table struct {
	testing.TB
	store *fileio.FileSystem
	dir   string
}

// newTable has no meta columns, and is partitioned by day unless lines say otherwise.
func newTable(t *testing.T, version int, lines ...string) table {
	made := table{t, testkit.Storage(t, nil), t.TempDir()}
	made.write(properties,
		fmt.Sprintf("hoodie.table.name=t\nhoodie.table.version=%d\nhoodie.populate.meta.fields=false\n"+
			"hoodie.table.partition.fields=day\n%s", version, strings.Join(lines, "\n")))
	return made
}

func record(fields string) string { return `{"type":"record","name":"r","fields":[` + fields + `]}` }

func commit(fields string) string {
	return `{"extraMetadata":{"schema":` + strconv.Quote(record(fields)) + `}}`
}

// avroCommit is as Hudi 1.x writes one, with a field that we do not read.
func (t table) avroCommit(fields string, replaced map[string][]string) string {
	schema, err := avro.Parse(
		record(`{"name":"compacted","type":"boolean"},{"name":"extraMetadata","type":["null",{"type":"map","values":"string"}]},
		{"name":"partitionToReplaceFileIds","type":{"type":"map","values":{"type":"array","items":"string"}}}`))
	require.NoError(t, err)
	var out bytes.Buffer
	w, err := ocf.NewWriter(&out, schema)
	require.NoError(t, err)
	require.NoError(t, w.Encode(map[string]any{"compacted": false, "extraMetadata": map[string]string{"schema": record(fields)},
		"partitionToReplaceFileIds": replaced}))
	require.NoError(t, w.Close())
	return out.String()
}

func (t table) write(name, text string) {
	t.Helper()
	require.NoError(t, t.store.WriteFile(t.Context(), fileio.Join(t.dir, name), []byte(text)))
}

// data writes files of one byte, and marks their folders as partitions.
func (t table) data(names ...string) {
	for _, name := range names {
		t.write(name, "x")
		t.write(path.Dir(name)+"/.hoodie_partition_metadata", "")
	}
}

func (t table) describe() *lake.TableInfo {
	t.Helper()
	d, err := testkit.Folder(hudi.Open, t.store, t.dir).Describe(t.Context())
	require.NoError(t, err)
	return d
}

func (t table) columns() string { return testkit.SpellFields(t.describe().Schema.Fields()) }

// partitions spells each as its name and how many files it has.
func (t table) partitions(filter iceberg.BooleanExpression) (spelt []string) {
	t.Helper()
	all, err := testkit.Partitions(t.Context(), testkit.Folder(hudi.Open, t.store, t.dir), filter)
	require.NoError(t, err)
	for _, p := range all {
		spelt = append(spelt, fmt.Sprint(p.Name, " ", p.Files))
	}
	return spelt
}

func (t table) fails(naming string) error {
	t.Helper()
	_, err := testkit.Folder(hudi.Open, t.store, t.dir).Describe(t.Context())
	require.ErrorContains(t, err, naming)
	_, err = testkit.Partitions(t.Context(), testkit.Folder(hudi.Open, t.store, t.dir), nil)
	require.ErrorContains(t, err, naming)
	return err
}
