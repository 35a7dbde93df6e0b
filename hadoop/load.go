package hadoop

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/driver"
	"github.com/lakedial/lakedial/internal/fault"
	"github.com/lakedial/lakedial/internal/files"
	"github.com/lakedial/lakedial/internal/metadata"
	"github.com/lakedial/lakedial/internal/published"
	"github.com/lakedial/lakedial/internal/versions"
	"github.com/lakedial/lakedial/storage"
)

// LoadOption configures LoadTable.
type LoadOption func(*loader)

// WithLatestGuessed loads the highest-numbered metadata file of a folder that a catalog service wrote.
// Only that service knows the current file: the highest may be from a commit that never applied.
func WithLatestGuessed() LoadOption {
	return func(l *loader) { l.guess = true }
}

// LoadTable reads a table with no catalog. location is its folder, or a metadata file, whose name must end in
// .json or .json.gz. The table is read-only, and its Refresh looks at location again.
func LoadTable(ctx context.Context, store *storage.Store, location string, opts ...LoadOption) (*table.Table, error) {
	if store == nil {
		return nil, fmt.Errorf("load table: %w: the store is nil; storage.Open makes one, also with no properties", iceberg.ErrInvalidArgument)
	}
	l := &loader{files: (*files.Store)(store).ReadOnly()}
	for _, opt := range opts {
		opt(l)
	}
	var err error
	if l.location, err = l.files.Root(location); err != nil {
		return nil, fmt.Errorf("load table: %w", err)
	}
	return l.LoadTable(ctx, nil)
}

// loader is the table.CatalogIO of a table that has no catalog.
type loader struct {
	files    *files.Store
	location string
	guess    bool
}

func (l *loader) LoadTable(ctx context.Context, _ table.Identifier) (*table.Table, error) {
	p, meta, err := metadata.Follow(ctx, func() (driver.Pointer, error) {
		file, err := l.currentFile(ctx)
		return driver.Pointer{Location: file}, err
	}, func(p driver.Pointer) (*metadata.Document, error) {
		return metadata.ReadTable(ctx, l.files, p.Location)
	})
	if err != nil {
		return nil, fmt.Errorf("load table: %w", err)
	}
	return table.New(table.Identifier{path.Base(meta.Location())}, meta, p.Location, published.Storage(l.files, meta).IO, l), nil
}

func (l *loader) CommitTable(context.Context, table.Identifier, []table.Requirement, []table.Update) (table.Metadata, string, error) {
	return nil, "", fault.Errorf(fault.ErrReadOnly, "a table that was loaded by its location is read-only; open its catalog to change it")
}

func (l *loader) currentFile(ctx context.Context) (string, error) {
	if path.Ext(l.location) == ".json" || versions.IsMetadataFile(l.location) {
		return l.location, nil
	}
	dir := versions.Of(l.files, l.location)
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
	if !l.guess {
		return "", fmt.Errorf("%w: a catalog service wrote %s, and only it knows the current file; open that catalog, name a file such as %s, or pass WithLatestGuessed",
			ice.ErrNoSuchTable, l.location, highest)
	}
	for _, other := range candidates {
		if other != highest && metadata.Number(other) == metadata.Number(highest) {
			return "", fmt.Errorf("%s and %s have the same number; name the one to load", other, highest)
		}
	}
	return highest, nil
}
