package ingest

import (
	"context"
	"slices"
	"sync"
)

// queue holds the batches that wait for a commit, and bounds all that are pending.
type queue struct {
	slots chan struct{}
	// door lets in one call at a time, in the order that they came.
	door chan struct{}

	mu       sync.Mutex
	unready  map[*pending]bool
	waiting  []*pending
	draining bool
}

// enter waits for room. The caller must see to it that leave is called.
func (q *queue) enter(ctx context.Context, b Batch) (*pending, error) {
	select {
	case q.door <- struct{}{}:
		defer func() { <-q.door }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	select {
	case q.slots <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	p := &pending{Batch: b, ctx: ctx, ready: make(chan struct{}), done: make(chan struct{})}
	q.mu.Lock()
	defer q.mu.Unlock()
	for other := range q.unready {
		if other.Writer == b.Writer && other.Sequence < b.Sequence {
			p.after = append(p.after, other)
		}
	}
	q.unready[p] = true
	return p, nil
}

// add keeps a batch whose files were quick to write from overtaking its writer's earlier ones.
// It reports whether the caller is to start draining the queue.
func (q *queue) add(p *pending) (start bool) {
	for _, earlier := range p.after {
		select {
		case <-earlier.ready:
		case <-p.ctx.Done():
		}
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.markReady(p)
	q.waiting = append(q.waiting, p)
	start, q.draining = !q.draining, true
	return start
}

func (q *queue) markReady(p *pending) {
	p.after = nil
	if q.unready[p] {
		delete(q.unready, p)
		close(p.ready)
	}
}

// take returns held and all that is waiting. If there is nothing and the caller has finished, the draining ends.
func (q *queue) take(held []*pending, finished bool) []*pending {
	q.mu.Lock()
	defer q.mu.Unlock()
	held, q.waiting = append(held, q.waiting...), nil
	q.draining = len(held) > 0 || !finished
	return held
}

// awaitOrWithdraw waits until p has its outcome or its context ends. It reports whether it took p out of the queue.
func (q *queue) awaitOrWithdraw(p *pending) bool {
	select {
	case <-p.done:
		return false
	case <-p.ctx.Done():
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	before := len(q.waiting)
	q.waiting = slices.DeleteFunc(q.waiting, func(other *pending) bool { return other == p })
	return len(q.waiting) < before
}

func (q *queue) leave(p *pending) {
	q.mu.Lock()
	q.markReady(p)
	q.mu.Unlock()
	<-q.slots
}
