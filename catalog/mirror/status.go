package mirror

import (
	"cmp"
	"slices"
	"time"

	"github.com/lakedial/lakedial/catalog"
)

// Status is what a mirror last found. It can be marshalled as JSON.
type Status struct {
	// Name is the one in the mirror's marks.
	Name string `json:"name"`
	// Failure is set if a part of the source could not be listed.
	Failure
	// Targets is in the order of their names.
	Targets []TargetStatus `json:"targets"`
}

// Failure is an error, and its text for JSON. Both are zero if there is none.
type Failure struct {
	Err     error  `json:"-"`
	Message string `json:"error,omitempty"`
}

func failure(err error) Failure { return Failure{err, textOf(err)} }

func textOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

// TargetStatus is the status of one target.
type TargetStatus struct {
	Name string `json:"name"`
	// State is StatePending, StateConnected or StateFailed.
	State State `json:"state"`
	// Failure says why it has failed, or why a connected target could not be searched for entries to remove.
	Failure
	// Tables is in the order of their identifiers.
	Tables []TableStatus `json:"tables"`
}

// TableStatus is the status of one table in one target.
type TableStatus struct {
	// Identifier is the table's in the source.
	Identifier catalog.Identifier `json:"identifier"`
	// Namespace is where the target has it, under the same name.
	Namespace catalog.Identifier `json:"namespace"`
	Format    catalog.Format     `json:"format"`
	// State is any but StateConnected.
	State State `json:"state"`
	// Failure says why it is paused, failed or skipped.
	Failure
	// MetadataLocation is the source's file that the target was last seen to show.
	MetadataLocation string `json:"metadata_location,omitempty"`
	// Lag is the age of the oldest change that the target lacks, as far as the mirror knows. It is zero if there is none.
	Lag time.Duration `json:"lag_ns"`
}

// State is how a target or a table stands.
type State string

// The states.
const (
	// StatePending is a target that has no table to take yet, or a table whose turn has not come.
	StatePending State = "pending"
	// StateConnected is a target that answers, however its tables fare.
	StateConnected State = "connected"
	// StateSynced is a table whose newest state the target shows.
	StateSynced State = "synced"
	// StateFailed is a target that cannot be used, or a table after a failure that may pass. Run tries again with back-off.
	StateFailed State = "failed"
	// StatePaused is a table after a failure that someone must mend. Run looks at it less and less often, and
	// not after a commit, until that has been done or [Mirror.Resume] is called.
	StatePaused State = "paused"
	// StateSkipped is a table whose format the target cannot take.
	StateSkipped State = "skipped"
)

// Status returns what Sync and Run have found so far. It makes no request.
func (m *Mirror) Status() Status {
	m.mu.Lock()
	s := Status{Name: m.name, Failure: failure(m.listing)}
	m.mu.Unlock()
	for _, t := range m.targets {
		s.Targets = append(s.Targets, t.status())
	}
	return s
}

func (t *target) status() TargetStatus {
	now := time.Now()
	t.mu.Lock()
	s := TargetStatus{Name: t.name, State: StatePending, Failure: failure(cmp.Or(t.down, t.unsearched)),
		Tables: make([]TableStatus, 0, len(t.rows)+len(t.orphans))}
	for _, rows := range []map[string]*row{t.rows, t.orphans} {
		for _, r := range rows {
			table := TableStatus{Identifier: slices.Clone(r.id), Namespace: slices.Clone(namespaceOf(r.to)), Format: r.format,
				State: r.state, Failure: failure(r.err), MetadataLocation: r.seen.source.Location}
			if !r.behind.IsZero() {
				table.Lag = max(now.Sub(r.behind), 0)
			}
			s.Tables = append(s.Tables, table)
			if r.state != StateSkipped && t.reached {
				s.State = StateConnected
			}
		}
	}
	if t.down != nil {
		s.State = StateFailed
	}
	t.mu.Unlock()
	slices.SortFunc(s.Tables, func(a, b TableStatus) int { return slices.Compare(a.Identifier, b.Identifier) })
	return s
}
