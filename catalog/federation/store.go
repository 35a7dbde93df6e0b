package federation

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"sync"

	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/sqldb"
)

// store holds the records, and returns them by their ids.
type store interface {
	// get returns the record whose column has the value, and the registry's own, as far as they exist.
	get(ctx context.Context, by column, value string) (map[string]record, error)
	all(ctx context.Context) (map[string]record, error)
	// swap replaces the version base of a record, or creates it if base is 0. It gives errs.ErrConflict if that is not the
	// version, and ErrCatalogAlreadyExists if the name is taken. Any error that is not marked by errs.Refused leaves the outcome open.
	swap(ctx context.Context, base int64, next record) error
	// remove is swap for nothing.
	remove(ctx context.Context, base record) error
	close() error
}

type column string

const (
	byName column = "name"
	byID   column = "id"
)

func (r *Registry) openStore(ctx context.Context) (store, error) {
	if r.openPool == nil {
		return &memory{records: map[string]record{}, ids: map[string]string{}}, nil
	}
	pool, err := r.openPool(r.log)
	if err != nil {
		return nil, err
	}
	return openDatabase(ctx, pool)
}

// memory is the store of one registry.
type memory struct {
	mu      sync.Mutex
	records map[string]record
	ids     map[string]string // by name
}

func (m *memory) get(_ context.Context, by column, value string) (map[string]record, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if by == byName {
		value = m.ids[value]
	}
	found := map[string]record{}
	for _, id := range []string{value, wholeID} {
		if c, ok := m.records[id]; ok {
			found[id] = c
		}
	}
	return found, nil
}

func (m *memory) all(context.Context) (map[string]record, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.records), nil
}

func (m *memory) swap(_ context.Context, base int64, next record) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	old, exists := m.records[next.ID]
	switch holder, taken := m.ids[next.Name]; {
	case old.Version != base:
		return errs.Refused(errs.ErrConflict)
	case taken && holder != next.ID:
		return errs.Refused(ErrCatalogAlreadyExists)
	case exists:
		delete(m.ids, old.Name)
	}
	m.records[next.ID], m.ids[next.Name] = next, next.ID
	return nil
}

func (m *memory) remove(_ context.Context, base record) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.records[base.ID].Version != base.Version {
		return errs.Refused(errs.ErrConflict)
	}
	delete(m.records, base.ID)
	delete(m.ids, base.Name)
	return nil
}

func (*memory) close() error { return nil }

const (
	storeTable       = "lakedial_catalogs"
	storeConnections = 10
	selectRows       = "SELECT id, name, version, definition FROM " + storeTable
)

var storeAdvice = sqldb.Advice{URL: "the store's URL", Tables: storeTable}

// database is the store that registries share.
type database struct{ pool *sqldb.Pool }

// openDatabase looks before it creates, since most users may not create. Another process may create the table first.
func openDatabase(ctx context.Context, pool *sqldb.Pool) (store, error) {
	err := pool.Read(ctx, func(ctx context.Context, db sqldb.Session) error {
		if _, err := db.Columns(ctx, storeTable); pool.Diagnose(err) != sqldb.MissingTable {
			return err
		}
		failure := db.Exec(ctx,
			"CREATE TABLE IF NOT EXISTS "+storeTable+" (id VARCHAR(36) NOT NULL PRIMARY KEY, name VARCHAR(128) NOT NULL UNIQUE, "+
				"version BIGINT NOT NULL, definition "+pool.LongText+" NOT NULL)"+pool.TableOptions)
		if _, err := db.Columns(ctx, storeTable); err != nil {
			return cmp.Or(failure, err)
		}
		return nil
	})
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	return database{pool}, nil
}

type row struct {
	ID, Name, Definition string
	Version              int64
}

func (r row) record() record {
	c := record{ID: r.ID, Name: r.Name, Version: r.Version}
	switch err := json.Unmarshal([]byte(r.Definition), &c.body); {
	case c.Format > storeFormat:
		c.body, c.err = body{}, config.Invalid("its row in %s has format %d, which only a later release of this library reads", storeTable,
			c.Format)
	case err != nil || c.Format < 1:
		c.body, c.err = body{}, config.Invalid("its row in %s is damaged; drop the catalog and create it again", storeTable)
	}
	return c
}

func byIDs(rows []row, err error) (map[string]record, error) {
	records := map[string]record{}
	for _, r := range rows {
		records[r.ID] = r.record()
	}
	return records, cmp.Or(err, records[wholeID].err)
}

func (d database) get(ctx context.Context, by column, value string) (map[string]record, error) {
	return byIDs(sqldb.Select[row](ctx, d.pool, fmt.Sprintf("%s WHERE %s = ? OR id = ?", selectRows, by), value, wholeID))
}

func (d database) all(ctx context.Context) (map[string]record, error) {
	return byIDs(sqldb.Select[row](ctx, d.pool, selectRows))
}

func (d database) swap(ctx context.Context, base int64, next record) error {
	text, err := json.Marshal(next.body)
	if err != nil {
		return errs.Refused(err)
	}
	err = d.pool.Transact(ctx, func(ctx context.Context, db sqldb.Session) error {
		if base == 0 {
			return db.Exec(ctx, "INSERT INTO "+storeTable+" (id, name, version, definition) VALUES (?, ?, ?, ?)", next.ID, next.Name,
				next.Version, string(text))
		}
		return db.ChangeOne(ctx, "UPDATE "+storeTable+" SET name = ?, version = ?, definition = ? WHERE id = ? AND version = ?", next.Name,
			next.Version, string(text), next.ID, base)
	})
	switch {
	case d.pool.Diagnose(err) != sqldb.DuplicateKey:
		return err
	case next.ID == wholeID:
		return errs.Refused(errs.ErrConflict)
	}
	return errs.Refused(ErrCatalogAlreadyExists)
}

func (d database) remove(ctx context.Context, base record) error {
	return d.pool.Transact(ctx, func(ctx context.Context, db sqldb.Session) error {
		return db.ChangeOne(ctx, "DELETE FROM "+storeTable+" WHERE id = ? AND version = ?", base.ID, base.Version)
	})
}

func (d database) close() error { return d.pool.Close() }
