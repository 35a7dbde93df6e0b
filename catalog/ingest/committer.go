package ingest

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/base/retry"
	"github.com/lakedial/lakedial/internal/base/telemetry"
	"github.com/lakedial/lakedial/internal/core"
	"github.com/lakedial/lakedial/internal/format/iceberg/manifest"
)

const (
	// maxAttempts bounds the conflicts of one group while rivals make progress.
	maxAttempts = 200
	// maxIdle bounds its failures while the table stays as it is, which no rival explains.
	maxIdle = 4
)

// committer commits one group of batches at a time. Their callers have already written their data files, side by side.
//
// # The protocol
//
//  1. Take every batch that is waiting. They are a group, and will be one snapshot.
//  2. Settle the last commit, if its outcome is still unknown. Nothing else is sent until then.
//  3. Judge each batch by its writer's checkpoint in the table: it is next, a repeat, or after a gap (group.go).
//  4. Stage a snapshot of those that are next, with their writers' new checkpoints as table properties.
//  5. Send it, on the condition that the table and its branch are as they were in step 3.
//  6. After a conflict, load the table and go back to step 1. The data files and the manifests are used again.
//  7. After an unknown outcome, look for the snapshot in the table. If the branch has not moved, send the same snapshot
//     again: both requests need the same branch head, so at most one applies (settle.go).
//
// # Invariants
//
//   - Rows and checkpoint land in one commit, so a batch is in the table exactly when its checkpoint is.
//   - Every commit moves the branch, so two appenders cannot both follow one checkpoint.
//   - A batch is called a repeat, or refused, only on a fresh load of the table.
//   - A batch's files are removed only once no request that could add them can still apply.
//   - One caller's cancellation, or bad batch, fails no other batch of its group.
type committer struct {
	*target
	queue *queue
	work  *sync.WaitGroup

	// Whoever holds turn owns the rest.
	turn chan struct{}
	// base is the table as it was last seen. A commit is pinned to it, so it is loaded again only if stale is set.
	base        *table.Table
	stale       bool
	fs          table.FSysF // of the last load
	recent      manifest.Recent
	doubt       *commit // one whose outcome is unknown
	untilExpiry int
}

// drain runs while there are batches, so that an idle appender has no goroutine.
func (c *committer) drain() {
	for group := c.queue.take(nil, true); len(group) > 0; group = c.queue.take(group, true) {
		group = c.commitGroup(group)
	}
}

// settled runs an operation between two commits, once the outcome of every earlier one is known.
func (c *committer) settled(ctx context.Context, run func() error) error {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := c.settleEarlier(ctx); err != nil {
		return err
	}
	return run()
}

// commitGroup returns the batches that have to wait for the next group.
func (c *committer) commitGroup(batches []*pending) (later []*pending) {
	c.turn <- struct{}{}
	defer func() { <-c.turn }()
	g, values := &group{batches: batches, draft: manifest.NewDraft(c.recent)}, context.WithoutCancel(batches[0].ctx)
	var err error
	for again := true; again && c.gather(g); {
		again, err = c.attemptAndPause(g)
	}
	for _, p := range g.batches {
		c.finish(p, Result{}, cmp.Or(p.ctx.Err(), err))
	}
	if g.draft != nil {
		c.remove(values, c.fs, g.draft.Abandoned())
	}
	c.expireIfDue(values)
	return g.later
}

// gather adds to the group the batches that have come since, and ends those whose callers have left. It reports whether any remain.
func (c *committer) gather(g *group) bool {
	g.batches = slices.DeleteFunc(c.queue.take(g.batches, false), func(p *pending) bool {
		ended := p.ctx.Err()
		if ended != nil {
			c.finish(p, Result{}, ended)
		}
		return ended != nil
	})
	return len(g.batches) > 0
}

// attemptAndPause reports whether the attempt failed in a way that calls for another.
func (c *committer) attemptAndPause(g *group) (again bool, _ error) {
	ctx, cancel := whileAnyWaits(g.batches)
	defer cancel()
	before, started := c.base.MetadataLocation(), time.Now()
	err := c.attempt(ctx, g)
	if c.base.MetadataLocation() != before {
		g.idle = 0
	}
	g.attempts++
	g.idle++
	if !isTransient(err) || g.idle > maxIdle || g.attempts >= maxAttempts {
		return false, err
	}
	c.stale = true
	why, d := pause(err, g, time.Since(started))
	_ = retry.Retry(core.Recorded(ctx, c.base), why, d) // gather sees that the callers have left
	return true, err
}

// isTransient includes a missing file, since another writer may have expired the snapshot that was to be the parent.
func isTransient(err error) bool {
	return errors.Is(err, table.ErrCommitFailed) || errors.Is(err, catalog.ErrUnavailable) || errors.Is(err, fs.ErrNotExist)
}

// pause leaves a rival the time for a few commits of its own. Sooner, the two would mostly undo each other's work.
func pause(err error, g *group, took time.Duration) (telemetry.Reason, time.Duration) {
	if errors.Is(err, catalog.ErrUnavailable) {
		return telemetry.Request, retry.Cloud.Delay(g.idle)
	}
	return telemetry.Conflict, retry.Delay(g.attempts, 2*took, min(max(8*took, 250*time.Millisecond), 2*time.Second))
}

// whileAnyWaits returns a context with the first batch's values, which ends when those of all the batches have.
func whileAnyWaits(batches []*pending) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(batches[0].ctx))
	var waiting atomic.Int64
	waiting.Store(int64(len(batches)))
	stops := make([]func() bool, len(batches))
	for i, p := range batches {
		stops[i] = context.AfterFunc(p.ctx, func() {
			if waiting.Add(-1) == 0 {
				cancel()
			}
		})
	}
	return ctx, func() {
		for _, stop := range stops {
			stop()
		}
		cancel()
	}
}

// refresh loads the table. While that keeps showing other writers' commits, each attempt starts with it.
func (c *committer) refresh(ctx context.Context) error {
	now, err := c.load(ctx)
	if err != nil {
		return err
	}
	c.stale = now.MetadataLocation() != c.base.MetadataLocation()
	c.base, c.fs = now, now.FS
	return nil
}

// attempt leaves in the group the batches that it did not finish. Its error is always definite.
func (c *committer) attempt(ctx context.Context, g *group) error {
	if err := c.settleEarlier(ctx); err != nil {
		return err
	}
	verdicts := c.judge(g.batches)
	// A commit checks the state that it rests on. Nothing would check a refusal.
	if c.stale || slices.ContainsFunc(verdicts, func(v verdict) bool { return v.repeat != nil || v.refusal != nil }) {
		if err := c.refresh(ctx); err != nil {
			return err
		}
		verdicts = c.judge(g.batches)
	}
	c.carryOut(g, verdicts)
	if len(g.batches) == 0 {
		return nil
	}
	next, err := c.stage(ctx, g)
	if err != nil {
		return err
	}
	err = c.send(ctx, next)
	if errors.Is(err, catalog.ErrCommitStateUnknown) {
		c.doubt = next
		err = c.settle(ctx, err, c.resend)
	}
	if errors.Is(err, catalog.ErrCommitStateUnknown) {
		c.finishAll(g, func(*pending) (Result, error) { return Result{}, err })
		return nil
	}
	if err != nil {
		return err
	}
	c.finishAll(g, func(p *pending) (Result, error) {
		return Result{Checkpoint: p.checkpoint(), SnapshotID: next.snapshot.SnapshotID, Rows: p.rows()}, nil
	})
	c.landed(ctx, next)
	return nil
}

// finishAll ends a group whose last snapshot is in the table, or may be.
func (c *committer) finishAll(g *group, outcome func(*pending) (Result, error)) {
	for _, p := range g.batches {
		result, err := outcome(p)
		c.finish(p, result, err)
	}
	g.batches, g.draft = nil, nil
}

// finish gives a batch its outcome, after removing its files if they are sure to be unused.
func (c *committer) finish(p *pending, result Result, err error) {
	p.result, p.err = result, err
	tell := func() {
		c.queue.leave(p)
		close(p.done)
	}
	written := p.written.Files()
	if len(written) == 0 || result.SnapshotID != 0 || errors.Is(err, catalog.ErrCommitStateUnknown) {
		tell()
		return
	}
	c.work.Go(func() {
		c.remove(p.ctx, p.fs, written)
		tell()
	})
}

// expireIfDue follows an appender's first commit, and then waits for the history to grow by an eighth.
// Its cost, which is in proportion to the history, is so the same for each commit.
func (c *committer) expireIfDue(ctx context.Context) {
	const fewest, timeout, attempts = 16, 5 * time.Minute, 5
	if c.retention == nil || c.untilExpiry >= 0 || c.doubt != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var before table.Metadata
	after, err := c.transact(ctx, func(tx *catalog.Tx, now *table.Table) error {
		before = now.Metadata()
		if _, set := now.Properties()[table.MetadataDeleteAfterCommitEnabledKey]; !set {
			if err := tx.SetProperties(iceberg.Properties{table.MetadataDeleteAfterCommitEnabledKey: "true"}); err != nil {
				return err
			}
		}
		return tx.ExpireSnapshots(table.WithOlderThan(c.retention.age), table.WithRetainLast(c.retention.last), table.WithPostCommit(false))
	}, catalog.WithMaxAttempts(attempts))
	c.untilExpiry = fewest
	if err != nil {
		c.warn(ctx, "snapshots were not expired", err)
		return
	}
	c.base, c.untilExpiry = after, max(fewest, len(after.Metadata().Snapshots())/8)
	c.warn(ctx, "files of expired snapshots were left behind", manifest.Sweep(ctx, table.New(c.id, before, "", after.FS, nil), after))
}
