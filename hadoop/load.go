package hadoop

import (
	"context"
	"fmt"
	"path"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/storage"
)

// LoadOption configures LoadTable.
type LoadOption func(*loader)

// WithLatestGuessed loads the highest-numbered metadata file of a folder that a catalog service wrote.
// Only that service knows the current file: the highest may be from a commit that never applied.
func WithLatestGuessed() LoadOption {
	return func(l *loader) { l.location.Guess = true }
}

// LoadTable reads a table with no catalog. location is its folder, or a metadata file, whose name must end in
// .json or .json.gz. The table is read-only, and its Refresh looks at location again.
func LoadTable(ctx context.Context, store *storage.Store, location string, opts ...LoadOption) (*table.Table, error) {
	if store == nil {
		return nil, fmt.Errorf("load table: %w: the store is nil; storage.Open makes one, also with no properties",
			iceberg.ErrInvalidArgument)
	}
	l := &loader{backend.Location{Files: (*fileio.FileSystem)(store).ReadOnly()}}
	for _, opt := range opts {
		opt(l)
	}
	var err error
	if l.location.Path, err = l.location.Files.Root(location); err != nil {
		return nil, fmt.Errorf("load table: %w", err)
	}
	return l.LoadTable(ctx, nil)
}

// loader is the table.CatalogIO of a table that has no catalog.
type loader struct{ location backend.Location }

func (l *loader) LoadTable(ctx context.Context, _ table.Identifier) (*table.Table, error) {
	t, err := l.location.Load(ctx)
	if err != nil {
		return nil, fmt.Errorf("load table: %w", err)
	}
	return table.New(table.Identifier{path.Base(t.Metadata.Location())}, t.Metadata, t.Location, t.Files.IO, l), nil
}

func (l *loader) CommitTable(context.Context, table.Identifier, []table.Requirement, []table.Update) (table.Metadata, string, error) {
	return nil, "", errs.Errorf(errs.ErrReadOnly, "a table that was loaded by its location is read-only; open its catalog to change it")
}
