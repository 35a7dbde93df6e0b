// Package server serves any catalog.Catalog as an Iceberg REST catalog.
//
// A Server keeps no state of its own, so replicas can share a backend. Over a federation.Registry it is a
// gateway to many catalogs, with logins ([WithOAuth2], [WithIdentityProvider]), grants ([WithAuthorizer]),
// storage credentials ([WithVendor]) and an audit trail ([WithAudit]).
package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/limit"
	"github.com/lakedial/lakedial/internal/fileio"
)

// Catalogs finds the catalog that a client asks for.
type Catalogs interface {
	// Catalog is called for each request. name is the client's warehouse, which may be empty.
	// It returns ErrNoSuchCatalog for a name that it does not know. The server never closes the result.
	Catalog(ctx context.Context, name string) (catalog.Catalog, error)
}

// ErrNoSuchCatalog has a client told that its warehouse does not exist. It is the same error as package federation's.
var ErrNoSuchCatalog = errs.ErrNoSuchCatalog

// Single serves c, whatever warehouse a client names.
func Single(c catalog.Catalog) Catalogs { return single{c} }

type single struct{ c catalog.Catalog }

func (s single) Catalog(context.Context, string) (catalog.Catalog, error) { return s.c, nil }

// Server is an http.Handler for the paths from /v1 on. Use http.StripPrefix to serve it further down.
type Server struct {
	catalogs Catalogs
	settings
}

// settings is what the options choose. It does not change once New has returned.
type settings struct {
	anonymous       bool
	authenticators  []authenticator
	issuer          *issuer
	needsAuthorizer bool
	authorizer      Authorizer
	vendor          Vendor
	audit           func(context.Context, Decision)

	readOnly         bool
	locations        []string // nil for each catalog's warehouse
	catalogLocations map[string][]string
	maxRequest       int64
	maxDepth         int
	partFiles        int64
	log              *slog.Logger
}

// New returns a server. It fails unless [AllowAnonymous] or a way to authenticate is given.
func New(catalogs Catalogs, opts ...Option) (*Server, error) {
	s := &Server{catalogs, settings{catalogLocations: map[string][]string{}, maxRequest: 16 << 20, maxDepth: limit.Default.Depth.Levels,
		partFiles: defaultPartFiles, log: slog.New(slog.DiscardHandler)}}
	var errs []error
	for _, opt := range opts {
		errs = append(errs, opt(&s.settings))
	}
	switch one, isSingle := catalogs.(single); {
	case catalogs == nil || isSingle && one.c == nil:
		errs = append(errs, errors.New("there is no catalog to serve"))
	case errors.Join(errs...) != nil: // the option that failed may be the one that would seem to be missing
	case s.anonymous && len(s.authenticators) > 0:
		errs = append(errs, errors.New("AllowAnonymous would let everyone past the other authentication; keep one"))
	case !s.anonymous && len(s.authenticators) == 0:
		errs = append(errs, errors.New("no authentication is chosen; pass WithTokens, WithOAuth2, WithIdentityProvider, "+
			"WithAuthenticator, or AllowAnonymous to let anyone in"))
	case s.needsAuthorizer && s.authorizer == nil:
		errs = append(errs, errors.New("whoever logs in could do anything; pass WithAuthorizer"))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, config.Invalid("server: %w", err)
	}
	return s, nil
}

// ServeHTTP answers one request.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c := &call{server: s, w: w, r: r, id: rand.Text()}
	defer func() {
		// iceberg-go's builders trust their input, which here is a stranger's.
		if p := recover(); p != nil {
			c.fail(fmt.Errorf("panic: %v", p))
		}
	}()
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Request-Id", c.id)
	if err := c.serve(); err != nil {
		c.fail(err)
	}
}

func (c *call) serve() error {
	s, ctx := c.server, c.r.Context()
	if s.issuer != nil && c.r.Method == http.MethodPost && strings.HasSuffix(c.r.URL.EscapedPath(), loginPath) {
		return c.login(ctx)
	}
	if err := c.authenticate(); err != nil {
		return err
	}
	endpoint, err := c.match()
	if err != nil {
		return err
	}
	if err := endpoint.rule(ctx, c); err != nil {
		return err
	}
	if c.unconfined, err = s.catalogs.Catalog(ctx, c.warehouse); err != nil {
		return err
	}
	c.allowed = c.allowedLocations()
	c.catalog = confine(c.unconfined, c.allowed)
	if s.offers(c.catalog, endpoint) != nil {
		if err := cmp.Or(c.reach(ctx), s.offers(c.catalog, endpoint)); err != nil {
			return err
		}
	}
	return endpoint.handle(ctx, c)
}

// Option configures New.
type Option func(*settings) error

// needs is an option's error, unless its argument is fit.
func needs(fit bool, complaint string) error {
	if fit {
		return nil
	}
	return errors.New(complaint)
}

// ReadOnly refuses every change, and lists only the endpoints that read.
func ReadOnly() Option {
	return func(s *settings) error {
		s.readOnly = true
		return nil
	}
}

// WithAllowedLocations names the folders in which the server may read and write for its clients, in place of
// each catalog's warehouse. A table that lies elsewhere cannot be created, registered, loaded or purged.
func WithAllowedLocations(folders ...string) Option {
	return func(s *settings) error {
		s.locations = append(s.locations, folders...)
		return checkFolders("WithAllowedLocations", folders)
	}
}

// WithCatalogLocations is WithAllowedLocations for the catalog of one name, and takes its place there. Catalogs
// that share allowed locations have administrators who can reach each other's files.
func WithCatalogLocations(name string, folders ...string) Option {
	return func(s *settings) error {
		s.catalogLocations[name] = append(s.catalogLocations[name], folders...)
		return checkFolders("the catalog "+strconv.Quote(name), folders)
	}
}

func checkFolders(whose string, folders []string) error {
	if len(folders) == 0 || slices.ContainsFunc(folders, func(folder string) bool { return !fileio.IsAbsolute(folder) }) {
		return errors.New(whose + " needs absolute locations, such as s3://bucket/warehouse or /data/warehouse")
	}
	return nil
}

// WithMaxRequestBytes bounds a request's body. The default is 16 MiB.
func WithMaxRequestBytes(n int64) Option {
	return func(s *settings) error {
		s.maxRequest = n
		return needs(n > 0, "WithMaxRequestBytes needs a size above zero")
	}
}

// WithMaxRequestDepth bounds how deeply the JSON of a request may nest. The default is 512 levels, of which a
// struct in a schema takes three.
func WithMaxRequestDepth(levels int) Option {
	return func(s *settings) error {
		s.maxDepth = levels
		return needs(levels > 0, "WithMaxRequestDepth needs a number above zero")
	}
}

// WithLogger receives the causes of the server's own failures, which clients are not told, and at debug
// level the clients' metrics reports. By default nothing is logged.
func WithLogger(logger *slog.Logger) Option {
	return func(s *settings) error {
		s.log = cmp.Or(logger, s.log)
		return nil
	}
}
