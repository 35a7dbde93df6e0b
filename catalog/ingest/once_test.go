package ingest_test

import (
	"context"
	"path"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/ingest"
	"github.com/lakedial/lakedial/internal/testing/conformance"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func (x *rig) last(writer string) ingest.Checkpoint {
	x.Helper()
	last, err := x.a.Last(x.ctx, writer)
	require.NoError(x, err)
	return last
}

func TestCheckpointIsCommittedWithTheRows(t *testing.T) {
	x, writer, position := newRig(t, nil), "topic/1 é", "\xff{\"p\": 7}\n"
	require.Zero(t, x.last(writer))
	x.append(ingest.Batch{Records: testkit.Reader(1), Writer: writer, Sequence: 1, Position: "a"})
	x.append(ingest.Batch{Writer: writer, Sequence: 2, Position: position})
	require.Equal(t, ingest.Checkpoint{Sequence: 2, Position: position}, x.last(writer))
	require.Equal(t, "2:%FF%7B%22p%22%3A+7%7D%0A", x.table().Properties()["lakedial.ingest.main/topic%2F1+%C3%A9"],
		"this is a stored format")

	require.Equal(t, ingest.Result{Repeat: true, Checkpoint: x.last(writer)},
		x.append(ingest.Batch{Records: testkit.Reader(1), Writer: writer, Sequence: 1}))
	require.ErrorIs(t, second(x.a.Append(x.ctx, ingest.Batch{Records: testkit.Reader(4), Writer: writer, Sequence: 4})), ingest.ErrGap)

	for range 2 {
		require.NoError(t, x.appender().Retire(x.ctx, writer))
	}
	require.Zero(t, x.last(writer))
	require.False(t, x.append(ingest.Batch{Records: testkit.Reader(5), Writer: writer, Sequence: 1}).Repeat)
	x.holds(1, 5)
}

func TestDamagedCheckpointIsNotTakenForNone(t *testing.T) {
	x := newRig(t, iceberg.Properties{"lakedial.ingest.main/w": ""})
	require.ErrorContains(t, second(x.a.Append(x.ctx, numbered(1))), "lakedial.ingest.main/w is not a checkpoint")
	require.NoError(t, x.a.Retire(x.ctx, "w"))
	x.append(numbered(1))
	x.holds(1)
}

func TestBatchThatATwinLandsFirstIsARepeatAndOnlyOurFilesGo(t *testing.T) {
	x := newRig(t, nil)
	twin, theirs := x.appender(), x.files(testkit.Reader(2))
	for _, b := range []ingest.Batch{numbered(1), {Files: theirs, Writer: "w", Sequence: 2}} {
		first := numbered(1)
		if b.Sequence == 2 {
			first = b
		}
		result, err := x.a.Append(conformance.Delay(func() { require.NoError(t, second(twin.Append(x.ctx, first))) }).In(x.ctx), b)
		require.NoError(t, err)
		require.True(t, result.Repeat)
	}
	require.ErrorIs(t, second(x.a.Append(x.ctx, ingest.Batch{Files: theirs, Writer: "w", Sequence: 9})), ingest.ErrGap)
	x.holds(1, 2)
}

func TestDataFilesAreWrittenOnceHoweverOftenTheCommitIsRetried(t *testing.T) {
	x, rivals := newRig(t, nil), int64(0)
	var before []string
	fault := &conformance.Fault{Recurring: true, Intercept: func(send func() error) error {
		if before == nil {
			before = slices.DeleteFunc(testkit.Files(t, x.table()), func(name string) bool { return path.Ext(name) != ".parquet" })
		}
		if rivals < 6 {
			rivals++
			require.NoError(t, testkit.Append(x.ctx, x.c, orders, rivals))
		}
		return send()
	}}
	require.NoError(t, second(x.a.Append(fault.In(x.ctx), row(0))))
	require.Len(t, before, 1)
	require.Contains(t, testkit.Files(t, x.table()), before[0])
	x.holds(0, 1, 2, 3, 4, 5, 6)
}

// withheld loses the first request, which deliver sends late. With blind, the catalog then cannot be reached.
func withheld(ctx context.Context, blind bool) (_ context.Context, deliver *func() error) {
	deliver = new(func() error)
	return (&conformance.Fault{Blind: blind, Intercept: func(send func() error) error {
		*deliver = send
		return conformance.ErrCut
	}}).In(ctx), deliver
}

func TestRequestThatMayStillArriveIsShutOut(t *testing.T) {
	for _, version := range []string{"1", "2", "3"} {
		x := newRig(t, iceberg.Properties{"format-version": version})
		ctx, deliver := withheld(x.ctx, false)
		require.NoError(t, second(x.a.Append(ctx, row(1))))
		require.Error(t, (*deliver)())
		require.Equal(t, []int64{1}, testkit.Rows(t, x.table()))
	}
}

func TestUnknownOutcomeIsSettledBeforeAnythingElseIsSent(t *testing.T) {
	for name, meanwhile := range map[string]func(x *rig, deliver func() error) (landed bool){
		"it arrives":    func(_ *rig, deliver func() error) bool { return deliver() == nil },
		"it never does": func(*rig, func() error) bool { return false },
		"a property is set": func(x *rig, _ func() error) bool {
			x.change(func(tx *catalog.Tx) error { return tx.SetProperties(iceberg.Properties{"a": "b"}) })
			return false
		},
		"a rival lands": func(x *rig, _ func() error) bool {
			require.NoError(x, second(x.appender().Append(x.ctx, ingest.Batch{Writer: "rival", Sequence: 1})))
			return false
		},
	} {
		for _, version := range []string{"1", "2"} {
			t.Run(name+" in v"+version, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					x := newRig(t, iceberg.Properties{"format-version": version})
					x.append(numbered(1))
					ctx, deliver := withheld(x.ctx, true)
					require.ErrorIs(t, second(x.a.Append(ctx, numbered(2))), catalog.ErrCommitStateUnknown)
					require.ErrorIs(t, second(x.a.Last(ctx, "w")), catalog.ErrUnavailable)
					landed := meanwhile(x, *deliver)
					require.Equal(t, landed, x.last("w").Sequence == 2)
					require.Equal(t, landed, x.append(numbered(2)).Repeat)
					require.Error(t, (*deliver)())
					require.Equal(t, []int64{1, 2}, testkit.Rows(t, x.table()))
					require.Len(t, slices.DeleteFunc(testkit.Files(t, x.table()), func(name string) bool {
						return path.Ext(name) != ".parquet"
					}), 2)
				})
			})
		}
	}
}

func TestCommitThatLandedAndWasExpiredUnseenKeepsItsFiles(t *testing.T) {
	x := newRig(t, iceberg.Properties{table.MetadataPreviousVersionsMaxKey: "1"})
	fault := conformance.LoseReply(func() {
		require.NoError(t, testkit.Append(x.ctx, x.c, orders, 2))
		time.Sleep(2 * time.Millisecond)
		x.change(func(tx *catalog.Tx) error {
			return tx.ExpireSnapshots(table.WithOlderThan(0), table.WithRetainLast(1))
		})
	})
	require.ErrorIs(t, second(x.a.Append(fault.In(x.ctx), numbered(1))), catalog.ErrCommitStateUnknown)
	require.True(t, x.append(numbered(1)).Repeat)
	require.Equal(t, []int64{1, 2}, testkit.Rows(t, x.table()))
}

func TestTableOfTheSameNameIsNotTakenForOurs(t *testing.T) {
	x := newRig(t, nil)
	x.append(numbered(1))
	require.NoError(t, x.c.PurgeTable(x.ctx, orders))
	testkit.NewTable(t, x.c, orders)
	for _, err := range []error{second(x.a.Append(x.ctx, numbered(1))), second(x.a.Last(x.ctx, "w")), x.a.Retire(x.ctx, "w")} {
		require.ErrorContains(t, err, "replaced")
	}
	x.holds()
}

func TestOldCommitWhoseFilesMayBeGoneIsNotSentAgain(t *testing.T) {
	x := newRig(t, nil)
	x.append(numbered(1))
	before := testkit.Files(t, x.table())
	ctx, _ := withheld(x.ctx, true)
	require.ErrorIs(t, second(x.a.Append(ctx, numbered(2))), catalog.ErrCommitStateUnknown)
	for _, name := range testkit.Files(t, x.table()) {
		if !slices.Contains(before, name) { // as a clean-up of orphans would
			require.NoError(t, testkit.FS(t, x.table()).Remove(name))
		}
	}
	require.False(t, x.append(numbered(2)).Repeat)
	x.holds(1, 2)
}
