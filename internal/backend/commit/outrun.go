package commit

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
	"github.com/lakedial/lakedial/internal/format/iceberg/versionhint"
)

// loadOutrun is for a mirror's entry that lags so far that the source has deleted its file. It returns a later state from the same folder.
//
// The newest file there may be that of a commit which never applied. But every file in its log was once the source's current one,
// so the last of those is shown.
func (e *Engine) loadOutrun(ctx context.Context, key backend.Key) (_ *backend.Table, found bool) {
	const listings = 3 // the source may outrun a listing too
	p, err := e.Labelled(ctx, key)
	if err != nil || p.Format != backend.IcebergTable || e.Mirrored == nil {
		return nil, false
	}
	tables := e.Mirrored(p)
	if len(tables) == 0 {
		return nil, false
	}
	for range listings {
		later, err := e.filesAfter(ctx, p.Location)
		if err != nil {
			e.Logger.WarnContext(ctx, "a mirror's entry lags, and the source's later files cannot be listed",
				"table", key.String(), "error", err)
		}
		if err != nil || len(later) == 0 {
			return nil, false
		}
		if t := e.lastProven(ctx, key, later, tables[0]); t != nil {
			return t, true
		}
	}
	return nil, false
}

// numberOf is -1 for a file that has none.
func numberOf(location string) int64 {
	if file, ok := versionhint.Parse(fileio.Info{Path: location}); ok {
		return file.Number
	}
	return int64(metadata.Number(location))
}

// filesAfter returns the metadata files beside one that have higher numbers, highest first.
func (e *Engine) filesAfter(ctx context.Context, location string) (later []string, _ error) {
	after := numberOf(location)
	for file, err := range e.Files.List(ctx, location[:strings.LastIndex(location, "/")+1], "") {
		if err != nil {
			return nil, err
		}
		if versionhint.IsMetadataFile(file.Path) && numberOf(file.Path) > after {
			later = append(later, file.Path)
		}
	}
	slices.SortFunc(later, func(a, b string) int { return cmp.Compare(numberOf(b), numberOf(a)) })
	return later, nil
}

// lastProven passes over files that cannot be read, and those of another table: a dropped one may have left them in the folder.
func (e *Engine) lastProven(ctx context.Context, key backend.Key, newestFirst []string, id uuid.UUID) *backend.Table {
	for _, location := range newestFirst {
		witness, err := metadata.ReadTable(ctx, e.Files, location)
		if err != nil || witness.TableUUID() != id {
			continue
		}
		log := metadata.PreviousLocations(witness)
		if len(log) == 0 {
			continue
		}
		proven := backend.Pointer{Format: backend.IcebergTable, Location: log[len(log)-1]}
		if meta, err := e.ReadTable(ctx, key, proven); err == nil && meta.TableUUID() == id {
			return &backend.Table{Metadata: meta, Location: proven.Location, Access: backend.Access{Files: e.Files}}
		}
	}
	return nil
}
