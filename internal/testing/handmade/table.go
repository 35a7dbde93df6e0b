package handmade

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/google/uuid"
)

// Table is one that is being written, in the layout of a hadoop catalog.
type Table struct {
	Location string
	// Format is the format's version. It may be raised between commits.
	Format     int
	Properties map[string]string

	write     func(location string, content []byte) error
	names     int
	schemas   [][]iceberg.NestedField
	types     map[int]iceberg.Type // the newest of each field that there has been
	specs     [][]iceberg.PartitionField
	manifests []*manifest
	snapshots []object
	versions  int

	sequence, nextRowID int64
}

// New starts a table whose spec 0 has no fields. write stores each of its files.
func New(write func(location string, content []byte) error, location string, format int, fields ...iceberg.NestedField) *Table {
	t := &Table{Location: location, Format: format, Properties: map[string]string{}, write: write, types: map[int]iceberg.Type{}}
	t.SetSchema(fields...)
	t.SetSpec()
	return t
}

// Fields are those of the current schema.
func (t *Table) Fields() []iceberg.NestedField { return t.schemas[len(t.schemas)-1] }

// SetSchema makes a new schema the current one.
func (t *Table) SetSchema(fields ...iceberg.NestedField) {
	t.schemas = append(t.schemas, fields)
	t.noteTypes(fields)
}

func (t *Table) noteTypes(fields []iceberg.NestedField) {
	for _, f := range fields {
		t.types[f.ID] = f.Type
		if nested, ok := f.Type.(iceberg.NestedType); ok {
			t.noteTypes(nested.Fields())
		}
	}
}

// SetSpec makes a new spec the default one, and returns its id.
func (t *Table) SetSpec(fields ...iceberg.PartitionField) int {
	t.specs = append(t.specs, fields)
	return len(t.specs) - 1
}

// PartitionOf returns that of a row under a spec.
func (t *Table) PartitionOf(spec int, row Row) Partition {
	p := Partition{Spec: spec}
	for _, f := range t.specs[spec] {
		p.Values = append(p.Values, Apply(f.Transform, t.types[f.SourceIDs[0]], row.Find(f.SourceIDs[0])))
	}
	return p
}

func (t *Table) partitionFields(spec int) (fields []iceberg.NestedField) {
	for _, f := range t.specs[spec] {
		fields = append(fields, Optional(f.FieldID, f.Name, ResultType(f.Transform, t.types[f.SourceIDs[0]])))
	}
	return fields
}

func (t *Table) put(folder, extension string, content []byte) string {
	t.names++
	location := fmt.Sprintf("%s/%s/%d.%s", t.Location, folder, t.names, strings.ToLower(extension))
	check(t.write(location, content))
	return location
}

// SnapshotID is that of the newest snapshot. They count from 1.
func (t *Table) SnapshotID() int64 { return int64(len(t.snapshots)) }

// ManifestList is the location of the newest snapshot's.
func (t *Table) ManifestList() string {
	return t.snapshots[len(t.snapshots)-1]["manifest-list"].(string)
}

// Change is what one snapshot does.
type Change struct {
	Add, Remove []*File
	// Merge rewrites all manifests, and not only those that lose a file.
	Merge bool
}

// Add commits some files.
func (t *Table) Add(files ...*File) { t.Commit(Change{Add: files}) }

// Commit adds a snapshot. Readers see it once the table is published.
func (t *Table) Commit(c Change) {
	snapshot := object{"snapshot-id": t.SnapshotID() + 1, "timestamp-ms": epoch + t.SnapshotID(), "schema-id": len(t.schemas) - 1}
	if len(t.snapshots) > 0 {
		snapshot["parent-snapshot-id"] = t.SnapshotID()
	}
	t.snapshots = append(t.snapshots, snapshot)
	if t.Format > 1 {
		t.sequence++
		snapshot["sequence-number"] = t.sequence
	}
	t.rewriteManifests(c)
	if t.Format > 2 {
		first := t.nextRowID
		t.assignRowIDs()
		snapshot["first-row-id"], snapshot["added-rows"] = first, t.nextRowID-first
	}
	var listed []Row
	var totals [2]int
	for _, m := range t.manifests {
		listed = append(listed, m.listed)
		totals[m.listed[517].(int64)] += len(m.live)
	}
	header := map[string]string{"format-version": fmt.Sprint(t.Format), "snapshot-id": fmt.Sprint(t.SnapshotID())}
	snapshot["manifest-list"] = t.put("metadata", "avro", Avro(t.listFields(), listed, Layout{}, header))
	snapshot["summary"] = object{"operation": "overwrite",
		"total-data-files": fmt.Sprint(totals[0]), "total-delete-files": fmt.Sprint(totals[1])}
}

const epoch = 1_700_000_000_000

func (t *Table) rewriteManifests(c Change) {
	var entries []entry
	t.manifests = slices.DeleteFunc(t.manifests, func(m *manifest) bool {
		if !c.Merge && !slices.ContainsFunc(m.live, func(f *File) bool { return slices.Contains(c.Remove, f) }) {
			return false
		}
		for _, f := range m.live {
			if entries = append(entries, entry{existing, f}); slices.Contains(c.Remove, f) {
				entries[len(entries)-1].status = deleted
			}
		}
		return true
	})
	for _, f := range c.Add {
		f.Sequence, f.snapshot = t.sequence, t.SnapshotID()
		entries = append(entries, entry{added, f})
	}
	for len(entries) > 0 {
		first := entries[0]
		belongs := func(e entry) bool {
			return e.Partition.Spec == first.Partition.Spec && (e.content == 0) == (first.content == 0)
		}
		group := slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return !belongs(e) })
		t.manifests = append(t.manifests, t.writeManifest(group))
		entries = slices.DeleteFunc(entries, belongs)
	}
}

func (t *Table) assignRowIDs() {
	for _, m := range t.manifests {
		if m.listed[520] != nil || m.listed[517] != int64(0) {
			continue
		}
		m.listed[520] = t.nextRowID
		for _, f := range m.live {
			if f.FirstRowID == nil {
				f.FirstRowID = new(t.nextRowID)
				t.nextRowID += f.Rows
			}
		}
	}
}

func toJSON(v any) string { return string(must(json.Marshal(v))) }

func (t *Table) schemaJSON(id int) *iceberg.Schema { return iceberg.NewSchema(id, t.schemas[id]...) }

func (t *Table) specJSON(id int) []object {
	fields := []object{}
	for _, f := range t.specs[id] {
		fields = append(fields, object{
			"source-id": f.SourceIDs[0], "field-id": f.FieldID, "name": f.Name, "transform": f.Transform.String()})
	}
	return fields
}

// Publish writes the next metadata file and the version hint, and returns the location of the first.
func (t *Table) Publish() string {
	var schemas, specs, log []any
	lastColumn, lastPartition := 0, 999
	for id := range t.schemas {
		schemas = append(schemas, t.schemaJSON(id))
	}
	for id := range t.types {
		lastColumn = max(lastColumn, id)
	}
	for id, fields := range t.specs {
		specs = append(specs, object{"spec-id": id, "fields": t.specJSON(id)})
		for _, f := range fields {
			lastPartition = max(lastPartition, f.FieldID)
		}
	}
	for _, s := range t.snapshots {
		log = append(log, object{"snapshot-id": s["snapshot-id"], "timestamp-ms": s["timestamp-ms"]})
	}
	metadata := object{"format-version": t.Format, "table-uuid": uuid.NewSHA1(uuid.NameSpaceURL, []byte(t.Location)),
		"location": t.Location, "last-updated-ms": epoch + t.SnapshotID(), "last-column-id": lastColumn, "last-partition-id": lastPartition,
		"schemas": schemas, "current-schema-id": len(schemas) - 1, "partition-specs": specs, "default-spec-id": len(specs) - 1,
		"sort-orders": []object{{"order-id": 0, "fields": []any{}}}, "default-sort-order-id": 0, "properties": t.Properties}
	if len(t.snapshots) > 0 {
		metadata["snapshots"], metadata["snapshot-log"], metadata["current-snapshot-id"] = t.snapshots, log, t.SnapshotID()
	}
	if t.Format == 1 {
		metadata["schema"], metadata["partition-spec"] = schemas[len(schemas)-1], t.specJSON(len(specs)-1)
	} else {
		metadata["last-sequence-number"] = t.sequence
	}
	if t.Format > 2 {
		metadata["next-row-id"] = t.nextRowID
	}
	t.versions++
	location := fmt.Sprintf("%s/metadata/v%d.metadata.json", t.Location, t.versions)
	check(t.write(location, []byte(toJSON(metadata))))
	check(t.write(t.Location+"/metadata/version-hint.text", fmt.Append(nil, t.versions)))
	return location
}
