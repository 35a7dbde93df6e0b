package federation_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/federation"
	"github.com/lakedial/lakedial/catalog/ingest"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func isOpen(c catalog.Catalog) bool { return c.CacheStats() != nil }

func awaitClosed(t testing.TB, c catalog.Catalog) {
	t.Helper()
	require.Eventually(t, func() bool { return !isOpen(c) }, time.Minute, time.Millisecond)
}

func TestCatalogIsOpenOnlyWhileItIsUsed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		opens := 0
		block := testkit.SQLite(t)
		r := testkit.Registry(t, federation.WithIdleTimeout(time.Minute),
			federation.WithSecretResolver(func(context.Context, string) (string, error) {
				opens++
				return block["uri"], nil
			}))
		after := func(d time.Duration) { time.Sleep(d); synctest.Wait() }
		c := define(t, r, "lake", testkit.With(block, "uri", "${secret:uri}"))
		require.False(t, isOpen(c))
		testkit.NewTable(t, c, orders)
		testkit.NewTable(t, c, catalog.Identifier{"sales", "refunds"})
		for range 3 {
			after(59 * time.Second)
			require.NoError(t, c.Ping(t.Context()))
		}
		for _, err := range c.ListTables(t.Context(), sales) {
			require.NoError(t, err)
			after(time.Hour)
			require.True(t, isOpen(c))
		}
		require.Equal(t, 2, opens, "the test of the connection, and first use")
		after(time.Minute)
		require.False(t, isOpen(c))
		testkit.Load(t, c, orders)
		require.Equal(t, 3, opens)
	})
}

func TestCatalogInMemoryIsNotClosedUnderItsTables(t *testing.T) {
	for _, uri := range []string{"jdbc:sqlite::memory:", testkit.SQLite(t)["uri"]} {
		synctest.Test(t, func(t *testing.T) {
			ctx, r, block := t.Context(), testkit.Registry(t), map[string]string{"type": "sql", "uri": uri, "warehouse": t.TempDir()}
			if len(uri) > len("jdbc:sqlite::memory:") {
				block["warehouse"] = "mem://lake/w"
			}
			c := define(t, r, "lake", block)
			testkit.NewTable(t, c, orders)
			time.Sleep(time.Hour)
			require.NoError(t, r.Disable(ctx, "lake"))
			require.NoError(t, r.Exec(ctx, "REFRESH CATALOG lake; ALTER CATALOG lake RENAME pond"))
			require.NoError(t, r.Enable(ctx, "pond"))
			testkit.Load(t, c, orders)
		})
	}
}

func TestWhatIsHeldOutlivesTheInstance(t *testing.T) {
	keys := testkit.S3(t, nil)
	direct := testkit.With(keys, "type", "sql", "uri", testkit.SQLite(t)["uri"], "warehouse", "s3://lake/w")
	// Its keys have all but expired when they come, so each use of them asks the server again.
	vending := testkit.Listen(t, testkit.Behind(testkit.Server(t,
		testkit.Open(t, testkit.With(direct, "jdbc.catalog_name", "far", "warehouse", "s3://lake/far"))),
		func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			r.Header.Del("If-None-Match")
			testkit.Rewrite(w, r, next, func(fields map[string]any) {
				if fields["metadata"] != nil {
					life := 300 * time.Millisecond
					if fields["metadata-location"] == nil { // a staged table, for which there is nothing to ask
						life = time.Hour
					}
					fields["config"] = map[string]string{"s3.endpoint": keys["s3.endpoint"], "s3.region": "us-east-1",
						"s3.access-key-id":               "a",
						"s3.secret-access-key":           "b",
						"s3.session-token":               "c",
						"s3.session-token-expires-at-ms": strconv.FormatInt(time.Now().Add(life).UnixMilli(), 10)}
				}
			})
		}))
	for name, block := range map[string]map[string]string{"own keys": direct, "vended keys": vending} {
		t.Run(name, func(t *testing.T) {
			ctx, c := t.Context(), define(t, testkit.Registry(t, federation.WithIdleTimeout(time.Millisecond)), "lake", block)
			held := testkit.NewTable(t, c, orders)
			staged, err := c.StageTable(ctx, catalog.Identifier{"sales", "staged"}, testkit.Schema())
			require.NoError(t, err)
			file, err := testkit.FS(t, held).Open(held.MetadataLocation())
			require.NoError(t, err)
			defer file.Close()
			appender, err := ingest.NewAppender(ctx, c, orders)
			require.NoError(t, err)
			defer appender.Close()
			time.Sleep(300 * time.Millisecond)

			for _, use := range []func() error{
				func() error { return second(io.ReadAll(file)) },
				func() error { return second(held.Append(ctx, testkit.Reader(1), nil)) },
				func() error { return second(staged.Append(ctx, testkit.Reader(1), nil)) },
				func() error { return second(appender.Append(ctx, ingest.Batch{Records: testkit.Reader(2)})) },
				func() error {
					return second(catalog.Transact(ctx, c, orders, func(ctx context.Context, tx *catalog.Tx) error {
						awaitClosed(t, c)
						return tx.Append(ctx, testkit.Reader(3), nil)
					}))
				},
				func() error { return held.Refresh(ctx) },
			} {
				awaitClosed(t, c)
				require.NoError(t, use())
			}
			awaitClosed(t, c)
			require.Equal(t, []int64{1, 2, 3}, testkit.Planned(t, held))
			opened := testkit.OpenTable(t, c, orders)
			awaitClosed(t, c)
			require.Equal(t, []int64{1, 2, 3}, testkit.Scanned(t, opened, testkit.Where(t, "id > 0")))
			testkit.RequireTidy(t, held)
		})
	}
}

func TestCallInFlightIsNotCutByAnyChange(t *testing.T) {
	for name, change := range map[string]func(*federation.Registry, context.Context, string) error{
		"refresh": (*federation.Registry).Refresh, "disable": (*federation.Registry).Disable, "drop": (*federation.Registry).Drop,
	} {
		r, far := testkit.Registry(t, federation.WithIdleTimeout(time.Nanosecond)), newRemote(t)
		c := define(t, r, "lake", far.block)
		testkit.NewTable(t, c, orders)
		var once sync.Once
		far.front.Store(new(func(w http.ResponseWriter, req *http.Request, next http.Handler) {
			once.Do(func() { require.NoError(t, change(r, t.Context(), "lake")) })
			next.ServeHTTP(w, req)
		}))
		// Closing waits for a write, so a change that closed the catalog here would hold up the reply for ever.
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		err := c.CreateNamespace(ctx, catalog.Identifier{"new"}, nil)
		cancel()
		require.NoError(t, err, name)
		require.False(t, isOpen(c))
	}
}

func TestEvictionRacedAgainstCalls(t *testing.T) {
	const writers, appends = 4, 8
	var (
		ctx, block = t.Context(), testkit.SQLite(t)
		opens      atomic.Int64
		work       errgroup.Group
		want       []int64
	)
	r := testkit.Registry(t, federation.WithIdleTimeout(time.Nanosecond),
		federation.WithSecretResolver(func(context.Context, string) (string, error) {
			opens.Add(1)
			return block["uri"], nil
		}))
	c := define(t, r, "lake", testkit.With(block, "uri", "${secret:uri}"))
	held := testkit.NewTable(t, c, orders)
	for id := range int64(writers * appends) {
		want = append(want, id)
	}
	for w := range int64(writers) {
		work.Go(func() (err error) {
			for i := int64(0); i < appends && err == nil; i++ {
				err = testkit.Append(ctx, c, orders, w*appends+i)
			}
			return err
		})
		work.Go(func() (err error) {
			for i := 0; i < 20 && err == nil; i++ {
				switch w {
				case 0:
					err = r.Alter(ctx, "lake", set("table-default.n", fmt.Sprint(i)))
				case 1:
					err = r.Refresh(ctx, "lake")
				case 2:
					err = held.Refresh(ctx)
				default:
					_, err = testkit.Collect(c.ListTables(ctx, sales))
				}
				time.Sleep(time.Millisecond)
			}
			return err
		})
	}
	require.NoError(t, work.Wait())
	require.Equal(t, want, testkit.Rows(t, testkit.Load(t, c, orders)))
	require.Greater(t, opens.Load(), int64(25), "beyond the 21 tests of the connection")
}

// goIdle defines n catalogs, half on SQLite and half on REST, and uses each. It returns once they hold nothing, with a table of each.
func goIdle(t testing.TB, n int, used func()) []*table.Table {
	block := testkit.SQLite(t)
	behind := testkit.Open(t, testkit.With(block, "clients", "1"))
	testkit.NewTable(t, behind, orders)
	blocks := []map[string]string{block, testkit.Listen(t, testkit.Server(t, behind))}
	r := testkit.Registry(t, federation.WithIdleTimeout(50*time.Millisecond))
	goroutines, descriptors := testkit.Usage()
	tables := make([]*table.Table, n)
	for i := range tables {
		tables[i] = testkit.Load(t, define(t, r, fmt.Sprint("c", i), blocks[i%2]), orders)
	}
	used()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		g, d := testkit.Usage()
		if g <= goroutines && d <= descriptors {
			return tables
		}
		require.True(t, time.Now().Before(deadline), "%d goroutines and %d descriptors are left", g-goroutines, d-descriptors)
	}
}

func TestIdleCatalogsHoldNoConnectionAndNoGoroutine(t *testing.T) {
	for _, held := range goIdle(t, 20, func() {}) {
		require.NoError(t, held.Refresh(t.Context()))
	}
}

func BenchmarkThousandCatalogs(b *testing.B) {
	const n = 1000
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	for b.Loop() {
		before, start := heap(), time.Now()
		// The registry lasts until b ends, and the tables do not.
		goIdle(b, n, func() { b.ReportMetric(time.Since(start).Seconds()*1000/n, "ms/catalog") })
		b.ReportMetric((heap()-before)/n, "idle-B/catalog")
	}
}

func BenchmarkLoadThroughRegistry(b *testing.B) {
	block := testkit.SQLite(b)
	direct := testkit.Open(b, block)
	testkit.NewTable(b, direct, orders)
	for name, c := range map[string]catalog.Catalog{"direct": direct, "registry": define(b, testkit.Registry(b), "lake", block)} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				testkit.Load(b, c, orders)
			}
		})
	}
}
