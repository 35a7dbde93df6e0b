package engine

import (
	"context"
	"errors"

	"github.com/lakedial/lakedial/internal/driver"
	"github.com/lakedial/lakedial/internal/fault"
)

// Rename implements driver.Backend. No file moves.
func (e *Engine) Rename(ctx context.Context, from, to driver.Key, format driver.Format) error {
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
		return driver.Settle(ctx, e.statusTimeout, err, func(ctx context.Context) (driver.Verdict, error) {
			if now, err := e.marked(ctx, from); err != nil || now == base {
				return driver.Pending, err
			}
			arrived, err := e.store.Get(ctx, to)
			if arrived.Location != base.Location {
				return driver.Undecidable, err
			}
			return driver.Applied, err
		})
	})
}

// Drop implements driver.Backend. No file is deleted.
func (e *Engine) Drop(ctx context.Context, key driver.Key, format driver.Format) error {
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
func (e *Engine) drop(ctx context.Context, key driver.Key, base driver.Pointer) error {
	err := e.store.Drop(ctx, key, base)
	if isOpen(err) && !errors.Is(err, fault.ErrCommitStateUnknown) {
		return fault.Unknown(err)
	}
	return err
}
