package bench

import (
	"database/sql"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"
	icesql "github.com/apache/iceberg-go/catalog/sql"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	_ "github.com/lakedial/lakedial/jdbc"
)

var orders = catalog.Identifier{"sales", "orders"}

// rig is one SQLite file in WAL mode, which both libraries open through the same driver, and sync alike.
type rig struct {
	dir    string
	ours   catalog.Catalog
	theirs ice.Catalog
}

func newRig(b *testing.B, pairs ...string) *rig {
	r := &rig{dir: b.TempDir()}
	r.ours = testkit.Open(b, testkit.With(ourBlock(r.dir), pairs...))
	require.NoError(b, r.ours.CreateNamespace(b.Context(), orders[:1], nil))
	theirs, db, err := openTheirs(r.dir)
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, db.Close()) })
	r.theirs = theirs
	return r
}

func ourBlock(dir string) map[string]string {
	return map[string]string{"iceberg.catalog.type": "jdbc", "uri": "jdbc:sqlite:" + filepath.Join(dir, "catalog.db") + "?journal_mode=wal",
		"warehouse": filepath.Join(dir, "warehouse")}
}

func openTheirs(dir string) (ice.Catalog, *sql.DB, error) {
	db, err := sql.Open("sqlite", "file:"+filepath.Join(dir, "catalog.db")+"?_busy_timeout=30000&_txlock=immediate&_synchronous=extra")
	if err != nil {
		return nil, nil, err
	}
	c, err := icesql.NewCatalog("default", db, icesql.SQLite, iceberg.Properties{"warehouse": filepath.Join(dir, "warehouse")})
	return c, db, err
}

// register adds a table of the given metadata, whose file is named as a catalog would name it.
func (r *rig) register(b *testing.B, id catalog.Identifier, text []byte) {
	file := filepath.Join(r.dir, "00001-"+uuid.NewString()+".metadata.json")
	require.NoError(b, os.WriteFile(file, text, 0o600))
	_, err := r.ours.RegisterTable(b.Context(), id, file)
	require.NoError(b, err)
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// cost is that of one call, with its share of garbage collection.
type cost struct{ wall, cpu float64 }

func measure(b *testing.B, call func() error) cost {
	b.ReportAllocs()
	require.NoError(b, call())
	runtime.GC()
	before := cpuTime()
	for b.Loop() {
		if err := call(); err != nil {
			b.Fatal(err)
		}
	}
	c := cost{float64(b.Elapsed()) / float64(b.N), float64(cpuTime()-before) / float64(b.N)}
	b.ReportMetric(c.cpu, "cpu-ns/op")
	return c
}

// compare reports, with our figures, how many times less they are than theirs. It returns ours.
func compare(b *testing.B, name string, theirs, ours func() error) (c cost) {
	var base cost
	b.Run(name+"/iceberg-go", func(b *testing.B) { base = measure(b, theirs) })
	b.Run(name+"/lakedial", func(b *testing.B) {
		c = measure(b, ours)
		b.ReportMetric(base.wall/c.wall, "x-time")
		b.ReportMetric(base.cpu/c.cpu, "x-cpu")
	})
	return c
}

// kept returns how many more bytes of the heap are live after work.
func kept(work func()) float64 {
	before := liveHeap()
	work()
	return liveHeap() - before
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // which empties the pools
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
