package ingest

import (
	"fmt"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/core"
	"github.com/lakedial/lakedial/internal/format/iceberg/manifest"
	"github.com/lakedial/lakedial/internal/write/change"
	"github.com/lakedial/lakedial/internal/write/datafile"
	"github.com/lakedial/lakedial/internal/write/keys"
)

// prepare gets a batch's files ready, on the table as it is now. It returns a result if there is nothing to commit.
// Whatever is wrong with a batch should show here, where it delays no other.
func (p *pending) prepare(c *committer) (*Result, error) {
	now, last, err := c.last(p.ctx, p.Writer)
	if err != nil {
		return nil, err
	}
	if p.Writer != "" && p.Sequence <= last.Sequence {
		return &Result{Repeat: true, Checkpoint: last}, nil
	}
	if p.Records != nil && c.evolves {
		if now, err = c.evolve(p.ctx, now, p.Records.Schema()); err != nil {
			return nil, fmt.Errorf("change the schema for the batch: %w", err)
		}
	}
	p.Schema, p.fs = now.Schema(), now.FS
	if p.Records == nil {
		err = p.adopt(now)
	} else if err = p.write(now, c.settings); err != nil {
		err = fmt.Errorf("write the batch: %w", err)
	}
	changesRows := len(p.Addition.Files) > 0 || p.changes != nil && p.changes.Changes() > 0
	if err == nil && p.Writer == "" && !changesRows {
		return &Result{}, nil
	}
	return nil, err
}

func (p *pending) write(t *table.Table, s settings) (err error) {
	target := datafile.Target{Metadata: t.Metadata(), FS: p.written.Recording(t.FS)}
	if !s.keyed {
		p.Addition.Files, err = datafile.Write(p.ctx, target, datafile.Conform(p.Records, p.Schema))
		return err
	}
	key, err := keys.KeyOf(p.Schema, s.key)
	if err != nil {
		return err
	}
	if p.changes, err = keys.Write(p.ctx, target, key, p.Records, s.deleteColumn); err != nil {
		return err
	}
	p.Addition.Files = p.changes.Files
	return nil
}

// adopt checks the descriptions of the caller's files. Whether the table has them already is judged with each attempt to commit.
func (p *pending) adopt(t *table.Table) error {
	if len(p.Batch.Files) == 0 {
		return nil
	}
	planning, err := core.Planning(p.ctx, t)
	if err != nil {
		return err
	}
	p.Addition.Files = slices.Clone(p.Batch.Files)
	if _, err := (change.Table{Planning: planning}).Add(p.ctx, p.Addition.Files); err != nil {
		return err
	}
	bySpec := map[int][]iceberg.DataFile{}
	for _, f := range p.Addition.Files {
		bySpec[int(f.SpecID())] = append(bySpec[int(f.SpecID())], f)
	}
	meta := t.Metadata()
	for id, files := range bySpec {
		addition := manifest.Addition{Files: files, Schema: p.Schema}
		if err := manifest.Check(meta.Version(), *meta.PartitionSpecByID(id), addition); err != nil {
			return errs.Errorf(iceberg.ErrInvalidArgument, "the batch's files do not fit partition spec %d: %w", id, err)
		}
	}
	return nil
}
