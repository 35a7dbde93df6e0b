package checkpoint

import (
	"context"
	"slices"
	"strings"

	"github.com/apache/iceberg-go/table"
)

// checkUntracked corrects the entries that have no steps, if a snapshot that may have written one has left the branch or come back.
func (h *history) checkUntracked(ctx context.Context, gained []int64, entries map[string]entry) error {
	var writers []string
	for writer, e := range entries {
		if e.trust == untracked {
			writers = append(writers, writer)
		}
	}
	if len(writers) == 0 {
		return nil
	}
	suspects := slices.DeleteFunc(append(h.abandoned(), gained...), func(id int64) bool { return !h.mayBeUntracked(id) })
	if len(suspects) == 0 {
		return nil
	}
	for _, writer := range writers {
		e, err := h.lastHeld(ctx, writer, suspects)
		if err != nil {
			return err
		}
		entries[writer] = e
	}
	return nil
}

// mayBeUntracked reports whether a snapshot looks as an older release's do.
func (h *history) mayBeUntracked(id int64) bool {
	s := h.snapshot(id)
	return s != nil && s.Summary != nil && s.Summary.Operation == table.OpAppend && len(h.steps(id)) == 0 &&
		strings.HasPrefix(s.Summary.Properties["iceberg-version"], "Apache Iceberg Go")
}

// abandoned returns the snapshots that the branch may have held, and does not. Only main has a log of them.
func (h *history) abandoned() (ids []int64) {
	meta, held := h.table.Metadata(), h.ancestry(h.head)
	if h.branch == table.MainBranch {
		for logged := range meta.SnapshotLogs() {
			if !held[logged.SnapshotID] {
				ids = append(ids, logged.SnapshotID)
			}
		}
	}
	for _, ref := range meta.Refs() {
		for _, id := range h.line(ref.SnapshotID, noSnapshot) {
			held[id] = true
		}
	}
	for _, s := range meta.Snapshots() {
		if !held[s.SnapshotID] {
			ids = append(ids, s.SnapshotID)
		}
	}
	return ids
}

func (h *history) ancestry(id int64) map[int64]bool {
	found := map[int64]bool{}
	for _, ancestor := range h.line(id, noSnapshot) {
		found[ancestor] = true
	}
	return found
}

// lastHeld goes back through the metadata files, to the last change of a checkpoint that came with a snapshot which the branch
// holds, or with none, as when a writer is retired.
func (h *history) lastHeld(ctx context.Context, writer string, suspects []int64) (entry, error) {
	for n := 0; ; n++ {
		before, err := h.version(ctx, n+1)
		if err != nil {
			return entry{}, err
		}
		after := h.versions[n]
		value := after.entries[writer].Checkpoint
		_, stepped := h.steps(after.anchor)[writer]
		switch {
		case before == nil && slices.ContainsFunc(suspects, func(id int64) bool { return h.oldest.SnapshotByID(id) != nil }):
			return entry{h.versions[0].entries[writer].Checkpoint, unknown}, nil
		case before == nil:
		case before.entries[writer].Checkpoint == value && (!stepped || before.anchor == after.anchor):
			continue
		case before.head != after.head && !h.ancestry(h.head)[after.head]:
			continue
		}
		return entry{value, untracked}, nil
	}
}

// inferSteps returns what an older release did with a snapshot, if the metadata files from before and after it are still there.
func (h *history) inferSteps(ctx context.Context, id int64) (map[string]step, error) {
	steps := map[string]step{}
	for n := 0; len(steps) == 0 && (n+1 < len(h.versions) || h.oldest.SnapshotByID(id) != nil); n++ {
		before, err := h.version(ctx, n+1)
		if before == nil {
			return nil, err
		}
		after := h.versions[n]
		if after.head != id || before.head == id {
			continue
		}
		for writer, e := range after.entries {
			if was := before.entries[writer].Checkpoint; was != e.Checkpoint {
				steps[writer] = step{entry{was, untracked}, e.Checkpoint}
			}
		}
	}
	return steps, nil
}
