package manifest

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/apache/iceberg-go"
	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/fileio/writelog"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
)

// Sweep deletes the files that only the snapshots which were expired between before and after reached.
//
// After plain appends those are manifests and their lists, and finding them takes only the lists of the expired
// snapshots and of those that come next. Anything else is left to iceberg-go, which reads the whole table.
func Sweep(ctx context.Context, before, after *table.Table) error {
	e := newExpiry(before.Metadata(), after.Metadata())
	if len(e.expired) == 0 {
		return nil
	}
	if !e.onlyAppends(before.Metadata()) {
		var ids []int64
		for _, s := range e.expired {
			ids = append(ids, s.SnapshotID)
		}
		return table.NewRemoveSnapshotsUpdate(ids, true).PostCommit(ctx, before, after)
	}
	unused, err := manifestsOf(ctx, after, e.expired)
	if err != nil {
		return err
	}
	used, err := manifestsOf(ctx, after, e.edge)
	if err != nil {
		return err
	}
	// A manifest that leaves a line of snapshots does not come back. So if a retained snapshot has one that an
	// expired snapshot added, then so has the oldest of its retained ancestors.
	maps.DeleteFunc(unused, func(name string, m iceberg.ManifestFile) bool { return used[name] != nil || e.retained[m.SnapshotID()] })
	names := slices.Collect(maps.Keys(unused))
	for _, s := range e.expired {
		names = append(names, s.ManifestList)
	}
	return writelog.Remove(ctx, after.FS, names)
}

type expiry struct {
	expired  []table.Snapshot
	retained map[int64]bool
	edge     []table.Snapshot // the retained snapshots that have a ref, or no retained parent
}

func newExpiry(before, after table.Metadata) expiry {
	e, retained := expiry{retained: map[int64]bool{}}, after.Snapshots()
	for _, s := range retained {
		e.retained[s.SnapshotID] = true
	}
	e.expired = slices.DeleteFunc(before.Snapshots(), func(s table.Snapshot) bool { return e.retained[s.SnapshotID] })
	e.edge = slices.DeleteFunc(retained, func(s table.Snapshot) bool {
		return s.ParentSnapshotID != nil && e.retained[*s.ParentSnapshotID]
	})
	e.edge = append(e.edge, metadata.Heads(after).Snapshots()...)
	return e
}

// onlyAppends reports whether each expired snapshot has a child that only added to it, so that no data file is freed.
func (e expiry) onlyAppends(before table.Metadata) bool {
	continued := map[int64]bool{}
	for _, s := range slices.Concat(e.expired, e.edge) {
		if s.ParentSnapshotID != nil && s.Summary != nil && s.Summary.Operation == table.OpAppend {
			continued[*s.ParentSnapshotID] = true
		}
	}
	for s := range before.Statistics() {
		delete(continued, s.SnapshotID)
	}
	for s := range before.PartitionStatistics() {
		delete(continued, s.SnapshotID)
	}
	return !slices.ContainsFunc(e.expired, func(s table.Snapshot) bool {
		sharesList := func(kept table.Snapshot) bool { return kept.ManifestList == s.ManifestList }
		return !continued[s.SnapshotID] || s.ManifestList == "" || slices.ContainsFunc(e.edge, sharesList)
	})
}

func manifestsOf(ctx context.Context, t *table.Table, snapshots []table.Snapshot) (map[string]iceberg.ManifestFile, error) {
	var mu sync.Mutex
	found := map[string]iceberg.ManifestFile{}
	err := metadata.InParallel(ctx, t.FS, snapshots, func(fs icebergio.IO, s table.Snapshot) error {
		list, err := s.Manifests(fs)
		mu.Lock()
		defer mu.Unlock()
		for _, m := range list {
			found[m.FilePath()] = m
		}
		return err
	})
	return found, err
}
