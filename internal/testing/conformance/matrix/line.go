package matrix

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"
)

// mishap is what befalls a request.
type mishap string

const (
	none        mishap = ""
	lostRequest mishap = "request lost"
	lostReply   mishap = "reply lost"
	cutAndLate  mishap = "cut, and delivered late"
	stalled     mishap = "delivered after its deadline"
	slow        mishap = "slow"
	throttled   mishap = "throttled"
	failedFirst mishap = "failed"
	failedAfter mishap = "failed once applied"
	cancelled   mishap = "cancelled"
	outage      mishap = "reply lost in an outage"
	denied      mishap = "data or delete file refused" // for good, where the others pass with a retry
)

// mishaps has each as often as it should come. A stall takes seconds, so it is rare.
var mishaps = func() (all []mishap) {
	for range 4 {
		all = append(all, lostRequest, lostReply, lostReply, cutAndLate, cutAndLate, slow, throttled, failedFirst, failedAfter, cancelled)
	}
	return append(all, stalled, outage, outage, outage)
}()

// reaction is what a front does for its client, once the request has been dealt with.
type reaction int

const (
	answer reaction = iota
	hangUp
	hangUpAndKeep // the request is yet to be delivered
	throttle
	fail
	deny
)

// request is one that a front holds.
type request struct {
	text string
	// percent is its chance of a mishap.
	percent int
	// changes is set if it may change an entry of the catalog.
	changes bool
	// deliver passes it to the server, and returns a word about the reply.
	deliver func() string
	// storesRows is set if it writes a data file or a delete file.
	storesRows bool
}

// The chances of a mishap, in percent. A call makes many reads and few changes.
const (
	ofChange = 30
	ofOther  = 4
	ofRows   = 10 // beside ofOther
)

// Line is the way from one catalog to its servers, on which faults strike.
type Line struct {
	round  *round
	number int

	mu      sync.Mutex
	chances *rand.Rand
	call    *call // nil between calls
	cancel  context.CancelFunc
	done    chan struct{}
	// downUntil is the end of an outage, during which every request is lost.
	downUntil time.Time
}

// begin returns the context of a call.
func (l *Line) begin(ctx context.Context, c *call) (_ context.Context, end func()) {
	if l == nil {
		return ctx, func() {}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	ctx, l.cancel = context.WithTimeout(ctx, patience)
	l.call, l.done = c, make(chan struct{})
	if l.round.backend.Embedded {
		ctx = l.aroundStore(ctx)
	}
	return ctx, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.cancel()
		close(l.done)
		l.call, l.downUntil = nil, time.Time{}
	}
}

// plan is a mishap, and the call that it befalls.
type plan struct {
	mishap
	delay  time.Duration
	caller int
	cancel context.CancelFunc
	done   <-chan struct{}
}

func (l *Line) draw(r request) plan {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := plan{cancel: func() {}, delay: time.Millisecond << l.chances.IntN(10)}
	switch roll, drawn := l.chances.IntN(100), mishaps[l.chances.IntN(len(mishaps))]; {
	case !l.round.stormy.Load():
	case time.Now().Before(l.downUntil):
		p.mishap = lostRequest
	case roll < r.percent:
		p.mishap = drawn
		if drawn == outage {
			l.downUntil = time.Now().Add(p.delay)
		}
		l.round.count("fault: " + string(drawn))
	case r.storesRows && roll < r.percent+ofRows:
		p.mishap = denied
		l.round.count("fault: " + string(denied))
	}
	if c := l.call; c != nil {
		p.caller, p.cancel, p.done = c.id, l.cancel, l.done
		c.struck = c.struck || p.mishap != none
		c.unanswered = c.unanswered || r.changes && p.mishap != none && p.mishap != throttled
	}
	return p
}

// strike decides what becomes of a request, and does it.
func (l *Line) strike(r request) reaction {
	l.round.pending.Add(1)
	defer l.round.pending.Add(-1)
	p, sent := l.draw(r), l.round.clock.Add(1)
	note := func(result string) {
		l.round.note(fmt.Sprintf("  line %d call %d (from %d) %s: %s %s", l.number, p.caller, sent, r.text, result, p.mishap))
	}
	deliver := func() { note(r.deliver()) }
	switch p.mishap {
	case lostRequest, throttled, failedFirst, denied:
		note("")
		return map[mishap]reaction{lostRequest: hangUp, throttled: throttle, failedFirst: fail, denied: deny}[p.mishap]
	case lostReply, outage:
		deliver()
		return hangUp
	case failedAfter:
		deliver()
		return fail
	case cutAndLate:
		l.round.later(p.delay, deliver)
		return hangUpAndKeep
	case stalled: // for longer than a change is waited for once its context has ended
		p.cancel()
		select {
		case <-p.done:
		case <-time.After(2*time.Second + statusCheck + p.delay):
		}
	case slow:
		time.Sleep(p.delay / 4)
	case cancelled:
		p.cancel()
		time.Sleep(p.delay / 64)
	}
	deliver()
	return answer
}
