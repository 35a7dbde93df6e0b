package rest

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/google/uuid"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/httpx"
)

// change is a request that changes something.
type change struct {
	*request
	// accept reads a success. If it is nil, the reply has no body.
	accept func(context.Context, reply) error
	// look says what has become of the request, and keeps what accept would have.
	look    func(context.Context) (backend.CommitStatus, error)
	timeout time.Duration // for the looking; zero for the catalog's
	addsTo  int           // bytes of metadata that the server holds already
}

// apply keeps the commit contract. It returns nil, errs.ErrConflict, another definite refusal, an unknown outcome,
// or for a purge errs.ErrFilesLeft.
//
// A request that may have been acted on is sent again only where the server invites that, and only after a
// look. No refusal of such a repeat is believed: it may be caused by the first.
func (c *client) apply(ctx context.Context, ch change) error {
	if err := c.checkLoadable(ch); err != nil {
		return err
	}
	idempotent := c.session.Load().idempotent
	if idempotent {
		// In its usual spelling, this header would make net/http resend the request by itself.
		ch.header["idempotency-key"] = []string{uuid.Must(uuid.NewV7()).String()}
	}
	last, failure := c.sendChange(ctx, ch)
	if failure == nil || errors.Is(failure, errs.ErrRefused) || errors.Is(failure, errs.ErrFilesLeft) {
		return failure
	}
	repeats, timeout := 0, cmp.Or(ch.timeout, c.env.StatusTimeout)
	return backend.CheckCommitStatus(ctx, timeout, failure, func(late context.Context) (backend.CommitStatus, error) {
		status, err := ch.look(late)
		_, asked := httpx.RetryAfter(failure)
		invited := asked && last.Status == http.StatusServiceUnavailable && ch.method != http.MethodDelete
		mayRepeat := idempotent || invited && err == nil && status == backend.Pending
		decided := err == nil && (status == backend.Applied || status == backend.NotApplied)
		if decided || !mayRepeat || repeats >= c.web.Retries || ctx.Err() != nil {
			return status, err
		}
		repeats++
		if httpx.Pause(late, repeats, failure) != nil {
			return backend.Pending, err
		}
		if last, failure = c.sendChange(late, ch); failure == nil {
			return backend.Applied, nil
		}
		if errors.Is(failure, errs.ErrRefused) && last.Status != 0 {
			repeats = c.web.Retries
		}
		return backend.Pending, nil
	})
}

func (c *client) sendChange(ctx context.Context, ch change) (reply, error) {
	call := c.call(ch.request, func(ctx context.Context, got reply) error {
		if ch.accept == nil {
			return got.Decode(nil)
		}
		if err := ch.accept(ctx, got); err != nil { // whatever failed there, the change itself was not refused
			return errors.New("the server's answer could not be used: " + err.Error())
		}
		return nil
	})
	call.Changes = true
	return c.web.Do(ctx, call)
}

// verdictOf is for a change that has applied once a condition holds.
func verdictOf(holds bool, err error) (backend.CommitStatus, error) {
	if holds && err == nil {
		return backend.Applied, nil
	}
	return backend.Pending, err
}
