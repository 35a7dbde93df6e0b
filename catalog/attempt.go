package catalog

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"github.com/lakedial/lakedial/internal/core"
	"github.com/lakedial/lakedial/internal/fileio/writelog"
	"github.com/lakedial/lakedial/internal/format/iceberg/manifest"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
	"github.com/lakedial/lakedial/internal/write/change"
)

// attempt is one run of Transact's function, and its commit.
type attempt struct {
	base *table.Table
	staged
	lent writelog.Log

	outcome outcome
	refusal error
}

type outcome int

const (
	notApplied outcome = iota
	applied
	undecided
)

// stage runs Transact's function. However that ends, the attempt then knows its files.
func (a *attempt) stage(ctx context.Context, t *transaction) error {
	tx, err := newTx(ctx, t, a.base, &a.lent)
	if err != nil {
		return err
	}
	defer func() { a.staged = tx.end() }()
	if err := t.fn(ctx, tx); err != nil {
		return err
	}
	tx.mu.Lock()
	defer tx.mu.Unlock()
	return tx.catchUp()
}

// commit sends the change once.
func (a *attempt) commit(ctx context.Context, t *transaction) (*table.Table, error) {
	if len(a.updates) == 0 {
		return a.base, nil
	}
	change := table.TableCommit{
		Identifier: a.base.Identifier(), Requirements: requirements(a.base.Metadata(), t.branch, a.updates), Updates: a.updates,
	}
	a.outcome = undecided // and stays so if a hook panics
	result, err := core.CommitOn(ctx, t.catalog, a.base, change)
	if err != nil {
		// Of a fake's errors, only a conflict is sure to be definite.
		if errors.Is(err, ErrCommitFailed) || !errors.Is(err, ErrCommitStateUnknown) && core.HandleOf(ctx, a.base) != nil {
			a.outcome = notApplied
		}
		a.refusal = err
		return nil, err
	}
	a.outcome = applied
	for _, before := range a.expiries {
		t.warn(ctx, "files of expired snapshots were left behind", manifest.Sweep(ctx, before, result))
	}
	return result, nil
}

// requirements hold a commit to what it was worked out from, for a catalog that cannot hold it to the metadata file.
func requirements(base table.Metadata, branch string, updates []table.Update) []table.Requirement {
	all := []table.Requirement{table.AssertCurrentSchemaID(base.CurrentSchema().ID), table.AssertDefaultSpecID(base.DefaultPartitionSpec())}
	if base.TableUUID() != uuid.Nil { // version 1 needs none
		all = append(all, table.AssertTableUUID(base.TableUUID()))
	}
	for _, name := range refsRead(base, branch, updates) {
		var at *int64
		if ref := change.Ref(base, name); ref != nil {
			at = &ref.SnapshotID
		}
		all = append(all, table.AssertRefSnapshotID(name, at))
	}
	has := func(action string) bool {
		return slices.ContainsFunc(updates, func(u table.Update) bool { return u.Action() == action })
	}
	if has(table.UpdateAddSchema) {
		all = append(all, table.AssertLastAssignedFieldID(base.LastColumnID()))
	}
	if last := base.LastPartitionSpecID(); last != nil && has(table.UpdateAddSpec) {
		all = append(all, table.AssertLastAssignedPartitionID(*last))
	}
	if has(table.UpdateSetDefaultSortOrder) || has(table.UpdateSetCurrentSchema) {
		all = append(all, table.AssertDefaultSortOrderID(base.DefaultSortOrder()))
	}
	return all
}

// refsRead returns the branches and tags that updates may depend on. That is all of them, unless they only add to the one branch.
func refsRead(base table.Metadata, branch string, updates []table.Update) []string {
	names := map[string]bool{branch: true}
	if change.Ref(base, branch) == nil {
		names[table.MainBranch] = true
	}
	added, readsAll := metadata.AddedSnapshots(updates), false
	for _, u := range updates {
		if set, ok := metadata.As(table.NewSetSnapshotRefUpdate("", 0, "", 0, 0, 0), u); ok {
			names[set.RefName] = true
			readsAll = readsAll || !slices.ContainsFunc(added, func(s *table.Snapshot) bool { return s.SnapshotID == set.SnapshotID })
		}
		readsAll = readsAll || slices.Contains([]string{table.UpdateRemoveSnapshotRef, table.UpdateRemoveSnapshots, table.UpdateRemoveSpec},
			u.Action())
	}
	for name := range base.Refs() {
		if readsAll {
			names[name] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// retire drops what an attempt holds of the table, once only its files are of interest.
func (a *attempt) retire() { a.base, a.staged = nil, staged{written: a.written} }

// unusedFiles returns the files of the attempts that did not apply. They are removed only at the end, because
// the function may write its files once and add them again in each rerun.
func unusedFiles(attempts []*attempt) (unused []string) {
	last := attempts[len(attempts)-1]
	if last.outcome == undecided {
		return nil
	}
	for _, a := range attempts {
		if a.outcome == notApplied {
			unused = slices.Concat(unused, a.written, a.lent.Files())
		}
	}
	if last.outcome == applied {
		return without(unused, last.added)
	}
	return unused
}
