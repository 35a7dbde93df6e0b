package core

import (
	"context"
	"errors"

	ice "github.com/apache/iceberg-go/catalog"

	"github.com/lakedial/lakedial/catalog/lake"
	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/backend/paimoncatalog"
	"github.com/lakedial/lakedial/internal/backend/ttlcache"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format"
	"github.com/lakedial/lakedial/internal/format/delta"
	"github.com/lakedial/lakedial/internal/format/hudi"
	"github.com/lakedial/lakedial/internal/format/paimon"
)

// formats are those whose tables describe themselves in their own files. Iceberg's metadata comes from its catalog.
var formats = map[lake.Format]format.Format{
	lake.FormatDelta:  delta.Open,
	lake.FormatHudi:   hudi.Open,
	lake.FormatPaimon: paimon.Open,
}

// readers are the formats, other than Iceberg, whose rows can be read. A table of any other is only described.
var readers = map[lake.Format]format.Reader{}

// formatAt finds the format of a folder. Iceberg comes last, since the others can publish its metadata beside their own, late.
func formatAt(ctx context.Context, s format.Source) (lake.Format, error) {
	if (backend.Location{Path: s.Location}).IsFile() {
		return backend.IcebergTable, nil
	}
	for _, candidate := range []struct {
		format lake.Format
		holds  func(context.Context, *fileio.FileSystem, string) (bool, error)
	}{{lake.FormatDelta, delta.Holds}, {lake.FormatHudi, hudi.Holds}, {lake.FormatPaimon, paimon.Holds}} {
		if found, err := candidate.holds(ctx, s.Files, s.Location); found || err != nil {
			return candidate.format, err
		}
	}
	return backend.IcebergTable, nil
}

// publishedAt returns where the Iceberg metadata of a table with no catalog is.
func publishedAt(ctx context.Context, r backend.Resolved) (backend.Location, error) {
	if r.Format == backend.IcebergTable {
		return backend.Location{Files: r.Source.Files, Path: r.Source.Location}, nil
	}
	p, err := paimoncatalog.Publication(ctx, r)
	return backend.Location{Files: r.Source.Files, Path: p.Location}, err
}

// resolve is the backend's Resolve for an entry that must exist.
func (in *Instance) resolve(ctx context.Context, ttl ttlcache.Caches, key backend.Key) (backend.Resolved, error) {
	r, err := ttl.Resolve(ctx, in.reads, key)
	switch {
	case err != nil:
		return r, err
	case !r.Exists():
		return r, ice.ErrNoSuchTable
	case r.Format == backend.IcebergView && r.View == nil: // the catalog has views turned off
		return r, backend.ErrOther(backend.IcebergTable, r.Format)
	case r.Table != nil:
		r.Source.Files = r.Table.Files
	}
	r.Source.Files, r.Source.Identifier = in.reach(r.Source.Files).ReadOnly(), key.Levels()
	return r, nil
}

// fromFiles opens a table that is not Iceberg's by its format.
func fromFiles(r backend.Resolved) backend.FromFiles {
	return func(ctx context.Context) (format.Snapshot, error) {
		open, ok := formats[r.Format]
		if !ok {
			return nil, errs.Errorf(errors.ErrUnsupported, "the files of a table of the format %s cannot be read", r.Format)
		}
		if r.Source.Location == "" {
			return nil, backend.ErrNoLocation(r.Format)
		}
		return open(ctx, r.Source)
	}
}
