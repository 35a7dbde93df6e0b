package matrix

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/catalog"
)

// A call leaves its id in what it changes, under these properties of the table and of its snapshot.
const (
	creatorKey   = "created-by"
	commitPrefix = "commit-"
	snapshotKey  = "call"
)

// ids is a set of calls.
type ids uint64

func (s ids) has(id int) bool { return s&(1<<id) != 0 }
func (s ids) with(id int) ids { return s | 1<<id }

func (s ids) list() []int64 {
	list := []int64{}
	for id := range 64 {
		if s.has(id) {
			list = append(list, int64(id))
		}
	}
	return list
}

// view is what a name holds: a table, known by the call that created it, and its commits. It is zero for none.
type view struct {
	creator int
	commits ids
}

func (v view) exists() bool     { return v.creator != 0 }
func (v view) with(id int) view { return view{v.creator, v.commits.with(id)} }

func (v view) String() string {
	if !v.exists() {
		return "-"
	}
	return fmt.Sprint("table ", v.creator, v.commits.list())
}

func viewOf(meta table.Metadata) view {
	v := view{creator: meta.Properties().GetInt(creatorKey, 0)}
	for key := range meta.Properties() {
		if id, err := strconv.Atoi(strings.TrimPrefix(key, commitPrefix)); err == nil {
			v = v.with(id)
		}
	}
	return v
}

type verb string

const (
	load     verb = "load"
	create   verb = "create"
	transact verb = "transact"      // applies only to the very state that it read
	commit   verb = "commit"        // iceberg-go's own, which applies to any later state of its table
	both     verb = "commit to two" // likewise
	rename   verb = "rename"
	drop     verb = "drop"
	purge    verb = "purge"
)

func (v verb) commits() bool { return v == transact || v == commit || v == both }

type outcome string

const (
	applied outcome = "applied"
	refused outcome = "refused"
	unknown outcome = "unknown"
	missing outcome = "no such table"
	taken   outcome = "name taken"
	open    outcome = "under way" // in a part of a history
)

func outcomeOf(err error) outcome {
	switch {
	case err == nil, errors.Is(err, catalog.ErrFilesLeft):
		return applied
	case errors.Is(err, catalog.ErrCommitStateUnknown):
		return unknown
	case errors.Is(err, catalog.ErrNoSuchTable):
		return missing
	case errors.Is(err, catalog.ErrTableAlreadyExists):
		return taken
	}
	return refused
}

// call is one use of a catalog.
type call struct {
	id, client  int
	verb        verb
	name, other int
	appends     bool // a row that is its id
	// edit is what a transaction does in place of an append, to the row target. That is 0 if the table had no row for it.
	edit   edit
	target int

	began, ended  int64
	saw, sawOther view // what it loaded, and so based its change on
	err           error
	outcome       outcome
	// struck is whether it met a fault, and unanswered whether that hid the answer to a change.
	struck, unanswered bool
}

func (c *call) String() string {
	what := fmt.Sprintf("%s %s", c.verb, names[c.name])
	if c.verb == rename || c.verb == both {
		what += " " + names[c.other]
	}
	if c.target != 0 {
		what += fmt.Sprintf(", %s %d", c.edit, c.target)
	}
	if c.saw.exists() {
		what += ", at " + c.saw.String()
	}
	what += ": " + string(c.outcome)
	if c.err != nil {
		what += ": " + c.err.Error()
	}
	return fmt.Sprintf("client %d call %d (from %d) %s", c.client, c.id, c.began, what)
}
