package ingest

import (
	"context"
	"fmt"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/retry"
	"github.com/lakedial/lakedial/internal/core"
	"github.com/lakedial/lakedial/internal/fileio/writelog"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
)

// target is the table and how it is to be written.
type target struct {
	settings
	catalog catalog.Catalog
	id      catalog.Identifier
	uuid    uuid.UUID
}

func (t *target) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("ingest into %s: %w", backend.Namespace(t.id), err)
}

// load always asks the catalog.
func (t *target) load(ctx context.Context) (*table.Table, error) {
	loaded, err := core.LoadCurrent(ctx, t.catalog, t.id)
	if err != nil {
		return nil, err
	}
	return loaded, t.recognise(loaded)
}

// recognise refuses another table of the same name, which would have none of the writers' checkpoints, and one that is not ours to change.
func (t *target) recognise(loaded *table.Table) error {
	if t.uuid != uuid.Nil && loaded.Metadata().TableUUID() != t.uuid {
		return errs.Errorf(catalog.ErrNoSuchTable,
			"the table has been replaced by another of the same name; make a new appender, and ask it where to go on from")
	}
	return metadata.CheckOwn(loaded.Metadata())
}

// head returns the branch, or nil if it does not exist yet.
func (t *target) head(meta table.Metadata) (*table.SnapshotRef, error) {
	for name, ref := range meta.Refs() {
		switch {
		case name != t.branch:
		case ref.SnapshotRefType != table.BranchRef:
			return nil, fmt.Errorf("%w: %q is a tag, and only a branch can be appended to", iceberg.ErrInvalidArgument, name)
		default:
			return &ref, nil
		}
	}
	return nil, nil
}

// transact gives fn the table as it is before the transaction.
func (t *target) transact(
	ctx context.Context, fn func(*table.Transaction, *table.Table) error, opts ...catalog.TransactOption,
) (*table.Table, error) {
	return catalog.Transact(ctx, t.catalog, t.id, func(_ context.Context, tx *table.Transaction) error {
		now, err := tx.StagedTable()
		if err != nil {
			return err
		}
		if err := t.recognise(now.Table); err != nil {
			return err
		}
		return fn(tx, now.Table)
	}, append(opts, catalog.WithBranch(t.branch))...)
}

// remove deletes files that nothing refers to, even if ctx has ended. Failing to is not the caller's failure.
func (t *target) remove(ctx context.Context, open table.FSysF, names []string) {
	if len(names) == 0 {
		return
	}
	ctx, cancel := retry.CleanUp(ctx)
	defer cancel()
	t.warn(ctx, "unused files were left behind", writelog.Remove(ctx, open, names))
}

func (t *target) warn(ctx context.Context, message string, err error) {
	if err != nil {
		t.log.WarnContext(ctx, message, "table", backend.Namespace(t.id).String(), "error", err)
	}
}
