package manifest_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/iceberg/manifest"
	"github.com/lakedial/lakedial/internal/format/iceberg/plan"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

// rig is a table in memory that no catalog has, so each snapshot is built on a staged one. Its data files are one byte each.
type rig struct {
	testing.TB
	store  *fileio.FileSystem
	meta   table.Metadata
	recent manifest.Recent
	names  int
}

func column(id int, name string, t iceberg.Type) iceberg.NestedField {
	return iceberg.NestedField{ID: id, Name: name, Type: t}
}

// newRig makes a table of one column, partitioned by its values under the given name unless that is empty.
func newRig(t testing.TB, version int, name string, of iceberg.Type, properties ...string) *rig {
	spec := iceberg.NewPartitionSpec()
	if name != "" {
		spec = iceberg.NewPartitionSpec(
			iceberg.PartitionField{SourceIDs: []int{1}, FieldID: 1000, Name: name, Transform: iceberg.IdentityTransform{}})
	}
	return rigOf(t, version, iceberg.NewSchema(0, column(1, "v", of)), spec, properties...)
}

func rigOf(t testing.TB, version int, schema *iceberg.Schema, spec iceberg.PartitionSpec, properties ...string) *rig {
	props := testkit.With(map[string]string{"format-version": strconv.Itoa(version)}, properties...)
	meta, err := table.NewMetadata(schema, &spec, table.UnsortedSortOrder, "mem://lake/my t", props)
	require.NoError(t, err)
	return &rig{TB: t, store: testkit.Storage(t, nil), meta: meta}
}

func (r *rig) table() *table.Table { return table.New(nil, r.meta, "", r.store.IO, nil) }

func (r *rig) update(updates ...table.Update) {
	r.Helper()
	meta, err := table.UpdateTableMetadata(r.meta, updates, "")
	require.NoError(r, err)
	r.meta = meta
}

func (r *rig) try(c manifest.Change) error {
	_, err := manifest.NewDraft(nil).Build(r.Context(), r.table(), r.meta.CurrentSnapshot(), c)
	return err
}

func (r *rig) commit(c manifest.Change) *table.Snapshot {
	r.Helper()
	return r.land(manifest.NewDraft(r.recent), c)
}

func (r *rig) land(d *manifest.Draft, c manifest.Change) *table.Snapshot {
	r.Helper()
	s, err := d.Build(r.Context(), r.table(), r.meta.CurrentSnapshot(), c)
	require.NoError(r, err)
	r.update(manifest.Updates(r.meta, table.MainBranch, s)...)
	unused, recent, skipped := d.Committed()
	require.NoError(r, skipped)
	_, err = r.store.RemoveAll(r.Context(), unused)
	require.NoError(r, err)
	r.recent = recent
	return s
}

func adding(files ...iceberg.DataFile) manifest.Change {
	return manifest.Change{Added: []manifest.Addition{{Files: files}}}
}

func (r *rig) newPath() string {
	r.names++
	path := fmt.Sprintf("%s/data/%d", r.meta.Location(), r.names)
	require.NoError(r, r.store.WriteFile(r.Context(), path, []byte{1}))
	return path
}

func (r *rig) builder(content iceberg.ManifestEntryContent, format iceberg.FileFormat, path string, spec int, partition map[int]any,
	rows int64,
) *iceberg.DataFileBuilder {
	b, err := iceberg.NewDataFileBuilder(*r.meta.PartitionSpecByID(spec), content, path, format, partition, nil, nil, rows, 100+rows)
	require.NoError(r, err)
	return b
}

// data is a file of ten rows, in the partition of a rig that newRig made.
func (r *rig) data(partition any) iceberg.DataFile {
	return r.builder(iceberg.EntryContentData, iceberg.ParquetFile, r.newPath(), 0, map[int]any{1000: partition}, 10).Build()
}

// deleteOf is a file of positions, or on format 3 a vector at an offset of a Puffin file.
func (r *rig) deleteOf(f iceberg.DataFile, puffin string, offset int64) iceberg.DataFile {
	if r.meta.Version() < 3 {
		return r.builder(iceberg.EntryContentPosDeletes, iceberg.ParquetFile, r.newPath(), int(f.SpecID()), f.Partition(), 2).
			ReferencedDataFile(f.FilePath()).Build()
	}
	return r.builder(iceberg.EntryContentPosDeletes, iceberg.PuffinFile, puffin, int(f.SpecID()), f.Partition(), 3).
		ReferencedDataFile(f.FilePath()).ContentOffset(offset).ContentSizeInBytes(7).Build()
}

func (r *rig) tasks() []table.FileScanTask {
	r.Helper()
	result, err := new(plan.Planner).Plan(r.Context(),
		plan.Request{Source: plan.Source{Files: r.store}, Metadata: r.meta, Snapshot: r.meta.CurrentSnapshot()})
	require.NoError(r, err)
	return result.Tasks
}

// list is read by iceberg-go, whose Avro library shares nothing with our encoder.
func (r *rig) list() []iceberg.ManifestFile {
	r.Helper()
	list, err := r.meta.CurrentSnapshot().Manifests(r.store.FS(r.Context()))
	require.NoError(r, err)
	return list
}

func (r *rig) entries(m iceberg.ManifestFile) []iceberg.ManifestEntry {
	return testkit.All(r, m.Entries(r.store.FS(r.Context()), false))
}

func (r *rig) stored(folder string) []string {
	paths := []string{}
	for _, info := range testkit.All(r, r.store.Walk(r.Context(), r.meta.Location()+"/"+folder)) {
		paths = append(paths, info.Path)
	}
	slices.Sort(paths)
	return paths
}

func (r *rig) read(location string) []byte {
	content, err := r.store.ReadFile(r.Context(), location)
	require.NoError(r, err)
	return content
}

// cutAfterHeader leaves a whole Avro file that has no records.
func (r *rig) cutAfterHeader(location string) {
	content := string(r.read(location))
	marker := content[len(content)-16:]
	require.NoError(r, r.store.WriteFile(r.Context(), location, []byte(content[:strings.Index(content, marker)+16])))
	r.recent = nil
}

// expire removes snapshots, and returns what Sweep does.
func (r *rig) expire(ids ...int64) error {
	before := r.table()
	r.update(table.NewRemoveSnapshotsUpdate(ids, false))
	return manifest.Sweep(r.Context(), before, r.table())
}
