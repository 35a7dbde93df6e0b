package core

import (
	"context"
	"sync"
	"time"
)

// patience is how long a writer waits on the one before it. That one may be slow, or be waiting for us.
const patience = 2 * time.Second

// turns makes the writers of a contended table take turns, since of those that run at once all but one are
// refused. It only saves work: the commit's own checks keep a table safe.
type turns struct {
	mu   sync.Mutex
	last map[string]*turn
}

type turn struct{ started, done chan struct{} }

// join waits for a turn at a table, and returns the function that ends it. Unless the caller has met a
// conflict, it starts no queue, and returns nil if there is none.
func (l *turns) join(ctx context.Context, table string, conflicted bool) (leave func()) {
	l.mu.Lock()
	before := l.last[table]
	if before == nil && !conflicted {
		l.mu.Unlock()
		return nil
	}
	if l.last == nil {
		l.last = map[string]*turn{}
	}
	mine := &turn{make(chan struct{}), make(chan struct{})}
	l.last[table] = mine
	l.mu.Unlock()

	if before != nil {
		before.await(ctx)
	}
	close(mine.started)
	return func() {
		close(mine.done)
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.last[table] == mine {
			delete(l.last, table)
		}
	}
}

func (t *turn) await(ctx context.Context) {
	select {
	case <-t.started:
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	select {
	case <-t.done:
	case <-ctx.Done():
	}
}
