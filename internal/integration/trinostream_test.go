package integration

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/ingest"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

// checkBesideAStream has Trino insert while an appender commits as fast as it can, and then roll some of its batches back.
func (s *trino) checkBesideAStream(t *testing.T) {
	const inserts = 5
	id := catalog.Identifier{"sales", "stream"}
	s.run(t, "CREATE TABLE stream (id bigint)")
	a, err := ingest.NewAppender(t.Context(), s.catalog, id)
	require.NoError(t, err)
	defer a.Close()
	send := func(n int64) (ingest.Result, error) {
		return a.Append(t.Context(), ingest.Batch{Records: testkit.Reader(n), Writer: "w", Sequence: n})
	}
	first, err := send(1)
	require.NoError(t, err)

	var (
		sent   atomic.Int64
		stream sync.WaitGroup
	)
	running, stop := context.WithCancel(t.Context())
	defer func() { stop(); stream.Wait() }()
	stream.Go(func() {
		for n := int64(2); running.Err() == nil && assert.NoError(t, second(send(n))); n++ {
			sent.Store(n)
		}
	})
	require.Eventually(t, func() bool { return sent.Load() > 20 }, time.Minute, 10*time.Millisecond)
	for n := range inserts {
		started, before := time.Now(), sent.Load()
		s.run(t, "INSERT INTO stream VALUES %d", -1-n)
		t.Logf("an INSERT took %s, beside %d commits", time.Since(started).Round(time.Millisecond), sent.Load()-before)
	}
	stop()
	stream.Wait()
	want := []int64{}
	for n := int64(-inserts); n <= sent.Load(); n++ {
		if n != 0 {
			want = append(want, n)
		}
	}
	require.Equal(t, want, testkit.Planned(t, testkit.Load(t, s.catalog, id)))

	s.run(t, "CALL system.rollback_to_snapshot('sales', 'stream', %d)", first.SnapshotID)
	s.run(t, "INSERT INTO stream VALUES 0")
	last, err := a.Last(t.Context(), "w")
	require.NoError(t, err)
	require.EqualValues(t, 1, last.Sequence)
	require.NoError(t, second(send(2)))
	require.Equal(t, "[[0] [1] [2]]", fmt.Sprint(s.run(t, "SELECT id FROM stream ORDER BY id")))
}
