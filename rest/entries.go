package rest

import (
	"context"
	"errors"
	"iter"
	"net/url"
	"strconv"

	"github.com/apache/iceberg-go"
	"github.com/google/uuid"

	"github.com/lakedial/lakedial/internal/driver"
	"github.com/lakedial/lakedial/internal/fault"
	"github.com/lakedial/lakedial/internal/restapi"
)

// entryRoutes is the routes that tables and views both have.
type entryRoutes struct{ list, load, exists, rename, drop restapi.Route }

var routesOf = map[driver.Format]entryRoutes{
	driver.IcebergTable: {restapi.ListTables, restapi.LoadTable, restapi.TableExists, restapi.RenameTable, restapi.DropTable},
	driver.IcebergView:  {restapi.ListViews, restapi.LoadView, restapi.ViewExists, restapi.RenameView, restapi.DropView},
}

func identifier(key driver.Key) *restapi.Identifier {
	return &restapi.Identifier{Namespace: key.Namespace, Name: key.Name}
}

// List implements driver.Backend.
func (c *client) List(ctx context.Context, ns driver.Namespace, wanted driver.Format) iter.Seq2[driver.Entry, error] {
	pick := func(page restapi.Page) (names []string) {
		for _, id := range page.Identifiers {
			names = append(names, id.Name)
		}
		return names
	}
	return func(yield func(driver.Entry, error) bool) {
		for _, format := range []driver.Format{driver.IcebergTable, driver.IcebergView} {
			optional := wanted == driver.AnyFormat && format == driver.IcebergView
			if wanted != driver.AnyFormat && wanted != format || optional && !c.views {
				continue
			}
			for name, err := range c.names(ctx, routesOf[format].list, inNamespace(ns), pick) {
				if optional && errors.Is(err, errors.ErrUnsupported) || !yield(driver.Entry{Name: name, Format: format}, err) || err != nil {
					return
				}
			}
		}
	}
}

// Exists implements driver.Backend. HEAD is trusted only where it is listed: elsewhere it may always succeed, or always fail.
func (c *client) Exists(ctx context.Context, key driver.Key, format driver.Format) (bool, error) {
	err := c.get(ctx, routesOf[format].exists, target{Key: key}, nil)
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, iceberg.ErrInvalidArgument) {
		err = c.get(ctx, routesOf[format].load, target{Key: key}, new(struct{}))
	}
	if errors.Is(err, format.ErrMissing()) {
		return false, nil
	}
	return err == nil, err
}

// Rename implements driver.Backend.
func (c *client) Rename(ctx context.Context, from, to driver.Key, format driver.Format) error {
	r, err := newPost(ctx, c, routesOf[format].rename, target{Key: to}, restapi.Rename{Source: *identifier(from), Destination: *identifier(to)})
	if err != nil {
		return err
	}
	if format == driver.IcebergTable { // it would leave its mark behind
		if err := c.checkUnmarked(ctx, from); err != nil {
			return err
		}
	}
	moving, _ := c.uuidOf(ctx, from, format) // without it the server still decides, but a lost reply stays unknown
	return c.apply(ctx, change{request: r, look: func(ctx context.Context) (driver.Verdict, error) {
		if moving == uuid.Nil {
			return driver.Undecidable, nil
		}
		if stays, err := c.Exists(ctx, from, format); stays || err != nil {
			return driver.Pending, err
		}
		if arrived, err := c.uuidOf(ctx, to, format); arrived != moving {
			return driver.Undecidable, unless(err, format.ErrMissing())
		}
		return driver.Applied, nil
	}})
}

func (c *client) uuidOf(ctx context.Context, key driver.Key, format driver.Format) (uuid.UUID, error) {
	if format == driver.IcebergView {
		v, err := c.LoadView(ctx, key)
		if err != nil {
			return uuid.Nil, err
		}
		return v.Metadata.ViewUUID(), nil
	}
	t, err := c.LoadTable(ctx, key)
	if err != nil {
		return uuid.Nil, err
	}
	return t.Metadata.TableUUID(), nil
}

// Drop implements driver.Backend.
func (c *client) Drop(ctx context.Context, key driver.Key, format driver.Format) error {
	return c.drop(ctx, key, format, false)
}

// PurgeTable implements driver.Backend. The server deletes the files.
func (c *client) PurgeTable(ctx context.Context, key driver.Key) error {
	c.tables.unmarked.Invalidate(key.String())
	if err := c.checkCurrent(ctx, key); err != nil {
		return err
	}
	return c.drop(ctx, key, driver.IcebergTable, true)
}

func (c *client) drop(ctx context.Context, key driver.Key, format driver.Format, purge bool) error {
	t := target{Key: key}
	if format == driver.IcebergTable { // always, since Lakekeeper purges unless it is told not to
		t.query = url.Values{"purgeRequested": {strconv.FormatBool(purge)}}
	}
	r, err := c.newRequest(ctx, routesOf[format].drop, t)
	if err != nil {
		return err
	}
	err = c.apply(ctx, change{request: r, look: func(ctx context.Context) (driver.Verdict, error) {
		if exists, err := c.Exists(ctx, key, format); exists || err != nil {
			return driver.Pending, err
		}
		return driver.Undecidable, nil // a rival may have renamed it
	}})
	if format == driver.IcebergTable && (err == nil || errors.Is(err, fault.ErrFilesLeft)) {
		c.tables.forget(key)
	}
	return err
}
