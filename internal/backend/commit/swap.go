package commit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/retry"
	"github.com/lakedial/lakedial/internal/base/telemetry"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
)

// maxAttempts bounds how often one call starts again after losing a swap to another writer.
const maxAttempts = 30

// change is a move that is ready to be made.
type change struct {
	backend.Move
	previous table.Metadata     // nil for a new table, or a view
	written  *metadata.Document // nil unless the change writes a table's file
	added    []*table.Snapshot
}

// moves reports whether the change does more than check its base.
func (c change) moves() bool { return c.Next.Location != c.Base.Location }

// retrying runs attempt again after a lost swap, since what it requires may still hold.
func retrying(ctx context.Context, attempt func() error) error {
	for n := 1; ; n++ {
		err := attempt()
		if !errors.Is(err, errs.ErrConflict) {
			return err
		}
		if n == maxAttempts {
			return fmt.Errorf("%w: %w, %d times running", table.ErrCommitFailed, err, n)
		}
		if err := retry.Retry(ctx, telemetry.Conflict, retry.Conflict.Delay(n)); err != nil {
			return err
		}
	}
}

// Apply makes one move whose file the caller has encoded. It returns what apply does.
func (e *Engine) Apply(ctx context.Context, move backend.Move) error {
	return e.apply(ctx, change{Move: move})
}

// apply is steps 2 to 5 of the protocol. It returns nil, errs.ErrConflict, another definite error, or an unknown outcome.
func (e *Engine) apply(ctx context.Context, changes ...change) error {
	written, err := e.layout.write(ctx, changes)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		e.discard(ctx, written)
		return err
	}
	err = e.swap(ctx, changes)
	if needsStatusCheck(err) {
		err = e.checkStatus(ctx, changes, err)
	}
	switch {
	case err == nil:
		for _, c := range changes {
			if c.written != nil {
				e.Parsed.tables.keep(c.Key, c.Next, c.written)
			}
			e.removeOldMetadata(ctx, c)
		}
	case !isOpen(err):
		e.discard(ctx, written)
	}
	return err
}

// isOpen reports whether a store's answer leaves the outcome undecided.
func isOpen(err error) bool {
	return err != nil && !errors.Is(err, errs.ErrConflict) && !errors.Is(err, errs.ErrRefused)
}

// needsStatusCheck leaves out an outcome that the store has declared unknown.
// Such a change may show, and yet have overwritten a rival's.
func needsStatusCheck(err error) bool {
	return isOpen(err) && !errors.Is(err, errs.ErrCommitStateUnknown)
}

func (e *Engine) swap(ctx context.Context, changes []change) error {
	if len(changes) == 1 {
		return e.store.Swap(ctx, changes[0].Key, changes[0].Base, changes[0].Next)
	}
	atomic, ok := e.store.(backend.AtomicStore)
	if !ok {
		return errs.Refused(errors.ErrUnsupported)
	}
	moves := make([]backend.Move, len(changes))
	for i, c := range changes {
		moves[i] = c.Move
	}
	return atomic.SwapAll(ctx, moves)
}

// discard removes files that nothing refers to. Failing to is not the caller's failure.
func (e *Engine) discard(ctx context.Context, locations []string) {
	if len(locations) == 0 {
		return
	}
	ctx, cancel := retry.CleanUp(ctx)
	defer cancel()
	if _, err := e.Files.RemoveAll(ctx, locations); err != nil {
		e.Logger.WarnContext(ctx, "unused metadata files were left behind", "error", err)
	}
}

// checkStatus finds out what became of a swap. The changes applied together or not at all, so any one can tell.
func (e *Engine) checkStatus(ctx context.Context, changes []change, cause error) error {
	timeout := backend.StatusTimeout(changes[0].Next.Table, e.StatusTimeout)
	return backend.CheckCommitStatus(ctx, timeout, cause, func(ctx context.Context) (backend.CommitStatus, error) {
		result := backend.Undecidable
		for _, c := range changes {
			if !c.moves() {
				continue
			}
			status, err := e.layout.examine(ctx, c)
			if err != nil || status == backend.Applied || status == backend.NotApplied {
				return status, err
			}
			if status == backend.Pending {
				result = status
			}
		}
		return result, nil
	})
}

// removeOldMetadata deletes the files that have left the metadata log, if the table asks for that.
func (e *Engine) removeOldMetadata(ctx context.Context, c change) {
	if c.previous == nil || !c.moves() || !c.Next.Table.Properties().GetBool(table.MetadataDeleteAfterCommitEnabledKey, false) {
		return
	}
	kept := append(metadata.PreviousLocations(c.Next.Table), c.Next.Location)
	old := slices.DeleteFunc(metadata.PreviousLocations(c.previous), func(location string) bool { return slices.Contains(kept, location) })
	if len(old) > 0 {
		e.layout.cleanUp(ctx, c.Key, old)
	}
}
