package dlf

import (
	"context"
	"errors"
	"strings"
	"time"

	ice "github.com/apache/iceberg-go/catalog"

	"github.com/lakedial/lakedial/internal/backend/metastore"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/httpx"
	"github.com/lakedial/lakedial/internal/base/retry"
	"github.com/lakedial/lakedial/internal/base/telemetry"
)

// change is one edit of a record. DLF has no conditional update, so only the lock keeps it from overwriting a rival's.
type change struct {
	*client
	database, name string
	edit           func(*metastore.Table) (*metastore.Table, error)

	current, next *metastore.Table // either may be nil
}

// Change implements metastore.Metastore.
func (c *client) Change(ctx context.Context, database, name string, edit func(*metastore.Table) (*metastore.Table, error)) error {
	ch := &change{client: c, database: database, name: name, edit: edit}
	deadline := time.Now().Add(c.lockTimeout)
	for n, failures := 1, 0; ; n++ {
		// A writer that has been overtaken learns it here, and need not wait its turn.
		if err := ch.prepare(ctx, 0); err != nil {
			return err
		}
		sent, err := ch.attempt(ctx)
		switch {
		case sent || errors.Is(err, errs.ErrConflict):
			return err
		case errors.Is(err, errLapsed):
			return errs.Tag(errs.ErrConflict, err)
		case errors.Is(err, errMissing):
			return errs.Refused(errs.Tag(ice.ErrNoSuchNamespace, err))
		case errors.Is(err, errs.ErrUnavailable) && failures < c.web.Retries:
			failures++
			if httpx.Pause(ctx, failures, err) != nil {
				return errs.Refused(errs.Tag(ctx.Err(), err))
			}
			continue
		case !errors.Is(err, errBusy):
			return errs.Refused(err)
		case time.Now().After(deadline):
			return errs.Refused(errs.Errorf(errs.ErrUnavailable, "%w, and did not free it within %v (see %s)", err, c.lockTimeout, lockTimeoutKey.Name))
		}
		if err := retry.Retry(ctx, telemetry.Lock, retry.Poll.Delay(n)); err != nil {
			return errs.Refused(err)
		}
	}
}

func (c *change) prepare(ctx context.Context, lock int64) (err error) {
	if c.current, err = c.tableUnder(ctx, lock, c.database, c.name); err != nil {
		return errs.Refused(err)
	}
	c.next, err = c.edit(c.current)
	return err
}

func (c *change) renames() bool {
	return c.current != nil && c.next != nil && (!strings.EqualFold(c.next.Database, c.current.Database) || !strings.EqualFold(c.next.Name, c.current.Name))
}

// attempt makes the change if its lock is free.
func (c *change) attempt(ctx context.Context) (sent bool, _ error) {
	names := []subject{c.lockName(c.database, c.name)}
	if c.renames() {
		// A table that a rival is creating there may not show until that rival's lock is released.
		names = append(names, c.lockName(c.next.Database, c.next.Name))
	}
	l, err := c.tryLock(ctx, names)
	if err != nil {
		return false, err
	}
	defer l.release(ctx, unlock, abortLock)
	if err := c.prepare(ctx, l.id); err != nil {
		return false, err
	}
	if c.renames() {
		if holder, err := c.tableUnder(ctx, l.id, c.next.Database, c.next.Name); err != nil {
			return false, err
		} else if holder != nil {
			return false, errs.ErrConflict
		}
	}
	if err := l.confirm(ctx); err != nil {
		return false, err
	}
	r := c.request()
	r.lock = l.id
	_, err = c.tell(ctx, r)
	return true, c.conclude(context.WithoutCancel(ctx), l, err)
}

func (c *change) request() request {
	switch {
	case c.next == nil:
		return c.inQuery(deleteTable, "DatabaseName", c.current.Database, "TableName", c.current.Name)
	case c.current == nil:
		return c.inBody(createTable, c.next.Database, "", input{TableInput: tableOf(c.next)})
	case c.renames():
		return c.inBody(renameTable, c.current.Database, c.current.Name, input{TableInput: tableOf(c.next), IsAsync: new(false)})
	}
	return c.inBody(updateTable, c.current.Database, c.current.Name, input{TableInput: tableOf(c.next).inherit(c.current), IsAsync: new(false)})
}
