package dlf

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"strconv"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/httpx"
	"github.com/lakedial/lakedial/internal/base/limit"
	"github.com/lakedial/lakedial/internal/fileio/settings"
)

// client is a metastore.Metastore.
type client struct {
	driverConfig
	web *httpx.Client
	env backend.Env
}

// Close implements backend.Service. It ends no request, since a lock that is held must still be released.
func (c *client) Close() error {
	c.web.CloseIdle()
	return nil
}

// ask sends a request that is safe to repeat, and backs off while the service fails or throttles.
func (c *client) ask(ctx context.Context, r request) (*reply, error) {
	return c.send(ctx, r, c.web.Do)
}

// tell sends a change once. An error that matches errs.ErrRefused proves that it had no effect.
func (c *client) tell(ctx context.Context, r request) (*reply, error) {
	r.changes = true
	return c.send(ctx, r, c.web.Once)
}

// list yields what pick takes from each page of a listing, each name once.
func list[T any](ctx context.Context, c *client, r request, name func(T) string, pick func(*reply) []T) iter.Seq2[T, error] {
	return httpx.Pages(name, func(token string) ([]T, string, error) {
		page, err := c.ask(ctx, r.page(c.pageSize, token))
		if errors.Is(err, limit.ErrExceeded) {
			err = fmt.Errorf("%w, or lower %s", err, pageSizeKey.Name)
		}
		return pick(page), page.NextPageToken, err
	})
}

// send gives a request DLF's hooks, and hands it to do. The reply is never nil.
func (c *client) send(ctx context.Context, r request, do func(context.Context, httpx.Call) (httpx.Reply, error)) (got *reply, err error) {
	got = &reply{}
	call := httpx.Call{
		Method: r.method, URL: c.endpoint + r.path, Changes: r.changes, Authorize: c.sign,
		Header: http.Header{"X-Acs-Action": {r.name}, "X-Acs-Version": {apiVersion}},
		Read:   func(_ context.Context, raw httpx.Reply, _ []string) error { return c.decode(r, raw, got) },
	}
	if len(r.query) > 0 {
		call.URL += "?" + r.query.Encode()
	}
	if r.lock != 0 {
		call.Header.Set("Metastore-Lock-Id", strconv.FormatInt(r.lock, 10))
	}
	if r.body != nil {
		call.Header.Set("Content-Type", "application/json; charset=utf-8")
		if call.Body, err = json.Marshal(r.body); err != nil {
			return got, errs.Refused(fmt.Errorf("%w: %w", iceberg.ErrInvalidArgument, err))
		}
	}
	_, err = do(ctx, call)
	return got, err
}

func (c *client) sign(req *http.Request, body []byte) (httpx.Identity, error) {
	c.keys.Sign(req, body, time.Now(), rand.Text())
	return httpx.Identity{Secrets: c.secrets()}, nil
}

func (c *client) secrets() []string { return []string{c.keys.Token, c.keys.Secret, c.keys.ID} }

func (c *client) decode(r request, raw httpx.Reply, got *reply) error {
	if raw.BodyErr != nil { // DLF's status says little without the code
		return raw.BodyErr
	}
	*got = reply{}
	// Aliyun's gateway spells some names in lower case, and one table's damaged comment must not hide a whole page.
	err := json.Unmarshal(raw.Body, got, json.MatchCaseInsensitiveNames(true), jsontext.AllowInvalidUTF8(true))
	switch succeeded := raw.Status/100 == 2; {
	case succeeded && err == nil && got.Success:
		return nil
	case succeeded && (err != nil || got.Code == ""):
		return errs.Errorf(errs.ErrUnavailable, "the reply of %s to %s is not DLF's; check %s, and any proxy before it",
			c.endpoint, r.name, settings.DLFEndpointKey.Name)
	}
	return c.refusal(r, raw.Status, got, raw.Body)
}
