package conformance

import (
	"context"
	"errors"
	"strconv"
	"sync"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

var raceChecks = []check{oneCreatorWins, transactIsSerializable, goroutinesAppendExactlyOnce, processesAppendExactlyOnce}

func together(n int, run func(i int) error) []error {
	errs := make([]error, n)
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() { errs[i] = run(i) })
	}
	group.Wait()
	return errs
}

func oneCreatorWins(s *session) {
	require.NoError(s, s.c.CreateNamespace(s.ctx, sales, nil))
	var winners []string
	for i, err := range together(4, func(i int) error {
		return second(s.c.CreateTable(s.ctx, orders, testkit.Schema(), catalog.WithProperties(iceberg.Properties{"by": strconv.Itoa(i)})))
	}) {
		if err == nil {
			winners = append(winners, strconv.Itoa(i))
		} else {
			require.ErrorIs(s, err, catalog.ErrTableAlreadyExists)
		}
	}
	require.Equal(s, []string{s.load(orders).Properties()["by"]}, winners)
	s.holds(orders)
}

func transactIsSerializable(s *session) {
	s.create(orders)
	rivals := []catalog.Catalog{s.c, testkit.Open(s, s.block)}
	require.NoError(s, errors.Join(together(6, func(i int) error {
		return second(catalog.Transact(s.ctx, rivals[i%2], orders, func(ctx context.Context, tx *catalog.Tx) error {
			now, err := tx.StagedTable()
			if err != nil {
				return err
			}
			if s.target.OnlyRequirements { // no requirement covers a property, so the branch must move with it
				if err := tx.Append(ctx, testkit.Reader(1), nil); err != nil {
					return err
				}
			}
			return tx.SetProperties(iceberg.Properties{"count": strconv.Itoa(now.Properties().GetInt("count", 0) + 1)})
		}))
	})...))
	require.Equal(s, "6", s.load(orders).Properties()["count"])
}

// job is the rows that one writer appends, one at a time.
type job struct {
	Block        map[string]string
	First, Count int64
	// Writer, if set, sends them through an appender under that name. First then seeds the loss of replies.
	Writer string
	// Changes makes those batches a change stream's.
	Changes bool
	// Opens, if set, is how often to open and close the catalog, in place of any append.
	Opens int
}

func (j job) run(ctx context.Context, c catalog.Catalog) error {
	if j.Writer != "" {
		return j.ingest(ctx, c)
	}
	for id := j.First; id < j.First+j.Count; id++ {
		if err := testkit.Append(ctx, c, orders, id); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) race(writers int, write func(job) error) {
	s.create(orders, table.MetadataPreviousVersionsMaxKey, "10000")
	each := int64(s.target.Appends * 16 / writers)
	require.NoError(s, errors.Join(together(writers, func(i int) error {
		return write(job{Block: s.block, First: int64(i) * each, Count: each})
	})...))
	want := make([]int64, int64(writers)*each)
	for i := range want {
		want[i] = int64(i)
	}
	require.NotEmpty(s, want)
	s.holds(orders, want...)
}

func goroutinesAppendExactlyOnce(s *session) {
	s.race(16, func(j job) error { return j.run(s.ctx, s.c) })
}

func processesAppendExactlyOnce(s *session) { s.race(4, s.runApart) }
