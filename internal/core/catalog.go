// Package core is an open catalog: what lies between the interface of package catalog and a backend.
//
// An Instance is one opening of a backend, with its storage, its caches and its rules for names. A Catalog is the one
// implementation of the public interface. For each call it acquires an instance from its Source, which is that instance itself
// or a registry that opens and closes instances as it likes. Every call then goes through Instance.run: admission, a span,
// and an error that says what was tried.
//
// The library's own packages reach the Catalog behind a public one with Of, and the one behind a loaded table with HandleOf.
package core

import (
	"context"
	"errors"
	"fmt"
	"maps"

	ice "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/cache"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/fileio"
)

// Identifier is the levels of a namespace, followed by a name if it identifies a table or a view.
type Identifier = table.Identifier

// Source lends a Catalog its instances.
type Source interface {
	// Acquire returns an instance that stays open until release is called.
	Acquire(ctx context.Context) (in *Instance, release func(), err error)
	// Opened returns nil while there is no instance. It does not count as a use.
	Opened() *Instance
	Name() string
	Backend() string
	Properties() map[string]string
	Supports(Feature) bool
	Close() error
}

// Catalog implements catalog.Catalog, which documents its methods.
type Catalog struct{ source Source }

// New returns the catalog of a source.
func New(source Source) *Catalog { return &Catalog{source} }

// Provider is embedded in catalog.Catalog. Go promotes its method through any wrapper that embeds one.
type Provider interface{ core() *Catalog }

func (c *Catalog) core() *Catalog { return c }

// Of returns the catalog that p is, or that it embeds now. It refuses a wrapper whose properties show that its calls go elsewhere.
func Of(p Provider) (c *Catalog, err error) {
	defer func() {
		if recover() != nil { // Go has no other way to tell that the embedded interface is nil
			err = errs.Errorf(errors.ErrUnsupported, "a wrapper must embed the catalog that it wraps, and this one embeds nil")
		}
	}()
	c = p.core()
	if wrapper, ok := p.(interface{ Properties() map[string]string }); ok && p != Provider(c) {
		embedded := c.source.Properties()
		for key, shown := range wrapper.Properties() {
			if value, has := embedded[key]; has && value != shown {
				return nil, errs.Errorf(errors.ErrUnsupported,
					"a wrapper must embed the catalog that it wraps, and its %s is another's", key)
			}
		}
	}
	return c, nil
}

// Confined returns a view of the catalog that touches no file outside the folders, and nor do the tables that it loads.
// It always asks the backend, whatever a ttl-second allows.
func (c *Catalog) Confined(folders fileio.Folders) *Catalog {
	return New(confinedSource{c.source, folders})
}

type confinedSource struct {
	Source
	folders fileio.Folders
}

func (s confinedSource) Acquire(ctx context.Context) (*Instance, func(), error) {
	in, release, err := s.Source.Acquire(ctx)
	if err != nil {
		return nil, nil, err
	}
	if in, err = in.confined(s.folders); err != nil {
		release()
	}
	return in, release, err
}

// String keeps fmt from printing the source, which has the secrets.
func (c *Catalog) String() string { return fmt.Sprintf("catalog %q", c.Name()) }

func (c *Catalog) Name() string                  { return c.source.Name() }
func (c *Catalog) CatalogType() ice.Type         { return backend.CatalogType(c.source.Backend()) }
func (c *Catalog) Properties() map[string]string { return maps.Clone(c.source.Properties()) }
func (c *Catalog) Supports(f Feature) bool       { return c.source.Supports(f) }
func (c *Catalog) Close() error                  { return c.source.Close() }

func (c *Catalog) Ping(ctx context.Context) error {
	return c.do(ctx, reads("Ping", "ping"), nil, func(ctx context.Context, in *Instance) error { return in.ping(ctx) })
}

func (c *Catalog) Invalidate(id Identifier) {
	if in := c.source.Opened(); in != nil {
		in.Invalidate(id)
	}
}

func (c *Catalog) CacheStats() []cache.Stats {
	if in := c.source.Opened(); in != nil {
		return in.caches.Stats()
	}
	return nil
}
