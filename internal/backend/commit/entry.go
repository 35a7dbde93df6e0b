package commit

import (
	"context"
	"errors"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/errs"
)

// Rename implements backend.Backend. No file moves.
func (e *Engine) Rename(ctx context.Context, from, to backend.Key, format backend.Format) error {
	defer e.forget(from)
	return retrying(ctx, func() error {
		base, err := e.pointer(ctx, from, format, e.marked)
		if err == nil { // it would leave a mark behind that is held apart
			err = e.checkUnmarked(ctx, from, base)
		}
		if err != nil {
			return err
		}
		if _, err := e.store.NamespaceLocation(ctx, to.Namespace); err != nil {
			return err
		}
		if err := e.vacant(ctx, to, format); err != nil {
			return err
		}
		if err = e.store.Rename(ctx, from, to, base); !needsSettling(err) {
			return err
		}
		return backend.CheckCommitStatus(ctx, e.statusTimeout, err, func(ctx context.Context) (backend.CommitStatus, error) {
			if now, err := e.marked(ctx, from); err != nil || now == base {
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
	defer e.forget(key)
	return retrying(ctx, func() error {
		base, err := e.pointer(ctx, key, format, e.marked)
		if err != nil {
			return err
		}
		return e.drop(ctx, key, base)
	})
}

// drop does not look into an open outcome. A missing entry would prove nothing: a rival may have renamed the table.
func (e *Engine) drop(ctx context.Context, key backend.Key, base backend.Pointer) error {
	err := e.store.Drop(ctx, key, base)
	if isOpen(err) && !errors.Is(err, errs.ErrCommitStateUnknown) {
		return errs.Unknown(err)
	}
	return err
}
