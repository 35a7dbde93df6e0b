package catalog

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/lakedial/lakedial/internal/backend"
)

// PaimonInfo is what a Paimon table says of itself beyond [TableInfo], whose Properties are its options.
type PaimonInfo struct {
	// Snapshot is the latest, or nil if nothing has been written.
	Snapshot *PaimonSnapshot
	// Tags has the snapshot of each tag, which may have expired from the table itself.
	Tags map[string]PaimonSnapshot
	// Branches leaves out main. The table t$branch_b is the branch b of t.
	Branches []string
	// Publication is nil unless the table's options make it publish Iceberg metadata.
	Publication *Publication
}

// PaimonSnapshot is one commit of a Paimon table.
type PaimonSnapshot struct {
	ID       int64
	SchemaID int
	// Kind is APPEND, COMPACT, OVERWRITE or ANALYZE.
	Kind string
	Time time.Time
	// Records counts what is stored, so a row of a table with a primary key may count more than once. It is -1 if it is not known.
	Records int64
}

// Publication is where a Paimon table publishes Iceberg metadata, and how an Iceberg reader finds it.
type Publication struct {
	// Storage is its option metadata.iceberg.storage: table-location, hadoop-catalog, hive-catalog or rest-catalog.
	Storage string
	// Location is the folder of its Iceberg metadata files. It holds none until the table's next commit.
	Location string
	// Reader is the block for [Open] that reaches the table under Identifier, with secrets hidden and no
	// storage keys. Both are nil if the table lies too near the root for a hadoop catalog to hold it.
	Reader     map[string]string
	Identifier Identifier
	// Err says why the options cannot work, for Paimon's writer either. Only Storage is set with it.
	Err error
}

func paimonInfo(d *backend.PaimonInfo, key backend.Key) *PaimonInfo {
	if d == nil {
		return nil
	}
	info := &PaimonInfo{Tags: map[string]PaimonSnapshot{}, Branches: slices.Clone(d.Branches)}
	if d.Snapshot != nil {
		info.Snapshot = new(PaimonSnapshot(*d.Snapshot))
	}
	for name, snapshot := range d.Tags {
		info.Tags[name] = PaimonSnapshot(snapshot)
	}
	if p := d.Publication; p != nil {
		info.Publication = new(Publication(*p))
		info.Publication.Reader, info.Publication.Identifier = maps.Clone(p.Reader), slices.Clone(p.Identifier)
		for i, level := range p.Identifier {
			info.Publication.Identifier[i] = cmp.Or(level, key.Levels()[i])
		}
	}
	return info
}
