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

	"github.com/lakedial/lakedial/internal/driver"
	"github.com/lakedial/lakedial/internal/fault"
	"github.com/lakedial/lakedial/internal/props"
	"github.com/lakedial/lakedial/internal/restapi"
	"github.com/lakedial/lakedial/internal/webapi"
)

// session is what the server's config reply settles.
type session struct {
	uri, base  string // base ends with the prefix
	separator  string
	settings   map[string]string
	header     http.Header
	routes     map[restapi.Route]bool
	lacks      []string
	idempotent bool
}

var (
	// assumedRoutes is what the specification says of a server that lists none.
	assumedRoutes = []restapi.Route{
		restapi.ListNamespaces, restapi.CreateNamespace, restapi.LoadNamespace, restapi.DropNamespace, restapi.UpdateNamespace,
		restapi.ListTables, restapi.CreateTable, restapi.LoadTable, restapi.CommitTable, restapi.DropTable, restapi.RegisterTable,
		restapi.ReportMetrics, restapi.RenameTable, restapi.CommitTransaction,
	}
	viewRoutes = []restapi.Route{restapi.ListViews, restapi.CreateView, restapi.LoadView, restapi.UpdateView, restapi.DropView, restapi.RenameView}
)

func (c *client) newSession(reply restapi.ConfigReply) *session {
	s := &session{uri: c.uri, settings: map[string]string{}, header: http.Header{}, routes: map[restapi.Route]bool{}, idempotent: reply.IdempotencyKeyLifetime != ""}
	maps.Copy(s.settings, reply.Defaults)
	maps.Copy(s.settings, c.negotiable)
	maps.Copy(s.settings, reply.Overrides)
	webapi.AddHeaders(s.header, reply.Defaults)
	maps.Copy(s.header, c.header)
	webapi.AddHeaders(s.header, reply.Overrides)

	if moved, err := parseURI(reply.Overrides["uri"]); err == nil && origin(moved) == origin(c.uri) {
		s.uri = moved
	} else if err == nil {
		c.env.Logger.Warn("the server asks to be reached at another host; our credentials stay with the configured one", "asked", origin(moved))
	}
	s.base = strings.TrimSuffix(s.uri+"/v1/"+escapePath(strings.Trim(s.settings["prefix"], "/")), "/")
	separator, _ := url.PathUnescape(s.settings[separatorKey.Name])
	s.separator = cmp.Or(separator, restapi.Separator)
	s.lacks = slices.Concat(c.vendor.lacks, strings.Split(s.settings[restapi.LacksKey], ","))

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
func normalRoute(route restapi.Route) restapi.Route {
	method, path, _ := strings.Cut(strings.TrimSpace(string(route)), " ")
	return restapi.Route(strings.ToUpper(method) + " /" + strings.TrimLeft(path, " /"))
}

func (s *session) isOn(setting string) bool { return strings.EqualFold(s.settings[setting], "true") }

// Connect implements driver.Service.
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

func (c *client) fetchConfig(ctx context.Context) (reply restapi.ConfigReply, _ error) {
	query := url.Values{}
	if c.warehouse != "" {
		query.Set("warehouse", c.warehouse)
	}
	probe := http.Header{restapi.BaseHeader: {"probe"}, restapi.MarkHeader: {"probe"}} // see restapi.PinsKey
	_, err := c.read(ctx, &request{route: restapi.Config, method: http.MethodGet, url: withQuery(c.uri+"/v1/config", query), header: probe}, &reply)
	if refused, ok := errors.AsType[*Error](err); ok && !errors.Is(err, errLogin) && (refused.Status == http.StatusNotFound || refused.Status == http.StatusBadRequest) {
		return reply, props.Invalid("check warehouse, and that %s is the address before /v1/config: %w", uriKey.Name, refused)
	}
	return reply, err
}

// Ping implements driver.Service. Many servers give their config to anyone, so it also asks for a namespace.
func (c *client) Ping(ctx context.Context) error {
	s, err := c.connect(ctx)
	if err != nil {
		return err
	}
	if !s.routes[restapi.ListNamespaces] {
		_, err := c.fetchConfig(ctx)
		return err
	}
	err = c.get(ctx, restapi.ListNamespaces, target{query: url.Values{"pageToken": {""}, "pageSize": {"1"}}}, new(restapi.Page))
	if errors.Is(err, fault.ErrPermissionDenied) { // an identity may be allowed its own tables, and no listing
		c.env.Logger.WarnContext(ctx, "the server denies this identity a listing of namespaces", "error", err)
		return nil
	}
	return err
}

// Features implements driver.Service.
func (c *client) Features() driver.Features {
	s := c.session.Load()
	if s == nil {
		s = c.newSession(restapi.ConfigReply{})
	}
	has := func(ability string) bool { return !slices.Contains(s.lacks, ability) }
	return driver.Features{
		NestedNamespaces: has(restapi.LacksNesting), NamespaceProperties: s.routes[restapi.UpdateNamespace],
		Rename: s.routes[restapi.RenameTable], Register: s.routes[restapi.RegisterTable], MultiTableCommit: s.routes[restapi.CommitTransaction],
		Drop: s.routes[restapi.DropTable] && has(restapi.LacksDrop), Purge: s.routes[restapi.DropTable] && has(restapi.LacksPurge),
		StagedCreate: s.routes[restapi.CreateTable] && has(restapi.LacksStaging), ReadOnly: s.isReadOnly(),
		Views:       c.views && s.routes[restapi.LoadView],
		ViewsAdvice: fmt.Sprintf("they need %s, and a server that lists their endpoints or else %s=true", viewsKey.Name, legacyViewsKey.Name),
	}
}

func (s *session) isReadOnly() bool {
	return !s.routes[restapi.CommitTable] && !s.routes[restapi.CreateTable] && !s.routes[restapi.CreateNamespace]
}

// require fails for a route that the server does not have.
func (s *session) require(route restapi.Route) error {
	switch {
	case s.routes[route], route == restapi.Notify:
		return nil
	case s.isReadOnly() && route.Method() != http.MethodGet:
		return fault.Errorf(errors.ErrUnsupported, "the server is %w", fault.ErrReadOnly)
	}
	return fault.Errorf(errors.ErrUnsupported, "the server does not offer %s", route)
}
