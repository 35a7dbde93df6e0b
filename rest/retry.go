package rest

import (
	"context"
	"errors"
	"net/http"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/httpx"
	"github.com/lakedial/lakedial/internal/wire/icebergrest"
)

// send repeats a request that the server has turned away unread. If it is harmless, it also repeats one that failed.
func (c *client) send(ctx context.Context, r *request, harmless bool, attempt func() (reply, *bearerLease, error)) (reply, error) {
	renewals := 0
	for n := 1; ; n++ {
		got, token, err := attempt()
		if err == nil || ctx.Err() != nil || errors.Is(err, errLogin) {
			return got, err
		}
		if token != nil && (got.Status == http.StatusUnauthorized || got.Status == statusTokenExpired) {
			if renewals++; renewals > 1 {
				return got, err
			}
			c.bearerFor(r).Reject(token)
			continue
		}
		if !httpx.Passing(err, harmless) || n > c.web.Retries+renewals {
			return got, err
		}
		if got.Pause(ctx, n) != nil {
			return got, errs.Tag(ctx.Err(), err)
		}
	}
}

// read sends a request that changes nothing, and decodes its reply into a pointer, unless that is nil.
func (c *client) read(ctx context.Context, r *request, into any) (reply, error) {
	return c.send(ctx, r, true, func() (reply, *bearerLease, error) {
		got, token, err := c.exchange(ctx, r)
		if err == nil && got.Status != http.StatusNotModified {
			err = got.Decode(into)
		}
		return got, token, err
	})
}

func (c *client) get(ctx context.Context, route icebergrest.Route, t target, into any) error {
	r, err := c.newRequest(ctx, route, t)
	if err == nil {
		_, err = c.read(ctx, r, into)
	}
	return err
}
