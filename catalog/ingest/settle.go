package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/retry"
	"github.com/lakedial/lakedial/internal/format/iceberg/manifest"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
)

var errLost = fmt.Errorf("%w: another writer's commit came first", table.ErrCommitFailed)

// settle finds out what became of the commit that is in doubt. It returns nil, errLost, or the unknown outcome that
// it was given. The doubt stays only if the commit could still apply.
//
// While the branch has not moved, the request may be on its way, and waiting would never tell.
// So force sends another commit on the same pin: of the two, only one can apply.
func (c *committer) settle(ctx context.Context, unknown error, force func(context.Context) error) error {
	const looks = 5
	for n := 1; n <= looks; n++ {
		err := c.refresh(ctx)
		if err == nil {
			switch c.doubt.verdict(c.base.Metadata(), c.branch) {
			case backend.Applied:
				return c.resolved(nil)
			case backend.NotApplied:
				return c.resolved(errLost)
			case backend.Undecidable:
				return c.resolved(unknown)
			}
			if err = force(ctx); err == nil || errors.Is(err, errLost) {
				return c.resolved(err)
			}
		}
		if errors.Is(err, catalog.ErrNoSuchTable) || errors.Is(err, iceberg.ErrInvalidArgument) { // which the first would meet too
			return c.resolved(unknown)
		}
		if n < looks && retry.Sleep(ctx, retry.Poll.Delay(n)) != nil {
			break
		}
	}
	return unknown
}

// resend sends the very same snapshot again, unless its batches were judged by another schema.
func (c *committer) resend(ctx context.Context) error {
	if *c.doubt.snapshot.SchemaID != c.base.Schema().ID {
		return c.shutOut(ctx)
	}
	return c.send(ctx, c.doubt)
}

// shutOut moves the branch with a snapshot that adds nothing. It returns errLost once it has.
func (c *committer) shutOut(ctx context.Context) error {
	g := &group{draft: manifest.NewDraft(c.recent)}
	blank, err := c.stage(ctx, g)
	if err == nil {
		err = c.send(ctx, blank)
	}
	if err == nil {
		c.landed(ctx, blank)
		return errLost
	}
	if !errors.Is(err, catalog.ErrCommitStateUnknown) {
		c.remove(ctx, c.fs, g.draft.Abandoned())
	}
	return err
}

func (c *committer) resolved(outcome error) error {
	c.doubt = nil
	return outcome
}

// settleEarlier is for a commit whose callers have been told that its outcome is unknown. That one is not sent
// again: days may have passed, and a clean-up of orphans may have taken its files.
func (c *committer) settleEarlier(ctx context.Context) error {
	earlier := c.doubt
	if earlier == nil {
		return nil
	}
	switch outcome := c.settle(ctx, catalog.ErrCommitStateUnknown, c.shutOut); {
	case outcome == nil:
		c.landed(ctx, earlier)
	case errors.Is(outcome, errLost):
		unused := slices.Concat(earlier.draft.Abandoned(), earlier.written.Files())
		for _, p := range earlier.batches {
			unused = append(unused, p.written.Files()...)
		}
		c.remove(ctx, c.fs, unused)
	case c.doubt != nil:
		return cmp.Or(ctx.Err(), errUnsettled)
	}
	return nil
}

var errUnsettled = errs.Errorf(catalog.ErrUnavailable,
	"the catalog has not yet said what became of an earlier commit, and nothing more is sent until it has")

func (d *commit) verdict(meta table.Metadata, branch string) backend.CommitStatus {
	s := d.snapshot
	switch {
	case metadata.Holds(meta, s):
		return backend.Applied
	case metadata.Displaced(meta, []*table.Snapshot{s}):
		return backend.NotApplied
	case d.pinned.Validate(meta) == nil && (s.SequenceNumber == 0 || meta.LastSequenceNumber() < s.SequenceNumber):
		return backend.Pending
	case metadata.Supplanted(meta, branch, s):
		return backend.NotApplied
	}
	return backend.Undecidable // it may have applied, and then been expired
}
