package ingest

import (
	"context"
	"encoding/json"
	"maps"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/core"
	"github.com/lakedial/lakedial/internal/format/iceberg/manifest"
	"github.com/lakedial/lakedial/internal/write/checkpoint"
)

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
	ledger, err := c.checkpoints(ctx, c.base)
	if err != nil {
		return nil, err
	}
	additions, props, reached := make([]manifest.Addition, len(g.batches)), iceberg.Properties{}, map[string]checkpoint.Checkpoint{}
	for i, p := range g.batches {
		additions[i] = p.Addition
		if p.Writer != "" {
			reached[p.Writer] = checkpoint.Checkpoint(p.checkpoint())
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
	maps.Copy(props, c.askForPatience(meta.Properties()))
	advance, summary := ledger.Advance(reached), iceberg.Properties{}
	maps.Copy(summary, c.properties)
	maps.Copy(summary, advance.Summary)
	if next.snapshot, err = g.draft.Build(ctx, c.base, parent, manifest.Change{Operation: table.OpAppend, Added: additions, Properties: summary}); err != nil {
		return nil, err
	}
	next.updates = append(manifest.Updates(meta, c.branch, next.snapshot), advance.Updates(next.snapshot.SnapshotID)...)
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
	c.countCommit()
	c.warn(ctx, "small manifests were not merged", skipped)
	c.remove(ctx, c.fs, unused)
}
