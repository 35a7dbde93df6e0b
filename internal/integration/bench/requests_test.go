package bench

import (
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/apache/iceberg-go"
	icehadoop "github.com/apache/iceberg-go/catalog/hadoop"
	_ "github.com/apache/iceberg-go/io/gocloud/s3"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog/ingest"
	_ "github.com/lakedial/lakedial/hadoop"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	_ "github.com/lakedial/lakedial/storage/s3"
)

// BenchmarkRequests counts those that a hadoop table costs on an S3 emulator.
func BenchmarkRequests(b *testing.B) {
	var requests atomic.Int64
	keys := testkit.S3(b, func(w http.ResponseWriter, r *http.Request, s3 http.Handler) {
		requests.Add(1)
		s3.ServeHTTP(w, r)
	})
	ours := testkit.Open(b, testkit.With(keys, "type", "hadoop", "warehouse", "s3://lake/w"))
	testkit.NewTable(b, ours, orders)
	theirs, err := icehadoop.NewCatalog("theirs", "s3://lake/w",
		iceberg.Properties{"allow-unsafe-commits": "true", "s3.endpoint": keys["s3.endpoint"],
			"s3.region": keys["s3.region"], "s3.access-key-id": keys["s3.access_key"], "s3.secret-access-key": keys["s3.secret_key"]})
	require.NoError(b, err)
	a, err := ingest.NewAppender(b.Context(), ours, orders)
	require.NoError(b, err)
	defer a.Close()

	count := func(name string, call func() error) {
		b.Run(name, func(b *testing.B) {
			require.NoError(b, call())
			requests.Store(0)
			for b.Loop() {
				require.NoError(b, call())
			}
			b.ReportMetric(float64(requests.Load())/float64(b.N), "requests/op")
		})
	}
	var sequence int64
	count("append/lakedial", func() error { sequence++; return ourAppend(a)(b.Context(), "w", sequence, 1) })
	count("Transact/lakedial", func() error { return testkit.Append(b.Context(), ours, orders, 1) })
	count("append/iceberg-go", func() error { return theirAppend(theirs)(b.Context(), "", 0, 1) })
	count("load/lakedial", func() error { _, err := ours.LoadTable(b.Context(), orders); return err })
	count("load/iceberg-go", func() error { _, err := theirs.LoadTable(b.Context(), orders); return err })
}
