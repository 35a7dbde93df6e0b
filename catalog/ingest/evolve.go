package ingest

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/retry"
	"github.com/lakedial/lakedial/internal/core"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
	"github.com/lakedial/lakedial/internal/write/change"
	"github.com/lakedial/lakedial/internal/write/datafile"
)

// evolve changes the schema so that a batch fits, and returns the table with that schema.
//
// This is a commit of its own, before the batch is written: a file names its columns by id, and only a commit makes an id ours.
// So a batch that then fails may leave its columns behind, empty.
func (c *committer) evolve(ctx context.Context, now *table.Table, given *arrow.Schema) (*table.Table, error) {
	if given == nil {
		return now, nil // for the writer to refuse
	}
	given = arrow.NewSchema(slices.DeleteFunc(given.Fields(), func(f arrow.Field) bool {
		return c.deleteColumn != "" && f.Name == c.deleteColumn
	}), nil)
	if updates, err := change.Evolve(now.Schema(), given, now.Metadata()); err != nil || len(updates) == 0 {
		return now, err
	}
	err := c.settled(ctx, func() (err error) {
		c.stale = true
		for attempts, idle := 1, 0; ; attempts++ {
			before := now.MetadataLocation()
			if now, err = c.load(ctx); err != nil {
				return err
			}
			idle++
			if now.MetadataLocation() != before {
				idle = 0
			}
			evolved, err := c.commitSchema(ctx, now, given)
			if err == nil {
				now = evolved
				return nil
			}
			if !isTransient(err) || idle > maxIdle || attempts >= maxAttempts {
				return err
			}
			if err := retry.Sleep(ctx, retry.Poll.Delay(attempts)); err != nil {
				return err
			}
		}
	})
	return now, err
}

func (c *committer) commitSchema(ctx context.Context, now *table.Table, given *arrow.Schema) (*table.Table, error) {
	meta := now.Metadata()
	updates, err := change.Evolve(now.Schema(), given, meta)
	if err != nil || len(updates) == 0 {
		return now, err
	}
	if err := c.checkFit(updates, given); err != nil {
		return nil, err
	}
	evolved, err := core.CommitOn(ctx, c.catalog, now, table.TableCommit{Identifier: c.id, Updates: updates,
		Requirements: []table.Requirement{table.AssertTableUUID(meta.TableUUID()), table.AssertCurrentSchemaID(now.Schema().ID),
			table.AssertLastAssignedFieldID(meta.LastColumnID())}})
	if errors.Is(err, catalog.ErrCommitStateUnknown) { // which is not true of the batch, and the schema is safe to change again
		return nil, errs.Errorf(catalog.ErrUnavailable, "%s", err.Error())
	}
	return evolved, err
}

// checkFit keeps the schema as it is for a batch whose columns would be refused even so.
func (c *committer) checkFit(updates []table.Update, given *arrow.Schema) error {
	if c.keyed { // a batch of deletes needs no column but the key, and so is judged by its rows
		return nil
	}
	for _, u := range updates {
		if added, ok := metadata.As(table.NewAddSchemaUpdate(nil), u); ok {
			_, err := datafile.NewConformer(given, added.Schema)
			return err
		}
	}
	return nil
}
