package checkpoint

import (
	"context"
	"maps"
	"slices"
)

// route leads from the anchor to the head: down the snapshots that have left the branch, and up those that it has instead.
// Both are newest first.
type route struct{ left, gained []int64 }

// replay carries the tracked entries from the anchor to the head. It returns the snapshots that the branch has and the anchor did not.
func (h *history) replay(ctx context.Context, anchor int64, entries map[string]entry) (gained []int64, _ error) {
	if anchor == h.head || !slices.ContainsFunc(slices.Collect(maps.Values(entries)), func(e entry) bool { return e.trust != untracked }) {
		return nil, nil
	}
	r, found, err := h.findRoute(ctx, anchor)
	if err != nil {
		return nil, err
	}
	if !found {
		h.salvage(entries)
		return nil, nil
	}
	// An untracked entry was written after the anchor, so no step on the way applies to it.
	later := maps.Clone(entries)
	maps.DeleteFunc(later, func(_ string, e entry) bool { return e.trust != untracked })
	for _, id := range r.left {
		apply(h.steps(id), entries, step.undo)
	}
	for _, id := range slices.Backward(r.gained) {
		steps := h.steps(id)
		if len(r.left) > 0 && h.mayBeUntracked(id) { // no commit of ours has adopted it, if it was off the branch at the time
			if steps, err = h.inferSteps(ctx, id); err != nil {
				return nil, err
			}
		}
		apply(steps, entries, step.redo)
	}
	maps.Copy(entries, later)
	return r.gained, nil
}

func apply(steps map[string]step, entries map[string]entry, do func(step, entry) entry) {
	for writer, s := range steps {
		if e, found := entries[writer]; found {
			entries[writer] = do(s, e)
		}
	}
}

func (s step) undo(e entry) entry {
	if e.trust == tracked && e.Sequence == 0 && s.to.Sequence > 0 { // a step of a retired writer of the same name
		return e
	}
	return s.from
}

func (s step) redo(e entry) entry {
	switch {
	case s.from.trust == unknown: // the step is damaged
	case e.trust == untracked: // an older release may have written after this step too
		return entry{s.to, untracked}
	case s.from.Checkpoint == e.Checkpoint, s.from.trust == untracked, e.trust == unknown:
		return entry{s.to, tracked}
	case e.Sequence == 0: // as in undo
		return e
	}
	return entry{e.Checkpoint, unknown}
}

// findRoute tries the cheapest evidence first.
func (h *history) findRoute(ctx context.Context, anchor int64) (_ route, found bool, _ error) {
	if r, found := h.route(anchor); found || anchor == noSnapshot {
		return r, found && anchor != noSnapshot, nil
	}
	if held, err := h.listNames(ctx, anchor); held || err != nil {
		return route{}, held, err
	}
	for n := 1; ; n += 1 + n/4 { // in strides, since each look walks the lines again
		v, err := h.version(ctx, n)
		if err != nil {
			return route{}, false, err
		}
		if r, found := h.route(anchor); found {
			return r, true, nil
		}
		if v == nil {
			break
		}
	}
	held, err := h.manifestsName(ctx, anchor)
	return route{}, held, err
}

func (h *history) route(anchor int64) (_ route, found bool) {
	fromHead := h.line(h.head, anchor)
	if last := len(fromHead) - 1; fromHead[last] == anchor {
		return route{gained: fromHead[:last]}, true
	}
	depth := make(map[int64]int, len(fromHead))
	for i, id := range fromHead {
		depth[id] = i
	}
	fromAnchor := h.line(anchor, h.head)
	for i, id := range fromAnchor {
		if j, shared := depth[id]; shared {
			return route{left: fromAnchor[:i], gained: fromHead[:j]}, true
		}
	}
	return route{}, false
}

// salvage is for a head that nothing connects with the anchor. A writer's last step on the branch still gives its checkpoint,
// and on a branch that is known from its start, so does the lack of one.
func (h *history) salvage(entries map[string]entry) {
	line := h.line(h.head, noSnapshot)
	whole := line[len(line)-1] == noSnapshot && !slices.ContainsFunc(line, h.mayBeUntracked)
	open := maps.Clone(entries)
	maps.DeleteFunc(open, func(_ string, e entry) bool { return e.trust == untracked })
	for writer, e := range open {
		open[writer] = entry{e.Checkpoint, unknown}
		if whole {
			open[writer] = entry{}
		}
	}
	for _, id := range slices.Backward(line) {
		apply(h.steps(id), open, step.redo)
	}
	maps.Copy(entries, open)
}
