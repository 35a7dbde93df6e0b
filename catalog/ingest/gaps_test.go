package ingest_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog/ingest"
	"github.com/lakedial/lakedial/internal/testing/conformance"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

// stream commits without a pause until the time is up, and returns how often. A commit takes a tenth of a second.
func (x *rig) stream(a *ingest.Appender, writer string, d time.Duration) (commits int64) {
	ctx := (&conformance.Fault{Recurring: true, Intercept: func(send func() error) error {
		time.Sleep(100 * time.Millisecond)
		return send()
	}}).In(x.ctx)
	for end := time.Now().Add(d); time.Now().Before(end); {
		commits++
		if _, err := a.Append(ctx, ingest.Batch{Writer: writer, Sequence: commits}); err != nil {
			x.Error(err)
			break
		}
	}
	return commits
}

// commitAsJava retries as Java Iceberg does, by the table's properties. Each try takes d from its load to its request.
func (x *rig) commitAsJava(d time.Duration) (landed bool) {
	props, wait := x.table().Properties(), 100*time.Millisecond
	for range 1 + props.GetInt(table.CommitNumRetriesKey, 4) {
		tx := x.table().NewTransaction()
		require.NoError(x, tx.Append(x.ctx, testkit.Reader(1), nil))
		change, err := tx.TableCommit()
		require.NoError(x, err)
		time.Sleep(d)
		if _, _, err := x.c.CommitTable(x.ctx, orders, change.Requirements, change.Updates); err == nil {
			return true
		}
		time.Sleep(min(wait, time.Duration(props.GetInt(table.CommitMaxRetryWaitMsKey, 60_000))*time.Millisecond))
		wait = min(2*wait, time.Hour)
	}
	return false
}

func TestAnotherEngineGetsInBesideStreamsThatNeverPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		x := newRig(t, nil)
		for _, writer := range []string{"a", "b"} {
			defer func(c *call) { _ = c.wait() }(x.startStream(x.appender(), writer, 66*time.Second))
		}
		time.Sleep(3 * time.Second)
		for _, d := range []time.Duration{150, 150, 150, 800} {
			require.True(t, x.commitAsJava(d*time.Millisecond), "%d ms, at %s", d, time.Now())
			time.Sleep(time.Second)
		}
		require.Less(t, time.Since(time.UnixMilli(x.table().CurrentSnapshot().TimestampMs)), 2*time.Second, "the streams still run")
	})
}

func (x *rig) startStream(a *ingest.Appender, writer string, d time.Duration) *call {
	c := &call{}
	c.group.Go(func() { x.stream(a, writer, d) })
	return c
}

func TestWithoutGapsAnotherEngineIsShutOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		x := newRig(t, nil, ingest.WithoutGaps())
		stream := x.startStream(x.a, "w", 8*time.Second)
		time.Sleep(4 * time.Second)
		require.False(t, x.commitAsJava(150*time.Millisecond))
		require.NoError(t, stream.wait())
	})
}

func TestGapsTakeAnEighthOfALongStreamAndNothingOfABurst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		x := newRig(t, iceberg.Properties{table.CommitNumRetriesKey: "7"})
		time.Sleep(3 * time.Second)
		require.EqualValues(t, 35, x.stream(x.a, "burst", 3500*time.Millisecond))
		require.InDelta(t, 600*7/8, x.stream(x.a, "long", time.Minute), 6)
		require.Equal(t, "7", x.table().Properties()[table.CommitNumRetriesKey])

		x.stream(x.a, "up to a gap", time.Until(time.Now().Add(5*time.Second).Truncate(5*time.Second)))
		ctx, cancel := context.WithTimeout(x.ctx, 200*time.Millisecond)
		defer cancel()
		require.NoError(t, second(x.a.Append(ctx, row(1))), "a caller who cannot wait is not made to")
	})
}
