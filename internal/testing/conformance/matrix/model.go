package matrix

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/anishathalye/porcupine"
)

// rules is what a history is held to. The zero value is plain linearizability, with no file gone.
type rules struct {
	// reservations is for a service in which a creation first makes an entry that is no table, but that
	// can be purged and is in a rename's way.
	reservations bool
	// byResult lets a rename whose answer was lost succeed because that very table reached the new name, though a
	// rival's call took it there. Its own request may then still arrive.
	byResult bool
	// gone is the creators of the tables that lack files. Each of those must have been purged.
	gone ids
}

// state is the catalog, as one sequential process would keep it.
type state struct {
	tables [len(names)]view
	purged ids
	// moving is, for each rename that goes by its result, the creator of the table that it set out to move.
	moving [64]int8
	over   bool
}

// A step is the part of a call that takes effect at one instant.
type step func(*state) bool

const never = math.MaxInt64

// linearizable reports whether the steps of the calls have an order that agrees with the clock and with every result.
func (r rules) linearizable(calls []*call) porcupine.CheckResult {
	var history []porcupine.Operation
	add := func(began, ended int64, s step) {
		history = append(history, porcupine.Operation{Call: began, Return: ended, Input: s})
	}
	// What may never happen can go after the end, and until then is tried only where it has an effect.
	perhaps := func(c *call) { add(c.began, never, func(s *state) bool { return s.over || c.apply(s) }) }
	add(never-2, never-1, func(s *state) bool { s.over = true; return r.gone&^s.purged == 0 })
	for _, c := range calls {
		during := func(s step) { add(c.began, c.ended, s) }
		if c.saw.exists() && c.outcome != open {
			during(func(s *state) bool { return s.tables[c.name] == c.saw })
		}
		switch {
		case c.verb == load && c.outcome == applied:
		case c.outcome == unknown, c.outcome == open:
			perhaps(c)
		case c.outcome == applied && r.byResult && c.unanswered && c.verb == rename:
			during(c.setOut)
			during(c.arrive)
			perhaps(c)
		case c.outcome == applied && c.verb == purge && r.mayBeReserved(calls, c, c.name):
			during(func(s *state) bool { c.apply(s); return true })
		case c.outcome == applied:
			during(c.apply)
		case c.outcome == missing:
			during(func(s *state) bool {
				return !s.tables[c.name].exists() || c.verb == both && !s.tables[c.other].exists()
			})
		case c.outcome == taken && c.verb == create:
			during(func(s *state) bool { return s.tables[c.name].exists() })
		case c.outcome == taken && !r.mayBeReserved(calls, c, c.other):
			during(func(s *state) bool { return s.tables[c.other].exists() })
		}
	}
	return porcupine.CheckOperationsTimeout(porcupine.Model{
		Init: func() any { return state{} },
		Step: func(before, input, _ any) (bool, any) {
			after := before.(state)
			return input.(step)(&after), after
		},
	}, history, time.Minute)
}

// mayBeReserved reports whether a creation of the name was under way during c, or had been disturbed before it.
func (r rules) mayBeReserved(calls []*call, c *call, name int) bool {
	return r.reservations && slices.ContainsFunc(calls, func(other *call) bool {
		return other.verb == create && other.name == name && other.began < c.ended &&
			(other.ended > c.began || other.struck || other.outcome != applied)
	})
}

// firstMisfit returns the first call to have ended whose result no order explains. calls must have one.
func (r rules) firstMisfit(calls []*call) *call {
	calls = slices.SortedFunc(slices.Values(calls), func(a, b *call) int { return cmp.Compare(a.ended, b.ended) })
	return calls[sort.Search(len(calls)-1, func(last int) bool {
		sofar := slices.Clone(calls[:last+1])
		for _, c := range calls[last+1:] {
			if running := *c; c.began < calls[last].ended && c.verb != load && (c.outcome == applied || c.outcome == unknown) {
				running.outcome = open
				sofar = append(sofar, &running)
			}
		}
		return r.linearizable(sofar) != porcupine.Ok
	})]
}

// apply makes the call's change, if the state allows it.
func (c *call) apply(s *state) bool {
	here, there := &s.tables[c.name], &s.tables[c.other]
	switch {
	case c.verb == create && !here.exists():
		*here = view{creator: c.id}
	case !here.exists():
		return false
	case c.verb == transact && *here == c.saw, c.verb == commit && here.creator == c.saw.creator:
		*here = here.with(c.id)
	case c.verb == both && here.creator == c.saw.creator && there.creator == c.sawOther.creator:
		*here, *there = here.with(c.id), there.with(c.id)
	case c.verb == rename && !there.exists():
		*here, *there = view{}, *here
	case c.verb == drop:
		*here = view{}
	case c.verb == purge:
		*here, s.purged = view{}, s.purged.with(here.creator)
	default:
		return false
	}
	return true
}

func (c *call) setOut(s *state) bool {
	s.moving[c.id] = int8(s.tables[c.name].creator)
	return s.moving[c.id] != 0
}

func (c *call) arrive(s *state) bool {
	moved := int(s.moving[c.id])
	s.moving[c.id] = 0
	return moved != 0 && s.tables[c.other].creator == moved
}
