package mirror

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/backend/mirroring"
	"github.com/lakedial/lakedial/internal/base/errs"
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
		mark := mirroring.Parse(text)
		if mark == nil || mark.Mirror != t.m.name || !t.m.chooses(mark.Source) {
			return
		}
		if !present[keyOf(mark.Source)] && s.gaps.over(mark.Source) == nil {
			r := newRow(route{mark.Source, to})
			r.orphan, r.taken, r.format = text, true, backend.PublicFormat(held.shape.Takes)
			found[keyOf(to)] = r
		}
	}
	missed := t.m.walk(ctx, t.catalog, t.m.rootsIn(t.name), func(ctx context.Context, ns catalog.Identifier) (err error) {
		listing := held.listing(ctx, ns)
		for property, text := range listing.marks { // one may have outlived its entry
			mark := mirroring.Parse(text)
			if mark != nil && len(mark.Source) > 0 && property == mirroring.Key(mark.Source[len(mark.Source)-1]) {
				consider(slices.Concat(ns, mark.Source[len(mark.Source)-1:]), text)
			}
		}
		for _, entry := range listing.entries {
			to := slices.Concat(ns, []string{entry.Name})
			if entry.Format != held.shape.Takes || wanted[held.shape.fold(keyOf(to))] {
				continue
			}
			text := listing.markOf(entry, entry.Name)
			if held.shape.Copies {
				copied, lookErr := pointersOf(t.catalog).Entry(ctx, to)
				text, err = copied.Mark.String(), errors.Join(err, lookErr)
			}
			consider(to, text)
		}
		return errors.Join(listing.err, err)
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
	t.orphans = found
	if ctx.Err() == nil {
		t.unsearched = missed.err()
	}
	return rows
}

// remove keeps publish's order: if the table has come back and a rival has published it, the entry is not as it was seen.
func (j *job) remove(ctx context.Context) error {
	entry, err := pointersOf(j.t.catalog).Entry(ctx, j.to)
	if err != nil || entry.Exists() && !j.t.m.made(entry.Mark, j.id) {
		return err
	}
	if !entry.Exists() {
		entry.Label = j.orphan
	}
	inSource, err := pointersOf(j.t.m.source).Current(ctx, j.id)
	if err != nil {
		return fmt.Errorf("the entry stays, since the source did not prove %s gone: %w", keyOf(j.id), err)
	}
	if inSource.Exists() {
		return nil
	}
	switch err := j.t.changes().Unregister(ctx, j.to, entry); {
	case errors.Is(err, errs.ErrConflict): // a rival's doing, and the next pass sees the result
		return nil
	case err != nil:
		return err
	case entry.Exists():
		j.t.m.log.InfoContext(ctx, "removed", "target", j.t.name, "table", keyOf(j.id))
	}
	return nil
}
