package ingest_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog/ingest"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

var histories = flag.Int("histories", 9, "how many random histories of rollbacks to hold checkpoints to")

func (x *rig) commit(updates ...table.Update) {
	x.Helper()
	_, _, err := x.c.CommitTable(x.ctx, orders, nil, updates)
	require.NoError(x, err)
}

// moveTo is what every engine's rollback comes to.
func (x *rig) moveTo(id int64) {
	x.Helper()
	x.commit(table.NewSetSnapshotRefUpdate(table.MainBranch, id, table.BranchRef, 0, 0, 0))
}

func (x *rig) head() int64 { return x.table().CurrentSnapshot().SnapshotID }

// expire removes the snapshots that which picks, other than the head.
func (x *rig) expire(which func() bool) {
	var ids []int64
	head := x.head()
	for _, s := range x.table().Metadata().Snapshots() {
		if s.SnapshotID != head && which() {
			ids = append(ids, s.SnapshotID)
		}
	}
	x.commit(table.NewRemoveSnapshotsUpdate(ids, false))
}

func all() bool { return true }

// foreign appends a row with iceberg-go's own transaction, which knows nothing of checkpoints.
func (x *rig) foreign(id int64, props iceberg.Properties) int64 {
	x.Helper()
	tx := x.table().NewTransaction()
	require.NoError(x, tx.Append(x.ctx, testkit.Reader(id), nil))
	require.NoError(x, tx.SetProperties(props))
	committed, err := tx.Commit(x.ctx)
	require.NoError(x, err)
	return committed.CurrentSnapshot().SnapshotID
}

// asOlderRelease commits a batch in format 1.
func (x *rig) asOlderRelease(writer string, n int64) int64 {
	return x.foreign(n, iceberg.Properties{"lakedial.ingest.main/" + writer: fmt.Sprint(n, ":")})
}

// loseEarlierMetadata deletes the files of the metadata log.
func (x *rig) loseEarlierMetadata() {
	for entry := range x.table().Metadata().PreviousFiles() {
		_ = testkit.FS(x, x.table()).Remove(entry.MetadataFile) // some have gone already
	}
}

func TestBatchThatWasRolledBackLandsAgain(t *testing.T) {
	x := newRig(t, nil)
	first := x.append(ingest.Batch{Records: testkit.Reader(1), Writer: "w", Sequence: 1, Position: "one"}).SnapshotID
	x.append(numbered(2))
	third := x.append(numbered(3)).SnapshotID
	x.moveTo(first)
	require.Equal(t, ingest.Checkpoint{Sequence: 1, Position: "one"}, x.last("w"))
	require.ErrorIs(t, second(x.a.Append(x.ctx, numbered(4))), ingest.ErrGap)
	require.False(t, x.append(numbered(2)).Repeat)
	require.Equal(t, []int64{1, 2}, testkit.Rows(t, x.table()))
	x.moveTo(third)
	require.True(t, x.append(numbered(3)).Repeat)
	x.holds(1, 2, 3)
}

func TestDroppedBranchTakesItsCheckpointsWithIt(t *testing.T) {
	x := newRig(t, nil)
	x.append(row(0))
	x.a = x.appender(ingest.WithBranch("audit"))
	published := x.append(numbered(1)).SnapshotID
	x.append(numbered(2))
	x.commit(table.NewRemoveSnapshotRefUpdate("audit"))
	require.Zero(t, x.last("w"))
	x.moveTo(published)
	require.EqualValues(t, 1, x.last("w").Sequence)
}

func TestCherryPickedBatchCounts(t *testing.T) {
	x := newRig(t, nil)
	ids := []int64{x.append(numbered(1)).SnapshotID, x.append(numbered(2)).SnapshotID, x.append(numbered(3)).SnapshotID}
	pick := func(source int64) {
		x.moveTo(ids[0])
		require.NoError(t, second(x.table().Append(x.ctx, testkit.Reader(2), iceberg.Properties{"source-snapshot-id": fmt.Sprint(source)})))
	}
	pick(ids[1])
	require.EqualValues(t, 2, x.last("w").Sequence)
	pick(ids[2])
	require.ErrorIs(t, second(x.a.Last(x.ctx, "w")), ingest.ErrCheckpointUnknown, "it has batches 1 and 3")
}

func TestCheckpointOutlivesAllHistoryWhileItsFilesStay(t *testing.T) {
	for _, merge := range []string{"false", "true"} {
		x := newRig(t, iceberg.Properties{table.ManifestMergeEnabledKey: merge, table.ManifestMinMergeCountKey: "2"})
		x.append(numbered(1))
		x.append(numbered(2))
		for id := range int64(3) {
			x.foreign(10+id, nil)
		}
		x.expire(all)
		x.loseEarlierMetadata()
		require.EqualValues(t, 2, x.last("w").Sequence)
	}
}

func TestCheckpointThatCannotBeKnownIsAnErrorForItsWriterAlone(t *testing.T) {
	x := newRig(t, nil)
	first := x.append(numbered(1)).SnapshotID
	x.append(ingest.Batch{Records: testkit.Reader(2), Writer: "w", Sequence: 2, Position: "two"})
	x.moveTo(first)
	x.foreign(10, nil)
	x.expire(all)
	x.loseEarlierMetadata()
	for n := range int64(2) {
		for _, err := range []error{second(x.a.Last(x.ctx, "w")), second(x.a.Append(x.ctx, numbered(2)))} {
			require.ErrorIs(t, err, ingest.ErrCheckpointUnknown)
			require.ErrorContains(t, err, `"w" once reached batch 2, at position "two"`)
		}
		x.append(ingest.Batch{Writer: "other", Sequence: n + 1})
	}
	require.NoError(t, errors.Join(x.a.Retire(x.ctx, "w"), x.a.Retire(x.ctx, "other")))
	require.Empty(t, ours(x.table().Properties()))
	require.False(t, x.append(numbered(1)).Repeat)
}

func TestSnapshotWhoseParentWasClearedIsNotTakenForTheFirst(t *testing.T) {
	x := newRig(t, nil)
	x.append(ingest.Batch{Writer: "w", Sequence: 1})
	x.foreign(10, nil)
	x.expire(all)
	// As PyIceberg's expiry leaves it.
	fs, location := testkit.FS(t, x.table()), x.table().MetadataLocation()
	text, err := fs.(interface{ ReadFile(string) ([]byte, error) }).ReadFile(location)
	require.NoError(t, err)
	cleared := regexp.MustCompile(`"parent-snapshot-id":\d+,`).ReplaceAll(text, nil)
	require.NotEqual(t, text, cleared)
	location = x.table().Location() + "/metadata/00009-cleared.metadata.json"
	require.NoError(t, errors.Join(fs.WriteFile(location, cleared), x.c.DropTable(x.ctx, orders)))
	require.NoError(t, second(x.c.RegisterTable(x.ctx, orders, location)))

	require.EqualValues(t, 1, x.last("w").Sequence)
	x.loseEarlierMetadata()
	require.ErrorIs(t, second(x.appender().Last(x.ctx, "w")), ingest.ErrCheckpointUnknown)
}

func TestRetiredWriterStaysRetiredWhereverTheBranchGoes(t *testing.T) {
	x := newRig(t, nil)
	ids := []int64{x.append(numbered(1)).SnapshotID, x.append(numbered(2)).SnapshotID}
	require.NoError(t, x.a.Retire(x.ctx, "w"))
	for range 2 {
		for _, id := range ids {
			x.moveTo(id)
			require.Zero(t, x.last("w"))
		}
		x.append(numbered(1)) // another writer of that name
		require.EqualValues(t, 1, x.last("w").Sequence)
	}
}

func TestOlderReleasesCheckpointIsCorrectedOrRefused(t *testing.T) {
	x := newRig(t, nil)
	first := x.asOlderRelease("w", 1)
	x.asOlderRelease("w", 2)
	x.moveTo(first)
	require.EqualValues(t, 1, x.last("w").Sequence)
	x.loseEarlierMetadata()
	require.ErrorIs(t, second(x.appender().Last(x.ctx, "w")), ingest.ErrCheckpointUnknown)
}

// The model keeps every snapshot's checkpoints for ever. With the metadata log whole, the appender must agree with it.
// With the log lost, it may also say that it does not know.
func TestCheckpointsAreThoseOfTheModelOrUnknown(t *testing.T) {
	answers := map[bool]int{}
	for seed := range uint64(*histories) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			random, lossy, shared := rand.New(rand.NewPCG(seed, 1)), seed%3 == 1, seed%3 == 2
			x := newRig(t, iceberg.Properties{"format-version": fmt.Sprint(1 + seed/3%3)})
			model, writers := map[int64]map[string]int64{x.foreign(0, nil): {}}, []string{"a", "b", "c"}
			for range 40 {
				held, writer := maps.Clone(model[x.head()]), writers[random.IntN(len(writers))]
				switch roll := random.IntN(10); {
				case roll < 4:
					held[writer]++
					stored := x.table().Properties()["lakedial.ingest.main/"+writer]
					if shared && roll < 2 && stored == fmt.Sprint(held[writer]-1, ":") {
						t.Log("older release", writer, held)
						model[x.asOlderRelease(writer, held[writer])] = held
						break
					}
					result, err := x.a.Append(x.ctx, ingest.Batch{Records: testkit.Reader(1), Writer: writer, Sequence: held[writer]})
					if lossy && errors.Is(err, ingest.ErrCheckpointUnknown) {
						break
					}
					require.NoError(t, err)
					require.False(t, result.Repeat)
					t.Log("append", writer, held, result.SnapshotID)
					model[result.SnapshotID] = held
				case roll < 6:
					model[x.foreign(0, nil)] = held
					t.Log("foreign", x.head())
				case roll < 9:
					kept := x.table().Metadata().Snapshots()
					x.moveTo(kept[random.IntN(len(kept))].SnapshotID)
					t.Log("move to", x.head())
				case !shared: // which would leave no sign that an older release's batch was rolled back
					x.expire(func() bool { return random.IntN(3) > 0 })
					t.Log("expire")
				}
				if lossy {
					x.loseEarlierMetadata()
				}
				for _, writer := range writers {
					last, err := x.a.Last(x.ctx, writer)
					answers[err == nil]++
					if !lossy || !errors.Is(err, ingest.ErrCheckpointUnknown) {
						require.NoError(t, err)
						require.Equal(t, model[x.head()][writer], last.Sequence, writer)
					}
				}
			}
		})
	}
	t.Log(answers[true], "answers, and", answers[false], "unknown")
}
