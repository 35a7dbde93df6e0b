package mirror

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/backend/mirroring"
	"github.com/lakedial/lakedial/internal/seam"
)

// findOrphans returns this mirror's entries whose tables a listing of the source lacks. That is only a reason to look.
// They are found from the marks, since a table may have been dropped while no mirror ran.
func (t *target) findOrphans(ctx context.Context, s *survey, held *holdings) []*row {
	present, wanted := make(map[string]bool, len(s.tables)), make(map[string]bool, len(s.tables))
	t.mu.Lock()
	for key, r := range t.rows {
		present[key], wanted[held.shape.fold(keyOf(r.to))] = true, r.state == StateSynced
	}
	t.mu.Unlock()
	found := map[string]*row{}
	consider := func(to catalog.Identifier, text string) {
		if mark := mirroring.Parse(text); mark != nil && mark.Mirror == t.m.name && !present[keyOf(mark.Source)] && t.m.chooses(mark.Source) && s.gaps.over(mark.Source) == nil {
			r := newRow(route{mark.Source, to})
			r.orphan, r.taken, r.format, found[keyOf(to)] = text, true, publicFormat(held.shape.Takes), r
		}
	}
	missed := t.m.walk(ctx, t.catalog, t.m.rootsIn(t.name), func(ctx context.Context, ns catalog.Identifier) (err error) {
		shelf := held.shelf(ctx, ns)
		for property, text := range shelf.marks { // one may have outlived its entry
			if mark := mirroring.Parse(text); mark != nil && len(mark.Source) > 0 && property == mirroring.Key(mark.Source[len(mark.Source)-1]) {
				consider(slices.Concat(ns, mark.Source[len(mark.Source)-1:]), text)
			}
		}
		for _, entry := range shelf.entries {
			to := slices.Concat(ns, []string{entry.Name})
			if entry.Format != held.shape.Takes || wanted[held.shape.fold(keyOf(to))] {
				continue
			}
			text := shelf.markOf(entry, entry.Name)
			if held.shape.Copies {
				copied, lookErr := (&job{t: t, route: route{to: to}}).look(ctx)
				text, err = copied.Mark.String(), errors.Join(err, lookErr)
			}
			consider(to, text)
		}
		return errors.Join(shelf.err, err)
	})
	missed = slices.DeleteFunc(missed, func(g gap) bool { return errors.Is(g.err, catalog.ErrNoSuchNamespace) })
	t.mu.Lock()
	defer t.mu.Unlock()
	var rows []*row
	for key, r := range found {
		if earlier := t.orphans[key]; earlier != nil && earlier.orphan == r.orphan {
			found[key] = earlier
		}
		rows = append(rows, found[key])
	}
	if t.orphans = found; ctx.Err() == nil {
		t.unsearched = missed.err()
	}
	return rows
}

// remove keeps publish's order: if the table has come back and a rival has published it, the entry is not as it was seen.
func (j *job) remove(ctx context.Context) error {
	entry, err := j.look(ctx)
	if err != nil || entry.Exists() && !j.t.m.made(entry.Mark, j.id) {
		return err
	}
	if !entry.Exists() {
		entry.Mirrored = j.orphan
	}
	if p, err := pointerOf(ctx, j.t.m.source, j.id); err != nil {
		return fmt.Errorf("the entry stays, since the source did not prove %s gone: %w", keyOf(j.id), err)
	} else if p.Exists() {
		return nil
	}
	_, err = inside(ctx, seam.Write, j.t.catalog, j.to, func(ctx context.Context, in seam.Inside, key backend.Key) (struct{}, error) {
		defer in.Forget(key)
		return struct{}{}, j.t.holder(in).Unregister(ctx, key, entry)
	})
	switch {
	case errors.Is(err, backend.ErrConflict): // a rival's doing, and the next pass sees the result
		return nil
	case err != nil:
		return fmt.Errorf("remove %s: %w", keyOf(j.to), err)
	case entry.Exists():
		j.t.m.log.InfoContext(ctx, "removed", "target", j.t.name, "table", keyOf(j.id))
	}
	return nil
}
