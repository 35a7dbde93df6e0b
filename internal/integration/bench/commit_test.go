package bench

import (
	"bytes"
	"context"
	"fmt"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/ingest"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

// Each commit adds one file that has been written already. The tables start at 1,000 snapshots, and grow alike if -benchtime is a count.
func BenchmarkCommit(b *testing.B) {
	r := newRig(b)
	prepare := func(name string) (catalog.Identifier, func() []iceberg.DataFile) {
		id, n := catalog.Identifier{"sales", name}, 0
		text := testkit.History(r.dir+"/"+name, 20, 1000)
		// The head's manifest list will be empty, and would be taken for one that was cut off unless its summary agrees.
		text = bytes.Replace(text, []byte(`"total-records":"1000000","total-files-size":"52428000","total-data-files":"1000"`),
			[]byte(`"total-records":"0","total-files-size":"0","total-data-files":"0"`), 1)
		head, err := table.ParseMetadataBytes(text)
		require.NoError(b, err)
		var list bytes.Buffer
		require.NoError(b, iceberg.WriteManifestList(2, &list, head.CurrentSnapshot().SnapshotID, nil, new(int64(1000)), 0, nil))
		r.register(b, id, text)
		require.NoError(b, testkit.FS(b, testkit.Load(b, r.ours, id)).WriteFile(head.CurrentSnapshot().ManifestList, list.Bytes()))
		return id, func() []iceberg.DataFile {
			n++
			file, _ := iceberg.NewDataFileBuilder(head.PartitionSpec(), iceberg.EntryContentData, fmt.Sprint(n, ".parquet"),
				iceberg.ParquetFile, nil, nil, nil, 1, 1)
			return []iceberg.DataFile{file.Build()}
		}
	}
	theirs := func() func() error {
		id, next := prepare(uuid.NewString())
		t, err := r.theirs.LoadTable(b.Context(), id)
		require.NoError(b, err)
		return func() (err error) { // on the table that the last commit returned, which spares it a load
			tx := t.NewTransaction()
			if err = tx.AddDataFiles(b.Context(), next(), nil, table.WithoutDuplicateCheck()); err == nil {
				t, err = tx.Commit(b.Context())
			}
			return err
		}
	}
	id, next := prepare("transact")
	compare(b, "Transact", theirs(), func() error {
		_, err := catalog.Transact(b.Context(), r.ours, id, func(ctx context.Context, tx *catalog.Tx) error {
			return tx.AddDataFiles(ctx, next(), nil)
		})
		return err
	})
	id, next = prepare("appender")
	a, err := ingest.NewAppender(b.Context(), r.ours, id)
	require.NoError(b, err)
	defer a.Close()
	compare(b, "Appender", theirs(), func() error {
		_, err := a.Append(b.Context(), ingest.Batch{Files: next()})
		return err
	})
}
