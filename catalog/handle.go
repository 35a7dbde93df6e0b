package catalog

import (
	"context"

	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/cache"
	"github.com/lakedial/lakedial/internal/driver"
	"github.com/lakedial/lakedial/internal/files"
	"github.com/lakedial/lakedial/internal/published"
)

// handle is how a table reaches its catalog. It keeps the backend's name, so a commit translates none.
type handle struct {
	client  *client
	key     driver.Key
	access  driver.Access
	staging *staging // nil unless StageTable made the handle
}

var _ table.CatalogIO = (*handle)(nil)

func (c *client) handle(key driver.Key, loaded *driver.Table) *handle {
	h := &handle{client: c, key: key, access: loaded.Access}
	h.access.Files = published.Storage(loaded.Files, loaded.Metadata)
	return h
}

// tableFS carries the handle, which iceberg-go's Table does not give back.
type tableFS struct {
	files.FS
	handle *handle
}

func (h *handle) table(id Identifier, state *driver.Table) *table.Table {
	return table.New(id, state.Metadata, state.Location, h.fs, h, table.WithMetricsReporter(h.access.Reporter))
}

func (h *handle) fs(ctx context.Context) (icebergio.IO, error) {
	return tableFS{h.access.Files.FS(ctx), h}, nil
}

// handleOf returns nil for a table that no catalog of ours loaded.
func handleOf(ctx context.Context, t *table.Table) *handle {
	fs, _ := t.FS(ctx)
	ours, _ := fs.(tableFS)
	return ours.handle
}

// LoadTable is what Refresh and the retries of a commit call.
func (h *handle) LoadTable(ctx context.Context, id Identifier) (t *table.Table, _ error) {
	err := h.client.read(ctx, "load table", id, func() (err error) {
		t, err = h.client.loadTable(cache.Asking(ctx), id, h.key)
		return err
	})
	return t, err
}

func (h *handle) CommitTable(ctx context.Context, id Identifier, requirements []table.Requirement, updates []table.Update) (table.Metadata, string, error) {
	return unpack(h.commit(ctx, id, driver.Commit{Requirements: requirements, Updates: updates}))
}

func (h *handle) commit(ctx context.Context, id Identifier, commit driver.Commit) (*driver.Table, error) {
	commit.Key = h.key
	return h.client.commit(ctx, "commit to", id, func() (*driver.Table, error) {
		if h.staging != nil {
			return h.staging.commit(ctx, h.client, commit)
		}
		return h.client.backend.CommitTable(ctx, commit)
	})
}
