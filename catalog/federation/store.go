package federation

import (
	"context"
	"maps"
	"sync"

	"github.com/lakedial/lakedial/internal/base/errs"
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
