package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/write/change"
)

// Head returns the branch's newest snapshot, which may be a staged one, or nil if there is none.
func (tx *Tx) Head() (head *table.Snapshot, _ error) {
	err := tx.call(tx.ctx, "look at", func(c *call) error {
		head = c.head()
		return nil
	})
	return head, err
}

// RollbackToSnapshot moves the branch back to one of its ancestors. The schema, the spec and the properties stay as they are.
func (tx *Tx) RollbackToSnapshot(snapshotID int64) error {
	return tx.call(tx.ctx, "roll back", func(c *call) error {
		if head := c.head(); head == nil || !table.IsAncestorOf(head.SnapshotID, snapshotID, c.meta.SnapshotByID) {
			return invalid("the snapshot %d is not an ancestor of the branch %q, or has expired", snapshotID, tx.of.branch)
		}
		return c.moveBranch(tx.of.branch, snapshotID)
	})
}

// CreateBranch starts a branch at a snapshot. It fails if the name is taken. To write to it, use [WithBranch].
func (tx *Tx) CreateBranch(name string, snapshotID int64) error {
	return tx.createRef(name, table.SnapshotRef{SnapshotID: snapshotID, SnapshotRefType: table.BranchRef})
}

// CreateTag names a snapshot, which then does not expire. It fails if the name is taken.
func (tx *Tx) CreateTag(name string, snapshotID int64) error {
	return tx.createRef(name, table.SnapshotRef{SnapshotID: snapshotID, SnapshotRefType: table.TagRef})
}

func (tx *Tx) createRef(name string, ref table.SnapshotRef) error {
	return tx.call(tx.ctx, "add a "+string(ref.SnapshotRefType)+" to", func(c *call) error {
		if taken := change.Ref(c.meta, name); taken != nil {
			return invalid("there is a %s %q already", taken.SnapshotRefType, name)
		}
		return c.setRef(name, ref)
	})
}

// SetRef creates a branch or a tag, or moves one to any snapshot, and sets how long it and its snapshots are kept.
// A branch cannot become a tag, nor a tag a branch.
func (tx *Tx) SetRef(name string, ref table.SnapshotRef) error {
	return tx.call(tx.ctx, "set a branch or a tag of", func(c *call) error { return c.setRef(name, ref) })
}

// FastForward moves a branch to the snapshot of another branch or a tag. It fails if the branch has a snapshot that the other lacks.
func (tx *Tx) FastForward(branch, to string) error {
	return tx.call(tx.ctx, "fast-forward a branch of", func(c *call) error {
		behind, ahead := change.Ref(c.meta, branch), change.Ref(c.meta, to)
		if ahead == nil {
			return invalid("there is no branch or tag %q", to)
		}
		if behind != nil && !table.IsAncestorOf(ahead.SnapshotID, behind.SnapshotID, c.meta.SnapshotByID) {
			return invalid("%q is at the snapshot %d, which is not an ancestor of %q", branch, behind.SnapshotID, to)
		}
		return c.moveBranch(branch, ahead.SnapshotID)
	})
}

// RemoveRef removes a tag, or a branch other than main. Its snapshots stay until they expire.
func (tx *Tx) RemoveRef(name string) error {
	return tx.call(tx.ctx, "remove a branch or a tag of", func(c *call) error {
		if name == table.MainBranch {
			return invalid("the main branch cannot be removed")
		}
		if change.Ref(c.meta, name) == nil {
			return invalid("there is no branch or tag %q", name)
		}
		return c.apply(table.NewRemoveSnapshotRefUpdate(name))
	})
}

// moveBranch keeps the branch's retention.
func (c *call) moveBranch(name string, snapshotID int64) error {
	ref := *cmp.Or(change.Ref(c.meta, name), &table.SnapshotRef{})
	ref.SnapshotID, ref.SnapshotRefType = snapshotID, table.BranchRef
	return c.setRef(name, ref)
}

func (c *call) setRef(name string, ref table.SnapshotRef) error {
	old, isBranch := change.Ref(c.meta, name), ref.SnapshotRefType == table.BranchRef
	switch {
	case name == "":
		return invalid("a branch or a tag needs a name")
	case !isBranch && (name == table.MainBranch || name == c.tx.of.branch):
		return invalid("%q must be a branch", name)
	case old != nil && old.SnapshotRefType != ref.SnapshotRefType:
		return invalid("%q is a %s, and cannot become a %s", name, old.SnapshotRefType, ref.SnapshotRefType)
	case c.meta.SnapshotByID(ref.SnapshotID) == nil:
		return invalid("the table has no snapshot %d; it may have expired", ref.SnapshotID)
	case isNotPositive(ref.MaxRefAgeMs) || isNotPositive(ref.MaxSnapshotAgeMs) || isNotPositive(ref.MinSnapshotsToKeep):
		return invalid("the ages and the count of snapshots that %q keeps must be positive, or nil", name)
	}
	if moves := old == nil || old.SnapshotID != ref.SnapshotID; isBranch && moves {
		if err := c.table().CheckHead(c.tx.ctx, c.meta.SnapshotByID(ref.SnapshotID)); err != nil {
			return fmt.Errorf("the snapshot %d does not suit today's schema; read it with lake.AtVersion: %w", ref.SnapshotID, err)
		}
	}
	return c.apply(table.NewSetSnapshotRefUpdate(name, ref.SnapshotID, ref.SnapshotRefType,
		orZero(ref.MaxRefAgeMs), orZero(ref.MaxSnapshotAgeMs), orZero(ref.MinSnapshotsToKeep)))
}

func isNotPositive[N int | int64](n *N) bool { return n != nil && *n <= 0 }
func orZero[N int | int64](n *N) N           { return *cmp.Or(n, new(N)) }

// ExpireSnapshots removes old snapshots, branches and tags, by the table's history.expire properties and iceberg-go's options.
// The files that only they reached are deleted after the commit, unless table.WithPostCommit(false) is given.
func (tx *Tx) ExpireSnapshots(opts ...table.ExpireSnapshotsOpt) error {
	return tx.call(tx.ctx, "expire snapshots of", func(c *call) error {
		updates, err := c.workOut(c.meta, func(t *table.Transaction) error { return t.ExpireSnapshots(opts...) })
		if err != nil {
			return err
		}
		if slices.ContainsFunc(updates, c.deletesFiles) {
			c.expiries = append(slices.Clip(c.expiries), c.view(c.meta, tx.base.FS))
		}
		return c.apply(updates...)
	})
}

// deletesFiles reports whether iceberg-go would clean up after an update, which it tells only by reaching for the storage.
// Its own clean-up is not used: that takes two spellings of a location for two files.
func (c *call) deletesFiles(u table.Update) (reached bool) {
	unreachable := c.view(c.meta, func(context.Context) (icebergio.IO, error) {
		reached = true
		return nil, errors.ErrUnsupported
	})
	_ = u.PostCommit(c.tx.ctx, unreachable, unreachable)
	return reached
}
