package read_test

import (
	"context"
	"net/http"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog/lake"
	"github.com/lakedial/lakedial/internal/testing/handmade"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func TestScanThatEndsEarlyLeaksNothing(t *testing.T) {
	f := newFixture(t, 2, types.String)
	for range 12 {
		f.add(handmade.Layout{GroupRows: 1}, notes(20)...)
	}
	tbl := f.open()
	require.Len(t, f.ids(""), 240)
	for name, end := range map[string]func(array.RecordReader, context.CancelFunc){
		"released":  func(rows array.RecordReader, _ context.CancelFunc) { rows.Release() },
		"cancelled": func(_ array.RecordReader, cancel context.CancelFunc) { cancel() },
		"abandoned": nil,
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			goroutines, descriptors := testkit.Usage()
			rows, err := tbl.Scan(ctx, lake.Query{})
			require.NoError(t, err)
			require.True(t, rows.Next())
			require.Greater(t, runtime.NumGoroutine(), goroutines, "the scan has nothing to leak")
			if end == nil {
				rows = nil
			} else {
				end(rows, cancel)
			}
			for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
				runtime.GC()
				running, open := testkit.Usage()
				if running <= goroutines && open <= descriptors {
					break
				}
				require.True(t, time.Now().Before(deadline), "%d goroutines and %d files are left", running-goroutines, open-descriptors)
			}
			runtime.KeepAlive(rows)
		})
	}
}

func TestCancellingEndsAScanThatWaitsForTheStore(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var requests atomic.Int64
	keys := testkit.S3(t, func(w http.ResponseWriter, r *http.Request, s3 http.Handler) {
		if r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/data/") && requests.Add(1) > 1 { // the first is for the footer
			cancel()
			<-r.Context().Done()
			return
		}
		s3.ServeHTTP(w, r)
	})
	f := newRemoteFixture(t, testkit.Storage(t, keys), "s3://lake/t", types.String)
	f.add(handmade.Layout{Padding: 2 << 20}, "paid")
	rows, err := f.open().Scan(ctx, lake.Query{})
	require.NoError(t, err)
	defer rows.Release()
	require.False(t, rows.Next())
	require.ErrorIs(t, rows.Err(), context.Canceled)
}

func TestRetainedBatchOutlivesItsScan(t *testing.T) {
	f := newFixture(t, 2, types.String)
	f.add(handmade.Layout{GroupRows: 2}, notes(6)...)
	rows, err := f.open().Scan(t.Context(), f.query("v > ''"))
	require.NoError(t, err)
	require.True(t, rows.Next())
	first := rows.RecordBatch()
	first.Retain()
	defer first.Release()
	require.True(t, rows.Next())
	require.True(t, rows.Next())
	rows.Release()
	require.Len(t, f.ids("v > ''"), 6)
	require.Equal(t, []handmade.Row{{1: int64(1), 2: note(1)}, {1: int64(2), 2: note(2)}}, handmade.FromArrow(f.Fields(), first))
}
