package dlf_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/conformance"
	"github.com/lakedial/lakedial/internal/testing/fakes/dlftest"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func TestMain(m *testing.M) { conformance.Main(m) }

var (
	sales   = catalog.Identifier{"sales"}
	orders  = catalog.Identifier{"sales", "orders"}
	refunds = catalog.Identifier{"sales", "refunds"}
)

func second[T any](_ T, err error) error { return err }

func eitherLocking(t *testing.T, test func(*testing.T, dlftest.Locking)) {
	t.Parallel()
	for _, locking := range dlftest.Lockings {
		t.Run(string(locking), func(t *testing.T) {
			t.Parallel()
			test(t, locking)
		})
	}
}

// start returns a server that must be left with no lock.
func start(t *testing.T, locking dlftest.Locking) *dlftest.Server {
	s := dlftest.New(t, locking)
	t.Cleanup(func() { require.Zero(t, s.Locks(), "locks left behind") })
	return s
}

func TestConformance(t *testing.T) {
	eitherLocking(t, func(t *testing.T, locking dlftest.Locking) {
		var s *dlftest.Server
		conformance.Run(t, conformance.Target{Appends: 2, Kills: 2, LapseLocks: func() {
			s.ExpireLocks()
		}, Block: func(t *testing.T) map[string]string {
			s = start(t, locking)
			return s.Block(t)
		}})
	})
}

func TestHiveTables(t *testing.T) {
	eitherLocking(t, func(t *testing.T, locking dlftest.Locking) {
		conformance.RunHiveTables(t, func(t *testing.T) map[string]string {
			block := testkit.With(start(t, locking).Block(t), "type", "hms", "hive.metastore.type", "dlf")
			delete(block, "iceberg.catalog.type")
			return block
		})
	})
}
