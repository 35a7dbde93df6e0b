// Package matrix runs concurrent clients against a backend while seeded faults strike their requests, and checks
// what they were told. Only tests import it, and their TestMain must be conformance.Main.
package matrix

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
)

var (
	length    = flag.Int("matrix.commits", 0, "play rounds of the fault matrix until each backend has had this many commits")
	firstSeed = flag.Uint64("matrix.seed", 1, "the seed of the fault matrix's first round")
	traces    = flag.Bool("matrix.trace", false, "log the calls and requests of the rounds that pass too")
	rounds    = flag.Int("matrix.rounds", 3, "the fewest rounds of the fault matrix on each backend")
)

// sideBySide is how many rounds run at once. They mostly wait.
const sideBySide = 6

// Start readies a backend for one round.
type Start func(*testing.T) Backend

// Backend is a catalog under test, and how to reach it through faults.
type Backend struct {
	// Block opens it with no faults. Its tables' files must be on S3.
	Block map[string]string
	// Reroute returns the keys and values that lead a client's block through fronts of the line.
	Reroute func(*testing.T, *Line, map[string]string) []string
	// Embedded is for a database with no wire to put a front on.
	Embedded bool
	// Served puts our REST server between the clients and Block.
	Served bool
	// Reservations is for a service in which a creation first makes an entry that is no table.
	Reservations bool
	// PurgesAlone is for a catalog whose purge is many unconditional deletions. Faults strike a purge, but no other
	// call runs beside it, and no request is on its way at its start or once it is over.
	PurgesAlone bool
	// LapseLocks ends the locks that faults have left, and any others.
	LapseLocks func()
	// Withheld counts the writes that the server kept out for the sake of a documented limit.
	Withheld func() int
	// Tamper plants a fault in deletes and upserts, to show that the checker finds it.
	Tamper func(Editor) Editor
}

type tally map[string]int

func (t tally) String() string {
	var text strings.Builder
	for _, what := range slices.Sorted(maps.Keys(t)) {
		fmt.Fprintf(&text, "\n%7d %s", t[what], what)
	}
	return text.String()
}

// Run plays rounds, each as a subtest that is named for its seed, and logs the count of each outcome.
func Run(t *testing.T, start Start) {
	var (
		mu     sync.Mutex
		total  = tally{}
		played int
		group  sync.WaitGroup
	)
	next := func(last tally) (seed uint64, more bool) {
		mu.Lock()
		defer mu.Unlock()
		for what, n := range last {
			total[what] += n
		}
		played++
		return *firstSeed + uint64(played-1), played <= *rounds || total[commits] < *length && played <= *length
	}
	for range sideBySide {
		group.Go(func() {
			var last tally
			for seed, more := next(nil); more; seed, more = next(last) {
				last = nil
				t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
					r := play(t, start, seed)
					if *traces && len(r.problems) == 0 {
						t.Log(r.traced())
					}
					last = r.tally
					if len(r.problems) > 0 {
						t.Errorf("%s\nreplay with -matrix.seed %d -matrix.rounds 1 -count 20 (a seed fixes the calls and the faults, "+
							"and not their timing)\n%s", strings.Join(r.problems, "\n"), seed, r.traced())
					}
				})
			}
		})
	}
	group.Wait()
	t.Log(total)
	if total[acknowledged] == 0 || total[struck] == 0 {
		t.Error("the rounds show nothing: no commit was acknowledged, or none met a fault")
	}
}

// Problems plays one round, and returns what is wrong with it.
func Problems(t *testing.T, start Start, seed uint64) []string { return play(t, start, seed).problems }

func (r *round) traced() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.Join(r.trace, "\n")
}
