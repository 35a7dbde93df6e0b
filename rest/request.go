package rest

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"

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

// call gives a request the protocol's hooks. accept reads a success.
func (c *client) call(r *request, accept func(context.Context, reply) error) httpx.Call {
	return httpx.Call{
		Method: r.method, URL: r.url, Body: r.body, Secrets: slices.Concat(c.auth.secrets, r.secrets),
		Authorize: func(req *http.Request, _ []byte) (httpx.Identity, error) {
			id, err := c.authorize(req, r)
			return id, errs.Tag(errLogin, err)
		},
		Read: func(ctx context.Context, got reply, secrets []string) error {
			unchanged := got.Status == http.StatusNotModified && r.header.Get("If-None-Match") != ""
			if got.Status >= http.StatusMultipleChoices && !unchanged {
				return c.refusal(r, got, secrets)
			}
			return accept(ctx, got)
		},
	}
}

// read sends a request that changes nothing, and decodes its reply into a pointer, unless that is nil.
func (c *client) read(ctx context.Context, r *request, into any) (reply, error) {
	return c.web.Do(ctx, c.call(r, func(_ context.Context, got reply) error {
		if got.Status == http.StatusNotModified {
			return nil
		}
		return got.Decode(into)
	}))
}

func (c *client) get(ctx context.Context, route icebergrest.Route, t target, into any) error {
	r, err := c.newRequest(ctx, route, t)
	if err != nil {
		return err
	}
	_, err = c.read(ctx, r, into)
	return err
}

// sendOnce is for a request that is not worth a retry, and whose reply says nothing.
func (c *client) sendOnce(ctx context.Context, r *request) error {
	_, err := c.web.Once(ctx, c.call(r, func(context.Context, reply) error { return nil }))
	return err
}

// authorize completes the headers. The catalog's own headers and credentials go only to its own origin.
func (c *client) authorize(req *http.Request, r *request) (id httpx.Identity, _ error) {
	own := origin(r.url) == origin(c.uri)
	if own {
		maps.Copy(req.Header, c.ownHeader())
		if c.auth.basic != "" {
			req.Header.Set("Authorization", c.auth.basic)
		}
	}
	maps.Copy(req.Header, r.header)
	source := r.bearer
	if source == nil && own && !r.noBearer {
		source = c.bearer
	}
	if source != nil {
		token, err := httpx.Bearer(source)(req, r.body)
		if err != nil {
			return id, err
		}
		id.Secrets = token.Secrets
		id.Reject = func(status int) bool { return status != http.StatusForbidden && token.Reject(status) } // a 403 blames the signature
	}
	if !own || c.sigV4 == nil {
		return id, nil
	}
	keys, err := c.sigV4.sign(req, r.body)
	id.Secrets = append(id.Secrets, keys...)
	return id, err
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
