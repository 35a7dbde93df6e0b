package rest

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"
	"github.com/apache/iceberg-go/view"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
)

// finding is what a table shows of a commit.
type finding struct {
	status backend.CommitStatus
	// proven is false for a status of Applied that rests only on the table being as the commit would leave it.
	proven bool
}

// checkCommit loads a table and says what has become of a commit to it.
func (c *client) checkCommit(ctx context.Context, commit backend.Commit) (*backend.Table, finding, error) {
	now, err := c.LoadTable(ctx, commit.Key)
	switch {
	case errors.Is(err, ice.ErrNoSuchTable) && !metadata.Creates(commit.Requirements):
		return nil, finding{status: backend.Undecidable}, nil
	case err != nil:
		return nil, finding{status: backend.Pending}, errs.Unless(err, ice.ErrNoSuchTable)
	}
	return now, findCommit(now, commit), nil
}

func findCommit(now *backend.Table, commit backend.Commit) finding {
	meta, added, creates := now.Metadata, metadata.AddedSnapshots(commit.Updates), metadata.Creates(commit.Requirements)
	history := append(metadata.PreviousLocations(meta), now.Location)
	hasToken := func(file string) bool {
		return commit.CommitToken != "" && strings.Contains(path.Base(file), commit.CommitToken+".")
	}
	// Every commit of a staged table assigns the same UUID, so that counts only where there is nothing better.
	created := creates && !leavesTrace(commit) && assignsUUIDOf(commit.Updates, meta)
	// A numbered file after the commit's base would have had the token, if it were the commit's.
	base := slices.Index(history, commit.MetadataLocation)
	followed := commit.CommitToken != "" && commit.MetadataLocation != "" &&
		base >= 0 && base < len(history)-1 && metadata.Number(history[base+1]) >= 0
	switch {
	case metadata.HoldsAny(meta, added), slices.ContainsFunc(history, hasToken), created:
		return finding{backend.Applied, true}
	case creates, fails(commit.Requirements, meta, table.AssertTableUUID(meta.TableUUID()).GetType()):
		return finding{status: backend.Undecidable} // ours may have applied to a table that was then renamed
	case followed, metadata.Displaced(meta, added), supplanted(meta, commit, added):
		return finding{backend.NotApplied, true}
	case commit.MetadataLocation == now.Location:
		return finding{status: backend.Pending}
	case commit.MetadataLocation == "" && len(added) == 0 && metadata.Reflects(meta, commit.Updates):
		return finding{status: backend.Applied}
	case commit.MetadataLocation != "", fails(commit.Requirements, meta, ""):
		return finding{status: backend.Undecidable}
	}
	return finding{status: backend.Pending}
}

// checkCommits is for commits that applied together or not at all, so that proof of one is proof of all.
func (c *client) checkCommits(ctx context.Context, commits []backend.Commit) (finding, error) {
	all := finding{status: backend.Applied}
	for _, commit := range commits {
		_, found, err := c.checkCommit(ctx, commit)
		if err != nil || found.proven {
			return found, err
		}
		if found.status != backend.Applied && all.status != backend.Pending {
			all = found
		}
	}
	return all, nil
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

// isNewTableOf is the best evidence that there is of a creation, since the server chooses the table's UUID.
func isNewTableOf(meta table.Metadata, def backend.TableDefinition, asked time.Time) bool {
	const clockSkew = time.Minute
	version := iceberg.Properties{table.PropertyFormatVersion: strconv.Itoa(meta.Version())}
	held := iceberg.Properties{}
	maps.Copy(held, meta.Properties())
	maps.Copy(held, version)
	hasHistory := len(meta.Snapshots()) > 0 || len(metadata.PreviousLocations(meta)) > 0
	older := meta.LastUpdatedMillis() <= asked.Add(-clockSkew).UnixMilli()
	if hasHistory || older || !holdsAll(held, def.Properties) || !isAt(meta.Location(), def.Location) {
		return false
	}
	// Servers number the fields in their own ways, so both sides are numbered afresh.
	spec := meta.PartitionSpec()
	got, gotErr := table.NewMetadata(meta.CurrentSchema(), &spec, meta.SortOrder(), meta.Location(), version)
	want, wantErr := table.NewMetadata(def.Schema, def.Spec, def.Order, meta.Location(), version)
	return gotErr == nil && wantErr == nil && sameJSON(got.CurrentSchema(), want.CurrentSchema()) &&
		got.PartitionSpec().Equals(want.PartitionSpec()) && got.SortOrder().Equals(want.SortOrder())
}

// isNewViewOf needs no clock: a version has the time at which its author made it.
func isNewViewOf(meta view.Metadata, def backend.ViewDefinition) bool {
	got, want := meta.CurrentVersion(), def.Version
	gotSchema, gotErr := iceberg.AssignFreshSchemaIDs(meta.CurrentSchema(), nil)
	wantSchema, wantErr := iceberg.AssignFreshSchemaIDs(def.Schema, nil)
	return len(meta.Versions()) == 1 && got.TimestampMS == want.TimestampMS && slices.Equal(got.Representations, want.Representations) &&
		got.DefaultCatalog == want.DefaultCatalog && slices.Equal(got.DefaultNamespace, want.DefaultNamespace) &&
		holdsAll(meta.Properties(), def.Properties) && isAt(meta.Location(), def.Location) &&
		gotErr == nil && wantErr == nil && sameJSON(gotSchema, wantSchema)
}

func isAt(location, requested string) bool {
	return requested == "" || fileio.Same(location, requested)
}
