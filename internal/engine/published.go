package engine

import (
	"context"
	"errors"

	"github.com/lakedial/lakedial/internal/driver"
	"github.com/lakedial/lakedial/internal/fault"
	"github.com/lakedial/lakedial/internal/files"
	"github.com/lakedial/lakedial/internal/metadata"
)

// LoadPublished returns the Iceberg table that a Paimon table publishes.
func (e *Engine) LoadPublished(ctx context.Context, key driver.Key) (*driver.Table, error) {
	var store *files.Store
	p, meta, err := metadata.Follow(ctx, func() (p driver.Pointer, err error) {
		p, store, err = e.publisher.Published(ctx, key)
		return p, err
	}, func(p driver.Pointer) (*metadata.Document, error) { return e.tables.read(ctx, store, key, p) })
	if err != nil {
		return nil, err
	}
	return &driver.Table{Metadata: meta, Location: p.Location, Access: driver.Access{Files: store.ReadOnly()}}, nil
}

// listedAs gives IcebergTable for a Paimon table that LoadTable would find. A damaged one does not fail the listing.
func (e *Engine) listedAs(ctx context.Context, key driver.Key) (driver.Format, error) {
	switch _, _, err := e.publisher.Published(ctx, key); {
	case err == nil:
		return driver.IcebergTable, nil
	case ctx.Err() != nil, errors.Is(err, fault.ErrUnavailable):
		return driver.Paimon, err
	case !errors.Is(err, driver.IcebergTable.ErrMissing()):
		e.log.WarnContext(ctx, "a Paimon table that cannot be read is left out of the Iceberg tables", "table", key.String(), "error", err)
	}
	return driver.Paimon, nil
}
