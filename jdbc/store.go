package jdbc

import (
	"context"
	"sync/atomic"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/sqldb"
)

// store is a backend.PointerStore. The database's collation may ignore case and final spaces, so each row that a
// query returns is compared again here.
type store struct {
	driverConfig
	env  backend.Env
	pool *sqldb.Pool

	connecting chan struct{}
	connected  atomic.Bool
	hasTypes   atomic.Bool // the layout is V1
}

var _ backend.AtomicStore = (*store)(nil)

func open(c driverConfig, env backend.Env) (backend.PointerStore, error) {
	p, err := c.source.Open(sqldb.Options{ReadOnly: env.ReadOnly, Size: c.poolSize, Logger: env.Logger})
	if err != nil {
		return nil, err
	}
	s := &store{driverConfig: c, env: env, pool: p, connecting: make(chan struct{}, 1)}
	s.hasTypes.Store(c.layout != "V0")
	return s, nil
}

// Features implements backend.Service.
func (s *store) Features() backend.Features {
	return backend.Features{
		NestedNamespaces: true, NamespaceProperties: true, Rename: true, Register: true, Drop: true, Purge: true, StagedCreate: true, MultiTableCommit: true,
		MayFoldCase: s.pool.MayFoldCase(),
		Views:       s.hasTypes.Load(), ViewsAdvice: "set " + layoutKey.Name + "=V1 to add the column that they need",
	}
}

// Ping implements backend.Service.
func (s *store) Ping(ctx context.Context) error {
	if err := s.Connect(ctx); err != nil {
		return err
	}
	return s.pool.Read(ctx, func(ctx context.Context, db sqldb.Session) error {
		_, err := db.Columns(ctx, "iceberg_tables")
		return err
	})
}

// Close implements backend.Service.
func (s *store) Close() error { return s.pool.Close() }
