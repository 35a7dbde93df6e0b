package catalog_test

import (
	"database/sql"
	"encoding/csv"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func TestMetadataOfOtherEnginesLoadsOrIsNamed(t *testing.T) {
	dir := testkit.Shared(t, "corpus/metadata")
	index, err := os.Open(filepath.Join(dir, "SOURCES.tsv"))
	require.NoError(t, err)
	defer index.Close()
	reader := csv.NewReader(index)
	reader.Comma, reader.LazyQuotes = '\t', true
	rows, err := reader.ReadAll()
	require.NoError(t, err)
	require.Greater(t, len(rows), 20)

	given := testkit.SQLite(t)
	c := testkit.Open(t, given)
	db, err := sql.Open("sqlite", strings.TrimPrefix(given["uri"], "jdbc:sqlite:"))
	require.NoError(t, err)
	defer db.Close()
	for _, row := range rows[1:] {
		name, kind := row[0], "TABLE"
		if strings.Contains(name, "-view-") {
			kind = "VIEW"
		}
		_, err := db.ExecContext(t.Context(), "INSERT INTO iceberg_tables VALUES ('default', 'corpus', ?, ?, NULL, ?)", name,
			filepath.Join(dir, name), kind)
		require.NoError(t, err)
		info, err := c.DescribeTable(t.Context(), catalog.Identifier{"corpus", name})
		if row[slices.Index(rows[0], "expected")] == "valid" {
			require.NoError(t, err)
			require.Positive(t, info.Schema.NumFields(), name)
		} else {
			require.ErrorContains(t, err, filepath.Join(dir, name))
		}
	}
}

func TestBlocksOfDorisValidate(t *testing.T) {
	text, err := os.ReadFile(testkit.Shared(t, "corpus/doris-blocks.json"))
	require.NoError(t, err)
	var blocks []struct {
		Name, Family, Backend, Storage string
		Props                          map[string]string
	}
	require.NoError(t, json.Unmarshal(text, &blocks))
	require.Len(t, blocks, 45)
	web := testkit.NewWeb(t, http.NotFound)
	for _, b := range blocks {
		summary, err := catalog.Validate(b.Props, catalog.WithHTTPClient(web.Client()))
		var stores []string
		if b.Storage != "none" {
			stores = []string{strings.NewReplacer("seaweedfs", "minio", "viewfs", "hdfs").Replace(b.Storage)}
		}
		require.NoError(t, err, b.Name)
		require.Equal(t, catalog.Summary{Family: b.Family, Backend: b.Backend, Stores: stores, Unused: []string{},
			Properties: summary.Properties}, summary, b.Name)
		for key, value := range summary.Properties {
			require.NotRegexp(t, `example-(password|secret|access)`, value, "%s: %s", b.Name, key)
		}
	}
	require.Empty(t, web.Sent())
}
