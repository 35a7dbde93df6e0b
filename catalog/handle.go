package catalog

import (
	"context"

	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/cache"
	"github.com/lakedial/lakedial/internal/base/telemetry"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/paimon/icebergcompat"
)

// handle is how a table reaches its catalog. It keeps the backend's name, so a commit translates none.
type handle struct {
	client  *client
	key     backend.Key
	access  backend.Access
	staging *staging // nil unless StageTable made the handle
}

var _ table.CatalogIO = (*handle)(nil)

func (c *client) handle(key backend.Key, loaded *backend.Table) *handle {
	h := &handle{client: c, key: key, access: loaded.Access}
	h.access.Files = icebergcompat.Storage(loaded.Files, loaded.Metadata)
	return h
}

// tableFS carries the handle, which iceberg-go's Table does not give back.
type tableFS struct {
	fileio.FS
	handle *handle
}

func (h *handle) table(id Identifier, state *backend.Table) *table.Table {
	return table.New(id, state.Metadata, state.Location, h.fs, h, table.WithMetricsReporter(h.access.Reporter))
}

func (h *handle) fs(ctx context.Context) (icebergio.IO, error) {
	return tableFS{h.access.Files.FS(h.client.recorder.Attach(ctx)), h}, nil
}

var _ telemetry.Carrier = tableFS{}

func (f tableFS) Recorder() *telemetry.Recorder { return f.handle.client.recorder }

// handleOf returns nil for a table that no catalog of ours loaded.
func handleOf(ctx context.Context, t *table.Table) *handle {
	fs, _ := t.FS(ctx)
	ours, _ := fs.(tableFS)
	return ours.handle
}

// owner returns the catalog that the table works through. A registry may have replaced the one that loaded it.
func (h *handle) owner(ctx context.Context) (_ *client, release func(), _ error) {
	if h.client.borrow == nil {
		return h.client, func() {}, nil
	}
	lent, release, err := h.client.borrow(ctx)
	c, _ := lent.(*client)
	return c, release, err
}

// read is the client's, on the table's owner.
func (h *handle) read(ctx context.Context, op operation, id Identifier, call func(context.Context, *client) error) error {
	c, release, err := h.owner(ctx)
	if err != nil {
		return err
	}
	defer release()
	return c.read(ctx, op, id, func(ctx context.Context) error { return call(ctx, c) })
}

// LoadTable is what Refresh and the retries of a commit call.
func (h *handle) LoadTable(ctx context.Context, id Identifier) (t *table.Table, _ error) {
	err := h.read(ctx, operation{"LoadTable", "load table"}, id, func(ctx context.Context, c *client) (err error) {
		t, err = c.loadTable(cache.Asking(ctx), id, h.key)
		return err
	})
	return t, err
}

func (h *handle) CommitTable(ctx context.Context, id Identifier, requirements []table.Requirement, updates []table.Update) (table.Metadata, string, error) {
	return unpack(h.commit(ctx, id, backend.Commit{Requirements: requirements, Updates: updates}))
}

func (h *handle) commit(ctx context.Context, id Identifier, commit backend.Commit) (*backend.Table, error) {
	c, release, err := h.owner(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	commit.Key = h.key
	return c.commit(ctx, operation{"CommitTable", "commit to"}, id, func(ctx context.Context) (*backend.Table, error) {
		if h.staging != nil {
			return h.staging.commit(ctx, c, commit)
		}
		return c.backend.CommitTable(ctx, commit)
	})
}
