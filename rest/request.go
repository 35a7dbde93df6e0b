package rest

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/httpx"
	"github.com/lakedial/lakedial/internal/wire/icebergrest"
)

type reply = httpx.Reply

type request struct {
	route       icebergrest.Route // empty for an address that is not one of the catalog's routes
	method, url string
	header      http.Header
	body        []byte
	// bearer, if set, is used in place of the catalog's, whatever the host.
	bearer   *bearer
	noBearer bool
	secrets  []string
}

// newRequest prepares a request on a route that the server has.
func (c *client) newRequest(ctx context.Context, route icebergrest.Route, t target) (*request, error) {
	s, err := c.connect(ctx)
	if err == nil {
		err = s.require(route)
	}
	if err != nil {
		return nil, err
	}
	r := &request{route: route, method: route.Method(), header: http.Header{}}
	r.url, err = s.url(route, t)
	return r, err
}

// newPost is newRequest with a JSON body.
func newPost[Body any](ctx context.Context, c *client, route icebergrest.Route, t target, body Body) (*request, error) {
	r, err := c.newRequest(ctx, route, t)
	if err == nil {
		r.body, err = json.Marshal(body)
	}
	return r, err
}

// exchange sends a request once. It returns the token that it used, if any. An error that matches
// backend.ErrRefused means that the server did not act on the request.
func (c *client) exchange(caller context.Context, r *request) (_ reply, token *bearerLease, _ error) {
	ctx, cancel := c.web.Bound(caller)
	defer cancel()
	req, token, secrets, err := c.authenticate(ctx, r)
	if err != nil {
		return reply{}, nil, backend.Refused(errs.Tag(errLogin, err))
	}
	got, err := c.web.Exchange(req, secrets)
	if got.Status >= http.StatusMultipleChoices && (got.Status != http.StatusNotModified || req.Header.Get("If-None-Match") == "") {
		err = c.refusal(r, req.URL, got, secrets)
	}
	return got, token, err
}

// authenticate builds the HTTP request. The catalog's own headers and credentials go only to its own origin.
func (c *client) authenticate(ctx context.Context, r *request) (_ *http.Request, token *bearerLease, secrets []string, _ error) {
	req, err := httpx.NewRequest(ctx, r.method, r.url, r.body)
	if err != nil {
		return nil, nil, nil, err
	}
	own := origin(r.url) == origin(c.uri)
	if own {
		maps.Copy(req.Header, c.ownHeader())
		if c.auth.basic != "" {
			req.Header.Set("Authorization", c.auth.basic)
		}
	}
	maps.Copy(req.Header, r.header)
	secrets = slices.Concat(c.auth.secrets, r.secrets)
	if source := c.bearerFor(r); source != nil {
		if token, err = source.Get(ctx); err != nil {
			return nil, nil, nil, err
		}
		req.Header.Set("Authorization", "Bearer "+token.Value)
		secrets = append(secrets, token.Value)
	}
	if own && c.sigV4 != nil {
		keys, err := c.sigV4.sign(req, r.body)
		return req, token, append(secrets, keys...), err
	}
	return req, token, secrets, nil
}

// ownHeader is the block's headers, with the server's once it has given them.
func (c *client) ownHeader() http.Header {
	if s := c.session.Load(); s != nil {
		return s.header
	}
	return c.header
}

// headerSecrets leaves out the two headers that stand for plain settings, which a refusal is likely to be about.
func (c *client) headerSecrets() []string {
	header := c.ownHeader().Clone()
	header.Del(delegationHeader)
	header.Del(projectHeader)
	return httpx.HeaderSecrets(header)
}

func (c *client) bearerFor(r *request) *bearer {
	if r.bearer != nil || r.noBearer || origin(r.url) != origin(c.uri) {
		return r.bearer
	}
	return c.bearer
}
