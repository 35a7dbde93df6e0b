package hdfs

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	"github.com/lakedial/lakedial/storage"
)

func TestCallsFollowTheActiveNamenode(t *testing.T) {
	var active atomic.Int64
	member := func(number int64) string {
		return startNamenode(t, func(call uint64, method string, request []byte) []byte {
			if active.Load() != number {
				return standby(call, method, request)
			}
			return answer(call, method, request)
		}).address
	}
	store := testkit.Storage(t, testkit.With(nameService(member(1), member(2)), "dfs.client.failover.max.attempts", "3"))
	for _, number := range []int64{2, 1, 2} {
		active.Store(number)
		_, err := store.Stat(t.Context(), "hdfs://lake/a")
		require.NoError(t, err)
	}
	active.Store(0)
	_, err := store.Stat(t.Context(), "hdfs:///a")
	require.ErrorIs(t, err, storage.ErrUnavailable)
	require.ErrorContains(t, err, "is a standby")
}

func TestSilentNamenodeIsPassedOver(t *testing.T) {
	given := nameService(startNamenode(t, silent).address, startNamenode(t, answer).address)
	_, err := testkit.Storage(t, testkit.With(given, "ipc.client.connect.timeout", "300")).Stat(t.Context(), "hdfs://lake/a")
	require.NoError(t, err)
}

func TestShortDeadlinesGetPastASilentNamenode(t *testing.T) {
	store := testkit.Storage(t, nameService(startNamenode(t, silent).address, startNamenode(t, answer).address))
	for _, want := range []error{context.DeadlineExceeded, nil} {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		_, err := store.Stat(ctx, "hdfs://lake/a")
		cancel()
		require.ErrorIs(t, err, want)
	}
}

// stalling lets a session start, and then stays silent about the path /stall.
func stalling(stalled chan<- struct{}) replier {
	return func(call uint64, method string, request []byte) []byte {
		if string(bytesField(request, 1)) != "/stall" {
			return answer(call, method, request)
		}
		select {
		case stalled <- struct{}{}:
		default:
		}
		return nil
	}
}

func TestStalledCallEnds(t *testing.T) {
	for name, c := range map[string]struct {
		timeout string
		end     func(context.CancelFunc, *fileio.FileSystem)
		want    error
	}{
		"ByItsContext": {"", func(cancel context.CancelFunc, _ *fileio.FileSystem) { cancel() }, context.Canceled},
		"ByClose":      {"", func(_ context.CancelFunc, s *fileio.FileSystem) { _ = s.Close() }, storage.ErrClosed},
		"ByTimeOut":    {"100", func(context.CancelFunc, *fileio.FileSystem) {}, storage.ErrUnavailable},
	} {
		t.Run(name, func(t *testing.T) {
			stalled := make(chan struct{}, 1)
			n := startNamenode(t, stalling(stalled))
			store := testkit.Storage(t, map[string]string{"ipc.client.rpc-timeout.ms": c.timeout})
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			go func() { <-stalled; c.end(cancel, store) }()
			start := time.Now()
			_, err := store.Stat(ctx, "hdfs://"+n.address+"/stall")
			require.ErrorIs(t, err, c.want)
			require.Less(t, time.Since(start), 10*time.Second)
			require.Eventually(t, func() bool { return n.open.Load() == 0 }, 5*time.Second, 10*time.Millisecond)
		})
	}
}

func TestConnectionIsReusedUntilClose(t *testing.T) {
	n := startNamenode(t, answer)
	store := testkit.Storage(t, map[string]string{"fs.defaultFS": "hdfs://" + n.address})
	for range 5 {
		_, err := store.Stat(t.Context(), "/a")
		require.NoError(t, err)
	}
	require.EqualValues(t, 1, n.open.Load())
	require.NoError(t, store.Close())
	require.Eventually(t, func() bool { return n.open.Load() == 0 }, 5*time.Second, 10*time.Millisecond)
}

func TestWebPortIsNamedAsAMistake(t *testing.T) {
	n := startNamenode(t, func(uint64, string, []byte) []byte { return []byte("HTTP/1.1 400 Bad Request\r\n\r\n") })
	err := testkit.Storage(t, nil).WriteNew(t.Context(), "hdfs://"+n.address+"/a", nil)
	require.ErrorIs(t, err, storage.ErrInvalidConfig)
	require.ErrorIs(t, err, fileio.ErrNotWritten)
	require.ErrorContains(t, err, "RPC port")
}
