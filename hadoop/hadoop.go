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
	"sync/atomic"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/fileio"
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
