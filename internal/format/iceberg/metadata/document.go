package metadata

import (
	"encoding/json"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
)

// Document is a table's metadata that decodes a snapshot only when it is asked for. It never changes, and
// each getter returns a copy, so any number of callers can share one.
type Document struct {
	// Metadata is iceberg-go's, and answers for everything but the history, the clock and any schemas below.
	table.Metadata
	history
	schemas   []*iceberg.Schema
	updated   int64
	positions map[int64]int // of each snapshot

	text     string
	headSize int

	published bool // by Paimon
	repaired  bool // so iceberg-go cannot parse the text
}

// Text is the document as it is stored, with any fields that iceberg-go does not know.
func (d *Document) Text() string { return d.text }

// Size is about how many bytes of memory the document holds, and rather more than fewer.
func (d *Document) Size() int {
	const page, perSnapshot, perLogEntry, decodedPerByte = 8 << 10, 96, 32, 6
	size := len(d.text) + min(len(d.text)/8, page) + decodedPerByte*d.headSize + perSnapshot*len(d.snapshots) +
		perLogEntry*len(d.snapshotLog)
	for _, entry := range d.metadataLog {
		size += 2*perLogEntry + len(entry.MetadataFile)
	}
	return size
}

// TableSize is Size for the metadata that a backend returns, which is always a Document.
func TableSize(meta table.Metadata) int { return meta.(*Document).Size() }

// LastUpdatedMillis implements table.Metadata.
func (d *Document) LastUpdatedMillis() int64 { return d.updated }

// Snapshots implements table.Metadata.
func (d *Document) Snapshots() []table.Snapshot {
	if len(d.snapshots) == 0 {
		return d.Metadata.Snapshots()
	}
	all := make([]table.Snapshot, len(d.snapshots))
	for i, s := range d.snapshots {
		all[i] = *s.decode()
	}
	return all
}

// SnapshotByID implements table.Metadata.
func (d *Document) SnapshotByID(id int64) *table.Snapshot {
	if i, ok := d.positions[id]; ok {
		return d.snapshots[i].decode()
	}
	return nil
}

// SnapshotByName implements table.Metadata.
func (d *Document) SnapshotByName(name string) *table.Snapshot {
	return d.whole(d.Metadata.SnapshotByName(name))
}

// CurrentSnapshot implements table.Metadata.
func (d *Document) CurrentSnapshot() *table.Snapshot { return d.whole(d.Metadata.CurrentSnapshot()) }

func (d *Document) whole(stub *table.Snapshot) *table.Snapshot {
	if stub == nil {
		return nil
	}
	return d.SnapshotByID(stub.SnapshotID)
}

// SnapshotLogs implements table.Metadata.
func (d *Document) SnapshotLogs() iter.Seq[table.SnapshotLogEntry] {
	return slices.Values(d.snapshotLog)
}

// PreviousFiles implements table.Metadata.
func (d *Document) PreviousFiles() iter.Seq[table.MetadataLogEntry] {
	return slices.Values(d.metadataLog)
}

// Equals implements table.Metadata.
func (d *Document) Equals(other table.Metadata) bool {
	if document, ok := other.(*Document); ok {
		if document.text == d.text {
			return true
		}
		if other, _ = document.native(); other == nil {
			return false
		}
	}
	native, err := d.native()
	return err == nil && native.Equals(other)
}

// MarshalJSON gives what iceberg-go's own metadata would.
func (d *Document) MarshalJSON() ([]byte, error) {
	if d.repaired {
		return []byte(d.text), nil
	}
	native, err := d.native()
	if err != nil {
		return nil, err
	}
	return json.Marshal(native)
}

func (d *Document) native() (table.Metadata, error) { return table.ParseMetadataString(d.text) }

// abridged is metadata with less history, for iceberg-go's builder, which copies all that it is given.
type abridged struct {
	table.Metadata
	snapshots []table.Snapshot
	logs      history
}

func (a abridged) Snapshots() []table.Snapshot { return a.snapshots }

func (a abridged) SnapshotLogs() iter.Seq[table.SnapshotLogEntry] {
	return slices.Values(a.logs.snapshotLog)
}

func (a abridged) PreviousFiles() iter.Seq[table.MetadataLogEntry] {
	return slices.Values(a.logs.metadataLog)
}

// Heads returns meta with no logs, and only the snapshots that its branches and tags are at.
// That is all that writing files and staging an append need.
func Heads(meta table.Metadata) table.Metadata {
	heads, seen := abridged{Metadata: meta}, map[int64]bool{}
	for _, ref := range meta.Refs() {
		if !seen[ref.SnapshotID] {
			seen[ref.SnapshotID] = true
			heads.snapshots = append(heads.snapshots, *meta.SnapshotByID(ref.SnapshotID))
		}
	}
	return heads
}

// takeSchemas decodes a document's schemas, and returns empty ones with the same ids. Left in the document, their
// text would be passed over six more times on the way to the same decoder.
func (d *Document) takeSchemas(array string) (stubs string, ok bool) {
	var (
		c     = cursor{text: array}
		empty []string
	)
	for range c.elements {
		schema, text := new(iceberg.Schema), c.raw()
		if !strings.HasPrefix(text, "{") || schema.UnmarshalJSON([]byte(text)) != nil {
			return "", false
		}
		d.schemas, empty = append(d.schemas, schema), append(empty, `{"type":"struct","fields":[],"schema-id":`+strconv.Itoa(schema.ID)+"}")
	}
	return "[" + strings.Join(empty, ",") + "]", c.ended()
}

// Schemas implements table.Metadata.
func (d *Document) Schemas() []*iceberg.Schema {
	all := d.Metadata.Schemas()
	for i, schema := range d.schemas {
		all[i] = cloneSchema(schema)
	}
	return all
}

// CurrentSchema implements table.Metadata.
func (d *Document) CurrentSchema() *iceberg.Schema {
	current := d.Metadata.CurrentSchema()
	if i := slices.IndexFunc(d.schemas, func(s *iceberg.Schema) bool { return s.ID == current.ID }); i >= 0 {
		return cloneSchema(d.schemas[i])
	}
	return current
}

func cloneSchema(s *iceberg.Schema) *iceberg.Schema {
	return iceberg.NewSchemaWithIdentifiers(s.ID, slices.Clone(s.IdentifierFieldIDs), s.Fields()...)
}
