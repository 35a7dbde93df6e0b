// Package httpx is what the drivers of HTTP catalog protocols share: one exchange and its failures, the
// pause before another, and paging. Service adds the rest for a protocol that is only read.
package httpx

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/limit"
	"github.com/lakedial/lakedial/internal/fileio"
)

// idleTimeout is below that of common servers, the shortest being five seconds. A commit sent on a
// connection that the server is closing could not be told from one that it took.
const idleTimeout = 4 * time.Second

// Client talks to one catalog's server.
type Client struct {
	Settings
	HTTP    *http.Client
	release func()

	// life ends at Close, and with it every request that no caller is waiting for.
	life    context.Context
	close   context.CancelFunc
	lingers func() bool
}

// NewClient makes no request.
func NewClient(s Settings, supplied backend.Options) *Client {
	c := &Client{Settings: s, lingers: supplied.KeepFilesOpen}
	c.life, c.close = context.WithCancel(context.Background())
	transport := fileio.NewTransport(s.connectTimeout, 0, 100)
	transport.IdleConnTimeout = idleTimeout
	c.HTTP, c.release = fileio.NewClient(supplied.HTTPClient, transport)
	return c
}

// Close ends every request.
func (c *Client) Close() error {
	if c.lingers == nil || !c.lingers() {
		c.close()
	}
	c.release()
	return nil
}

// Bound returns a context that also ends at Close.
func (c *Client) Bound(caller context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(caller)
	stop := context.AfterFunc(c.life, func() { cancel(errs.ErrClosed) })
	return ctx, func() { stop(); cancel(nil) }
}

// errSilent marks a request that the server took, and did not answer in time.
var errSilent = errors.New("no answer in time")

// Exchange sends a request once. A reply that is not a success is no error here. An error that matches
// backend.ErrRefused means that the request never left.
func (c *Client) Exchange(req *http.Request, secrets []string) (Reply, error) {
	ctx, cancel := context.WithCancelCause(req.Context())
	defer cancel(nil)
	silence := time.AfterFunc(c.replyTimeout, func() { cancel(errSilent) })
	defer silence.Stop()
	response, err := c.HTTP.Do(req.WithContext(ctx)) //nolint:gosec // the address is the catalog's, or what its server gives
	if err != nil {
		return Reply{}, errs.Scrub(c.explainBreak(ctx, req.URL, err), secrets...)
	}
	defer response.Body.Close()
	body, err := c.Limits.Reply.ReadAll(watched{response.Body, func() { silence.Reset(c.replyTimeout) }}, -1)
	if err == nil {
		err = c.Limits.Depth.CheckJSON(body)
	}
	got := Reply{response.StatusCode, response.Header, body, req.URL, c.uriKey}
	switch {
	case got.Status >= http.StatusMultipleChoices:
	case errors.Is(err, limit.ErrExceeded):
		return got, fmt.Errorf("the reply of %s is not read: %w", req.URL.Host, err)
	case err != nil:
		return got, c.explainBreak(ctx, req.URL, fmt.Errorf("the reply broke off: %w", err))
	}
	return got, nil
}

type watched struct {
	io.Reader
	progress func()
}

func (w watched) Read(p []byte) (int, error) {
	w.progress()
	return w.Reader.Read(p)
}

// explainBreak is for a request that got no whole reply.
func (c *Client) explainBreak(ctx context.Context, to *url.URL, err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // its text repeats the URL, whose query may hold a secret
	}
	unsent := fileio.NeverLeft(err)
	switch cause := context.Cause(ctx); {
	case errors.Is(cause, errSilent):
		err = errs.Errorf(errs.ErrUnavailable, "%s gave %w (%v; see %s)", to.Host, errSilent, c.replyTimeout, cmp.Or(c.timeoutKey, replyTimeoutKey.Name))
	case cause != nil:
		err = errs.Errorf(ctx.Err(), "stopped waiting for %s: %w", to.Host, cause)
	default:
		err = errs.Errorf(errs.ErrUnavailable, "%s did not answer; check %s, and that the server is running: %w", to.Host, c.uriKey, err)
	}
	if unsent {
		return backend.Refused(err)
	}
	return err
}
