package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

var orders = catalog.Identifier{"sales", "orders"}

// newLoader returns a function that saves a file under one name, and loads it.
func newLoader(t *testing.T) (catalog.Catalog, func(content string) (string, error)) {
	block, file := testkit.SQLite(t), filepath.Join(t.TempDir(), "orders.ndjson")
	c, types := testkit.Open(t, block), iceberg.PrimitiveTypes
	require.NoError(t, c.CreateNamespace(t.Context(), orders[:1], nil))
	_, err := c.CreateTable(t.Context(), orders, iceberg.NewSchema(0,
		iceberg.NestedField{ID: 1, Name: "id", Type: types.Int64, Required: true}, iceberg.NestedField{ID: 2, Name: "note",
			Type: types.String},
		iceberg.NestedField{ID: 3, Name: "price", Type: iceberg.DecimalTypeOf(20, 2)}, iceberg.NestedField{ID: 4, Name: "at",
			Type: types.TimestampTz},
		iceberg.NestedField{ID: 5, Name: "key", Type: types.UUID}))
	require.NoError(t, err)
	return c, func(content string) (string, error) {
		require.NoError(t, os.WriteFile(file, []byte(content), 0o600))
		var out strings.Builder
		err := run(t.Context(), []string{"-batch", "2", testkit.StatementFile(t, block), "sales.orders", file}, &out)
		return out.String(), err
	}
}

func TestGoesOnAfterABadLineIsMended(t *testing.T) {
	c, load := newLoader(t)
	const start = "{\"id\":1}\n\n{\"id\":2}\n{\"id\":3}\n"
	out, err := load(start + "{\"id\":4\n")
	require.ErrorContains(t, err, "orders.ndjson, line 5: ")
	require.Equal(t, "batch 1: 2 rows, up to line 3\n", out)

	for _, want := range []string{
		"going on after line 3\nbatch 2: 2 rows, up to line 5\nbatch 3: 1 rows, up to line 6\ndone: 3 rows added\n",
		"going on after line 6\ndone: 0 rows added\n"} {
		out, err = load(start + "{\"id\":4}\n{\"id\":5}")
		require.NoError(t, err)
		require.Equal(t, want, out)
	}
	_, err = load(strings.Repeat("{\"id\":9}\n", 9))
	require.ErrorContains(t, err, "not the ones that were loaded")
	require.Equal(t, []int64{1, 2, 3, 4, 5}, testkit.Rows(t, testkit.Load(t, c, orders)))
}

func TestFileIsKnownThroughALinkAndAnyFormOfTheStatement(t *testing.T) {
	block, dir := testkit.SQLite(t), t.TempDir()
	c := testkit.Open(t, block)
	testkit.NewTable(t, c, orders)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "file"), []byte(`{"id":1}`), 0o600))
	require.NoError(t, os.Symlink("file", filepath.Join(dir, "link")))
	for _, statement := range testkit.StatementFiles(t, block) {
		for _, name := range []string{"file", "link"} {
			require.NoError(t, run(t.Context(), []string{statement, "sales.orders", filepath.Join(dir, name)}, t.Output()))
		}
	}
	require.Equal(t, []int64{1}, testkit.Rows(t, testkit.Load(t, c, orders)))
}

func TestValuesArriveWholeHoweverTheFileIsSaved(t *testing.T) {
	const line = `{"id": 9007199254740993, "note": "(null)", "price": 123456789012345678.91, "at": "2026-05-01T12:00:00+02:00", "key": ` +
		`"f79c3e09-677c-4bbd-a479-3f349cb785e7"}`
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(line + "\r\n")
	require.NoError(t, err)
	for _, content := range []string{line, "\ufeff" + line + " \r\n\r\n", wide} {
		c, load := newLoader(t)
		_, err := load(content)
		require.NoError(t, err)
		_, records, err := testkit.Load(t, c, orders).Scan().ToArrowRecords(t.Context())
		require.NoError(t, err)
		record := testkit.All(t, records)[0]
		require.Equal(t, []string{"9007199254740993", "(null)", "123456789012345678.91", "2026-05-01T10:00:00Z",
			"f79c3e09-677c-4bbd-a479-3f349cb785e7"},
			[]string{record.Column(0).ValueStr(0), record.Column(1).ValueStr(0), record.Column(2).ValueStr(0), record.Column(3).ValueStr(0),
				record.Column(4).ValueStr(0)})
		require.Zero(t, record.Column(1).NullN())
	}
}

func TestLineThatWouldLoseSomethingIsRefused(t *testing.T) {
	c, load := newLoader(t)
	for line, want := range map[string]string{
		`{"id":1,"Note":"a"}`: `no column "Note"`, `{"id":1,"id":2}`: "duplicate", `{"note":"a"}`: "id: the column needs a value",
		`{"id":1.5}`:             "1.5 is not a value",
		`{"id":1,"price":0.125}`: "decimal places", `{"id":1,"at":"yesterday"}`: "at: ", `[{"id":1}]`: "not a JSON object",
		`{"id":1}{"id":2}`:                "after top-level value",
		"{\"id\":1,\"note\":\"caf\xe9\"}": "UTF-8", `{"id":1,"note":["a"]}`: "no lists", `{"id":1,"at":1700000000}`: "ISO 8601",
		`{"id":1,"price":"Inf"}`: "is not a value",
	} {
		_, err := load("{\"id\":0}\n" + line)
		require.ErrorContains(t, err, "line 2: ")
		require.ErrorContains(t, err, want)
	}
	require.Empty(t, testkit.Rows(t, testkit.Load(t, c, orders)))
}
