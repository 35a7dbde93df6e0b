package integration

import (
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func (m runningMetastore) checkLoadsDuringAlters(t *testing.T) {
	c, id := testkit.Open(t, m.block(t)), catalog.Identifier{"sales", "orders"}
	testkit.NewTable(t, c, id)
	var (
		readers sync.WaitGroup
		ended   atomic.Bool
		errs    = make([]error, 4)
	)
	for i := range errs[1:] {
		readers.Go(func() {
			for n := 0; n < 5000 && !ended.Load(); n++ {
				errs[i+1] = errors.Join(errs[i+1], second(c.LoadTable(t.Context(), id)))
			}
		})
	}
	for n := 0; n < 30 && errs[0] == nil; n++ {
		_, _, errs[0] = c.CommitTable(t.Context(), id, nil,
			[]table.Update{table.NewSetPropertiesUpdate(iceberg.Properties{"n": strconv.Itoa(n)})})
	}
	ended.Store(true)
	readers.Wait()
	require.NoError(t, errors.Join(errs...))
}
