package rest

import (
	"context"
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"

	ice "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/driver"
	"github.com/lakedial/lakedial/internal/metadata"
)

// examine loads a table and says what has become of a commit to it. proven is false for a verdict of
// Applied that rests only on the table being as the commit would leave it.
func (c *client) examine(ctx context.Context, commit driver.Commit) (now *driver.Table, verdict driver.Verdict, proven bool, err error) {
	creates := metadata.Creates(commit.Requirements)
	switch now, err = c.LoadTable(ctx, commit.Key); {
	case errors.Is(err, ice.ErrNoSuchTable) && !creates:
		return nil, driver.Undecidable, false, nil
	case err != nil:
		return nil, driver.Pending, false, unless(err, ice.ErrNoSuchTable)
	}
	meta, added := now.Metadata, metadata.AddedSnapshots(commit.Updates)
	history := []string{}
	for entry := range meta.PreviousFiles() {
		history = append(history, entry.MetadataFile)
	}
	history = append(history, now.Location)
	marked := commit.Mark != "" && slices.ContainsFunc(history, func(file string) bool { return strings.Contains(path.Base(file), commit.Mark+".") })
	// Every commit of a staged table assigns the same UUID, so that counts only where there is nothing better.
	if metadata.HoldsAny(meta, added) || marked || creates && !leavesTrace(commit) && assignsUUIDOf(commit.Updates, meta) {
		return now, driver.Applied, true, nil
	}
	if creates || fails(commit.Requirements, meta, table.AssertTableUUID(meta.TableUUID()).GetType()) {
		return now, driver.Undecidable, false, nil // ours may have applied to a table that was then renamed
	}
	base := slices.Index(history, commit.Base)
	followed := commit.Base != "" && base >= 0 && base < len(history)-1 && metadata.Number(history[base+1]) >= 0 // and so would bear the mark
	switch {
	case followed, metadata.Displaced(meta, added), supplanted(meta, commit, added):
		return now, driver.Lost, true, nil
	case commit.Base == now.Location:
		return now, driver.Pending, false, nil
	case commit.Base == "" && len(added) == 0 && metadata.Reflects(meta, commit.Updates):
		return now, driver.Applied, false, nil
	case commit.Base != "" || fails(commit.Requirements, meta, ""):
		return now, driver.Undecidable, false, nil
	}
	return now, driver.Pending, false, nil
}

// examineAll is for commits that applied together or not at all, so that proof of one is proof of all.
func (c *client) examineAll(ctx context.Context, commits []driver.Commit) (_ driver.Verdict, proven bool, _ error) {
	result := driver.Applied
	for _, commit := range commits {
		_, verdict, proven, err := c.examine(ctx, commit)
		if err != nil || proven {
			return verdict, proven, err
		}
		if verdict != driver.Applied && result != driver.Pending {
			result = verdict
		}
	}
	return result, false, nil
}

// fails reports whether a requirement does not hold: one of the given type, or any if that is empty.
func fails(requirements []table.Requirement, meta table.Metadata, kind string) bool {
	return slices.ContainsFunc(requirements, func(r table.Requirement) bool {
		return (kind == "" || r.GetType() == kind) && r.Validate(meta) != nil
	})
}

func assignsUUIDOf(updates []table.Update, meta table.Metadata) bool {
	return slices.ContainsFunc(updates, func(u table.Update) bool {
		assign, ok := metadata.As(table.NewAssignUUIDUpdate(meta.TableUUID()), u)
		return ok && assign.UUID == meta.TableUUID()
	})
}

// supplanted is metadata.Supplanted for the branch that a commit requires to be at its parent.
func supplanted(meta table.Metadata, commit driver.Commit, added []*table.Snapshot) bool {
	if len(added) == 0 || added[0].ParentSnapshotID == nil {
		return false
	}
	for name := range meta.Refs() {
		required := table.AssertRefSnapshotID(name, added[0].ParentSnapshotID)
		if slices.ContainsFunc(commit.Requirements, func(r table.Requirement) bool { return sameJSON(r, required) }) {
			return metadata.Supplanted(meta, name, added[0])
		}
	}
	return false
}

// sameJSON is for iceberg-go's requirements, whose types it does not export, and for default values, whose Go types change on the wire.
func sameJSON[T any](a, b T) bool {
	textA, errA := json.Marshal(a)
	textB, errB := json.Marshal(b)
	return errA == nil && errB == nil && string(textA) == string(textB)
}
