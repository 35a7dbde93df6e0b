package conformance

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"time"

	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/ingest"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

var kills = flag.Int64("kills", 0, "how often to kill an ingesting process, on each backend where that is done")

func ingestChecks(target Target) []check {
	if target.Kills == 0 {
		return []check{processesSharingAWriterLandEachBatchOnce}
	}
	checks := []check{processesSharingAWriterLandEachBatchOnce, processesKilledAtRandomResume}
	if target.LapseLocks != nil { // which would end the rival's lock too
		return checks
	}
	return append(checks, killedChangeStreamEndsEqualToItsSource)
}

func batchOf(writer string, n int64) ingest.Batch {
	return ingest.Batch{Records: testkit.Reader(2*n-1, 2*n), Writer: writer, Sequence: n, Position: fmt.Sprint("offset=", 2*n)}
}

func rowsUpTo(batch int64) (rows []int64) {
	for row := range 2 * batch {
		rows = append(rows, row+1)
	}
	return rows
}

// ingest sends a writer's batches from its checkpoint up to Count, while a third of the replies are lost.
// It prints the checkpoint, and then each batch that is acknowledged. It starts once its input ends.
func (j job) ingest(ctx context.Context, c catalog.Catalog) error {
	random := rand.New(rand.NewPCG(uint64(j.First), 1))
	ctx = (&Fault{Recurring: true, Intercept: func(send func() error) error {
		if err := send(); random.IntN(3) > 0 {
			return err
		}
		return ErrCut
	}}).In(ctx)
	batch, opts := batchOf, []ingest.Option(nil)
	if j.Changes {
		batch, opts = changeBatch, []ingest.Option{ingest.WithKey("id"), ingest.WithDeleteColumn("gone")}
	}
	a, err := ingest.NewAppender(ctx, c, orders, opts...)
	if err != nil {
		return err
	}
	last, err := a.Last(ctx, j.Writer)
	fmt.Println(last.Sequence)
	bufio.NewScanner(os.Stdin).Scan()
	for n := last.Sequence + 1; err == nil && n <= j.Count; n++ {
		for range 5 {
			if _, err = a.Append(ctx, batch(j.Writer, n)); !errors.Is(err, catalog.ErrCommitStateUnknown) {
				break
			}
		}
		if err == nil {
			fmt.Println(n)
		}
	}
	return errors.Join(err, a.Close())
}

// ingester is a process that has read its checkpoint, and waits to be started.
type ingester struct {
	start, kill, wait func() error
	lines             *bufio.Scanner
}

func (s *session) ingester(j job) *ingester {
	j.Block, j.Writer = s.block, "w"
	cmd, err := s.process(j)
	require.NoError(s, err)
	input, err := cmd.StdinPipe()
	require.NoError(s, err)
	output, err := cmd.StdoutPipe()
	require.NoError(s, err)
	cmd.Stderr = s.Output()
	require.NoError(s, cmd.Start())
	return &ingester{input.Close, cmd.Process.Kill, cmd.Wait, bufio.NewScanner(output)}
}

// next returns the next number that the process prints, or -1 once it has ended.
func (i *ingester) next() int64 {
	if !i.lines.Scan() {
		return -1
	}
	n, _ := strconv.ParseInt(i.lines.Text(), 10, 64)
	return n
}

func (i *ingester) lastAcknowledged() (last int64) {
	for n := i.next(); n >= 0; n = i.next() {
		last = n
	}
	return last
}

func processesSharingAWriterLandEachBatchOnce(s *session) {
	s.create(orders, table.MetadataPreviousVersionsMaxKey, "10000")
	batches := int64(2 + 2*s.target.Appends)
	twins := []*ingester{s.ingester(job{First: 1, Count: batches}), s.ingester(job{First: 2, Count: batches})}
	require.Equal(s, []int64{0, 0}, []int64{twins[0].next(), twins[1].next()})
	require.NoError(s, errors.Join(twins[0].start(), twins[1].start()))
	for _, twin := range twins {
		require.Equal(s, batches, twin.lastAcknowledged())
		require.NoError(s, twin.wait())
	}
	s.holds(orders, rowsUpTo(batches)...)

	s.append(orders, 0)
	expiry := s.load(orders).NewTransaction() // iceberg-go's own, which knows nothing of checkpoints
	require.NoError(s, expiry.ExpireSnapshots(table.WithOlderThan(0), table.WithRetainLast(1)))
	require.NoError(s, second(expiry.Commit(s.ctx)))
	require.Len(s, s.load(orders).Metadata().Snapshots(), 1)
	a, err := ingest.NewAppender(s.ctx, s.c, orders)
	require.NoError(s, err)
	result, err := a.Append(s.ctx, batchOf("w", batches))
	require.NoError(s, errors.Join(err, a.Close()))
	require.Equal(s,
		ingest.Result{Repeat: true, Checkpoint: ingest.Checkpoint{Sequence: batches, Position: batchOf("w", batches).Position}}, result)
	require.Equal(s, append([]int64{0}, rowsUpTo(batches)...), testkit.Rows(s, s.load(orders)))
}

func processesKilledAtRandomResume(s *session) {
	s.create(orders)
	end := s.killAndResume(job{}, cmp.Or(*kills, int64(s.target.Kills)), func(int64) {})
	require.Equal(s, rowsUpTo(end), testkit.Planned(s, s.load(orders)))
}

// killAndResume starts and kills a job's process many times, and then lets one run to its end. It returns the last batch.
func (s *session) killAndResume(j job, rounds int64, afterKill func(round int64)) (end int64) {
	random, acknowledged, usual := rand.New(rand.NewPCG(1, 1)), int64(0), time.Duration(0)
	for round := range rounds {
		j.First, j.Count = round, acknowledged+1000
		writer := s.ingester(j)
		require.GreaterOrEqual(s, writer.next(), acknowledged, "a batch that was acknowledged is in the checkpoint")
		require.NoError(s, writer.start())
		if started := time.Now(); round%4 != 3 { // mostly in its second append, and now and then in its first
			acknowledged, usual = writer.next(), time.Since(started)
		}
		time.Sleep(time.Duration(random.Float64() * float64(usual)))
		require.NoError(s, writer.kill())
		acknowledged = max(acknowledged, writer.lastAcknowledged())
		require.ErrorContains(s, writer.wait(), "killed")
		if s.target.LapseLocks != nil {
			s.target.LapseLocks()
		}
		afterKill(round)
	}
	j.Block, j.Writer, j.Count = s.block, "w", acknowledged+3
	require.NoError(s, s.runApart(j))
	s.Logf("%d kills, %d batches", rounds, j.Count)
	return j.Count
}
