package hms

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/httpx"
)

// httpLink posts each message. Its client has the connections.
type httpLink struct {
	pool    *pool
	address *url.URL
}

func (h httpLink) exchange(ctx context.Context, message []byte, receive func(io.Reader) error) error {
	ctx, cancel := context.WithTimeout(ctx, h.pool.timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, h.address.String(), bytes.NewReader(message))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Content-Type": {"application/x-thrift"}, "Accept": {"application/x-thrift"}, "X-Actor-Username": {h.pool.user}}
	maps.Copy(request.Header, h.pool.header)
	response, err := h.pool.http.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		if httpx.NeverLeft(err) {
			return backend.Refused(failed.Err)
		}
		return failed.Err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		body := bufio.NewReader(response.Body)
		err := receive(body)
		_, _ = body.Peek(1) // reaching the end lets the connection be used again
		return err
	case http.StatusUnauthorized, http.StatusForbidden:
		return backend.Refused(errs.Errorf(errs.ErrUnauthenticated, "%s answered %d; check %s and the headers", h.address.Host, response.StatusCode, tokenKey.Name))
	}
	return fmt.Errorf("HTTP status %d", response.StatusCode)
}

func (httpLink) alive() bool { return true }

func (httpLink) close() {}
