package iceberg

import (
	"slices"
	"strconv"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/travel"
)

// At returns the version that a target chooses.
func At(meta table.Metadata, at travel.Target) (*Version, error) {
	switch {
	case at.Ref != nil:
		return AtRef(meta, *at.Ref)
	case at.Time != nil:
		return AtTime(meta, *at.Time)
	case at.Version == nil:
		return Newest(meta), nil
	}
	id, err := strconv.ParseInt(*at.Version, 10, 64)
	if err != nil {
		return nil, absent("the version %q is not a snapshot id; for a branch or a tag, use AtRef", *at.Version)
	}
	return AtSnapshot(meta, id)
}

// AtHead chooses as iceberg-go's scans and the REST protocol do: a snapshot, which is the current one if id is nil,
// with either its own schema or the current one.
func AtHead(meta table.Metadata, id *int64, ownSchema bool) (*Version, error) {
	newest := Newest(meta)
	if id == nil && (!ownSchema || newest.Snapshot == nil) {
		return newest, nil
	}
	if id == nil {
		id = &newest.Snapshot.SnapshotID
	}
	if snapshot := meta.SnapshotByID(*id); snapshot != nil && !ownSchema {
		return newVersion(meta, snapshot, newest.Schema), nil
	}
	return AtSnapshot(meta, *id)
}

// Newest returns the table as it is now.
func Newest(meta table.Metadata) *Version {
	return newVersion(meta, meta.CurrentSnapshot(), meta.CurrentSchema())
}

// AtSnapshot returns the table as of a snapshot, with the schema that it was written under.
// An error for a version that is not there matches [iceberg.ErrInvalidArgument], as do those of AtRef and AtTime.
func AtSnapshot(meta table.Metadata, id int64) (*Version, error) {
	snapshot := meta.SnapshotByID(id)
	if snapshot == nil {
		return nil, absent("the table has no snapshot %d; it may have expired", id)
	}
	current := meta.CurrentSchema()
	if snapshot.SchemaID == nil || *snapshot.SchemaID == current.ID { // the first writers did not record it
		return newVersion(meta, snapshot, current), nil
	}
	for _, schema := range meta.Schemas() {
		if schema.ID == *snapshot.SchemaID {
			return newVersion(meta, snapshot, schema), nil
		}
	}
	return nil, errs.Errorf(table.ErrInvalidMetadata, "the snapshot %d has the schema %d, which the table lacks", id, *snapshot.SchemaID)
}

// AtRef returns the head of a branch, with the current schema, which writes to it use; or a tag, with its snapshot's.
func AtRef(meta table.Metadata, name string) (*Version, error) {
	if name == table.MainBranch { // which is not among the refs before its first snapshot
		return Newest(meta), nil
	}
	for found, ref := range meta.Refs() {
		if found != name {
			continue
		}
		if ref.SnapshotRefType == table.TagRef {
			return AtSnapshot(meta, ref.SnapshotID)
		}
		snapshot := meta.SnapshotByID(ref.SnapshotID)
		if snapshot == nil {
			return nil, errs.Errorf(table.ErrInvalidMetadata, "the branch %q is at the snapshot %d, which the table lacks", name,
				ref.SnapshotID)
		}
		return newVersion(meta, snapshot, meta.CurrentSchema()), nil
	}
	return nil, absent("the table has no branch or tag %q", name)
}

// AtTime returns what the main branch held at a time, with the schema of that snapshot. It goes by the snapshot log,
// which has the rollbacks too, and not by the times of the snapshots.
func AtTime(meta table.Metadata, at time.Time) (*Version, error) {
	log := slices.Collect(meta.SnapshotLogs())
	if len(log) == 0 {
		return nil, absent("the table has no snapshot as of %s: its snapshot log is empty", stamp(at))
	}
	last := len(log) - 1
	for last >= 0 && time.UnixMilli(log[last].TimestampMs).After(at) {
		last--
	}
	if last < 0 {
		return nil, absent("the table has no snapshot as of %s: its history starts at %s, and any before that has expired",
			stamp(at), stamp(time.UnixMilli(log[0].TimestampMs)))
	}
	entry := log[last]
	if meta.SnapshotByID(entry.SnapshotID) == nil {
		return nil, absent("the snapshot %d, which the table was at as of %s, has expired", entry.SnapshotID, stamp(at))
	}
	if last+1 < len(log) && at.UnixMilli() > entry.TimestampMs && hasGap(meta, entry, log[last+1]) {
		return nil, absent("the table's snapshot as of %s is not known: some between %s and %s have expired",
			stamp(at), stamp(time.UnixMilli(entry.TimestampMs)), stamp(time.UnixMilli(log[last+1].TimestampMs)))
	}
	return AtSnapshot(meta, entry.SnapshotID)
}

// hasGap reports whether snapshots that came between two entries of the log have expired. Java then drops the entries
// before them too, but other writers leave those, such as a tagged snapshot's, which would pass for the state of the whole gap.
func hasGap(meta table.Metadata, entry, next table.SnapshotLogEntry) bool {
	after := meta.SnapshotByID(next.SnapshotID)
	if after == nil || after.ParentSnapshotID == nil || after.TimestampMs < entry.TimestampMs { // the last is a rollback
		return false
	}
	return meta.SnapshotByID(*after.ParentSnapshotID) == nil
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }

func absent(format string, args ...any) error {
	return errs.Errorf(iceberg.ErrInvalidArgument, format, args...)
}
