// Package seam lets the library's own packages reach behind a catalog.Catalog, through any wrapper around it.
package seam

import (
	"context"
	"errors"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/backend/mirroring"
	"github.com/lakedial/lakedial/internal/backend/names"
	"github.com/lakedial/lakedial/internal/base/errs"
)

// Inside is an open catalog. It must not be kept: a wrapper may close that one, and open another.
type Inside struct {
	names.Names
	Holder mirroring.Target
	// Foreign is nil unless the backend holds tables of other formats.
	Foreign backend.Foreign
	// Forget drops the answers that a ttl-second would let the catalog give for an entry.
	Forget func(backend.Key)
}

// Visit is a request to be let in. It travels in the context of Ping, which every wrapper has reason to pass on.
type Visit struct {
	// Changes means that a read-only catalog refuses it, and that Close waits for it.
	Changes bool
	Run     func(context.Context, Inside) error

	answered bool
	err      error
}

type visitKey struct{}

// Pinger is a catalog.Catalog.
type Pinger interface {
	Ping(ctx context.Context) error
}

// Read runs a function that changes nothing inside a catalog.
func Read(ctx context.Context, c Pinger, run func(context.Context, Inside) error) error {
	return (&Visit{Run: run}).pay(ctx, c)
}

// Write runs a function that changes something inside a catalog.
func Write(ctx context.Context, c Pinger, run func(context.Context, Inside) error) error {
	return (&Visit{Changes: true, Run: run}).pay(ctx, c)
}

func (v *Visit) pay(ctx context.Context, c Pinger) error {
	switch err := c.Ping(context.WithValue(ctx, visitKey{}, v)); {
	case v.answered:
		return v.err
	case err != nil:
		return err
	}
	return errs.Errorf(errors.ErrUnsupported, "a wrapper around the catalog must pass Ping on to it, with the context that it was given")
}

// Answer serves the visit in ctx, and reports whether there was one. Its result goes past the wrappers, which
// would take a failure for the catalog's health.
func Answer(ctx context.Context, serve func(context.Context, *Visit) error) bool {
	v, _ := ctx.Value(visitKey{}).(*Visit)
	if v != nil {
		v.answered, v.err = true, serve(context.WithValue(ctx, visitKey{}, (*Visit)(nil)), v)
	}
	return v != nil
}
