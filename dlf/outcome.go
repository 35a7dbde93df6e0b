package dlf

import (
	"context"
	"errors"
	"fmt"
	"time"

	ice "github.com/apache/iceberg-go/catalog"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/backend/metastore"
	"github.com/lakedial/lakedial/internal/base/errs"
)

// DLF does not document whether a write under a lock is stored at once or when the lock is released, nor whether a
// write under a lock that has lapsed is refused. Each conclusion here holds either way.

// conclude ends the lock, and says what became of the write that was answered with written. ctx is never cancelled.
func (c *change) conclude(ctx context.Context, l *lock, written error) error {
	if errors.Is(written, errs.ErrRefused) {
		l.release(ctx, abortLock, unlock)
		return c.explain(ctx, written)
	}
	if written != nil {
		if err := c.awaitWrite(ctx, l, written); err != nil {
			l.release(ctx, abortLock, unlock)
			return err
		}
	}
	held := c.confirmLate(ctx, l)
	if errors.Is(held, errLapsed) {
		l.release(ctx, abortLock)
		return c.judge(ctx, l, false, errs.Refused(held))
	}
	unlocked := l.end(ctx, unlock)
	l.release(ctx, abortLock)
	return c.judge(ctx, l, held == nil || unlocked == nil, unlocked)
}

// looking bounds a look at the catalog that goes ahead whatever has become of the caller.
func (c *change) looking(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, max(c.env.StatusTimeout, 5*time.Second))
}

func (c *change) confirmLate(ctx context.Context, l *lock) error {
	ctx, cancel := c.looking(ctx)
	defer cancel()
	return l.confirm(ctx)
}

func (c *change) look(ctx context.Context) (*metastore.Table, error) {
	ctx, cancel := c.looking(ctx)
	defer cancel()
	return c.Table(ctx, c.database, c.name)
}

// shows reports whether now, the record under the old name, is what the change leaves there or follows straight from it.
func (c *change) shows(now *metastore.Table) bool {
	if c.next == nil || c.renames() {
		return now == nil
	}
	ours := c.next.Pointer()
	return now.Pointer() == ours || now != nil && now.Pointer() != c.current.Pointer() && ours.Location != "" && now.Parameters[metastore.PreviousParameter] == ours.Location
}

// awaitWrite looks for a write that got no answer. Meanwhile the lock keeps out any rival that it would overwrite.
// It never finds the write lost: that could still land, even on top of a rival's commit.
func (c *change) awaitWrite(ctx context.Context, l *lock, written error) error {
	under := l.id
	return backend.CheckCommitStatus(ctx, c.env.StatusTimeout, written, func(ctx context.Context) (backend.CommitStatus, error) {
		now, err := c.tableUnder(ctx, under, c.database, c.name)
		if err == nil && c.shows(now) {
			return backend.Applied, nil
		}
		if errors.Is(err, errLapsed) {
			under = 0
		}
		return backend.Pending, err
	})
}

// judge decides on a write that DLF has taken, by what others see now that the lock has ended. held means that the
// lock is known to have outlasted the write, and unlocked is the result of UnLock.
func (c *change) judge(ctx context.Context, l *lock, held bool, unlocked error) error {
	if !held {
		c.env.Logger.WarnContext(ctx, "a lock may have lapsed during a write, which may then have overwritten another writer's", "table", c.database+"."+c.name)
	}
	now, err := c.look(ctx)
	// A lock that is left may yet be released, and its write stored. A name that is free may have had our table, since renamed.
	discarded := err == nil && l.ended && now != nil && now.Pointer() == c.current.Pointer()
	switch shows := err == nil && c.shows(now); {
	case shows && held:
		return nil
	case shows, err != nil && !held:
		return errs.Unknown(fmt.Errorf("the table's lock may have lapsed during the write, so another writer may overwrite it or have been overwritten; see %s", heartbeatKey.Name))
	case discarded && errors.Is(unlocked, errLapsed):
		return errs.Tag(errs.ErrConflict, errLapsed)
	case discarded && errors.Is(unlocked, errs.ErrRefused):
		return fmt.Errorf("the change was not stored, because the table's lock could not be released: %w", unlocked)
	}
	// The engine finds out from the table's history. The causes are only quoted: their being refusals says nothing of the write.
	if cause := errors.Join(unlocked, err); cause != nil {
		return errors.New("DLF took the change, but it could not be seen afterwards: " + cause.Error())
	}
	return errors.New("DLF took the change, but did not show it afterwards")
}

// explain says what a refusal of the write means.
func (c *change) explain(ctx context.Context, refusal error) error {
	switch {
	case errors.Is(refusal, errExists), errors.Is(refusal, errLapsed):
		return errs.Tag(errs.ErrConflict, refusal)
	case c.current != nil && (errors.Is(refusal, errMissing) || hasCode(refusal, "InvalidOperation")):
		// Either is the answer about a table that a writer who takes no lock has just removed.
		if now, err := c.look(ctx); err == nil && now.Pointer() != c.current.Pointer() {
			return errs.ErrConflict
		}
	}
	if c.next == nil {
		return refusal
	}
	return blameNames(markIf(refusal, errMissing, ice.ErrNoSuchNamespace), c.next.Name)
}
