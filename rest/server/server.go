// Package server serves any catalog.Catalog as an Iceberg REST catalog.
//
// A Server keeps no state of its own, so replicas can share a backend. Clients reach the tables' files with
// their own storage credentials.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"

	ice "github.com/apache/iceberg-go/catalog"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/cache"
	"github.com/lakedial/lakedial/internal/files"
	"github.com/lakedial/lakedial/internal/props"
)

// Catalogs finds the catalog that a client asks for.
type Catalogs interface {
	// Catalog is called for each request. name is the client's warehouse, which may be empty.
	// It returns ErrNoSuchCatalog for a name that it does not know. The server never closes the result.
	Catalog(ctx context.Context, name string) (catalog.Catalog, error)
}

// ErrNoSuchCatalog is iceberg-go's ErrCatalogNotFound. A client is told that its warehouse does not exist.
var ErrNoSuchCatalog = ice.ErrCatalogNotFound

// Single serves c, whatever warehouse a client names.
func Single(c catalog.Catalog) Catalogs { return single{c} }

type single struct{ c catalog.Catalog }

func (s single) Catalog(context.Context, string) (catalog.Catalog, error) { return s.c, nil }

// Server is an http.Handler for the paths from /v1 on. Use http.StripPrefix to serve it further down.
type Server struct {
	catalogs Catalogs

	anonymous      bool
	authenticators []authenticator
	readOnly       bool
	locations      []string // nil for each catalog's warehouse
	maxRequest     int64
	log            *slog.Logger
}

// New returns a server. It fails unless [AllowAnonymous], [WithTokens] or [WithAuthenticator] is given.
func New(catalogs Catalogs, opts ...Option) (*Server, error) {
	s := &Server{catalogs: catalogs, maxRequest: 16 << 20, log: slog.New(slog.DiscardHandler)}
	var errs []error
	for _, opt := range opts {
		errs = append(errs, opt(s))
	}
	switch one, isSingle := catalogs.(single); {
	case catalogs == nil || isSingle && one.c == nil:
		errs = append(errs, errors.New("there is no catalog to serve"))
	case s.anonymous && len(s.authenticators) > 0:
		errs = append(errs, errors.New("AllowAnonymous would let everyone past the other authentication; keep one"))
	case !s.anonymous && len(s.authenticators) == 0:
		errs = append(errs, errors.New("no authentication is chosen; pass WithTokens, WithAuthenticator, or AllowAnonymous to let anyone in"))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, props.Invalid("server: %w", err)
	}
	return s, nil
}

// ServeHTTP answers one request.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c := &call{server: s, w: w, r: r}
	defer func() {
		// iceberg-go's builders trust their input, which here is a stranger's.
		if p := recover(); p != nil {
			c.fail(fmt.Errorf("panic: %v", p))
		}
	}()
	w.Header().Set("Cache-Control", "no-store")
	if err := c.serve(); err != nil {
		c.fail(err)
	}
}

func (c *call) serve() (err error) {
	s, ctx := c.server, c.r.Context()
	if c.principal, err = s.authenticate(c.r); err != nil {
		return err
	}
	name, endpoint, err := c.match()
	if err != nil {
		return err
	}
	if c.catalog, err = s.catalogs.Catalog(ctx, name); err != nil {
		return err
	}
	if err := s.offers(c.catalog, endpoint); err != nil {
		return err
	}
	// A client finds out what became of its commit by loading the table, so an old answer could make it delete live files.
	return endpoint.handle(files.Confine(cache.Asking(ctx), s.allowedIn(c.catalog)), c)
}

func (s *Server) allowedIn(c catalog.Catalog) []string {
	if s.locations != nil {
		return s.locations
	}
	if warehouse := c.Properties()["warehouse"]; files.IsAbsolute(warehouse) {
		return []string{warehouse}
	}
	return nil
}
