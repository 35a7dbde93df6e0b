package mirror

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/iceberg-go"
	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
)

// verify loads the entry as the target's readers will. refusal is the answer to the request that registered it,
// which may have applied all the same.
func (m *move) verify(ctx context.Context, source *version, refusal error) error {
	held, err := m.load(ctx, m.target, m.to)
	switch {
	case err != nil:
		return cmp.Or(refusal, err)
	case held == nil:
		return cmp.Or(refusal, fmt.Errorf("%w: the target accepted %s, and does not show it", backend.ErrMissing(m.format), keyOf(m.to)))
	case held.Entry.Mark != nil, !held.is(source) && !held.follows(source):
		return cmp.Or(refusal, m.checkWay(source, held), fmt.Errorf("the target still shows %s", held.location()))
	case held.loaded == nil:
		return nil
	}
	snapshots := held.Table.Snapshots()
	if held.is(source) {
		for _, s := range source.Table.Snapshots() {
			if !metadata.Holds(held.Table, &s) {
				return fmt.Errorf("the target does not show the snapshot %d", s.SnapshotID)
			}
		}
	}
	if err := checkReadable(ctx, held.loaded.FS, snapshots); err != nil {
		return fmt.Errorf("it is registered, but its history cannot be read with the target's storage: %w", err)
	}
	m.report.Snapshots = len(snapshots)
	return nil
}

// checkReadable reads each manifest list, and opens each manifest.
func checkReadable(ctx context.Context, open table.FSysF, snapshots []table.Snapshot) error {
	manifests := map[string]struct{}{}
	reached, err := metadata.Reach(ctx, open, snapshots, func(m iceberg.ManifestFile) bool {
		manifests[m.FilePath()] = struct{}{}
		return false // its entries would hold every data file's name in memory
	})
	if err = cmp.Or(err, reached.Gap); err != nil {
		return err
	}
	return metadata.InParallel(ctx, open, slices.Collect(maps.Keys(manifests)), func(fsys icebergio.IO, location string) error {
		f, err := fsys.Open(location)
		if err != nil {
			return err
		}
		return f.Close()
	})
}
