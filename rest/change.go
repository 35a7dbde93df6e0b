package rest

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/google/uuid"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/retry"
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

// apply keeps the commit contract. It returns nil, backend.ErrConflict, another definite refusal, an unknown outcome,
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
	last, err := c.sendChange(ctx, ch)
	if err == nil || errors.Is(err, backend.ErrRefused) || errors.Is(err, errs.ErrFilesLeft) {
		return err
	}
	repeats := 0
	if ch.timeout == 0 {
		ch.timeout = c.env.StatusTimeout
	}
	return backend.CheckCommitStatus(ctx, ch.timeout, err, func(late context.Context) (backend.CommitStatus, error) {
		verdict, err := ch.look(late)
		_, invited := last.RetryAfter()
		invited = invited && last.Status == http.StatusServiceUnavailable && ch.method != http.MethodDelete && err == nil && verdict == backend.Pending
		decided := err == nil && (verdict == backend.Applied || verdict == backend.NotApplied)
		if decided || !idempotent && !invited || repeats >= c.web.Retries || ctx.Err() != nil {
			return verdict, err
		}
		if repeats++; last.Pause(late, repeats) != nil {
			return backend.Pending, err
		}
		if last, err = c.sendChange(late, ch); err == nil {
			return backend.Applied, nil
		}
		if errors.Is(err, backend.ErrRefused) && last.Status != 0 {
			repeats = c.web.Retries
		}
		return backend.Pending, nil
	})
}

func (c *client) sendChange(ctx context.Context, ch change) (reply, error) {
	return c.send(ctx, ch.request, false, func() (reply, *bearerLease, error) {
		if err := ctx.Err(); err != nil {
			return reply{}, nil, backend.Refused(err)
		}
		ctx, cancel := retry.InFlight(ctx)
		defer cancel()
		got, token, err := c.exchange(ctx, ch.request)
		switch {
		case err != nil:
		case ch.accept == nil:
			err = got.Decode(nil)
		default:
			if err = ch.accept(ctx, got); err != nil { // whatever failed there, the change itself was not refused
				err = errors.New("the server's answer could not be used: " + err.Error())
			}
		}
		return got, token, err
	})
}

// verdictOf is for a change that has applied once a condition holds.
func verdictOf(holds bool, err error) (backend.CommitStatus, error) {
	if holds && err == nil {
		return backend.Applied, nil
	}
	return backend.Pending, err
}
