package commit

import (
	"context"
	"errors"
	"fmt"
	"time"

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
		if !errors.Is(err, backend.ErrConflict) {
			return err
		}
		if n == maxAttempts {
			return fmt.Errorf("%w: %w, %d times running", table.ErrCommitFailed, err, n)
		}
		if err := retry.Retry(ctx, telemetry.Conflict, retry.Delay(n, time.Millisecond, 250*time.Millisecond)); err != nil {
			return err
		}
	}
}

// apply writes the changes' files and swaps once. It returns nil, backend.ErrConflict, another definite
// error, or an unknown outcome; only after the middle two are the files removed.
func (e *Engine) apply(ctx context.Context, changes ...change) error {
	written, err := e.write(ctx, changes)
	if err == nil {
		err = ctx.Err()
	}
	if err != nil {
		e.discard(ctx, written)
		return err
	}
	err = e.swap(ctx, changes)
	if needsSettling(err) {
		err = e.settle(ctx, changes, err)
	}
	switch {
	case err == nil:
		for _, c := range changes {
			if c.written != nil {
				e.tables.keep(c.Key, c.Next, c.written)
			}
		}
		e.removeOldMetadata(ctx, changes)
	case !isOpen(err):
		e.discard(ctx, written)
	}
	return err
}

// isOpen reports whether a store's answer leaves the outcome undecided.
func isOpen(err error) bool {
	return err != nil && !errors.Is(err, backend.ErrConflict) && !errors.Is(err, backend.ErrRefused)
}

// needsSettling leaves out an outcome that the store has declared unknown. Such a change may show, and yet have overwritten a rival's.
func needsSettling(err error) bool {
	return isOpen(err) && !errors.Is(err, errs.ErrCommitStateUnknown)
}

func (e *Engine) write(ctx context.Context, changes []change) (written []string, _ error) {
	for _, c := range changes {
		if c.Next.Content == nil || e.folders != nil {
			continue
		}
		written = append(written, c.Next.Location)
		if err := e.files.WriteFile(ctx, c.Next.Location, c.Next.Content); err != nil {
			return written, err
		}
	}
	return written, nil
}

func (e *Engine) swap(ctx context.Context, changes []change) error {
	if len(changes) == 1 {
		return e.store.Swap(ctx, changes[0].Key, changes[0].Base, changes[0].Next)
	}
	atomic, ok := e.store.(backend.AtomicStore)
	if !ok {
		return backend.Refused(errors.ErrUnsupported)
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
	if _, err := e.files.RemoveAll(ctx, locations); err != nil {
		e.log.WarnContext(ctx, "unused metadata files were left behind", "error", err)
	}
}

// removeOldMetadata deletes the files that have left the metadata log, if the table asks for that.
func (e *Engine) removeOldMetadata(ctx context.Context, changes []change) {
	for _, c := range changes {
		if c.previous == nil || !c.moves() || !c.Next.Table.Properties().GetBool(table.MetadataDeleteAfterCommitEnabledKey, false) {
			continue
		}
		kept := map[string]bool{c.Next.Location: true}
		for entry := range c.Next.Table.PreviousFiles() {
			kept[entry.MetadataFile] = true
		}
		var old []string
		for entry := range c.previous.PreviousFiles() {
			if !kept[entry.MetadataFile] {
				old = append(old, entry.MetadataFile)
			}
		}
		if e.folders == nil || len(old) == 0 {
			e.discard(ctx, old)
			continue
		}
		ctx, cancel := retry.CleanUp(ctx)
		if err := e.folders.Trim(ctx, c.Key, old[len(old)-1]); err != nil {
			e.log.WarnContext(ctx, "old metadata files were left behind", "error", err)
		}
		cancel()
	}
}
