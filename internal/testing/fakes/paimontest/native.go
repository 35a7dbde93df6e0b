// Package paimontest writes Paimon tables, and the Iceberg metadata that they publish, in the form that Paimon's
// source gives them. Paimon's own writer is not among the packages that the tests install.
package paimontest

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/lakedial/lakedial/internal/fileio"
)

type object = map[string]any

// Table is a table's folder, or a branch's.
type Table struct {
	T        testing.TB
	Store    *fileio.FileSystem
	Location string

	manifests []object
	snapshot  int64
	schema    int
}

// Fields is a schema's fields: the key day, and an id.
const Fields = `[{"id":0,"name":"day","type":"BIGINT NOT NULL"},{"id":1,"name":"id","type":"BIGINT"}]`

// Write replaces a file of the table.
func (w *Table) Write(name string, content []byte) {
	w.T.Helper()
	require.NoError(w.T, w.Store.WriteFile(w.T.Context(), fileio.Join(w.Location, name), content))
}

func (w *Table) json(value any) []byte {
	text, err := json.MarshalIndent(value, "", "  ")
	require.NoError(w.T, err)
	return text
}

// Schema writes a schema file. options are pairs.
func (w *Table) Schema(id int, fields string, partitionKeys []string, options ...string) *Table {
	w.schema = id
	given := map[string]string{}
	for i := 0; i < len(options); i += 2 {
		given[options[i]] = options[i+1]
	}
	w.Write(fmt.Sprint("schema/schema-", id), w.json(object{"version": 3, "id": id, "fields": json.RawMessage(fields),
		"partitionKeys": append([]string{}, partitionKeys...), "primaryKeys": []string{}, "options": given, "timeMillis": 1}))
	return w
}

// Entry adds a data file, or removes one.
type Entry struct {
	// Partition is its binary row, in hexadecimal.
	Partition   string
	Rows, Bytes int64
	Removed     bool
}

var (
	entrySchema = avro.MustParse(`{"type":"record","name":"record","fields":[{"name":"_VERSION","type":"int"},{"name":"_KIND","type":"int"},
		{"name":"_PARTITION","type":"bytes"},{"name":"_FILE","type":{"type":"record","name":"file","fields":[
			{"name":"_FILE_NAME","type":"string"},{"name":"_FILE_SIZE","type":"long"},{"name":"_ROW_COUNT","type":"long"}]}}]}`)
	listSchema = avro.MustParse(
		`{"type":"record","name":"record","fields":[{"name":"_FILE_NAME","type":"string"},{"name":"_FILE_SIZE","type":"long"},
		{"name":"_NUM_ADDED_FILES","type":"long"},{"name":"_NUM_DELETED_FILES","type":"long"}]}`)
)

// container is an Avro file with no header keys but Avro's own, and a block for each record.
func container(t testing.TB, schema *avro.Schema, records []object) []byte {
	t.Helper()
	var file bytes.Buffer
	w, err := ocf.NewWriter(&file, schema, ocf.WithCodec(ocf.SnappyCodec()), ocf.WithBlockCount(1), ocf.WithSchema(schema.String()))
	require.NoError(t, err)
	for _, record := range records {
		require.NoError(t, w.Encode(record))
	}
	require.NoError(t, w.Close())
	return file.Bytes()
}

// Commit writes the next snapshot, whose time is 1,000 ms times its id. It returns the name of its new manifest.
func (w *Table) Commit(entries ...Entry) string {
	w.T.Helper()
	var (
		records []object
		removed int64
	)
	for _, e := range entries {
		row, err := hex.DecodeString(e.Partition)
		require.NoError(w.T, err)
		kind := int32(0)
		if e.Removed {
			kind, removed = 1, removed+1
		}
		records = append(records, object{"_VERSION": int32(2), "_KIND": kind, "_PARTITION": row,
			"_FILE": object{"_FILE_NAME": "data", "_FILE_SIZE": e.Bytes, "_ROW_COUNT": e.Rows}})
	}
	name, content := "manifest-"+uuid.NewString(), container(w.T, entrySchema, records)
	listed := object{"_FILE_NAME": name, "_FILE_SIZE": int64(len(content)), "_NUM_ADDED_FILES": int64(len(entries)) - removed,
		"_NUM_DELETED_FILES": removed}
	w.Write("manifest/"+name, content)
	base, delta := container(w.T, listSchema, w.manifests), container(w.T, listSchema, []object{listed})
	w.Write("manifest/"+name+"-base", base)
	w.Write("manifest/"+name+"-delta", delta)
	w.manifests, w.snapshot = append(w.manifests, listed), w.snapshot+1
	w.Write(fmt.Sprint("snapshot/snapshot-", w.snapshot),
		w.json(object{"version": 3, "id": w.snapshot, "schemaId": w.schema, "baseManifestList": name + "-base",
			"deltaManifestList":    name + "-delta",
			"baseManifestListSize": len(base), "deltaManifestListSize": len(delta), "changelogManifestList": nil,
			"commitIdentifier": int64(1<<63 - 1), "commitKind": "APPEND", "timeMillis": 1000 * w.snapshot}))
	w.Write("snapshot/LATEST", fmt.Append(nil, w.snapshot))
	return name
}

// Day is the partition of Fields that has this day.
func Day(day byte) string { return fmt.Sprintf("000000010000000000000000%02x00000000000000", day) }
