package hms

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/backend/metastore"
	"github.com/lakedial/lakedial/internal/base/errs"
)

// storeLocked makes a change under its lock. Most servers do not compare an alter's expected pointer, so a write
// is safe only if it lands while the lock is held.
func (l *lock) storeLocked(ctx context.Context, r revision) error {
	renewed := time.Now()
	if err := l.confirm(ctx); errors.Is(err, errLapsed) {
		return errs.Tag(backend.ErrConflict, err)
	} else if err != nil {
		return backend.Refused(err)
	}
	written := l.store(ctx, r)
	// A server that has compared the pointer has overwritten nothing, whatever became of the lock.
	if errors.Is(written, backend.ErrRefused) || errors.Is(written, backend.ErrConflict) || wasModified(written) {
		return written
	}
	if written != nil {
		if err := l.awaitWrite(ctx, r, written); err != nil {
			return err
		}
	}
	withinItsLife := time.Since(renewed) < l.heartbeat
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	if err := l.confirm(ctx); errors.Is(err, errLapsed) || err != nil && !withinItsLife {
		return errs.Unknown(fmt.Errorf("the lock may not have outlasted the write, which may then have overwritten another writer's; see %s: %w", heartbeatKey.Name, err))
	}
	return written // if that is not nil, the engine finds the outcome in the table's history
}

// awaitWrite looks for a write whose outcome is open. Meanwhile the lock keeps out any rival that it would overwrite.
// It never finds the write lost: that could still land, even on top of a rival's commit. If the call is over, any
// new state of the record ends the wait.
func (l *lock) awaitWrite(ctx context.Context, r revision, written error) error {
	return backend.CheckCommitStatus(ctx, l.env.StatusTimeout, written, func(ctx context.Context) (backend.CommitStatus, error) {
		now, err := l.Table(ctx, l.database, l.table)
		if err == nil && (r.shows(now) || isAnswer(written) && now.Pointer() != r.current.Pointer()) {
			return backend.Applied, nil
		}
		return backend.Pending, err
	})
}

func (r revision) renames() bool {
	return r.current != nil && r.next != nil && (r.next.Name != r.current.Name || r.next.Database != r.current.Database)
}

// shows reports whether now, the record under the old name, is what the change leaves there.
func (r revision) shows(now *metastore.Table) bool {
	if r.next == nil || r.renames() {
		return now == nil
	}
	return now.Pointer() == r.next.Pointer()
}
