package dlf

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/limit"
	"github.com/lakedial/lakedial/internal/base/retry"
	"github.com/lakedial/lakedial/internal/base/telemetry"
	"github.com/lakedial/lakedial/internal/fileio"
)

// idleTimeout is short, because a change sent on a connection that the server is closing could not be told from one that it took.
const idleTimeout = 4 * time.Second

// client sends signed requests.
type client struct {
	driverConfig
	http    *http.Client
	release func()
}

func newClient(config driverConfig, given *http.Client) *client {
	c := &client{driverConfig: config}
	transport := fileio.NewTransport(config.connectTimeout, 0, 100)
	transport.IdleConnTimeout = idleTimeout
	c.http, c.release = fileio.NewClient(given, transport)
	return c
}

// Close implements backend.Service.
func (c *client) Close() error {
	c.release()
	return nil
}

var errSilent = errors.New("no answer in time")

// ask sends a request that is safe to repeat, and backs off while the service fails or throttles.
func (c *client) ask(ctx context.Context, r request) (*reply, error) {
	for n := 1; ; n++ {
		got, err := c.send(ctx, r)
		if !errors.Is(err, errs.ErrUnavailable) || errors.Is(err, errSilent) || n > c.retries {
			return got, err
		}
		if stopped := backOff(ctx, n); stopped != nil {
			return nil, errs.Tag(stopped, err)
		}
	}
}

func backOff(ctx context.Context, attempt int) error {
	return retry.Retry(ctx, telemetry.Request, retry.Delay(attempt, 50*time.Millisecond, 2*time.Second))
}

// tell sends a change once. An error that matches backend.ErrRefused proves that it had no effect.
func (c *client) tell(ctx context.Context, r request) (*reply, error) {
	if err := ctx.Err(); err != nil {
		return nil, backend.Refused(err)
	}
	ctx, cancel := retry.InFlight(ctx)
	defer cancel()
	return c.send(ctx, r)
}

// pages yields each page of a listing. A page may be short or empty, and still not be the last.
func (c *client) pages(ctx context.Context, r request) iter.Seq2[*reply, error] {
	return func(yield func(*reply, error) bool) {
		for token, seen := "", map[string]bool{}; ; {
			got, err := c.ask(ctx, r.page(c.pageSize, token))
			if err == nil && seen[got.NextPageToken] {
				got, err = nil, fmt.Errorf("DLF's listing for %s goes round in a circle", r.name)
			}
			if !yield(got, err) || err != nil || got.NextPageToken == "" {
				return
			}
			token, seen[got.NextPageToken] = got.NextPageToken, true
		}
	}
}

func (c *client) send(ctx context.Context, r request) (*reply, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, c.replyTimeout, errSilent)
	defer cancel()
	req, err := c.sign(ctx, r)
	if err != nil {
		return nil, backend.Refused(err)
	}
	response, err := c.http.Do(req)
	if err != nil {
		return nil, c.explainBreak(ctx, err)
	}
	defer response.Body.Close()
	body, err := c.largestReply.ReadAll(response.Body, response.ContentLength)
	if errors.Is(err, limit.ErrExceeded) {
		return nil, fmt.Errorf("DLF's reply to %s is not read: %w, or for a listing lower %s", r.name, err, pageSizeKey.Name)
	} else if err != nil {
		return nil, c.explainBreak(ctx, err)
	}
	// Aliyun's gateway spells some names in lower case, and one table's damaged comment must not hide a whole page.
	var got reply
	err = json.Unmarshal(body, &got, json.MatchCaseInsensitiveNames(true), jsontext.AllowInvalidUTF8(true))
	switch succeeded := response.StatusCode/100 == 2; {
	case succeeded && err == nil && got.Success:
		return &got, nil
	case succeeded && (err != nil || got.Code == ""):
		return nil, errs.Errorf(errs.ErrUnavailable, "the reply of %s to %s is not DLF's; check %s, and any proxy before it", c.endpoint, r.name, fileio.DLFEndpointKey.Name)
	}
	return nil, c.refusal(r, response.StatusCode, &got, body)
}

func (c *client) sign(ctx context.Context, r request) (_ *http.Request, err error) {
	var body []byte
	if r.body != nil {
		if body, err = json.Marshal(r.body); err != nil {
			return nil, fmt.Errorf("%w: %w", iceberg.ErrInvalidArgument, err)
		}
	}
	req, err := http.NewRequestWithContext(ctx, r.method, c.endpoint+r.path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.URL.RawQuery = r.query.Encode()
	req.Header = http.Header{"Accept": {"application/json"}, "User-Agent": {"lakedial"}, "X-Acs-Action": {r.name}, "X-Acs-Version": {apiVersion}}
	if body != nil {
		req.Header.Set("Content-Type", "application/json; charset=utf-8")
	}
	if r.lock != 0 {
		req.Header.Set("Metastore-Lock-Id", strconv.FormatInt(r.lock, 10))
	}
	c.keys.Sign(req, body, time.Now(), rand.Text())
	return req, nil
}

// explainBreak is for a request that got no whole reply.
func (c *client) explainBreak(ctx context.Context, err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // its text repeats the whole URL
	}
	unsent := fileio.NeverLeft(err)
	switch {
	case errors.Is(context.Cause(ctx), errSilent):
		err = errs.Errorf(errs.ErrUnavailable, "DLF at %s gave %w (%v; see %s)", c.endpoint, errSilent, c.replyTimeout, replyTimeoutKey.Name)
	case ctx.Err() != nil:
		err = fmt.Errorf("stopped waiting for DLF: %w", ctx.Err())
	case unsent:
		err = errs.Errorf(errs.ErrUnavailable, "DLF at %s cannot be reached; check %s and %s, and outside Aliyun's network set %s=true: %w",
			c.endpoint, fileio.DLFRegionKey.Name, fileio.DLFEndpointKey.Name, fileio.DLFPublicKey.Name, err)
	default:
		err = errs.Errorf(errs.ErrUnavailable, "DLF at %s did not answer: %w", c.endpoint, err)
	}
	if err = errs.Scrub(err, c.secrets()...); unsent {
		return backend.Refused(err)
	}
	return err
}

func (c *client) secrets() []string { return []string{c.keys.Token, c.keys.Secret, c.keys.ID} }
