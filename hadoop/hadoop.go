// Package hadoop links Iceberg's Hadoop catalog into the program: a tree of folders, with no service behind it.
//
//	import _ "github.com/lakedial/lakedial/hadoop"
//
// A commit creates the table's next numbered metadata file, only if that file does not exist. This is safe
// across processes on a local disk, and on an object store that enforces conditional writes; on one that does
// not, writing is refused. Java's writers send no such condition, so they must not share a table on an object store.
//
// [LoadTable] reads a table by its folder or its metadata file, with no catalog.
package hadoop

import (
	"context"
	"fmt"
	"path"
	"slices"
	"sync/atomic"

	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
	"github.com/lakedial/lakedial/internal/format/iceberg/versionhint"
	"github.com/lakedial/lakedial/internal/format/paimon/icebergcompat"
	"github.com/lakedial/lakedial/storage"
)

func init() { backend.Register(backend.Iceberg("hadoop"), configure) }

func configure(b *config.Properties, _ backend.Options) (backend.Opener, error) {
	warehouse, err := backend.RequireWarehouse(b)
	enforces := new(atomic.Bool)
	return backend.Opener{Warehouse: warehouse, InFiles: true, Open: func(env backend.Env) (backend.Service, error) {
		return &store{env: env, files: env.Files, enforces: enforces}, nil
	}}, err
}

// store is a backend.NumberedFolder.
type store struct {
	env   backend.Env
	files *fileio.FileSystem

	enforces *atomic.Bool // the storage has been seen to honour a conditional write
}

var _ backend.NumberedFolder = (*store)(nil)

// Connect implements backend.Service.
func (s *store) Connect(context.Context) error { return nil }

// Features implements backend.Service.
func (s *store) Features() backend.Features {
	return backend.Features{NestedNamespaces: true, Purge: true, StagedCreate: true}
}

// Ping implements backend.Service.
func (s *store) Ping(ctx context.Context) error { return s.files.Probe(ctx, s.env.Warehouse) }

// Close implements backend.Service.
func (s *store) Close() error { return nil }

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
		return nil, fmt.Errorf("load table: %w: the store is nil; storage.Open makes one, also with no properties",
			iceberg.ErrInvalidArgument)
	}
	l := &loader{files: (*fileio.FileSystem)(store).ReadOnly()}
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
	files    *fileio.FileSystem
	location string
	guess    bool
}

func (l *loader) LoadTable(ctx context.Context, _ table.Identifier) (*table.Table, error) {
	p, meta, err := backend.Follow(ctx, func() (backend.Pointer, error) {
		file, err := l.currentFile(ctx)
		return backend.Pointer{Location: file}, err
	}, func(p backend.Pointer) (*metadata.Document, error) {
		return metadata.ReadTable(ctx, l.files, p.Location)
	})
	if err != nil {
		return nil, fmt.Errorf("load table: %w", err)
	}
	return table.New(table.Identifier{path.Base(meta.Location())}, meta, p.Location, icebergcompat.Storage(l.files, meta).IO, l), nil
}

func (l *loader) CommitTable(context.Context, table.Identifier, []table.Requirement, []table.Update) (table.Metadata, string, error) {
	return nil, "", errs.Errorf(errs.ErrReadOnly, "a table that was loaded by its location is read-only; open its catalog to change it")
}

func (l *loader) currentFile(ctx context.Context) (string, error) {
	if path.Ext(l.location) == ".json" || versionhint.IsMetadataFile(l.location) {
		return l.location, nil
	}
	dir := versionhint.Of(l.files, l.location)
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
		return "", fmt.Errorf("%w: a catalog service wrote %s, and only it knows the current file; open that catalog, "+
			"name a file such as %s, or pass WithLatestGuessed",
			ice.ErrNoSuchTable, l.location, highest)
	}
	for _, other := range candidates {
		if other != highest && metadata.Number(other) == metadata.Number(highest) {
			return "", fmt.Errorf("%s and %s have the same number; name the one to load", other, highest)
		}
	}
	return highest, nil
}
