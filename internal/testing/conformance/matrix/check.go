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
		if err := checkFiles(ctx, meta, files); err != nil {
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

// appended returns the calls whose snapshots a table has.
func appended(meta table.Metadata) (found []int64) {
	for _, s := range meta.Snapshots() {
		found = append(found, s.Summary.Properties.GetInt64(snapshotKey, 0))
	}
	slices.Sort(found)
	return found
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

// checkStates holds every state that was seen to having no refused change, and each append exactly once.
func (r *round) checkStates() {
	var appends ids
	seen := r.seen()
	for _, c := range r.calls {
		if c.appends {
			appends = appends.with(c.id)
		}
		if seen.has(c.id) && c.outcome != applied && c.outcome != unknown {
			r.problems = append(r.problems, fmt.Sprintf("call %d was refused, and applied", c.id))
		}
		if c.saw.commits.has(c.id) {
			r.problems = append(r.problems, fmt.Sprintf("call %d was run again after it had applied", c.id))
		}
	}
	for _, meta := range r.results {
		if v := viewOf(meta); !slices.Equal(appended(meta), (changes(v) & appends).list()) {
			r.problems = append(r.problems, fmt.Sprintf("%s has the snapshots of calls %v", v, appended(meta)))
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

// checkFiles reads every snapshot's manifests, and the rows. Nothing is ever deleted from a table, so the newest
// snapshot must have every data file.
func checkFiles(ctx context.Context, meta table.Metadata, files table.FSysF) error {
	t := table.New(nil, meta, "", files, nil)
	reached, err := metadata.Reach(ctx, t.FS, t.Metadata().Snapshots(), func(iceberg.ManifestFile) bool { return true })
	if err = errors.Join(err, reached.Gap); err != nil {
		return err
	}
	_, batches, err := t.Scan().ToArrowRecords(ctx)
	if err != nil {
		return err
	}
	var rows []int64
	for batch, err := range batches {
		if err != nil {
			return err
		}
		rows = append(rows, batch.Column(0).(*array.Int64).Int64Values()...)
		batch.Release()
	}
	slices.Sort(rows)
	if !slices.Equal(rows, appended(t.Metadata())) || len(reached.Data) != len(rows) {
		return fmt.Errorf("it has the rows %v in %d files, and the snapshots of calls %v", rows, len(reached.Data), appended(t.Metadata()))
	}
	return nil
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
