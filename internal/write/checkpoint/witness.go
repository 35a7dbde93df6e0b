package checkpoint

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/apache/iceberg-go"
	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
)

// A manifest, and each of its entries, names the snapshot that made it. Only that snapshot's descendants can have inherited
// one. Finding none proves nothing: a compaction replaces them.

// listNames reports whether the head has a manifest that the snapshot added.
func (h *history) listNames(ctx context.Context, id int64) (bool, error) {
	manifests, err := h.manifests(ctx)
	return slices.ContainsFunc(manifests, func(m iceberg.ManifestFile) bool { return m.SnapshotID() == id }), err
}

// manifestsName reports whether the head has a file that the snapshot added.
func (h *history) manifestsName(ctx context.Context, id int64) (bool, error) {
	manifests, err := h.manifests(ctx)
	if err != nil {
		return false, err
	}
	var found atomic.Bool
	err = metadata.InParallel(ctx, h.table.FS, manifests, func(fs icebergio.IO, m iceberg.ManifestFile) error {
		if found.Load() {
			return nil
		}
		for e, err := range m.Entries(fs, true) {
			if err != nil {
				return err
			}
			if e.SnapshotID() == id {
				found.Store(true)
				break
			}
		}
		return nil
	})
	return found.Load(), err
}

func (h *history) manifests(ctx context.Context) (list []iceberg.ManifestFile, _ error) {
	head := h.snapshot(h.head)
	if head == nil {
		return nil, nil
	}
	err := metadata.InParallel(ctx, h.table.FS, []*table.Snapshot{head}, func(fs icebergio.IO, s *table.Snapshot) (err error) {
		list, err = s.Manifests(fs)
		return err
	})
	return list, err
}
