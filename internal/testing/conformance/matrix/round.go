package matrix

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

// A round is short, since the search for an order of its calls is exponential. Their ids must fit in ids.
const (
	clients     = 4
	callsEach   = 15
	statusCheck = 300 * time.Millisecond
)

var names = [...]string{"a", "b", "c"}

// round is a few clients' calls in a namespace of their own.
type round struct {
	seed    uint64
	backend Backend
	clock   atomic.Int64
	stormy  atomic.Bool
	calm    chan struct{} // closed once the calls are over
	// pending counts the requests that fronts hold, some of them for callers who have gone.
	pending atomic.Int64
	floor   sync.RWMutex // held by each call

	mu       sync.Mutex
	calls    []*call
	results  []table.Metadata // every state that a call was given
	effects  [64]effect       // of each call, as it was last tried
	trace    []string
	tally    tally
	problems []string
}

func (r *round) identifier(name int) catalog.Identifier {
	return catalog.Identifier{"round" + strconv.FormatUint(r.seed, 10), names[name]}
}

func (r *round) count(what string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tally[what]++
}

func (r *round) note(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.trace = append(r.trace, fmt.Sprint(r.clock.Add(1), text))
}

func (r *round) record(c *call, result *table.Table) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls, r.trace = append(r.calls, c), append(r.trace, fmt.Sprint(c.ended, " ", c))
	if c.outcome == unknown && (errors.Is(c.err, catalog.ErrCommitFailed) || errors.Is(c.err, catalog.ErrUnavailable)) {
		r.problems = append(r.problems, fmt.Sprintf("the error of call %d says both that it may have applied and that it did not", c.id))
	}
	if result == nil {
		return
	}
	r.results = append(r.results, result.Metadata())
	if v := viewOf(result.Metadata()); c.verb.commits() && !v.commits.has(c.id) || c.verb == create && v.creator != c.id {
		r.problems = append(r.problems, fmt.Sprintf("call %d was answered with %s, which lacks its change", c.id, v))
	}
}

// later delivers a request after a delay, or at the end of the calls if that comes first.
func (r *round) later(delay time.Duration, deliver func()) {
	r.pending.Add(1)
	go func() {
		defer r.pending.Add(-1)
		select {
		case <-time.After(delay):
		case <-r.calm:
		}
		deliver()
	}()
}

// drain waits until the fronts hold no request.
func (r *round) drain() {
	for r.pending.Load() > 0 {
		time.Sleep(5 * time.Millisecond)
	}
}

// admit waits until a call may begin.
func (r *round) admit(c *call) (leave func()) {
	if c.verb != purge || !r.backend.PurgesAlone {
		r.floor.RLock()
		return r.floor.RUnlock
	}
	r.floor.Lock()
	r.drain()
	return func() { r.drain(); r.floor.Unlock() }
}

func (r *round) random(stream int) *rand.Rand { return rand.New(rand.NewPCG(r.seed, uint64(stream))) }

// connect returns a new line, and the block that leads along it.
func (r *round) connect(t *testing.T, number int, block map[string]string) (*Line, map[string]string) {
	line := &Line{round: r, number: number, chances: r.random(100 + number)}
	return line, testkit.With(block, "s3.endpoint", line.storage(t, block["s3.endpoint"]), "test_connection", "false",
		backend.StatusTimeoutKey, strconv.FormatInt(statusCheck.Milliseconds(), 10))
}

// play runs a round, and returns it with its problems and its tally.
func play(t *testing.T, start Start, seed uint64) *round {
	r := &round{seed: seed, backend: start(t), calm: make(chan struct{}), tally: tally{}}
	block := r.backend.Block
	judge := &client{round: r, number: clients, catalog: testkit.Open(t, block), choices: r.random(clients)}
	require.NoError(t, judge.catalog.CreateNamespace(t.Context(), r.identifier(0)[:1], nil))
	for name := range len(names) - 1 {
		require.NoError(t, judge.make(t.Context(), &call{id: name + 1, verb: create, name: name}).err)
	}
	files := testkit.Load(t, judge.catalog, r.identifier(0)).FS
	working := make([]*client, clients)
	if r.backend.Served {
		block = r.serve(t, block, working)
	}
	for number := range working {
		line, block := r.connect(t, number, block)
		if r.backend.Reroute != nil {
			block = testkit.With(block, r.backend.Reroute(t, line, block)...)
		}
		working[number] = &client{r, number, testkit.Open(t, block), line, r.random(number)}
	}
	r.stormy.Store(true)
	var group sync.WaitGroup
	for _, c := range working {
		group.Go(func() { c.work(t.Context()) })
	}
	group.Wait()
	r.stormy.Store(false)
	close(r.calm)
	r.drain()
	r.check(t.Context(), judge, files)
	return r
}

// serve puts our REST server before the catalog, with faults of its own behind it.
func (r *round) serve(t *testing.T, block map[string]string, working []*client) map[string]string {
	_, behind := r.connect(t, clients, block)
	server := testkit.Server(t, testkit.Open(t, behind))
	served := testkit.Listen(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		number, _ := strconv.Atoi(request.Header.Get(lineHeader))
		server.ServeHTTP(w, request.WithContext(working[number].line.aroundStore(request.Context())))
	}))
	for _, key := range []string{"s3.endpoint", "s3.region", "s3.access_key", "s3.secret_key"} {
		served[key] = block[key]
	}
	return served
}
