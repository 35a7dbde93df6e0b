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

	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/base/retry"
	"github.com/lakedial/lakedial/internal/base/telemetry"
	"github.com/lakedial/lakedial/internal/format/iceberg/manifest"
)

const (
	// maxAttempts bounds the conflicts of one group while rivals make progress.
	maxAttempts = 200
	// maxIdle bounds its failures while the table stays as it is, which no rival explains.
	maxIdle = 4
)

// committer commits one group of batches at a time.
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
	var (
		err  error
		idle int
	)
	for n := 1; ; n++ {
		g.batches = slices.DeleteFunc(c.queue.take(g.batches, false), func(p *pending) bool {
			ended := p.ctx.Err()
			if ended != nil {
				c.finish(p, Result{}, ended)
			}
			return ended != nil
		})
		if len(g.batches) == 0 {
			break
		}
		ctx, cancel := whileAnyWaits(g.batches)
		before, started := c.base.MetadataLocation(), time.Now()
		if err = c.attempt(ctx, g); c.base.MetadataLocation() != before {
			idle = 0
		}
		again := err != nil && idle < maxIdle && n < maxAttempts && isPassing(err)
		if idle++; again {
			c.stale = true
			why, d := pause(err, n, idle, time.Since(started))
			_ = retry.Retry(telemetry.AttachOf(ctx, c.base), why, d)
		}
		if cancel(); !again {
			break
		}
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

// isPassing includes a missing file, since another writer may have expired the snapshot that was to be the parent.
func isPassing(err error) bool {
	return errors.Is(err, table.ErrCommitFailed) || errors.Is(err, catalog.ErrUnavailable) || errors.Is(err, fs.ErrNotExist)
}

// pause leaves a rival the time for a few commits of its own. Sooner, the two would mostly undo each other's work.
func pause(err error, attempts, idle int, took time.Duration) (telemetry.Reason, time.Duration) {
	if errors.Is(err, catalog.ErrUnavailable) {
		return telemetry.Request, retry.Delay(idle, 100*time.Millisecond, time.Second)
	}
	return telemetry.Conflict, retry.Delay(attempts, 2*took, min(max(8*took, 250*time.Millisecond), 2*time.Second))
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
	if err == nil {
		c.stale, c.base, c.fs = now.MetadataLocation() != c.base.MetadataLocation(), now, now.FS
	}
	return err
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
	if c.carryOut(g, verdicts); len(g.batches) == 0 {
		return nil
	}
	next, err := c.stage(ctx, g)
	if err != nil {
		return err
	}
	if err = c.send(ctx, next); errors.Is(err, catalog.ErrCommitStateUnknown) {
		c.doubt = next
		if err = c.settle(ctx, err, c.resend); errors.Is(err, catalog.ErrCommitStateUnknown) {
			c.finishAll(g, func(*pending) (Result, error) { return Result{}, err })
			return nil
		}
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
	if unused := p.written.Files(); len(unused) == 0 || result.SnapshotID != 0 || errors.Is(err, catalog.ErrCommitStateUnknown) {
		tell()
	} else {
		c.work.Go(func() {
			c.remove(p.ctx, p.fs, unused)
			tell()
		})
	}
}
