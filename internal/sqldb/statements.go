package sqldb

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/retry"
	"github.com/lakedial/lakedial/internal/base/telemetry"
)

// Read runs statements that are safe to repeat. It tries again if a connection that was in use broke.
func (p *Pool) Read(ctx context.Context, run func(context.Context, Session) error) error {
	broken := 0
	return p.retrying(ctx, func(ctx context.Context, conn *sqlx.Conn) (again bool, _ error) {
		err := run(ctx, Session{conn, p.Placeholders})
		if err == nil || isOurs(err) || p.Diagnose(err) != Unanswered {
			return false, err
		}
		broken++
		return broken < 3, err
	})
}

// Select is Read for one query. It returns no rows with an error.
func Select[Row any](ctx context.Context, p *Pool, statement string, args ...any) (rows []Row, _ error) {
	err := p.Read(ctx, func(ctx context.Context, s Session) (err error) {
		rows, err = Query[Row](ctx, s, statement, args...)
		return err
	})
	if err != nil {
		return nil, err
	}
	return rows, nil
}

// Send runs one statement that changes something, and never repeats it while its outcome is open.
// An error that matches errs.ErrRefused proves that it had no effect; any other leaves the outcome open.
func (p *Pool) Send(ctx context.Context, run func(context.Context, Session) error) error {
	return p.change(ctx, func(ctx context.Context, conn *sqlx.Conn, sending func()) error {
		ctx, cancel := retry.InFlight(ctx)
		defer cancel()
		sending()
		return run(ctx, Session{conn, p.Placeholders})
	})
}

// Transact is Send for several statements. Only a failure of the COMMIT itself leaves the outcome open.
func (p *Pool) Transact(ctx context.Context, run func(context.Context, Session) error) error {
	return p.change(ctx, func(ctx context.Context, conn *sqlx.Conn, sending func()) error {
		late, cancel := retry.InFlight(ctx)
		defer cancel()
		tx, err := conn.BeginTxx(late, nil)
		if err != nil {
			return err
		}
		defer tx.Rollback() //nolint:errcheck // the server rolls back by itself if the connection is lost
		if err := run(ctx, Session{tx, p.Placeholders}); err != nil {
			return err
		}
		sending()
		return tx.Commit()
	})
}

func (p *Pool) change(ctx context.Context, attempt func(ctx context.Context, conn *sqlx.Conn, sending func()) error) error {
	open := false
	err := p.retrying(ctx, func(ctx context.Context, conn *sqlx.Conn) (again bool, _ error) {
		sent := false
		err := attempt(ctx, conn, func() { sent = true })
		open = sent && err != nil && !isOurs(err) && p.Diagnose(err) == Unanswered
		return false, err
	})
	if open {
		return err
	}
	return errs.Refused(err)
}

// retrying runs attempt, and again while the database is busy.
func (p *Pool) retrying(caller context.Context, attempt func(context.Context, *sqlx.Conn) (again bool, _ error)) error {
	ctx, cancel := context.WithTimeout(caller, p.replyTimeout)
	defer cancel()
	for n := 1; ; n++ {
		again := false
		err := p.using(ctx, func(conn *sqlx.Conn) (err error) {
			again, err = attempt(ctx, conn)
			return err
		})
		if err == nil || isOurs(err) {
			return err
		}
		if !again && p.Diagnose(err) != Busy || retry.Retry(ctx, telemetry.Request, retry.Delay(n, time.Millisecond, 50*time.Millisecond)) != nil {
			return p.explain(caller, err)
		}
	}
}

// explain says what a database's error means, and what to change.
func (p *Pool) explain(caller context.Context, err error) error {
	diagnosis, url := p.Diagnose(err), p.advice.URL
	err = errs.Scrub(err, p.secrets...)
	if cancelled := caller.Err(); cancelled != nil {
		return errs.Errorf(cancelled, "stopped waiting for %s: %w", p, err)
	}
	switch diagnosis {
	case BadLogin:
		return errs.Errorf(errs.ErrUnauthenticated, "%s did not accept the login; check %s, %s and the TLS parameters: %w",
			p, cmp.Or(p.advice.User, "the user"), cmp.Or(p.advice.Password, "the password"), err)
	case Denied:
		return errs.Errorf(errs.ErrPermissionDenied, "%s denied this user; grant it access to %s: %w", p, p.advice.Tables, err)
	case MissingDatabase:
		return config.Invalid("%s cannot be opened; check that the database, schema or folder in %s exists: %w", p, url, err)
	case MissingTable:
		if p.advice.MissingTable != "" {
			return config.Invalid("%s %s: %w", p, p.advice.MissingTable, err)
		}
	case ReadOnly:
		return errs.Errorf(errs.ErrReadOnly, "%s takes no changes; check that %s names the primary, or a file that may be written: %w", p, url, err)
	case Busy, Overloaded:
		return errs.Errorf(errs.ErrUnavailable, "%s is locked, busy or full: %w", p, err)
	case Unanswered:
		return errs.Errorf(errs.ErrUnavailable, "%s did not answer; check that it is running, and the host, port and TLS parameters in %s: %w", p, url, err)
	}
	return fmt.Errorf("%s refused: %w", p, err)
}
