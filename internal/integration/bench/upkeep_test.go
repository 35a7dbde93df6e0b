package bench

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog/ingest"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

// BenchmarkUpkeep makes 10,000 commits of one row, keeping the last 100 snapshots. It logs the means of each thousand.
func BenchmarkUpkeep(b *testing.B) {
	const rounds, commits = 10, 1000
	for b.Loop() {
		r := newRig(b)
		location := testkit.NewTable(b, r.ours, orders).Location()
		a, err := ingest.NewAppender(b.Context(), r.ours, orders, ingest.WithExpiry(0, 100))
		require.NoError(b, err)
		for round := range int64(rounds) {
			var (
				took             time.Duration
				bytes, manifests int64
				samples          int64
			)
			for n := round*commits + 1; n <= (round+1)*commits; n++ {
				started := time.Now()
				require.NoError(b, ourAppend(a)(b.Context(), "w", n, n))
				took += time.Since(started)
				if n%23 != 0 {
					continue
				}
				t := testkit.Load(b, r.ours, orders)
				list, err := t.CurrentSnapshot().Manifests(testkit.FS(b, t))
				require.NoError(b, err)
				file, err := os.Stat(t.MetadataLocation())
				require.NoError(b, err)
				bytes, manifests, samples = bytes+file.Size(), manifests+int64(len(list)), samples+1
			}
			stored, err := os.ReadDir(location + "/metadata")
			require.NoError(b, err)
			b.Logf("%5d commits: %4.1f ms each, %3d KB of metadata, %2d manifests, %3d files in metadata/, %4.1f MB of heap",
				(round+1)*commits, took.Seconds()*1000/commits, bytes/samples>>10, manifests/samples, len(stored), liveHeap()/(1<<20))
		}
		require.NoError(b, a.Close())
		tasks, err := testkit.Load(b, r.ours, orders).Scan().PlanFiles(b.Context())
		require.NoError(b, err)
		require.Len(b, tasks, rounds*commits)
	}
}
