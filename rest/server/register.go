package server

import (
	"cmp"
	"context"
	"errors"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/backend/mirroring"
	"github.com/lakedial/lakedial/internal/seam"
	"github.com/lakedial/lakedial/internal/wire/icebergrest"
)

// registerView is how a migration brings a view with its history. Catalog has no such method.
func registerView(ctx context.Context, c *call) error {
	body, err := receive[icebergrest.Registration](c)
	if err = cmp.Or(err, permit(ctx, body.Location, nil)); err != nil {
		return err
	}
	if _, err := c.catalog.LoadNamespaceProperties(ctx, c.namespace); err != nil {
		return err
	}
	id := inside(c.namespace, body.Name)
	if _, err := c.catalog.CheckViewExists(ctx, id); err != nil { // which checks the name
		return err
	}
	err = seam.Write(ctx, c.catalog, func(ctx context.Context, in seam.Inside) error {
		key, err := in.Key(ctx, id)
		if err == nil {
			_, err = in.Holder.SetPointer(ctx, key, mirroring.Entry{}, mirroring.State{Format: backend.IcebergView, Location: body.Location})
		}
		return err
	})
	if errors.Is(err, backend.ErrConflict) {
		return catalog.ErrViewAlreadyExists
	} else if err != nil {
		return err
	}
	return c.sendView(c.catalog.LoadView(ctx, id))
}
