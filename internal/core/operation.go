package core

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/errs"
)

// operation is one kind of call.
type operation struct {
	// name is what telemetry calls it, and verb is how its error says what was tried.
	name, verb string
	access     access
	// needs is empty unless the backend must have a feature.
	needs Feature
}

type access int

const (
	reading access = iota
	writing
	// mirrorWriting is allowed on a catalog that users cannot change, unless read_only is set.
	mirrorWriting
)

func reads(name, verb string) operation  { return operation{name: name, verb: verb} }
func writes(name, verb string) operation { return operation{name: name, verb: verb, access: writing} }

func (op operation) needing(f Feature) operation {
	op.needs = f
	return op
}

// run is the path of every call.
func (in *Instance) run(ctx context.Context, op operation, id Identifier, call func(context.Context, *Instance) error) error {
	return in.recorder.Call(ctx, op.name, id, func(ctx context.Context) error {
		if err := in.admit(ctx, op.access); err != nil {
			return in.wrap(op.verb, id, err)
		}
		if op.access != reading {
			defer in.changes.Done()
		}
		if op.needs != "" {
			if err := in.require(ctx, op.needs); err != nil {
				return in.wrap(op.verb, id, err)
			}
		}
		return in.wrap(op.verb, id, call(ctx, in))
	})
}

var (
	errClosed   = errs.Errorf(errs.ErrClosed, "the catalog is closed")
	errReadOnly = errs.Errorf(errs.ErrReadOnly, "the catalog was opened with read_only=true")
)

// admit lets a call begin. One that changes something must then call in.changes.Done.
func (in *Instance) admit(ctx context.Context, wanted access) error {
	in.mu.RLock()
	defer in.mu.RUnlock()
	switch err := ctx.Err(); {
	case in.closed:
		return errClosed
	case wanted == writing && in.kind.ReadOnly():
		return errs.Errorf(errors.ErrUnsupported, "a catalog of type %s is %w", in.kind.Family, errs.ErrReadOnly)
	case wanted != reading && readOnlyKey.Get(in.properties):
		return errReadOnly
	case err != nil:
		return err
	case wanted != reading:
		in.changes.Add(1)
	}
	return nil
}

func (in *Instance) wrap(verb string, id Identifier, err error) error {
	if err == nil {
		return nil
	}
	tried := strings.TrimSpace(verb + " " + backend.Namespace(id).String())
	return fmt.Errorf("catalog %q: %s: %w", in.Name(), tried, errs.Scrub(err, in.opener.Secrets...))
}

// do runs a call on an instance.
func (c *Catalog) do(ctx context.Context, op operation, id Identifier, call func(context.Context, *Instance) error) error {
	in, release, err := c.source.Acquire(ctx)
	if err != nil {
		return err
	}
	defer release()
	return in.run(ctx, op, id, call)
}

// get is do for a call that has a result.
func get[T any](ctx context.Context, c *Catalog, op operation, id Identifier, call func(context.Context, *Instance) (T, error)) (T, error) {
	var result T
	err := c.do(ctx, op, id, func(ctx context.Context, in *Instance) (err error) {
		result, err = call(ctx, in)
		return err
	})
	return result, err
}

// entryCall is given the backend's key for the identifier of a table or a view.
type entryCall[T any] func(context.Context, *Instance, backend.Key) (T, error)

// getEntry is get for an entry that should exist.
func getEntry[T any](ctx context.Context, c *Catalog, op operation, id Identifier, format backend.Format, call entryCall[T]) (T, error) {
	return get(ctx, c, op, id, func(ctx context.Context, in *Instance) (none T, _ error) {
		key, err := in.existingKey(ctx, id, format)
		if err != nil {
			return none, err
		}
		return call(ctx, in, key)
	})
}

// stream is do for a listing. The instance is kept for as long as the listing is being read.
func stream[T any](
	ctx context.Context, c *Catalog, op operation, id Identifier, list func(context.Context, *Instance) (iter.Seq2[T, error], error),
) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		err := c.do(ctx, op, id, func(ctx context.Context, in *Instance) error {
			items, err := list(ctx, in)
			if err != nil {
				return err
			}
			for item, err := range items {
				if err != nil || !yield(item, nil) {
					return err
				}
			}
			return nil
		})
		if err != nil {
			yield(*new(T), err)
		}
	}
}

// mapped converts each item of a listing.
func mapped[From, To any](items iter.Seq2[From, error], convert func(From) To) iter.Seq2[To, error] {
	return func(yield func(To, error) bool) {
		items(func(item From, err error) bool { return yield(convert(item), err) })
	}
}
