package backend

import (
	"context"
	"fmt"
	"path"
	"slices"

	ice "github.com/apache/iceberg-go/catalog"

	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
	"github.com/lakedial/lakedial/internal/format/iceberg/versionhint"
	"github.com/lakedial/lakedial/internal/format/paimon/icebergcompat"
)

// Location is where an Iceberg table with no catalog is: its folder, or a metadata file.
type Location struct {
	Files *fileio.FileSystem
	Path  string
	// Guess takes the highest-numbered metadata file of a folder that a catalog service wrote.
	Guess bool
}

// IsFile reports whether the path names a metadata file.
func (l Location) IsFile() bool {
	return path.Ext(l.Path) == ".json" || versionhint.IsMetadataFile(l.Path)
}

// Load reads the table's current metadata.
func (l Location) Load(ctx context.Context) (*Table, error) {
	p, meta, err := Follow(ctx, func() (Pointer, error) {
		file, err := l.currentFile(ctx)
		return Pointer{Location: file}, err
	}, func(p Pointer) (*metadata.Document, error) {
		return metadata.ReadTable(ctx, l.Files, p.Location)
	})
	if err != nil {
		return nil, err
	}
	return &Table{Metadata: meta, Location: p.Location, Access: Access{Files: icebergcompat.Storage(l.Files, meta)}}, nil
}

func (l Location) currentFile(ctx context.Context) (string, error) {
	if l.IsFile() {
		return l.Path, nil
	}
	dir := versionhint.Of(l.Files, l.Path)
	if current, err := dir.Current(ctx); err != nil || current.Path != "" {
		return current.Path, err
	}
	candidates, err := dir.Unnumbered(ctx)
	switch {
	case err != nil:
		return "", err
	case len(candidates) == 0:
		return "", fmt.Errorf("%w: %s holds no metadata file", ice.ErrNoSuchTable, dir.Path)
	}
	highest := slices.MaxFunc(candidates, func(a, b string) int { return metadata.Number(a) - metadata.Number(b) })
	if !l.Guess {
		return "", fmt.Errorf("%w: a catalog service wrote %s, and only it knows the current file; open that catalog, "+
			"name a file such as %s, or pass WithLatestGuessed to hadoop.LoadTable", ice.ErrNoSuchTable, l.Path, highest)
	}
	for _, other := range candidates {
		if other != highest && metadata.Number(other) == metadata.Number(highest) {
			return "", fmt.Errorf("%s and %s have the same number; name the one to load", other, highest)
		}
	}
	return highest, nil
}
