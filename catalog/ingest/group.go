package ingest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/core"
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

// commit is a group's snapshot, ready to be sent.
type commit struct {
	batches  []*pending
	draft    *manifest.Draft
	snapshot *table.Snapshot
	// pinned holds while the branch is where the snapshot found it. Every commit moves the branch, even one with no
	// rows, so this keeps two writers from both following one checkpoint where a server checks nothing else.
	pinned  table.Requirement
	updates []table.Update
}

func (c *committer) stage(ctx context.Context, g *group) (*commit, error) {
	meta := c.base.Metadata()
	head, err := c.head(meta)
	if err != nil {
		return nil, err
	}
	next := &commit{batches: g.batches, draft: g.draft, pinned: table.AssertRefSnapshotID(c.branch, nil)}
	parent := meta.CurrentSnapshot()
	if head != nil {
		next.pinned, parent = table.AssertRefSnapshotID(c.branch, &head.SnapshotID), meta.SnapshotByID(head.SnapshotID)
	}
	additions, props := make([]manifest.Addition, len(g.batches)), iceberg.Properties{}
	for i, p := range g.batches {
		additions[i] = p.Addition
		if p.Writer != "" {
			props[markerKey(c.branch, p.Writer)] = p.checkpoint().marker()
		}
		// As iceberg-go does, since the caller's files may have no field ids.
		if len(p.Batch.Files) > 0 && meta.Properties()[table.DefaultNameMappingKey] == "" {
			mapping, err := json.Marshal(p.Schema.NameMapping())
			if err != nil {
				return nil, err
			}
			props[table.DefaultNameMappingKey] = string(mapping)
		}
	}
	change := manifest.Change{Operation: table.OpAppend, Added: additions, Properties: c.properties}
	if next.snapshot, err = g.draft.Build(ctx, c.base, parent, change); err != nil {
		return nil, err
	}
	next.updates = manifest.Updates(meta, c.branch, next.snapshot)
	if len(props) > 0 {
		next.updates = append(next.updates, table.NewSetPropertiesUpdate(props))
	}
	return next, nil
}

func (c *committer) send(ctx context.Context, next *commit) error {
	meta := c.base.Metadata()
	requirements := []table.Requirement{next.pinned, table.AssertTableUUID(meta.TableUUID()),
		table.AssertCurrentSchemaID(meta.CurrentSchema().ID)}
	change := table.TableCommit{Identifier: c.id, Requirements: requirements, Updates: next.updates}
	committed, err := core.CommitOn(ctx, c.catalog, c.base, change)
	if err != nil {
		return err
	}
	c.base = committed
	return nil
}

// landed tidies up after a commit that is in the table.
func (c *committer) landed(ctx context.Context, done *commit) {
	unused, recent, skipped := done.draft.Committed()
	c.recent = recent
	c.untilExpiry--
	c.warn(ctx, "small manifests were not merged", skipped)
	c.remove(ctx, c.fs, unused)
}
