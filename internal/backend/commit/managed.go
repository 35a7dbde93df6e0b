package commit

import (
	"context"
	"errors"

	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/retry"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
)

// manage sets the engine up for a backend.ServiceAssigned, if its store is one.
func (e *Engine) manage(env backend.Env) *Engine {
	if e.managed, _ = e.store.(backend.ServiceAssigned); e.managed != nil {
		e.files = e.files.Managed()
		if env.ReadOnly { // so that a removal is still refused
			e.files = e.files.ReadOnly()
		}
	}
	return e
}

var errAssignedLocation = errs.Errorf(errors.ErrUnsupported, "this catalog's service gives each table its location, so none can be set")

// createManaged takes over an entry that has no metadata, whoever made it. Of several creators that share
// one, the first to swap has the table.
func (e *Engine) createManaged(ctx context.Context, key backend.Key, def backend.TableDefinition) (created *backend.Table, _ error) {
	if def.Location != "" {
		return nil, errAssignedLocation
	}
	// On a stand-in location, so that a bad definition makes no entry.
	if _, err := e.firstChange(key, def, backend.Reservation{Location: "s3://unassigned"}); err != nil {
		return nil, err
	}
	err := retrying(ctx, func() error {
		r, err := e.managed.Reserve(ctx, key)
		if err != nil {
			return err
		}
		if r.Base.Exists() {
			return taken(key, r.Base, backend.IcebergTable)
		}
		c, err := e.firstChange(key, def, r)
		if err == nil {
			err = e.apply(ctx, c)
		}
		switch {
		case err == nil:
			created = e.tableAfter(c)
		case !errors.Is(err, backend.ErrConflict) && !errors.Is(err, errs.ErrCommitStateUnknown):
			return e.abandon(ctx, key, r, err)
		}
		return err
	})
	return created, err
}

func (e *Engine) firstChange(key backend.Key, def backend.TableDefinition, r backend.Reservation) (change, error) {
	meta, err := firstMetadata(def, r.Location)
	if err != nil {
		return change{}, err
	}
	return e.revise(backend.Commit{Key: key}, r.Base, nil, meta)
}

// abandon ends a creation that failed for certain. The drop is conditional, so a rival's table survives it.
func (e *Engine) abandon(ctx context.Context, key backend.Key, r backend.Reservation, cause error) error {
	ctx, cancel := retry.CleanUp(ctx)
	defer cancel()
	if now, err := e.store.Get(ctx, key); err == nil && now != r.Base {
		return backend.ErrConflict // the location may have gone with the entry, which would explain cause
	}
	if r.Made {
		if err := e.store.Drop(ctx, key, r.Base); err != nil && !errors.Is(err, backend.ErrConflict) {
			e.log.WarnContext(ctx, "an entry with no metadata may be left; CreateTable takes it over, and PurgeTable removes it", "table", key.String(), "error", err)
		}
	}
	return cause
}

// checkManaged keeps a table's files where the service looks after them.
func checkManaged(previous, next table.Metadata) error {
	if previous != nil && !fileio.Same(previous.Location(), next.Location()) {
		return errAssignedLocation
	}
	strays := func(meta table.Metadata) error {
		return fileio.PermitProperties(fileio.Confine(context.Background(), []string{meta.Location()}), meta.Properties())
	}
	if err := strays(next); err != nil && (previous == nil || strays(previous) == nil) {
		return errs.Errorf(errors.ErrUnsupported, "this catalog's service keeps a table's files under the location that it gives: %s", err.Error())
	}
	return nil
}

// purgeManaged drops the entry, even one that has no metadata, and the service deletes the files.
func (e *Engine) purgeManaged(ctx context.Context, key backend.Key) error {
	return retrying(ctx, func() error {
		base, err := e.store.Get(ctx, key)
		switch {
		case err != nil:
		case base == backend.Pointer{}:
			err = backend.IcebergTable.ErrMissing()
		case base.Exists():
			err = e.checkPurgeable(ctx, base)
		}
		if err != nil {
			return err
		}
		return e.drop(ctx, key, base)
	})
}

func (e *Engine) checkPurgeable(ctx context.Context, base backend.Pointer) error {
	meta, err := metadata.ReadTable(ctx, e.files, base.Location)
	if err != nil {
		return err
	}
	if keepsData(meta) {
		return errs.Errorf(errors.ErrUnsupported, "%s=%s asks that the data files be kept, and this catalog's service would delete them; set it to true first",
			table.GCEnabledKey, meta.Properties()[table.GCEnabledKey])
	}
	return nil
}
