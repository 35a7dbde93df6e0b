package engine

import (
	"context"

	"github.com/lakedial/lakedial/internal/driver"
)

// Rename implements driver.Backend. No file moves.
func (e *Engine) Rename(ctx context.Context, from, to driver.Key, format driver.Format) error {
	defer e.forget(from)
	return retrying(ctx, func() error {
		base, err := e.pointer(ctx, from, format)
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
			verdict, err := e.departure(ctx, from, base)
			if err != nil || verdict == driver.Pending {
				return verdict, err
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
		base, err := e.pointer(ctx, key, format)
		if err != nil {
			return err
		}
		if err = e.store.Drop(ctx, key, base); !isOpen(err) {
			return err
		}
		return driver.Settle(ctx, e.statusTimeout, err, func(ctx context.Context) (driver.Verdict, error) {
			return e.departure(ctx, key, base)
		})
	})
}

// departure judges a request that should have taken base away from key.
func (e *Engine) departure(ctx context.Context, key driver.Key, base driver.Pointer) (driver.Verdict, error) {
	switch now, err := e.store.Get(ctx, key); {
	case err != nil || now == base:
		return driver.Pending, err
	case now.Exists():
		return driver.Undecidable, nil
	}
	return driver.Applied, nil
}
