// Package iceberg chooses one version of an Iceberg table, and tells the planner and the reader what they need of it.
package iceberg

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"github.com/lakedial/lakedial/internal/format"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
	"github.com/lakedial/lakedial/internal/format/iceberg/plan"
	"github.com/lakedial/lakedial/internal/format/predicate"
)

// Version is a table as of one snapshot. It never changes, and is safe for concurrent use.
type Version struct {
	Metadata table.Metadata
	// Snapshot is nil for a table that has none yet.
	Snapshot *table.Snapshot
	// Schema is the one that its rows are read with.
	Schema *iceberg.Schema

	schemas func() []*iceberg.Schema // the newest first
}

func newVersion(meta table.Metadata, snapshot *table.Snapshot, schema *iceberg.Schema) *Version {
	return &Version{meta, snapshot, schema, sync.OnceValue(func() []*iceberg.Schema {
		all := slices.SortedFunc(slices.Values(meta.Schemas()), func(a, b *iceberg.Schema) int { return cmp.Compare(b.ID, a.ID) })
		return slices.Insert(all, 0, meta.CurrentSchema()) // whose id may be an old one, taken up again
	})}
}

// ID is the same in any process for the same table and snapshot. It leaves out the schema, which a split names
// by itself: a worker that opens the snapshot by its id may get an older one than the planner had.
func (v *Version) ID() string {
	name := v.Metadata.TableUUID()
	if name == uuid.Nil { // format 1 needs none
		name = uuid.NewHash(sha256.New(), uuid.NameSpaceURL, []byte(v.Metadata.Location()), 8)
	}
	snapshot := "none"
	if v.Snapshot != nil {
		snapshot = fmt.Sprint(v.Snapshot.SnapshotID)
	}
	return fmt.Sprintf("iceberg %s snapshot %s", name, snapshot)
}

// Columns implements that of format.Version.
func (v *Version) Columns() (format.Columns, error) {
	mapping, err := metadata.NameMapping(v.Metadata)
	return format.Columns{Schema: v.Schema, Mapping: mapping, SchemaWith: v.schemaWith, SchemaByID: v.schemaByID}, err
}

// schemaWith returns the newest schema that has a field, or nil if none has. An equality delete may compare a column
// that has been dropped, and the schema also tells which structs it was in.
func (v *Version) schemaWith(fieldID int) *iceberg.Schema {
	for _, schema := range v.schemas() {
		if _, ok := schema.FindColumnName(fieldID); ok {
			return schema
		}
	}
	return nil
}

func (v *Version) schemaByID(id int) *iceberg.Schema {
	for _, schema := range v.schemas() {
		if schema.ID == id {
			return schema
		}
	}
	return nil
}

// Request asks a planner for the files of the version. filter was bound to v.Schema, or is nil.
func (v *Version) Request(source plan.Source, filter *predicate.Expr) plan.Request {
	return plan.Request{Source: source, Metadata: v.Metadata, Snapshot: v.Snapshot, Schema: v.Schema, Filter: filter}
}

// Splitter turns the version's tasks into splits. It is there that an encrypted file is refused.
func (v *Version) Splitter() *plan.Splitter { return plan.NewSplitter(v.Metadata, v.ID()) }
