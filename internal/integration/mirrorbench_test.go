package integration

import (
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/mirror"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	restserver "github.com/lakedial/lakedial/rest/server"
)

// BenchmarkMirrorPass measures Sync over unchanged tables in ten namespaces of PostgreSQL. Their files are on S3.
func BenchmarkMirrorPass(b *testing.B) {
	pg := startSQL(b, postgres)
	for _, tables := range []int{1000, 10000} {
		b.Run(fmt.Sprint(tables, "tables"), func(b *testing.B) { pg.measurePasses(b, tables) })
	}
}

func (s sqlServer) measurePasses(b *testing.B, tables int) {
	var overHTTP, forFiles atomic.Int64
	keys := testkit.S3(b, func(w http.ResponseWriter, r *http.Request, s3 http.Handler) { forFiles.Add(1); s3.ServeHTTP(w, r) })
	open := func(block map[string]string) catalog.Catalog {
		for key, value := range keys {
			block[key] = value
		}
		return testkit.Open(b, block)
	}
	proxy := testkit.NewProxy(b, s.address())
	database := func(address string) catalog.Catalog {
		return open(testkit.With(s.blockAt(b, address, s.newDatabase(b), s.plain), "warehouse", "s3://lake/w"))
	}
	source := database(proxy.Address)
	for i := range tables {
		testkit.NewTable(b, source, catalog.Identifier{fmt.Sprint("n", i%10), fmt.Sprint("t", i)})
	}
	for _, kind := range strings.Fields("postgres rest hadoop") {
		b.Run(kind, func(b *testing.B) {
			var target catalog.Catalog
			switch kind {
			case "postgres":
				target = database(proxy.Address)
			case "hadoop":
				target = open(testkit.Hadoop(b))
			default:
				target = open(testkit.Listen(b,
					testkit.Behind(testkit.Server(b, database(s.address()), restserver.WithAllowedLocations("s3://lake/w")),
						func(w http.ResponseWriter, r *http.Request, next http.Handler) { overHTTP.Add(1); next.ServeHTTP(w, r) })))
			}
			m, err := mirror.New(source, map[string]catalog.Catalog{kind: target})
			require.NoError(b, err)
			pass := func() {
				status, err := m.Sync(b.Context())
				require.NoError(b, err)
				require.Len(b, status.Targets[0].Tables, tables)
				for _, t := range status.Targets[0].Tables {
					if t.State != mirror.StateSynced {
						b.Fatal(t)
					}
				}
			}
			pass()
			pass() // the first over unchanged tables, which fills caches and pools
			proxy.Requests.Store(0)
			overHTTP.Store(0)
			forFiles.Store(0)
			b.ReportAllocs()
			for b.Loop() {
				pass()
			}
			b.ReportMetric(float64(proxy.Requests.Load())/float64(b.N), "sql/op")
			b.ReportMetric(float64(overHTTP.Load())/float64(b.N), "rest/op")
			b.ReportMetric(float64(forFiles.Load())/float64(b.N), "s3/op")
			require.NoError(b, target.Close()) // an idle connection holds the context of its last call, and so the mirror
			with := liveHeap()
			runtime.KeepAlive(m)
			m = nil
			b.ReportMetric((with-liveHeap())/float64(tables), "kept-B/table")
		})
	}
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // which empties the pools
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
