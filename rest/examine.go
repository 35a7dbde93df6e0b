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

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
)

// examine loads a table and says what has become of a commit to it. proven is false for a verdict of
// Applied that rests only on the table being as the commit would leave it.
func (c *client) examine(ctx context.Context, commit backend.Commit) (now *backend.Table, verdict backend.CommitStatus, proven bool, err error) {
	creates := metadata.Creates(commit.Requirements)
	switch now, err = c.LoadTable(ctx, commit.Key); {
	case errors.Is(err, ice.ErrNoSuchTable) && !creates:
		return nil, backend.Undecidable, false, nil
	case err != nil:
		return nil, backend.Pending, false, unless(err, ice.ErrNoSuchTable)
	}
	meta, added := now.Metadata, metadata.AddedSnapshots(commit.Updates)
	history := []string{}
	for entry := range meta.PreviousFiles() {
		history = append(history, entry.MetadataFile)
	}
	history = append(history, now.Location)
	marked := commit.CommitToken != "" && slices.ContainsFunc(history, func(file string) bool { return strings.Contains(path.Base(file), commit.CommitToken+".") })
	// Every commit of a staged table assigns the same UUID, so that counts only where there is nothing better.
	if metadata.HoldsAny(meta, added) || marked || creates && !leavesTrace(commit) && assignsUUIDOf(commit.Updates, meta) {
		return now, backend.Applied, true, nil
	}
	if creates || fails(commit.Requirements, meta, table.AssertTableUUID(meta.TableUUID()).GetType()) {
		return now, backend.Undecidable, false, nil // ours may have applied to a table that was then renamed
	}
	base := slices.Index(history, commit.MetadataLocation)
	// The file that follows our base would bear our token, if it were ours.
	followed := commit.CommitToken != "" && commit.MetadataLocation != "" &&
		base >= 0 && base < len(history)-1 && metadata.Number(history[base+1]) >= 0
	switch {
	case followed, metadata.Displaced(meta, added), supplanted(meta, commit, added):
		return now, backend.NotApplied, true, nil
	case commit.MetadataLocation == now.Location:
		return now, backend.Pending, false, nil
	case commit.MetadataLocation == "" && len(added) == 0 && metadata.Reflects(meta, commit.Updates):
		return now, backend.Applied, false, nil
	case commit.MetadataLocation != "" || fails(commit.Requirements, meta, ""):
		return now, backend.Undecidable, false, nil
	}
	return now, backend.Pending, false, nil
}

// examineAll is for commits that applied together or not at all, so that proof of one is proof of all.
func (c *client) examineAll(ctx context.Context, commits []backend.Commit) (_ backend.CommitStatus, proven bool, _ error) {
	result := backend.Applied
	for _, commit := range commits {
		_, verdict, proven, err := c.examine(ctx, commit)
		if err != nil || proven {
			return verdict, proven, err
		}
		if verdict != backend.Applied && result != backend.Pending {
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
func supplanted(meta table.Metadata, commit backend.Commit, added []*table.Snapshot) bool {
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
