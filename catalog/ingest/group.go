package ingest

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/lakedial/lakedial/internal/format/iceberg/manifest"
)

// group is the batches that are to go into one snapshot.
type group struct {
	batches []*pending
	later   []*pending
	draft   *manifest.Draft // nil once a snapshot of it is in the table, or may be
	// attempts counts all of them, and idle those since the table last changed.
	attempts, idle int
}

// verdict is zero for a batch that may be committed.
type verdict struct {
	repeat  *Result
	refusal error
	later   bool
}

// judge puts each writer's batches in order, and compares them with its checkpoint.
func (c *committer) judge(ctx context.Context, batches []*pending) ([]verdict, error) {
	ledger, err := c.checkpoints(ctx, c.base)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(batches, func(a, b *pending) int { return cmp.Compare(a.Sequence, b.Sequence) })
	var (
		meta, schema = c.base.Metadata(), c.base.Schema()
		verdicts     = make([]verdict, len(batches))
		admitted     = map[string]int64{}
	)
	for i, p := range batches {
		last, err := ledger.Last(p.Writer)
		switch reached := max(last.Sequence, admitted[p.Writer]); {
		case err != nil:
		case p.Writer == "":
			err = p.fits(meta, schema)
		case p.Sequence <= last.Sequence:
			verdicts[i].repeat = &Result{Repeat: true, Checkpoint: Checkpoint(last)}
		case p.Sequence <= reached: // a repeat only if its twin lands
			verdicts[i].later = true
		case p.Sequence-1 > reached:
			err = fmt.Errorf("%w: the next batch of %q is %d, and this is %d", ErrGap, p.Writer, reached+1, p.Sequence)
		default:
			if err = p.fits(meta, schema); err == nil {
				admitted[p.Writer] = p.Sequence
			}
		}
		verdicts[i].refusal = err
	}
	return verdicts, nil
}

// admit ends the batches that are repeats or are refused. A commit checks the state that it rests on, but nothing would check
// those verdicts, so they are given only on a fresh load.
func (c *committer) admit(ctx context.Context, g *group) error {
	if err := c.settleEarlier(ctx); err != nil {
		return err
	}
	if !c.stale {
		verdicts, err := c.judge(ctx, g.batches)
		if err == nil && !slices.ContainsFunc(verdicts, func(v verdict) bool { return v.repeat != nil || v.refusal != nil }) {
			c.carryOut(g, verdicts)
			return nil
		}
	}
	if err := c.refresh(ctx); err != nil {
		return err
	}
	verdicts, err := c.judge(ctx, g.batches)
	if err != nil {
		return err
	}
	c.carryOut(g, verdicts)
	return nil
}

// carryOut leaves in the group only the batches that may be committed.
func (c *committer) carryOut(g *group, verdicts []verdict) {
	var admitted []*pending
	for i, p := range g.batches {
		switch v := verdicts[i]; {
		case v.refusal != nil:
			c.finish(p, Result{}, v.refusal)
		case v.repeat != nil:
			c.finish(p, *v.repeat, nil)
		case v.later:
			g.later = append(g.later, p)
		default:
			admitted = append(admitted, p)
		}
	}
	g.batches = admitted
}
