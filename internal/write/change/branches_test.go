package change_test

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/ingest"
	"github.com/lakedial/lakedial/internal/testing/handmade"
)

func rollingBack(snapshotID int64) work {
	return func(_ context.Context, tx *catalog.Tx) error { return tx.RollbackToSnapshot(snapshotID) }
}

func TestSchemaMustSuitTheRowsOfEveryBranch(t *testing.T) {
	for refusal, change := range map[string]func(*fixture) work{
		"cannot be required": func(f *fixture) work { return inTurn(f.deleting("v is null"), requiring(true, "v")) },
		"in another column":  func(*fixture) work { return inTurn(renamingV("w"), adding("v", types.String)) },
	} {
		f := newFixture(t, plain, types.String)
		f.do(addingFiles(f.outside("v", types.String, handmade.AsDeclared, "old", nil)))
		first := f.load().CurrentSnapshot().SnapshotID
		_, err := catalog.Transact(t.Context(), f.c, id, change(f), catalog.WithBranch("audit"))
		require.ErrorContains(t, err, `on the branch "main"`)
		require.ErrorContains(t, err, refusal)
		f.finds("v = 'old'", 1)

		f.do(change(f))
		second := f.load().CurrentSnapshot().SnapshotID
		f.refuses(refusal, rollingBack(first))
		f.do(f.deleting("id = 1"))
		f.do(rollingBack(second))
		f.finds("id = 1", 1)
	}
}

func TestFileGoesByANameThatABatchBroughtBack(t *testing.T) {
	f := newFixture(t, plain, types.String)
	old, added := f.outside("v", types.String, handmade.AsDeclared, "old"), f.outside("v", types.String, handmade.AsDeclared, "new")
	batch := f.reader("batch")
	f.do(inTurn(addingFiles(old), renamingV("w")))
	appender, err := ingest.NewAppender(t.Context(), f.c, id, ingest.WithSchemaEvolution())
	require.NoError(t, err)
	defer appender.Close()
	_, err = appender.Append(t.Context(), ingest.Batch{Records: batch})
	require.NoError(t, err)
	f.do(addingFiles(added))
	f.finds("w = 'old' and v is null", 1)
	f.finds("w is null and v in ('new', 'batch')", 2, 3)
}

func TestSpellingsOfALocationAreOneFile(t *testing.T) {
	f := newFixture(t, plain, types.String)
	file := f.outside("v", types.String, handmade.AsDeclared, "a")
	dir, name := filepath.Split(file)
	f.do(addingFiles(file))
	for _, spelling := range []string{dir + "./" + name, dir + "/" + name} {
		require.Error(t, f.try(addingFiles(spelling)), spelling)
		f.do(f.deleting("true"))
		f.do(addingFiles(spelling))
		f.do(func(_ context.Context, tx *catalog.Tx) error {
			return tx.ExpireSnapshots(table.WithOlderThan(0), table.WithRetainLast(1))
		})
		f.holds(1)
	}
	require.Less(t, len(f.load().Metadata().Snapshots()), 5)
}
