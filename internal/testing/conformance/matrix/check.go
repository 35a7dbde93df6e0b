package matrix

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/anishathalye/porcupine"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
)

// check reads the final state with no faults, and judges the round.
func (r *round) check(ctx context.Context, judge *client, files table.FSysF) {
	var final []view
	for name := range names {
		last := judge.make(ctx, &call{verb: load, name: name})
		final = append(final, last.saw)
		if last.err != nil && last.outcome != missing {
			r.problems = append(r.problems, fmt.Sprintf("%s cannot be loaded: %v", names[name], last.err))
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	var gone ids
	for creator, meta := range r.newest() {
		rows, err := readRows(ctx, meta, files)
		if want := r.rowsOf(viewOf(meta)).list(); err == nil && !slices.Equal(rows, want) {
			r.problems = append(r.problems, fmt.Sprintf("%s has the rows %v, and should have %v", viewOf(meta), rows, want))
		}
		if err != nil {
			gone = gone.with(creator)
			r.trace = append(r.trace, fmt.Sprintf("table %d lacks files: %v", creator, err))
		}
	}
	r.checkStates()
	r.checkAcknowledged(final)
	r.checkOrder(gone)
	r.tallyCalls()
}

// newest returns the last state that was seen of each table, even one that has since been dropped.
func (r *round) newest() map[int]table.Metadata {
	found := map[int]table.Metadata{}
	for _, meta := range r.results {
		v := viewOf(meta)
		if held := found[v.creator]; held == nil || viewOf(held).commits < v.commits {
			found[v.creator] = meta
		}
	}
	return found
}

// checkOrder counts each round that needs the laxer rule for renames.
func (r *round) checkOrder(gone ids) {
	rules := rules{reservations: r.backend.Reservations, gone: gone}
	if rules.linearizable(r.calls) == porcupine.Ok {
		return
	}
	rules.byResult = true
	switch rules.linearizable(r.calls) {
	case porcupine.Ok:
		r.tally["rounds in which a rename was credited with a rival's"]++
	case porcupine.Unknown:
		r.problems = append(r.problems, "no order of the calls was found in time")
	default:
		rules.gone = 0
		if gone != 0 && rules.linearizable(r.calls) == porcupine.Ok {
			r.problems = append(r.problems, fmt.Sprintf("tables %v lack files, and not all of them were purged", gone.list()))
		} else {
			r.problems = append(r.problems, "the history is not linearizable, from "+rules.firstMisfit(r.calls).String())
		}
	}
}

// appended returns the calls whose appends a table has, and how many other snapshots.
func appended(meta table.Metadata) (found []int64, others int) {
	for _, s := range meta.Snapshots() {
		if id := s.Summary.Properties.GetInt64(snapshotKey, 0); id != 0 {
			found = append(found, id)
		} else {
			others++
		}
	}
	slices.Sort(found)
	return found, others
}

// changes returns the calls that made a table what it is.
func changes(v view) ids { return v.commits.with(v.creator) }

// seen returns the calls whose change anyone saw.
func (r *round) seen() (all ids) {
	for _, meta := range r.results {
		all |= changes(viewOf(meta))
	}
	for _, c := range r.calls {
		all |= changes(c.saw) | changes(c.sawOther)
	}
	return all &^ 1
}

// checkStates holds every state that was seen to having no refused change, and each append and each edit exactly once.
func (r *round) checkStates() {
	var appends, edits ids
	seen := r.seen()
	for _, c := range r.calls {
		if c.appends {
			appends = appends.with(c.id)
		}
		if c.target != 0 {
			edits = edits.with(c.id)
		}
		if seen.has(c.id) && c.outcome != applied && c.outcome != unknown {
			r.problems = append(r.problems, fmt.Sprintf("call %d was refused, and applied", c.id))
		}
		if c.saw.commits.has(c.id) {
			r.problems = append(r.problems, fmt.Sprintf("call %d was run again after it had applied", c.id))
		}
	}
	for _, meta := range r.results {
		v := viewOf(meta)
		found, others := appended(meta)
		if !slices.Equal(found, (changes(v)&appends).list()) || others != len((changes(v)&edits).list()) {
			r.problems = append(r.problems, fmt.Sprintf("%s has the snapshots of calls %v, and %d others", v, found, others))
			return
		}
	}
}

func (r *round) checkAcknowledged(final []view) {
	for _, v := range final {
		for _, c := range r.calls {
			if v.exists() && c.verb.commits() && c.outcome == applied && (c.saw.creator == v.creator || c.sawOther.creator == v.creator) &&
				!v.commits.has(c.id) {
				r.problems = append(r.problems, fmt.Sprintf("call %d was acknowledged, and is lost from %s", c.id, v))
			}
		}
	}
}

// readRows also checks that every file of every snapshot is there, since none is ever expired.
func readRows(ctx context.Context, meta table.Metadata, files table.FSysF) (rows []int64, _ error) {
	reached, err := metadata.Reach(ctx, files, meta.Snapshots(), func(iceberg.ManifestFile) bool { return true })
	if err = errors.Join(err, reached.Gap); err != nil {
		return nil, err
	}
	fs, err := files(ctx)
	if err != nil {
		return nil, err
	}
	for _, location := range reached.Data {
		file, err := fs.Open(location)
		if err != nil {
			return nil, err
		}
		_ = file.Close()
	}
	_, batches, err := catalog.Scan(table.New(nil, meta, "", files, nil)).ToArrowRecords(ctx)
	if err != nil {
		return nil, err
	}
	for batch, err := range batches {
		if err != nil {
			return nil, err
		}
		rows = append(rows, batch.Column(0).(*array.Int64).Int64Values()...)
		batch.Release()
	}
	slices.Sort(rows)
	return rows, nil
}

const (
	commits      = "commits"
	acknowledged = "commits acknowledged"
	struck       = "commits that met a fault"
)

func (r *round) tallyCalls() {
	seen := r.seen()
	r.tally["rounds"]++
	if r.backend.Withheld != nil {
		r.tally["writes withheld"] += r.backend.Withheld()
	}
	for _, c := range r.calls {
		switch {
		case c.client == clients, c.verb == load:
		case !c.verb.commits():
			r.tally["other changes"]++
		case c.saw.exists(): // else it found no table to commit to
			r.tally[commits]++
			if c.target != 0 {
				r.tally["commits that delete or upsert"]++
			}
			if c.struck {
				r.tally[struck]++
			}
			switch {
			case c.outcome == unknown && seen.has(c.id):
				r.tally["commits unknown, and seen later"]++
			case c.outcome == unknown:
				r.tally["commits unknown, and never seen"]++
			case c.outcome == applied:
				r.tally[acknowledged]++
			default:
				r.tally["commits refused"]++
			}
		}
	}
}
