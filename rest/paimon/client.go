package paimon

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"iter"
	"maps"
	"net/http"
	"strings"

	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"

	"github.com/lakedial/lakedial/internal/auth/aliyun"
	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/base/credential"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/httpx"
)

// The settings of a server's config that matter to a reader.
const (
	prefixSetting    = "prefix"
	dataTokenSetting = "data-token.enabled" //nolint:gosec // a name
)

// client is a paimon.Source.
type client struct {
	driverConfig
	*httpx.Client
	env     backend.Env
	first   httpx.Service // as it is before the server's config
	session credential.Source[*session]
}

// session is what the server's config settles.
type session struct {
	httpx.Service
	dataTokens bool
}

func open(config driverConfig, env backend.Env) *client {
	c := &client{driverConfig: config, Client: httpx.NewClient(config.requests, env.HTTPClient, env.KeepFilesOpen), env: env}
	c.first = httpx.Service{Client: c.Client, URI: c.uri + "/v1", Header: c.header, Explain: explain, Advice: "check " + providerKey.Name + " and " + tokenKey.Name}
	if c.dlf != nil {
		c.first.Authorize, c.first.Advice = c.dlf.authorizer(c.Client, c.uri), c.dlf.advice
	} else if tokens := httpx.Tokens(env.Token, c.token); tokens != nil {
		c.first.Authorize = httpx.Bearer(tokens)
	}
	c.session.Fetch, c.session.Unrecorded = c.negotiate, true
	return c
}

// errNoSnapshot is how a server says that nothing has been written to a table.
var errNoSnapshot = errors.New("no snapshot")

func explain(body []byte) *httpx.Refusal {
	var problem struct {
		Message, ResourceType string
		Code                  json.RawMessage // Paimon's is the status, and that of Aliyun's gateway a word
	}
	if _ = json.Unmarshal(body, &problem); problem.Message == "" && problem.Code == nil { // whatever fits is taken
		return nil
	}
	r := &httpx.Refusal{Code: problem.ResourceType, Message: problem.Message}
	if string(problem.Code) == "404" || problem.Code == nil {
		r.Identity = map[string]error{"DATABASE": ice.ErrNoSuchNamespace, "TABLE": ice.ErrNoSuchTable, "BRANCH": ice.ErrNoSuchTable, "SNAPSHOT": errNoSnapshot, "TAG": fs.ErrNotExist}[strings.ToUpper(r.Code)]
	} else if json.Unmarshal(problem.Code, &r.Code) == nil && (strings.Contains(r.Code, "Signature") || strings.Contains(r.Code, "AccessKey") || strings.Contains(r.Code, "SecurityToken")) {
		r.Identity = errs.ErrUnauthenticated
	}
	return r
}

func (c *client) negotiate(ctx context.Context, _ *credential.Lease[*session]) (lease credential.Lease[*session], _ error) {
	var reply struct{ Defaults, Overrides map[string]string }
	path := "/config"
	if c.warehouse != "" {
		path += "?warehouse=" + aliyun.Escape(c.warehouse)
	}
	err := c.first.Get(ctx, path, &reply)
	if r, ok := errors.AsType[*httpx.Refusal](err); ok && !errors.Is(err, errs.ErrUnauthenticated) && (r.Status == http.StatusNotFound || r.Status == http.StatusBadRequest) {
		return lease, config.Invalid("check that warehouse is the catalog's name, and that %s is the address before /v1/config: %w", uriKey.Name, r)
	} else if err != nil {
		return lease, err
	}
	s, settings := &session{Service: c.first}, map[string]string{}
	for _, layer := range []map[string]string{reply.Defaults, c.negotiable, reply.Overrides} {
		maps.Copy(settings, layer)
	}
	s.Header = http.Header{}
	httpx.AddHeaders(s.Header, reply.Defaults)
	maps.Copy(s.Header, c.header)
	httpx.AddHeaders(s.Header, reply.Overrides)
	if prefix := settings[prefixSetting]; prefix != "" {
		s.URI += "/" + aliyun.Escape(prefix)
	}
	s.dataTokens = strings.EqualFold(settings[dataTokenSetting], "true")
	return credential.Lease[*session]{Value: s}, nil
}

func (c *client) get(ctx context.Context, path string, into any) error {
	s, err := c.session.Get(ctx)
	if err != nil {
		return err
	}
	return s.Value.Get(ctx, path, into)
}

// page has one of its lists.
type page struct {
	Databases, Tables, Tags []string
	Partitions              []partition
	NextPageToken           string
}

func pages[T any](ctx context.Context, c *client, path string, name func(T) string, pick func(page) []T) iter.Seq2[T, error] {
	return httpx.Pages(name, func(token string) ([]T, string, error) {
		var p page
		query := ""
		if token != "" {
			query = "?pageToken=" + aliyun.Escape(token)
		}
		err := c.get(ctx, path+query, &p)
		return pick(p), p.NextPageToken, err
	})
}

func (c *client) Connect(ctx context.Context) error {
	_, err := c.session.Get(ctx)
	return err
}

func (c *client) Features() backend.Features { return backend.Features{NamespaceProperties: true} }

// Ping asks for a database, since a server may give its config to anyone.
func (c *client) Ping(ctx context.Context) error {
	if err := c.Connect(ctx); err != nil {
		return err
	}
	if err := c.get(ctx, "/databases?maxResults=1", &page{}); !errors.Is(err, errs.ErrPermissionDenied) { // an identity may be allowed its own tables only
		return err
	}
	return nil
}

func (c *client) Databases(ctx context.Context) ([]string, error) {
	return httpx.Collect(pages(ctx, c, "/databases", httpx.Itself, func(p page) []string { return p.Databases }))
}

func databasePath(name string) string { return "/databases/" + aliyun.Escape(name) }

func (c *client) Database(ctx context.Context, name string) (iceberg.Properties, error) {
	var db struct {
		Location, Owner string
		Options         map[string]string
	}
	if err := c.get(ctx, databasePath(name), &db); err != nil {
		return nil, err
	}
	properties := config.Hide(db.Options)
	for key, value := range map[string]string{"location": db.Location, "owner": db.Owner} {
		if value != "" {
			properties[key] = value
		}
	}
	return properties, nil
}

func (c *client) Tables(ctx context.Context, database string) iter.Seq2[string, error] {
	return pages(ctx, c, databasePath(database)+"/tables", httpx.Itself, func(p page) []string { return p.Tables })
}
