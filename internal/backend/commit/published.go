package commit

import (
	"context"
	"errors"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
)

// LoadPublished returns the Iceberg table that a Paimon table publishes.
func (e *Engine) LoadPublished(ctx context.Context, key backend.Key) (*backend.Table, error) {
	var store *fileio.FileSystem
	p, meta, err := metadata.Follow(ctx, func() (p backend.Pointer, err error) {
		p, store, err = e.publisher.Published(ctx, key)
		return p, err
	}, func(p backend.Pointer) (*metadata.Document, error) { return e.tables.read(ctx, store, key, p) })
	if err != nil {
		return nil, err
	}
	return &backend.Table{Metadata: meta, Location: p.Location, Access: backend.Access{Files: store.ReadOnly()}}, nil
}

// listedAs gives IcebergTable for a Paimon table that LoadTable would find. A damaged one does not fail the listing.
func (e *Engine) listedAs(ctx context.Context, key backend.Key) (backend.Format, error) {
	switch _, _, err := e.publisher.Published(ctx, key); {
	case err == nil:
		return backend.IcebergTable, nil
	case ctx.Err() != nil, errors.Is(err, errs.ErrUnavailable):
		return backend.Paimon, err
	case !errors.Is(err, backend.IcebergTable.ErrMissing()):
		e.log.WarnContext(ctx, "a Paimon table that cannot be read is left out of the Iceberg tables", "table", key.String(), "error", err)
	}
	return backend.Paimon, nil
}
