package read_test

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog/lake"
	"github.com/lakedial/lakedial/internal/testing/handmade"
	"github.com/lakedial/lakedial/internal/testing/model"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

// adopt makes a table of one Parquet file of another engine, and returns its rows as pqarrow reads them.
func adopt(t *testing.T, content []byte) (f *fixture, data *handmade.File, rows []handmade.Row) {
	whole, err := pqarrow.ReadTable(t.Context(), bytes.NewReader(content), nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
	require.NoError(t, err)
	schema, err := table.ArrowSchemaToIceberg(whole.Schema(), false, nil)
	if err != nil { // it has no ids
		schema, err = table.ArrowSchemaToIcebergWithFreshIDs(whole.Schema(), false)
	}
	require.NoError(t, err)
	mapping, err := json.Marshal(schema.NameMapping())
	require.NoError(t, err)
	f = newFixture(t, 3, types.String)
	f.Table = handmade.New(testkit.WriteLocal, f.Location, 3, schema.Fields()...)
	f.Properties[table.DefaultNameMappingKey] = string(mapping)
	data = f.Stored(unpartitioned, content, whole.NumRows())
	f.Add(data)
	for batches := array.NewTableReader(whole, 0); batches.Next(); {
		rows = append(rows, handmade.FromArrow(f.Fields(), batches.RecordBatch())...)
	}
	return f, data, rows
}

func TestFilesOfOtherEnginesAreReadAsPqarrowReadsThem(t *testing.T) {
	corpus, found := os.DirFS(testkit.Shared(t, "corpus/tables")), 0
	require.NoError(t, fs.WalkDir(corpus, ".", func(name string, _ fs.DirEntry, err error) error {
		if name == "paimon" { // its ids start at 0, which iceberg-go takes for none
			return fs.SkipDir
		}
		if err != nil || filepath.Ext(name) != ".parquet" {
			return err
		}
		found++
		t.Run(filepath.Base(name), func(t *testing.T) {
			content, err := fs.ReadFile(corpus, name)
			require.NoError(t, err)
			f, _, want := adopt(t, content)
			got, err := f.scan(f.open(), lake.Query{}, f.Fields()...)
			require.NoError(t, err)
			require.Equal(t, model.Spell(want), model.Spell(got))
		})
		return nil
	}))
	require.Positive(t, found)
}

// Spark gives each page a checksum, which arrow-go's writer does not.
func TestChangedPageOfSparksIsAnErrorThatNamesTheFile(t *testing.T) {
	names, err := filepath.Glob(testkit.Shared(t, "corpus/tables/iceberg-s3a") + "/*/spark/rename_column/data/*/*/*.parquet")
	require.NoError(t, err)
	require.NotEmpty(t, names)
	content, err := os.ReadFile(names[0])
	require.NoError(t, err)
	f, data, _ := adopt(t, content)
	reader, err := file.NewParquetReader(bytes.NewReader(content))
	require.NoError(t, err)
	chunk, err := reader.MetaData().RowGroup(0).ColumnChunk(0)
	require.NoError(t, err)
	content[chunk.DataPageOffset()+chunk.TotalCompressedSize()-1] ^= 1
	f.overwrite(data.Location, content)
	err = f.failure()
	require.ErrorContains(t, err, "checksum")
	require.ErrorContains(t, err, data.Location)
}
