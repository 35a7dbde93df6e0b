package checkpoint

import (
	"context"
	"errors"
	"io/fs"
	"math"

	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
)

// noSnapshot is the parent of a first snapshot, and the head of an empty table.
const noSnapshot = math.MinInt64

// maxVersions bounds the earlier metadata files that one search reads.
const maxVersions = 1000

// history is a table's snapshots, with the expired ones that have been found in its earlier metadata files.
type history struct {
	table  *table.Table
	branch branch
	head   int64
	read   ReadMetadata

	// versions go back from the current one, with none left out. oldest is the last of them.
	versions  []version
	oldest    table.Metadata
	exhausted bool
	recovered map[int64]*table.Snapshot
}

// version is the branch as one metadata file has it.
type version struct {
	head, anchor int64
	entries      map[string]entry
}

func newHistory(t *table.Table, b branch, read ReadMetadata) *history {
	meta := t.Metadata()
	return &history{table: t, branch: b, head: b.head(meta), read: read, oldest: meta, recovered: map[int64]*table.Snapshot{}}
}

func (b branch) head(meta table.Metadata) int64 {
	head := int64(noSnapshot)
	for name, ref := range meta.Refs() {
		switch name {
		case string(b):
			return ref.SnapshotID
		case table.MainBranch:
			head = ref.SnapshotID
		}
	}
	return head
}

func (h *history) snapshot(id int64) *table.Snapshot {
	if s := h.recovered[id]; s != nil {
		return s
	}
	return h.table.Metadata().SnapshotByID(id)
}

// parent reports whether it is known. PyIceberg's expiry clears the parent of a snapshot that stays, so having none proves
// nothing, unless the snapshot is the table's first or was seen as it was committed.
func (h *history) parent(id int64) (_ int64, known bool) {
	s := h.snapshot(id)
	switch {
	case s == nil:
		return 0, false
	case s.ParentSnapshotID != nil:
		return *s.ParentSnapshotID, true
	}
	return noSnapshot, s.SequenceNumber == 1 || h.oldest.SnapshotByID(id) == nil || h.whole()
}

// whole reports whether the table's first metadata file has been read.
func (h *history) whole() bool {
	return len(h.versions) > 1 && len(metadata.PreviousLocations(h.oldest)) == 0
}

// line returns a snapshot and its ancestors, newest first, down to stop or as far as they are known.
// The last may be known only by its id.
func (h *history) line(id, stop int64) []int64 {
	line, seen := []int64{id}, map[int64]bool{}
	for id != stop && id != noSnapshot {
		seen[id] = true
		parent, known := h.parent(id)
		if !known || seen[parent] {
			break
		}
		id, line = parent, append(line, parent)
	}
	return line
}

// version returns the branch as it was n commits ago, or nil if that file is gone.
func (h *history) version(ctx context.Context, n int) (*version, error) {
	if len(h.versions) == 0 {
		h.note(h.oldest)
	}
	for n >= len(h.versions) {
		if more, err := h.extend(ctx); !more {
			return nil, err
		}
	}
	return &h.versions[n], nil
}

func (h *history) note(meta table.Metadata) {
	props := meta.Properties()
	entries, _ := h.branch.entries(props)
	h.versions, h.oldest = append(h.versions, version{h.branch.head(meta), h.branch.anchor(props), entries}), meta
}

// extend reads one more metadata file. Only one that is gone for good ends the history: any other failure may pass.
func (h *history) extend(ctx context.Context) (more bool, _ error) {
	log := metadata.PreviousLocations(h.oldest)
	if h.exhausted || len(log) == 0 || len(h.versions) > maxVersions {
		return false, nil
	}
	meta, err := h.read(ctx, log[len(log)-1])
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, table.ErrInvalidMetadata) {
		h.exhausted = true
		return false, nil
	}
	if err != nil {
		return false, err
	}
	h.note(meta)
	for _, s := range meta.Snapshots() {
		if known := h.recovered[s.SnapshotID]; known == nil || known.ParentSnapshotID == nil {
			h.recovered[s.SnapshotID] = new(s)
		}
	}
	return true, nil
}

// steps returns what a snapshot did. One that was cherry-picked did what its source had.
func (h *history) steps(id int64) map[string]step {
	s := h.snapshot(id)
	if s != nil && s.Summary != nil {
		if source := s.Summary.Properties.GetInt64("source-snapshot-id", noSnapshot); source != noSnapshot {
			s = h.snapshot(source)
		}
	}
	return h.branch.steps(s)
}
