package bench

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog/ingest"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

// BenchmarkDisk reports what a stream of one-row commits leaves on the disk when no snapshot is expired.
func BenchmarkDisk(b *testing.B) {
	const commits = 4500
	run := func(properties ...string) func(*testing.B) {
		return func(b *testing.B) {
			for b.Loop() {
				r := newRig(b)
				testkit.NewTable(b, r.ours, orders, properties...)
				a, err := ingest.NewAppender(b.Context(), r.ours, orders)
				require.NoError(b, err)
				for n := int64(1); n <= commits; n++ {
					require.NoError(b, ourAppend(a)(b.Context(), "w", n, n))
				}
				require.NoError(b, a.Close())
				t := testkit.Load(b, r.ours, orders)
				require.Len(b, t.Metadata().Snapshots(), commits)
				reportSizes(b, testkit.Files(b, t))
			}
		}
	}
	b.Run("default", run())
	b.Run("keepAll", run(table.MetadataDeleteAfterCommitEnabledKey, "false"))
}

// reportSizes groups files by their endings.
func reportSizes(b *testing.B, files []string) {
	metrics := map[string]float64{}
	for _, name := range files {
		info, err := os.Stat(name)
		require.NoError(b, err)
		kind := filepath.Ext(name)[1:]
		metrics[kind+"-MB"] += float64(info.Size()) / 1e6
		metrics[kind+"-files"]++
	}
	for unit, n := range metrics {
		b.ReportMetric(n, unit)
	}
}
