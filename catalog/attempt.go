package catalog

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/core"
	"github.com/lakedial/lakedial/internal/fileio/writelog"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
)

// attempt is one run of Transact's function, and its commit.
type attempt struct {
	base    *table.Table
	written writelog.Log
	change  table.TableCommit

	outcome outcome
	refusal error
}

type outcome int

const (
	notApplied outcome = iota
	applied
	undecided
)

// stage runs fn on a copy of the table that records the files written and cannot commit.
func (a *attempt) stage(ctx context.Context, branch string, fn func(context.Context, *table.Transaction) error) error {
	if err := metadata.CheckOwn(a.base.Metadata()); err != nil {
		return err
	}
	draft := table.New(a.base.Identifier(), a.base.Metadata(), a.base.MetadataLocation(), a.written.Recording(a.base.FS), insideTransact{})
	tx, err := draft.NewTransactionOnBranchWithError(branch)
	if err != nil {
		return err
	}
	defer tx.MarkCommitted()
	if err := tx.AssertRefSnapshotID(branch); err != nil {
		return err
	}
	if err := fn(ctx, tx); err != nil {
		return err
	}
	if a.change, err = tx.TableCommit(); err != nil {
		return fmt.Errorf("%w: %w", errInsideTransact, err)
	}
	return nil
}

var errInsideTransact = fmt.Errorf("%w: fn must not commit or refresh; Transact commits when it returns", iceberg.ErrInvalidArgument)

type insideTransact struct{}

func (insideTransact) LoadTable(context.Context, Identifier) (*table.Table, error) {
	return nil, errInsideTransact
}

func (insideTransact) CommitTable(context.Context, Identifier, []table.Requirement, []table.Update) (table.Metadata, string, error) {
	return nil, "", errInsideTransact
}

// commit sends the change once. iceberg-go's own Commit is not used: it would pause and reload before
// finding that a pinned branch cannot be replayed.
func (a *attempt) commit(ctx context.Context, c Catalog, log *slog.Logger) (*table.Table, error) {
	if len(a.change.Updates) == 0 {
		return a.base, nil
	}
	a.outcome = undecided // and stays so if a hook panics
	result, err := core.CommitOn(ctx, c, a.base, a.change)
	if err != nil {
		// Of a fake's errors, only a conflict is sure to be definite.
		if errors.Is(err, ErrCommitFailed) || !errors.Is(err, ErrCommitStateUnknown) && core.HandleOf(ctx, a.base) != nil {
			a.outcome = notApplied
		}
		a.refusal = err
		return nil, err
	}
	a.outcome = applied
	for _, u := range a.change.Updates {
		if err := u.PostCommit(ctx, a.base, result); err != nil {
			log.WarnContext(ctx, "files of expired snapshots were left behind", "table", backend.Namespace(a.change.Identifier).String(),
				"error", err)
		}
	}
	return result, nil
}

// retire drops what an attempt holds of the table, once only its files are of interest.
func (a *attempt) retire() { a.base, a.change = nil, table.TableCommit{} }

// lostRowsOf reports whether a, the rerun of previous, looks as if its reader had been used up.
func (a *attempt) lostRowsOf(previous *attempt) bool {
	was, now := previous.writes(), a.writes()
	return was.withRows > 0 && now.withRows == 0 ||
		now.withRows < was.withRows && now.empty > was.empty ||
		was.fromReader > 0 && now.fromReader == 0 && now.overwrites > 0
}

// writes counts an attempt's append and overwrite snapshots.
type writes struct {
	withRows, empty int
	// An overwrite adds the surviving rows of the files that it rewrites, even when its reader is empty.
	overwrites, fromReader int
}

// iceberg-go names a snapshot's manifest list, and the files that it makes from a reader, with one id.
var commitID = regexp.MustCompile(`[0-9a-f-]{36}\.avro$`)

func (a *attempt) writes() (w writes) {
	for _, s := range metadata.AddedSnapshots(a.change.Updates) {
		if s.Summary == nil || s.Summary.Operation != table.OpAppend && s.Summary.Operation != table.OpOverwrite {
			continue
		}
		if s.Summary.Properties.GetInt64("added-records", 0) > 0 {
			w.withRows++
		} else {
			w.empty++
		}
		if s.Summary.Operation == table.OpOverwrite {
			w.overwrites++
			id := strings.TrimSuffix(commitID.FindString(s.ManifestList), ".avro")
			isItsData := func(name string) bool { return strings.Contains(name, id) && !strings.HasSuffix(name, ".avro") }
			if slices.ContainsFunc(a.written.Files(), isItsData) {
				w.fromReader++
			}
		}
	}
	return w
}

// removeUnused deletes the files of the attempts that did not apply. It runs only at the end, because
// the function may write its files once and add them again in each rerun.
func removeUnused(ctx context.Context, attempts []*attempt) error {
	if len(attempts) == 0 {
		return nil
	}
	last := attempts[len(attempts)-1]
	var unused []string
	for _, a := range attempts {
		if a.outcome == notApplied {
			unused = append(unused, a.written.Files()...)
		}
	}
	if len(unused) == 0 || last.outcome == undecided {
		return nil
	}
	if last.outcome == applied {
		live, err := last.reach(ctx)
		if err != nil {
			return err
		}
		unused = slices.DeleteFunc(unused, func(name string) bool { return live[name] })
	}
	return writelog.Remove(ctx, last.base.FS, unused)
}

// reach returns the files that the attempt's change refers to, other than through older manifests.
func (a *attempt) reach(ctx context.Context) (map[string]bool, error) {
	live := map[string]bool{}
	for _, name := range metadata.StatisticsFiles(a.change.Updates) {
		live[name] = true
	}
	own := a.written.Files()
	var snapshots []table.Snapshot
	for _, s := range metadata.AddedSnapshots(a.change.Updates) {
		snapshots = append(snapshots, *s)
	}
	isOwn := func(m iceberg.ManifestFile) bool { return slices.Contains(own, m.FilePath()) }
	reached, err := metadata.Reach(ctx, a.base.FS, snapshots, isOwn)
	if err == nil {
		err = reached.Gap // a file that could not be read may have named any of ours
	}
	for _, name := range reached.Data {
		live[name] = true
	}
	return live, err
}
