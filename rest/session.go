package rest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/httpx"
	"github.com/lakedial/lakedial/internal/wire/icebergrest"
)

// session is what the server's config reply settles.
type session struct {
	uri, base  string // base ends with the prefix
	separator  string
	settings   map[string]string
	header     http.Header
	routes     map[icebergrest.Route]bool
	lacks      []string
	idempotent bool
}

var (
	// assumedRoutes is what the specification says of a server that lists none.
	assumedRoutes = []icebergrest.Route{
		icebergrest.ListNamespaces, icebergrest.CreateNamespace, icebergrest.LoadNamespace, icebergrest.DropNamespace, icebergrest.UpdateNamespace,
		icebergrest.ListTables, icebergrest.CreateTable, icebergrest.LoadTable, icebergrest.CommitTable, icebergrest.DropTable, icebergrest.RegisterTable,
		icebergrest.ReportMetrics, icebergrest.RenameTable, icebergrest.CommitTransaction,
	}
	viewRoutes = []icebergrest.Route{icebergrest.ListViews, icebergrest.CreateView, icebergrest.LoadView, icebergrest.UpdateView, icebergrest.DropView, icebergrest.RenameView}
)

func (c *client) newSession(reply icebergrest.ConfigReply) *session {
	s := &session{uri: c.uri, settings: map[string]string{}, header: http.Header{}, routes: map[icebergrest.Route]bool{}, idempotent: reply.IdempotencyKeyLifetime != ""}
	maps.Copy(s.settings, reply.Defaults)
	maps.Copy(s.settings, c.negotiable)
	maps.Copy(s.settings, reply.Overrides)
	httpx.AddHeaders(s.header, reply.Defaults)
	maps.Copy(s.header, c.header)
	httpx.AddHeaders(s.header, reply.Overrides)

	if moved, err := parseURI(reply.Overrides["uri"]); err == nil && origin(moved) == origin(c.uri) {
		s.uri = moved
	} else if err == nil {
		c.env.Logger.Warn("the server asks to be reached at another host; our credentials stay with the configured one", "asked", origin(moved))
	}
	s.base = strings.TrimSuffix(s.uri+"/v1/"+escapePath(strings.Trim(s.settings["prefix"], "/")), "/")
	separator, _ := url.PathUnescape(s.settings[separatorKey.Name])
	s.separator = cmp.Or(separator, icebergrest.Separator)
	s.lacks = slices.Concat(c.vendor.lacks, strings.Split(s.settings[icebergrest.LacksKey], ","))

	routes := reply.Endpoints
	if len(routes) == 0 {
		if routes = assumedRoutes; s.isOn(legacyViewsKey.Name) {
			routes = slices.Concat(routes, viewRoutes)
		}
	}
	for _, route := range routes {
		s.routes[normalRoute(route)] = !slices.Contains(c.vendor.never, normalRoute(route))
	}
	return s
}

// normalRoute allows for a server that leaves out the first slash.
func normalRoute(route icebergrest.Route) icebergrest.Route {
	method, path, _ := strings.Cut(strings.TrimSpace(string(route)), " ")
	return icebergrest.Route(strings.ToUpper(method) + " /" + strings.TrimLeft(path, " /"))
}

func (s *session) isOn(setting string) bool { return strings.EqualFold(s.settings[setting], "true") }

// isOurs holds for a lakedial server that checks a commit's base, and stores a mirror's mark with its entry.
func (s *session) isOurs() bool { return s.isOn(icebergrest.PinsKey) || s.isOn(icebergrest.BaseKey) }

// Connect implements backend.Service.
func (c *client) Connect(ctx context.Context) error {
	_, err := c.connect(ctx)
	return err
}

func (c *client) connect(ctx context.Context) (*session, error) {
	if s := c.session.Load(); s != nil {
		return s, nil
	}
	select {
	case c.connecting <- struct{}{}:
		defer func() { <-c.connecting }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if c.session.Load() == nil {
		reply, err := c.fetchConfig(ctx)
		if err != nil {
			return nil, err
		}
		c.session.Store(c.newSession(reply))
	}
	return c.session.Load(), nil
}

func (c *client) fetchConfig(ctx context.Context) (reply icebergrest.ConfigReply, _ error) {
	query := url.Values{}
	if c.warehouse != "" {
		query.Set("warehouse", c.warehouse)
	}
	probe := http.Header{icebergrest.BaseHeader: {"probe"}, icebergrest.MarkHeader: {"probe"}} // see icebergrest.PinsKey
	_, err := c.read(ctx, &request{route: icebergrest.Config, method: http.MethodGet, url: withQuery(c.uri+"/v1/config", query), header: probe}, &reply)
	if refused, ok := errors.AsType[*Error](err); ok && !errors.Is(err, errLogin) && (refused.Status == http.StatusNotFound || refused.Status == http.StatusBadRequest) {
		return reply, config.Invalid("check warehouse, and that %s is the address before /v1/config: %w", uriKey.Name, refused)
	}
	return reply, err
}

// Ping implements backend.Service. Many servers give their config to anyone, so it also asks for a namespace.
func (c *client) Ping(ctx context.Context) error {
	s, err := c.connect(ctx)
	if err != nil {
		return err
	}
	if !s.routes[icebergrest.ListNamespaces] {
		_, err := c.fetchConfig(ctx)
		return err
	}
	err = c.get(ctx, icebergrest.ListNamespaces, target{query: url.Values{"pageToken": {""}, "pageSize": {"1"}}}, new(icebergrest.Page))
	if errors.Is(err, errs.ErrPermissionDenied) { // an identity may be allowed its own tables, and no listing
		c.env.Logger.WarnContext(ctx, "the server denies this identity a listing of namespaces", "error", err)
		return nil
	}
	return err
}

// Features implements backend.Service.
func (c *client) Features() backend.Features {
	s := c.session.Load()
	if s == nil {
		s = c.newSession(icebergrest.ConfigReply{})
	}
	has := func(ability string) bool { return !slices.Contains(s.lacks, ability) }
	return backend.Features{
		NestedNamespaces: has(icebergrest.LacksNesting), NamespaceProperties: s.routes[icebergrest.UpdateNamespace],
		Rename: s.routes[icebergrest.RenameTable], Register: s.routes[icebergrest.RegisterTable], MultiTableCommit: s.routes[icebergrest.CommitTransaction],
		Drop: s.routes[icebergrest.DropTable] && has(icebergrest.LacksDrop), Purge: s.routes[icebergrest.DropTable] && has(icebergrest.LacksPurge),
		StagedCreate: s.routes[icebergrest.CreateTable] && has(icebergrest.LacksStaging), ReadOnly: s.isReadOnly(),
		Views:       c.views && s.routes[icebergrest.LoadView],
		ViewsAdvice: fmt.Sprintf("they need %s, and a server that lists their endpoints or else %s=true", viewsKey.Name, legacyViewsKey.Name),
	}
}

func (s *session) isReadOnly() bool {
	return !s.routes[icebergrest.CommitTable] && !s.routes[icebergrest.CreateTable] && !s.routes[icebergrest.CreateNamespace]
}

// require fails for a route that the server does not have.
func (s *session) require(route icebergrest.Route) error {
	switch {
	case s.routes[route], route == icebergrest.Notify:
		return nil
	case s.isReadOnly() && route.Method() != http.MethodGet:
		return errs.Errorf(errors.ErrUnsupported, "the server is %w", errs.ErrReadOnly)
	}
	return errs.Errorf(errors.ErrUnsupported, "the server does not offer %s", route)
}
