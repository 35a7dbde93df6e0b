package testkit

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog/lake"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/limit"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/wire/avrofile"
)

// RequireModest fails if do, which is given a few kilobytes, allocates more than the fixed limits account for.
func RequireModest(t testing.TB, do func()) {
	t.Helper()
	require.Less(t, Allocated(do), uint64(160<<20), "bytes allocated")
}

// Offline is an HTTP client that sends nothing, for a test whose input may name any host.
var Offline = &http.Client{Transport: offline{}}

type offline struct{}

func (offline) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, errors.New("this test makes no requests")
}

const avroMarker = "0123456789abcdef"

func avroText(s string) string { return string(binary.AppendVarint(nil, int64(len(s)))) + s }

func avroHeader(keys map[string][]byte) string {
	header := "Obj\x01" + string(binary.AppendVarint(nil, int64(len(keys))))
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		header += avroText(key) + avroText(string(keys[key]))
	}
	return header + "\x00" + avroMarker
}

func avroBlock(records int64, data string) string {
	return string(binary.AppendVarint(nil, records)) + avroText(data) + avroMarker
}

// FuzzFiles replaces one file at a time of those under folder, which must be the same in each process, and calls
// read with a view of the store that is confined to that folder. An Avro file is given to the fuzzer as its schema and its
// unpacked records, since few changes to the whole would get past its framing. read returns the reader's refusal, if any.
func FuzzFiles(f *testing.F, store *fileio.FileSystem, folder string, read func(*testing.T, *fileio.FileSystem) error) {
	type stored struct {
		path    string
		content []byte
		avro    avrofile.File
	}
	var all []stored
	for _, info := range All(f, store.Walk(f.Context(), folder)) {
		all = append(all, stored{path: info.Path})
	}
	slices.SortFunc(all, func(a, b stored) int { return strings.Compare(a.path, b.path) })
	for i := range all {
		file, err := &all[i], error(nil)
		file.content, err = store.ReadFile(f.Context(), file.path)
		require.NoError(f, err)
		if file.avro, err = avrofile.Unpack(file.content, limit.Size{}); err == nil {
			f.Add(uint8(i), file.avro.Header["avro.schema"], file.avro.Records, file.avro.Data)
			continue
		}
		file.avro.Header = nil
		if len(file.content) > 0 {
			f.Add(uint8(i), []byte{}, int64(0), file.content)
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, schema []byte, records int64, content []byte) {
		file := all[int(which)%len(all)]
		intact := bytes.Equal(content, file.content)
		if keys := maps.Clone(file.avro.Header); keys != nil {
			intact = bytes.Equal(schema, keys["avro.schema"]) && records == file.avro.Records && bytes.Equal(content, file.avro.Data)
			keys["avro.schema"], keys["avro.codec"] = schema, []byte("null")
			keys["padding"] = make([]byte, len(file.content)) // other files say how long this one is
			content = []byte(avroHeader(keys) + avroBlock(records, string(content)))
		}
		t.Log(file.path)
		require.NoError(t, store.WriteFile(t.Context(), file.path, content))
		defer func() { require.NoError(t, store.WriteFile(t.Context(), file.path, file.content)) }()
		var err error
		RequireModest(t, func() { err = read(t, store.Confined(fileio.Folders{folder})) })
		require.NotErrorIs(t, err, errs.ErrUnavailable, "damage is not an outage")
		if intact {
			require.NoError(t, err)
		}
	})
}

// RequireSoundSchema checks that no two fields share an id, and that iceberg-go reads back what it writes of the schema.
func RequireSoundSchema(t testing.TB, schema *iceberg.Schema) {
	t.Helper()
	text, err := json.Marshal(schema)
	require.NoError(t, err)
	var back iceberg.Schema
	require.NoError(t, json.Unmarshal(text, &back), "%s", text)
	seen := map[int]bool{}
	var visit func(iceberg.Type)
	visit = func(kind iceberg.Type) {
		if nested, ok := kind.(iceberg.NestedType); ok {
			for _, field := range nested.Fields() {
				require.False(t, seen[field.ID], "two fields have the id %d in %s", field.ID, text)
				seen[field.ID] = true
				visit(field.Type)
			}
		}
	}
	visit(new(schema.AsStruct()))
}

// RequireSoundTable checks that what a reader of another format says of a table fits together.
func RequireSoundTable(t testing.TB, d *lake.TableInfo, partitions []lake.Partition) {
	t.Helper()
	RequireSoundSchema(t, d.Schema)
	require.Len(t, d.RawTypes, d.Schema.NumFields())
	for _, p := range partitions {
		require.Positive(t, p.Files, p.Name)
		if p.Values != nil {
			require.Len(t, p.Values, len(d.PartitionKeys), p.Name)
		}
	}
}
