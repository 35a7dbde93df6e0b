package catalog

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/errs"
)

// operation is a call as telemetry names it, and as its error says what was tried.
type operation struct{ name, verb string }

func (c *client) wrap(verb string, id Identifier, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("catalog %q: %s: %w", c.name, strings.TrimSpace(verb+" "+backend.Namespace(id).String()), err)
}

var (
	errClosed   = errs.Errorf(ErrClosed, "the catalog is closed")
	errReadOnly = errs.Errorf(ErrReadOnly, "the catalog was opened with read_only=true")
)

// admit lets a call begin. One that changes something must then call c.changes.Done.
func (c *client) admit(ctx context.Context, change bool) error {
	c.mu.RLock()
	defer c.mu.RUnlock()
	switch err := ctx.Err(); {
	case c.closed:
		return errClosed
	case change && c.readOnly != nil:
		return c.readOnly
	case err != nil:
		return err
	case change:
		c.changes.Add(1)
	}
	return nil
}

// read runs a call that changes nothing, and says in its error what was tried.
func (c *client) read(ctx context.Context, op operation, id Identifier, call func(context.Context) error) error {
	return c.recorder.Call(ctx, op.name, id, func(ctx context.Context) error {
		err := c.admit(ctx, false)
		if err == nil {
			err = call(ctx)
		}
		return c.wrap(op.verb, id, err)
	})
}

// write is read for a call that changes something.
func (c *client) write(ctx context.Context, op operation, id Identifier, call func(context.Context) error) error {
	return c.recorder.Call(ctx, op.name, id, func(ctx context.Context) error {
		if err := c.admit(ctx, true); err != nil {
			return c.wrap(op.verb, id, err)
		}
		defer c.changes.Done()
		err := call(ctx)
		if errors.Is(err, backend.ErrPaimon) {
			err = errs.Errorf(ErrReadOnly, "only Paimon changes its tables: %w", err)
		}
		return c.wrap(op.verb, id, err)
	})
}

// stream is read for a listing. produce stops when emit returns false.
func stream[T any](ctx context.Context, c *client, op operation, id Identifier, produce func(ctx context.Context, emit func(T) bool) error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		if err := c.read(ctx, op, id, func(ctx context.Context) error { return produce(ctx, func(item T) bool { return yield(item, nil) }) }); err != nil {
			var none T
			yield(none, err)
		}
	}
}
