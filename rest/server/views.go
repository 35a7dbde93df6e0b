package server

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/apache/iceberg-go/view"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/wire/icebergrest"
)

func listViews(ctx context.Context, c *call) error {
	return c.sendIdentifiers(ctx, c.catalog.ListViews(ctx, c.namespace))
}

func viewExists(ctx context.Context, c *call) error {
	exists, err := c.catalog.CheckViewExists(ctx, c.entry)
	return c.found(exists, err, catalog.ErrNoSuchView)
}

func loadView(ctx context.Context, c *call) error {
	return c.sendView(c.catalog.LoadView(ctx, c.entry))
}

func (c *call) sendView(v *view.View, err error) error {
	if err != nil {
		return err
	}
	text, err := json.Marshal(v.Metadata())
	if err != nil {
		return err
	}
	return send(c, icebergrest.Loaded{Location: v.MetadataLocation(), Metadata: text})
}

func createView(ctx context.Context, c *call) error {
	body, err := receive[icebergrest.NewView](c)
	if err = cmp.Or(err, c.guardLocation(ctx, body.Location, body.Properties)); err != nil {
		return err
	}
	id := inside(c.namespace, body.Name)
	if body.Location == "" && c.guardsPlaces() {
		if body.Location, err = c.newFolder(ctx, id, false); err != nil {
			return err
		}
	}
	return c.sendView(c.catalog.CreateView(ctx, id, body.Version, body.Schema,
		catalog.WithViewLocation(body.Location), catalog.WithViewProperties(body.Properties)))
}

func updateView(ctx context.Context, c *call) error {
	body, err := receive[icebergrest.ViewCommit](c)
	if err = cmp.Or(err, c.guardNaming(ctx, func(ctx context.Context) error { return permitViewUpdates(ctx, body.Updates) })); err != nil {
		return err
	}
	return c.sendView(c.catalog.UpdateView(ctx, c.entry, body.Requirements, body.Updates))
}

func renameView(ctx context.Context, c *call) error {
	body, err := receive[icebergrest.Rename](c)
	if err == nil { // as in renameTable
		_, err = c.catalog.LoadView(ctx, identifierOf(body.Source))
	}
	if err == nil {
		_, err = c.catalog.RenameView(ctx, identifierOf(body.Source), identifierOf(body.Destination))
	}
	return c.done(err)
}

func dropView(ctx context.Context, c *call) error { return c.done(c.catalog.DropView(ctx, c.entry)) }
