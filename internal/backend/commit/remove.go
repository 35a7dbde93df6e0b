package commit

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
)

// Rename implements backend.Backend. No file moves.
func (e *Engine) Rename(ctx context.Context, from, to backend.Key, format backend.Format) error {
	defer e.Forget(from)
	return retrying(ctx, func() error {
		base, err := e.base(ctx, from, format)
		if err != nil {
			return err
		}
		if err := e.checkLabel(ctx, from, base); err != nil { // a label that is held apart would stay behind
			return err
		}
		if _, err := e.store.NamespaceLocation(ctx, to.Namespace); err != nil {
			return err
		}
		if err := e.vacant(ctx, to, format); err != nil {
			return err
		}
		err = e.store.Rename(ctx, from, to, base)
		if !needsStatusCheck(err) {
			return err
		}
		return backend.CheckCommitStatus(ctx, e.StatusTimeout, err, func(ctx context.Context) (backend.CommitStatus, error) {
			if now, err := e.Labelled(ctx, from); err != nil || now == base {
				return backend.Pending, err
			}
			arrived, err := e.store.Get(ctx, to)
			if arrived.Location != base.Location {
				return backend.Undecidable, err
			}
			return backend.Applied, err
		})
	})
}

// Drop implements backend.Backend. No file is deleted.
func (e *Engine) Drop(ctx context.Context, key backend.Key, format backend.Format) error {
	defer e.Forget(key)
	return retrying(ctx, func() error {
		base, err := e.base(ctx, key, format)
		if err != nil {
			return err
		}
		return e.drop(ctx, key, base)
	})
}

// drop does not look into an open outcome. A missing entry would prove nothing: a rival may have renamed the table.
func (e *Engine) drop(ctx context.Context, key backend.Key, base backend.Pointer) error {
	err := e.store.Drop(ctx, key, base)
	if needsStatusCheck(err) {
		return errs.Unknown(err)
	}
	return err
}

// PurgeTable implements backend.Backend.
func (e *Engine) PurgeTable(ctx context.Context, key backend.Key) error {
	defer e.Forget(key)
	return e.layout.purge(ctx, key)
}

// dropAndDelete deletes only what the metadata reaches: after a rename, another table may live in the same folder.
// Each file goes before the files that refer to it, so that a purge which is cut off leaves the rest reachable.
func (e *Engine) dropAndDelete(ctx context.Context, key backend.Key, metadataFiles func(backend.Pointer, table.Metadata) [][]string) error {
	var stages [][]string
	err := retrying(ctx, func() error {
		base, meta, err := e.loadOwn(ctx, key)
		if err != nil {
			return err
		}
		// Before the drop, so that a manifest which cannot be read costs nothing.
		reached, err := metadata.Reach(ctx, e.Files.IO, meta.Snapshots(), func(iceberg.ManifestFile) bool { return true })
		if err != nil {
			return err
		}
		if keepsData(meta) {
			reached.Data = nil
		}
		stages = [][]string{reached.Data, reached.Manifests, reached.ManifestLists, metadata.StatisticsLocations(meta)}
		stages = append(stages, metadataFiles(base, meta)...)
		if err := e.Files.Permit(slices.Concat(stages...)...); err != nil {
			return err
		}
		return e.drop(ctx, key, base)
	})
	if err != nil {
		return err
	}
	for _, stage := range stages {
		if _, err := e.Files.RemoveAll(ctx, stage); err != nil {
			return filesLeft{err}
		}
	}
	return nil
}

// filesLeft has no Unwrap: the identities of its cause, such as ErrUnavailable, would say that nothing had changed.
type filesLeft struct{ cause error }

func (f filesLeft) Error() string { return errs.ErrFilesLeft.Error() + ": " + f.cause.Error() }

func (f filesLeft) Is(target error) bool {
	return target == errs.ErrFilesLeft || (target == context.Canceled || target == context.DeadlineExceeded) && errors.Is(f.cause, target)
}

func (f filesLeft) As(target any) bool { return errors.As(f.cause, target) }

// keepsData reads gc.enabled as Java does: any value but true turns it off.
func keepsData(meta table.Metadata) bool {
	gc, set := meta.Properties()[table.GCEnabledKey]
	return set && !strings.EqualFold(gc, "true")
}
