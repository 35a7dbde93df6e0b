// Package federation holds many named catalogs in one process. It keeps only their definitions, and copies no
// metadata: each source stays the owner.
//
// A catalog opens on first use, is closed when it has been idle, and opens again on the next call. Callers do not
// notice: the catalogs and the tables that they hold keep working. Import the drivers and the stores that the
// definitions need, as for [catalog.Open].
package federation

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/core"
	"github.com/lakedial/lakedial/internal/wire/dorissql"
)

// Match these with errors.Is. A catalog that cannot be reached gives [catalog.ErrUnavailable], and none of these.
var (
	// ErrNoSuchCatalog means that no definition has the name, or that the one which is held has been dropped.
	ErrNoSuchCatalog = errs.ErrNoSuchCatalog
	// ErrCatalogAlreadyExists means that the name is taken.
	ErrCatalogAlreadyExists = errors.New("catalog already exists")
	// ErrDisabled means that the catalog, or the whole registry, has been disabled.
	ErrDisabled = errs.ErrDisabled
)

var errClosed = errs.Errorf(catalog.ErrClosed, "the registry is closed")

// Registry is safe for concurrent use. Give it to rest/server to serve all of its catalogs at one endpoint.
type Registry struct {
	settings
	store store

	closed      atomic.Bool
	storeFailed atomic.Int64 // when, in Unix nanoseconds

	mu      sync.Mutex // guards these and each slot. Nothing waits while it is held.
	whole   record     // the registry's own
	slots   map[string]*slot
	named   map[string]*slot // as last seen, for when the store cannot be asked
	running map[*instance]bool
}

// String shows no definition, and so no secret.
func (r *Registry) String() string { return "registry of catalogs" }

// New returns a registry, whose definitions are in memory unless an option gives a store. ctx bounds only
// the opening of that store. No catalog is opened.
func New(ctx context.Context, opts ...Option) (*Registry, error) {
	r := &Registry{slots: map[string]*slot{}, named: map[string]*slot{}, running: map[*instance]bool{}}
	var err error
	if r.settings, err = newSettings(opts); err == nil {
		r.store, err = r.openStore(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("open the registry: %w", err)
	}
	return r, nil
}

// Catalog returns a catalog by its exact name, and makes no request to it. The registry owns it: its Close does nothing.
// It follows that definition through Alter, and gives [ErrNoSuchCatalog] after Drop, even if the name is used again.
func (r *Registry) Catalog(ctx context.Context, name string) (catalog.Catalog, error) {
	s, err := r.find(ctx, name)
	if err != nil {
		return nil, failed("look up", name, err)
	}
	return core.New(s), nil
}

// Resolve takes catalog.namespace.table, whose namespace may have several levels. A level that holds a dot, a space or
// a quote goes in backticks or double quotes, in which that quote is doubled. It does not check that the table exists.
func (r *Registry) Resolve(ctx context.Context, name string) (catalog.Catalog, catalog.Identifier, error) {
	levels, err := dorissql.SplitName(name)
	if err == nil && len(levels) < 3 {
		err = errors.New("it needs a catalog, a namespace and a table, with dots between them")
	}
	if err != nil {
		return nil, nil, errs.Errorf(catalog.ErrInvalidIdentifier, "resolve %q: %w", name, err)
	}
	c, err := r.Catalog(ctx, levels[0])
	if err != nil {
		return nil, nil, err
	}
	return c, levels[1:], nil
}

// Close closes every catalog, which waits for the changes that are under way. It may be called more than once.
func (r *Registry) Close() error {
	r.mu.Lock()
	r.closed.Store(true)
	running := slices.Collect(maps.Keys(r.running))
	r.mu.Unlock()
	errs := make([]error, len(running))
	var closing sync.WaitGroup
	for i, in := range running {
		closing.Go(func() { errs[i] = r.shut(in) })
	}
	closing.Wait()
	return errors.Join(append(errs, r.store.close())...)
}

// admit lets a call begin.
func (r *Registry) admit(ctx context.Context) error {
	if r.closed.Load() {
		return errClosed
	}
	return ctx.Err()
}

func failed(verb, name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s catalog %q: %w", verb, name, err)
}
