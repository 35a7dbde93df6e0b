package manifest

import (
	"context"
	"slices"

	"github.com/lakedial/lakedial/internal/format/iceberg/plan"
)

// mendHidden works out again the summaries that lack a lower bound where there must be values. iceberg-go lists the empty
// string so, and other engines then pass over the manifest. One that cannot be read stays as it is listed.
func (b *build) mendHidden(ctx context.Context, manifests []listed) {
	hides := func(s plan.Summary) bool { return s.Lower == nil && (s.Upper != nil || !s.Nulls && !s.NaNs) }
	for i, m := range manifests {
		if m.fresh || m.empty() || !slices.ContainsFunc(m.Summaries, hides) {
			continue
		}
		if read, err := b.survey(ctx, m); err == nil {
			manifests[i].Summaries = read.summaries
		}
	}
}

// surveyed is a manifest's live files, the partition of each, and what its list should say of them.
type surveyed struct {
	entries    []entry
	partitions []tuple
	summaries  []plan.Summary
}

func (b *build) survey(ctx context.Context, m listed) (surveyed, error) {
	entries, err := b.carried(ctx, m)
	if err != nil {
		return surveyed{}, err
	}
	p, err := b.partitioning(m.SpecID, entries)
	if err != nil {
		return surveyed{}, err
	}
	s, extents := surveyed{entries: entries, partitions: make([]tuple, len(entries))}, make([]extent, len(p.fields))
	for i, e := range entries {
		if s.partitions[i], err = p.tupleOf(e.File); err != nil {
			return surveyed{}, err
		}
		for j := range extents {
			extents[j].add(&s.partitions[i][j])
		}
	}
	s.summaries = summariesOf(extents)
	return s, nil
}
