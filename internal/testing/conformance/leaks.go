package conformance

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

var opens = flag.Int("opens", 10, "how often the conformance suite opens and closes a catalog, looking for leaks")

// closeLeavesNothing counts in a process of its own, where no server and no other test runs.
func closeLeavesNothing(s *session) {
	s.create(orders)
	s.append(orders, 1)
	require.NoError(s, s.runApart(job{Block: s.block, Opens: *opens}))
}

// reopen opens a catalog, reads a table and closes it, over and over.
func (j job) reopen(ctx context.Context) error {
	debug.SetGCPercent(-1) // or a finalizer would close what has leaked
	once := func() error {
		c, err := catalog.OpenContext(ctx, j.Block)
		if err != nil {
			return err
		}
		var t *table.Table
		if t, err = c.LoadTable(ctx, orders); err == nil {
			_, err = catalog.Scan(t).PlanFiles(ctx)
		}
		return errors.Join(err, c.Close())
	}
	if err := once(); err != nil { // which starts what the process keeps for good, such as its poller
		return err
	}
	goroutines, descriptors := testkit.Usage()
	for range j.Opens {
		if err := once(); err != nil {
			return err
		}
	}
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		if g, d := testkit.Usage(); g <= goroutines && d <= descriptors {
			return nil
		} else if time.Now().After(deadline) {
			stacks := make([]byte, 1<<16)
			return fmt.Errorf("%d goroutines and %d descriptors are left after %d openings:\n%s", g-goroutines, d-descriptors, j.Opens,
				stacks[:runtime.Stack(stacks, true)])
		}
	}
}
