package rest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	ice "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/backend/mirroring"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/retry"
	"github.com/lakedial/lakedial/internal/wire/icebergrest"
)

var _ mirroring.Target = (*client)(nil)

// post sends a change, and does not look for an outcome that is left open.
func post[Body any](ctx context.Context, c *client, route icebergrest.Route, t target, body Body) error {
	r, err := newPost(ctx, c, route, t, body)
	if err == nil {
		_, err = c.sendChange(ctx, change{request: r})
	}
	return err
}

// Traits implements mirroring.Target.
func (c *client) Traits() mirroring.Traits {
	traits := mirroring.Traits{MarksApart: true}
	if c.Features().Register {
		traits.Takes = backend.IcebergTable
	}
	return traits
}

// CurrentPointer implements mirroring.Target. Entries are removed on its word, and a gateway with no route also answers 404.
func (c *client) CurrentPointer(ctx context.Context, key backend.Key) (backend.Pointer, error) {
	t, err := c.LoadTable(ctx, key)
	if e, answered := errors.AsType[*Error](err); answered && e.Status == http.StatusNotFound && e.Type == "" {
		return backend.Pointer{}, fmt.Errorf("the reply does not say what is missing, so it may be a gateway's: %w", e)
	}
	if err != nil {
		return backend.Pointer{}, unless(err, ice.ErrNoSuchTable)
	}
	return backend.Pointer{Format: backend.IcebergTable, Location: t.Location}, nil
}

// SetPointer implements mirroring.Target. It never drops an entry to register it again: a crash in between would lose it.
func (c *client) SetPointer(ctx context.Context, key backend.Key, base mirroring.Entry, next mirroring.State) (backend.Pointer, error) {
	if next.Format == backend.IcebergView {
		return c.registerView(ctx, key, base, next)
	}
	by := mirroring.Registration{Location: next.Location, Overwrite: base.Exists(), Mark: next.Mark}
	if base.Stamp != dangling {
		by.Base = base.Location
	}
	r, err := c.newRegistration(ctx, key, by)
	if err != nil {
		return backend.Pointer{}, err
	}
	return c.marked(ctx, key, base, next, func() (string, error) {
		var registered icebergrest.Loaded
		_, err := c.sendChange(ctx, change{request: r, accept: func(_ context.Context, got reply) error { return got.Decode(&registered) }})
		switch taken := errors.Is(err, ice.ErrTableAlreadyExists); {
		case errors.Is(err, table.ErrCommitFailed), taken && !base.Exists():
			return "", errs.Tag(errs.ErrConflict, err)
		case errors.Is(err, mirroring.ErrMarked):
			return "", fmt.Errorf("the server did not receive the header %s, which a proxy may have removed: %w", icebergrest.MirrorHeader, err)
		case taken:
			return "", errs.Errorf(errors.ErrUnsupported, "the server does not honour overwrite in a request to register, so the entry cannot be moved: %w", err)
		}
		return cmp.Or(registered.Location, next.Location), err
	})
}

// marked runs send, which moves an entry and returns its location, once the mark covers both of its states.
func (c *client) marked(ctx context.Context, key backend.Key, base mirroring.Entry, next mirroring.State, send func() (string, error)) (p backend.Pointer, err error) {
	p = backend.Pointer{Format: next.Format, Label: next.Mark.String()}
	fresh := next.Mark != nil && (!base.Exists() || p.Label != base.Label)
	if fresh {
		if err = c.setMark(ctx, key, p.Label); errors.Is(err, errors.ErrUnsupported) {
			err = fmt.Errorf("an entry cannot be marked as a mirror's without namespace properties: %w", err)
		}
	} else if next.Mark == nil {
		err = c.makeWay(ctx, key, base.Exists())
	}
	if err == nil {
		c.tables.unmarked.Invalidate(key.String())
		p.Location, err = send()
	}
	if err != nil || !fresh || c.session.Load().isOurs() { // our own server stores it with the entry
		return p, err
	}
	// A rival's update of the namespace may have undone ours.
	ctx, cancel := retry.CleanUp(ctx)
	defer cancel()
	stored, err := c.storedMark(ctx, key)
	if err == nil && mirroring.Parse(stored).Covering(next.Table.TableUUID(), p.Location) == nil {
		err = c.setMark(ctx, key, p.Label)
	}
	return p, err
}

func (c *client) registerView(ctx context.Context, key backend.Key, base mirroring.Entry, next mirroring.State) (backend.Pointer, error) {
	if base.Exists() {
		return backend.Pointer{}, errs.Errorf(errors.ErrUnsupported, "the protocol cannot point a view that exists to another file; drop it first")
	}
	return backend.Pointer{}, post(ctx, c, icebergrest.RegisterView, target{Key: key}, icebergrest.Registration{Name: key.Name, Location: next.Location})
}

// Unregister implements mirroring.Target.
func (c *client) Unregister(ctx context.Context, key backend.Key, base mirroring.Entry) error {
	switch {
	case base.Exists() && !c.Features().Drop:
		return errs.Errorf(errors.ErrUnsupported, "this server cannot drop a table without its files")
	case base.Exists() && base.Mark == nil:
		return c.dropUnmoved(ctx, key, base.Pointer)
	}
	return c.unmarked(ctx, key, base, func() error { return c.Drop(ctx, key, backend.IcebergTable) })
}

// unmarked runs drop if there is an entry, and then removes the mark, unless a rival has begun to make another.
// A drop takes no condition, so it looks just before.
func (c *client) unmarked(ctx context.Context, key backend.Key, base mirroring.Entry, drop func() error) error {
	if now, err := c.Entry(ctx, key, base.Label); err != nil {
		return err
	} else if now.Exists() && (now.Location != base.Location || now.Mark == nil) {
		return errs.ErrConflict
	}
	if base.Exists() {
		if err := unless(drop(), ice.ErrNoSuchTable); err != nil {
			return err
		}
	}
	if stored, err := c.storedMark(ctx, key); err != nil || stored == "" || stored != base.Label {
		return err
	}
	return c.setMark(ctx, key, "")
}

// dropUnmoved makes up for the protocol's drop, which takes no condition: it takes the entry from its writers first,
// and gives it back if one of them has got in.
func (c *client) dropUnmoved(ctx context.Context, key backend.Key, base backend.Pointer) error {
	checkUnmoved := func(ctx context.Context, key backend.Key) error {
		var now icebergrest.Loaded
		err := c.get(ctx, routesOf[base.Format].load, target{Key: key}, &now)
		if err == nil && now.Location != base.Location {
			return errs.ErrConflict
		}
		return err
	}
	if err := checkUnmoved(ctx, key); err != nil { // so that a table that is plainly in use is never taken from its writers
		return err
	}
	if base.Format == backend.IcebergTable && c.session.Load().routes[icebergrest.UnregisterTable] {
		return c.unregister(ctx, key, base)
	}
	parked := backend.Key{Namespace: key.Namespace, Name: key.Name + mirroring.Parked}
	if err := c.Rename(ctx, key, parked, base.Format); errors.Is(err, errs.ErrCommitStateUnknown) {
		return errs.Errorf(mirroring.ErrAstray, "the entry may be left as %s until the next migration: %w", parked, err)
	} else if err != nil {
		return fmt.Errorf("shut writers out by renaming the entry: %w", err)
	}
	ctx, cancel := retry.CleanUp(ctx)
	defer cancel()
	err := checkUnmoved(ctx, parked)
	if err == nil {
		if err = c.Drop(ctx, parked, base.Format); err == nil {
			c.tables.forget(key)
			return nil
		}
	}
	if undo := c.Rename(ctx, parked, key, base.Format); errors.Is(undo, backend.ErrMissing(base.Format)) && errors.Is(err, errs.ErrCommitStateUnknown) {
		c.tables.forget(key) // no writer knows that name, so the drop has applied
	} else if undo != nil {
		return errs.Errorf(mirroring.ErrAstray, "the entry may be left as %s until the next migration (%s): %w", parked, err.Error(), undo)
	}
	return err
}

func (c *client) unregister(ctx context.Context, key backend.Key, base backend.Pointer) error {
	r, err := c.newRequest(ctx, icebergrest.UnregisterTable, target{Key: key})
	if err != nil {
		return err
	}
	var last icebergrest.Loaded
	if _, err := c.sendChange(ctx, change{request: r, accept: func(_ context.Context, got reply) error { return got.Decode(&last) }}); errors.Is(err, errs.ErrRefused) {
		return err
	} else if err != nil {
		return errs.Errorf(mirroring.ErrAstray, "the server may have unregistered the table, and has not said whether it was still at %s: %w", base.Location, err)
	}
	if c.tables.forget(key); last.Location == base.Location {
		return nil
	}
	ctx, cancel := retry.CleanUp(ctx)
	defer cancel()
	if _, err := c.RegisterTable(ctx, key, last.Location, false); err != nil {
		return errs.Errorf(mirroring.ErrAstray, "the table had moved on to %s, and could not be put back; register that file: %w", last.Location, err)
	}
	return errs.ErrConflict
}
