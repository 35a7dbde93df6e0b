package ingest

import (
	"cmp"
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
func (c *committer) judge(batches []*pending) []verdict {
	slices.SortStableFunc(batches, func(a, b *pending) int { return cmp.Compare(a.Sequence, b.Sequence) })
	var (
		meta, props, schema = c.base.Metadata(), c.base.Properties(), c.base.Schema()
		verdicts            = make([]verdict, len(batches))
		admitted            = map[string]int64{}
	)
	for i, p := range batches {
		last, err := readMarker(props, c.branch, p.Writer)
		switch reached := max(last.Sequence, admitted[p.Writer]); {
		case err != nil:
		case p.Writer == "":
			err = p.fits(meta, schema)
		case p.Sequence <= last.Sequence:
			verdicts[i].repeat = &Result{Repeat: true, Checkpoint: last}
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
	return verdicts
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
