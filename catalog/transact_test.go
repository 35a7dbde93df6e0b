package catalog_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

type work = func(context.Context, *catalog.Tx) error

// contest is a table that holds rows 1 and 2, with a rival writer.
type contest struct {
	*testing.T
	c, rival catalog.Catalog
	log      testkit.Log
	runs     int64
}

func newContest(t *testing.T) *contest {
	given := testkit.SQLite(t)
	x := &contest{T: t, rival: testkit.Open(t, given)}
	x.c = testkit.Open(t, given, x.log.Option())
	testkit.NewTable(t, x.c, orders)
	require.NoError(t, testkit.Append(t.Context(), x.c, orders, 1, 2))
	return x
}

// transact runs fn, and lets the rival add row 101, 102 and so on during its first runs.
func (x *contest) transact(conflicts int64, fn work, opts ...catalog.TransactOption) error {
	return second(catalog.Transact(x.Context(), x.c, orders, func(ctx context.Context, tx *catalog.Tx) error {
		x.runs++
		if x.runs <= conflicts {
			require.NoError(x, testkit.Append(ctx, x.rival, orders, 100+x.runs))
		}
		return fn(ctx, tx)
	}, opts...))
}

func (x *contest) holds(ids ...int64) {
	x.Helper()
	loaded := testkit.Load(x, x.rival, orders)
	require.Equal(x, ids, testkit.Rows(x, loaded))
	testkit.RequireTidy(x, loaded)
}

func appendThree(ctx context.Context, tx *catalog.Tx) error {
	return tx.Append(ctx, testkit.Reader(3), nil)
}

func TestTransactRunsAgainAfterEachConflict(t *testing.T) {
	x := newContest(t)
	require.NoError(t, x.transact(6, appendThree, catalog.WithMaxWait(0)))
	require.EqualValues(t, 7, x.runs)
	x.holds(1, 2, 3, 101, 102, 103, 104, 105, 106)
}

func TestTransactGivesUpAtItsLimit(t *testing.T) {
	x := newContest(t)
	require.ErrorIs(t, x.transact(9, appendThree, catalog.WithMaxAttempts(2)), catalog.ErrCommitFailed)
	x.holds(1, 2, 101, 102)
}

func TestUsedUpReaderIsAnError(t *testing.T) {
	one := iceberg.EqualTo(iceberg.Reference("id"), int64(1))
	for name, use := range map[string]func(context.Context, *catalog.Tx, array.RecordReader) error{
		"append": func(ctx context.Context, tx *catalog.Tx, r array.RecordReader) error {
			return tx.Append(ctx, r, nil)
		},
		"overwrite": func(ctx context.Context, tx *catalog.Tx, r array.RecordReader) error {
			return tx.Overwrite(ctx, r, nil, nil)
		},
		"overwrite that rewrites a file": func(ctx context.Context, tx *catalog.Tx, r array.RecordReader) error {
			return tx.Overwrite(ctx, r, one, nil)
		},
		"beside a fresh reader": func(ctx context.Context, tx *catalog.Tx, r array.RecordReader) error {
			return errors.Join(tx.Append(ctx, r, nil), appendThree(ctx, tx))
		},
	} {
		t.Run(name, func(t *testing.T) {
			x, outside := newContest(t), testkit.Reader(9)
			require.ErrorContains(t, x.transact(1, func(ctx context.Context, tx *catalog.Tx) error {
				return use(ctx, tx, outside)
			}), "inside fn")
			x.holds(1, 2, 101)

			x.runs = 0
			require.NoError(t, x.transact(1, func(ctx context.Context, tx *catalog.Tx) error {
				return use(ctx, tx, testkit.Reader(9))
			}))
			require.Contains(t, testkit.Rows(t, testkit.Load(t, x.c, orders)), int64(9))
		})
	}
}

func TestDeleteSeesTheRivalsRows(t *testing.T) {
	x := newContest(t)
	require.NoError(t, x.transact(1, func(ctx context.Context, tx *catalog.Tx) error {
		return tx.Delete(ctx, iceberg.GreaterThan(iceberg.Reference("id"), int64(1)), nil)
	}))
	x.holds(1)
}

func TestFilesCarriedIntoARerunAreKept(t *testing.T) {
	x := newContest(t)
	var written []iceberg.DataFile
	require.NoError(t, x.transact(2, func(ctx context.Context, tx *catalog.Tx) error {
		if written == nil {
			staged, err := tx.StagedTable()
			require.NoError(t, err)
			rows := testkit.Reader(3)
			written = testkit.All(t, table.WriteRecords(ctx, staged.Table, rows.Schema(), array.IterFromReader(rows)))
		}
		return tx.AddDataFiles(ctx, written, nil)
	}))
	x.holds(1, 2, 3, 101, 102)
}

func TestCallersFilesSurviveARefusal(t *testing.T) {
	x := newContest(t)
	rows := testkit.Reader(3)
	written := testkit.All(t, table.WriteRecords(t.Context(), testkit.Load(t, x.c, orders), rows.Schema(), array.IterFromReader(rows)))
	add := func(ctx context.Context, tx *catalog.Tx) error { return tx.AddDataFiles(ctx, written, nil) }
	require.ErrorIs(t, x.transact(1, add, catalog.WithMaxAttempts(1)), catalog.ErrCommitFailed)
	require.NoError(t, x.transact(0, add))
	x.holds(1, 2, 3, 101)
}

func TestAbandonedWorkLeavesNothing(t *testing.T) {
	x, own := newContest(t), errors.New("changed my mind")
	after := func(then work) work {
		return func(ctx context.Context, tx *catalog.Tx) error {
			require.NoError(t, appendThree(ctx, tx))
			return then(ctx, tx)
		}
	}
	require.Same(t, own, x.transact(0, after(func(context.Context, *catalog.Tx) error { return own })))
	require.Panics(t, func() { _ = x.transact(0, after(func(context.Context, *catalog.Tx) error { panic(own) })) })
	require.ErrorContains(t, x.transact(0, after(func(ctx context.Context, tx *catalog.Tx) error {
		return second(must(tx.StagedTable()).Append(ctx, testkit.Reader(4), nil))
	})), "must not commit")

	ctx, cancel := context.WithCancel(t.Context())
	require.ErrorIs(t, second(catalog.Transact(ctx, x.c, orders, after(func(context.Context, *catalog.Tx) error {
		cancel()
		return nil
	}))), context.Canceled)
	x.holds(1, 2)
}

func TestFailedCleanUpIsOnlyLogged(t *testing.T) {
	x := newContest(t)
	first := testkit.Load(t, x.c, orders)
	require.NoError(t, testkit.Append(t.Context(), x.c, orders, 3))
	require.NoError(t, testkit.FS(t, first).WriteFile(first.CurrentSnapshot().ManifestList, []byte("damaged")))
	time.Sleep(2 * time.Millisecond) // so that the first snapshot is older than the limit
	require.NoError(t, x.transact(0, func(_ context.Context, tx *catalog.Tx) error {
		return tx.ExpireSnapshots(table.WithRetainLast(1), table.WithOlderThan(time.Millisecond))
	}))
	require.Len(t, testkit.Load(t, x.c, orders).Metadata().Snapshots(), 1)
	require.Contains(t, x.log.String(), "left behind")
}

// refusing is a fake whose tables are not the catalog's own, and whose commits fail.
type refusing struct {
	catalog.Catalog
	with error
}

func (r refusing) LoadTable(ctx context.Context, id catalog.Identifier) (*table.Table, error) {
	t, err := r.Catalog.LoadTable(ctx, id)
	if err != nil {
		return nil, err
	}
	return table.New(id, t.Metadata(), t.MetadataLocation(), localFS, r), nil
}

func (r refusing) CommitTable(context.Context, catalog.Identifier, []table.Requirement, []table.Update) (table.Metadata, string, error) {
	return nil, "", r.with
}

func TestConflictOnATableThatHasNotMovedSoonEnds(t *testing.T) {
	x := newContest(t)
	x.c = refusing{x.c, catalog.ErrCommitFailed}
	require.ErrorContains(t, x.transact(0, appendThree), "did not change")
	require.EqualValues(t, 3, x.runs)
	x.holds(1, 2)
}

func TestAFakesOwnErrorDeletesNothing(t *testing.T) {
	x := newContest(t)
	loaded := testkit.Load(t, x.c, orders)
	before := len(testkit.Files(t, loaded))
	x.c = refusing{x.c, errors.New("who knows")}
	require.Error(t, x.transact(0, appendThree))
	require.Len(t, testkit.Files(t, loaded), before+3)
}

func localFS(context.Context) (icebergio.IO, error) { return icebergio.LocalFS{}, nil }
