package metadata

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"sync"

	"github.com/apache/iceberg-go"
	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"
	"golang.org/x/sync/errgroup"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/fileio"
)

// Reached is the files that some snapshots refer to.
type Reached struct {
	Data, Manifests, ManifestLists []string
	// Gap is the error for a manifest or a manifest list that was missing, if any was.
	Gap error
}

// Reach reads the manifests of the snapshots. It passes over one that is missing, and those that keep rejects.
func Reach(ctx context.Context, open table.FSysF, snapshots []table.Snapshot, keep func(iceberg.ManifestFile) bool) (Reached, error) {
	var (
		reached   Reached
		mu        sync.Mutex
		manifests = map[string]iceberg.ManifestFile{}
		data      = map[string]struct{}{}
	)
	describe := func(location string, err error) error { // called with mu held
		if err == nil {
			return nil
		}
		if err = fmt.Errorf("read %s: %w", location, err); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		reached.Gap = err
		return nil
	}
	err := InParallel(ctx, open, snapshots, func(fsys icebergio.IO, s table.Snapshot) error {
		list, err := s.Manifests(fsys)
		mu.Lock()
		defer mu.Unlock()
		if s.ManifestList != "" {
			reached.ManifestLists = append(reached.ManifestLists, s.ManifestList)
		}
		for _, m := range list {
			if keep(m) {
				manifests[m.FilePath()] = m
			}
		}
		return describe(s.ManifestList, err)
	})
	if err != nil {
		return Reached{}, err
	}
	err = InParallel(ctx, open, slices.Collect(maps.Values(manifests)), func(fsys icebergio.IO, m iceberg.ManifestFile) error {
		paths, err := dataPaths(fsys, m)
		mu.Lock()
		defer mu.Unlock()
		for _, path := range paths {
			data[path] = struct{}{}
		}
		return describe(m.FilePath(), err)
	})
	reached.Manifests, reached.Data = slices.Collect(maps.Keys(manifests)), slices.Collect(maps.Keys(data))
	return reached, err
}

func dataPaths(fsys icebergio.IO, m iceberg.ManifestFile) (paths []string, err error) {
	defer errs.RefuseOnPanic(&err) // here, so that the error names the manifest
	for entry, err := range m.Entries(fsys, false) {
		if err != nil {
			return paths, err
		}
		paths = append(paths, entry.DataFile().FilePath())
	}
	return paths, nil
}

// InParallel calls do for each item, several at a time, until one fails. What do opens must be manifests or their lists.
func InParallel[T any](ctx context.Context, open table.FSysF, items []T, do func(icebergio.IO, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	fsys, err := ForManifests(open)(ctx)
	if err != nil {
		return err
	}
	group.SetLimit(fileio.Parallelism)
	for _, item := range items {
		group.Go(func() (err error) {
			defer errs.RefuseOnPanic(&err)
			return do(fsys, item)
		})
	}
	return group.Wait()
}
