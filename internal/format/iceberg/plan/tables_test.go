package plan_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	_ "github.com/lakedial/lakedial/hadoop"
	"github.com/lakedial/lakedial/internal/fileio"
	model "github.com/lakedial/lakedial/internal/testing/filtermodel"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	"github.com/lakedial/lakedial/storage"
)

var orders = catalog.Identifier{"sales", "orders"}

// generator writes a random table's manifests. Its data files and delete files are only in the model.
type generator struct {
	testing.TB
	*rand.Rand
	store   *fileio.FileSystem
	c       catalog.Catalog
	t       *table.Table
	columns []model.Column
	listed  []iceberg.ManifestFile
	live    []*storedFile
	names   int
}

func pick[T any](g *generator, choices ...T) T { return model.Pick(g.Rand, choices...) }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g *generator) name(kind string) string {
	g.names++
	return fmt.Sprintf("%s/files/%s-%d", g.t.Location(), kind, g.names)
}

// newGenerator makes a table of format 1 + seed%3.
func newGenerator(t testing.TB, seed uint64) *generator {
	store := testkit.Storage(t, nil)
	g := &generator{TB: t, store: store, Rand: rand.New(rand.NewPCG(seed, 1)), columns: model.Columns()}
	g.c = testkit.Open(t, map[string]string{"type": "hadoop", "warehouse": "mem://lake/w"}, catalog.WithStorage((*storage.Store)(store)))
	version := 1 + seed%3
	if version < 3 {
		g.columns = g.columns[:len(g.columns)-1]
	}
	require.NoError(t, g.c.CreateNamespace(t.Context(), orders[:1], nil))
	props := iceberg.Properties{"format-version": strconv.FormatUint(version, 10), table.ReadSplitTargetSizeKey: "500"}
	var err error
	g.t, err = g.c.CreateTable(t.Context(), orders, g.schema(), catalog.WithProperties(props))
	require.NoError(t, err)
	return g
}

// partitioned has four manifests.
func partitioned(t testing.TB) *generator {
	g := newGenerator(t, 4)
	for g.t.Spec().IsUnpartitioned() {
		g.evolveSpec()
	}
	g.appendFiles(4)
	return g
}

func (g *generator) schema() *iceberg.Schema {
	var fields []iceberg.NestedField
	for _, c := range g.columns {
		fields = append(fields, c.NestedField)
	}
	return iceberg.NewSchema(0, fields...)
}

func (g *generator) commit(updates ...table.Update) {
	_, _, err := g.c.CommitTable(g.Context(), orders, nil, updates)
	require.NoError(g, err)
	g.t = testkit.Load(g, g.c, orders)
}

func (g *generator) read(name string) []byte {
	content, err := testkit.FS(g, g.t).(icebergio.ReadFileIO).ReadFile(name)
	require.NoError(g, err)
	return content
}

func (g *generator) write(name string, content []byte) {
	require.NoError(g, testkit.FS(g, g.t).WriteFile(name, content))
}

func (g *generator) wasPartitionedBy(c model.Column) bool {
	return slices.ContainsFunc(g.t.Metadata().PartitionSpecs(), func(s iceberg.PartitionSpec) bool {
		return len(s.FieldsBySourceID(c.ID)) > 0
	})
}

// evolveSchema renames a column, widens some, drops one, and adds a struct.
func (g *generator) evolveSchema() {
	g.columns[g.IntN(len(g.columns))].Name += "r"
	for i, c := range g.columns {
		g.columns[i] = pick(g, c, c.Widened())
	}
	if i := g.IntN(len(g.columns)); g.columns[i].Values != nil && !g.wasPartitionedBy(g.columns[i]) {
		g.columns = slices.Delete(g.columns, i, i+1)
	}
	id := g.t.Metadata().LastColumnID() + 1
	inner := &iceberg.StructType{FieldList: []iceberg.NestedField{{ID: id + 1, Name: "n", Type: iceberg.PrimitiveTypes.Int32}}}
	g.columns = append(g.columns, model.Column{NestedField: iceberg.NestedField{ID: id, Name: "s" + strconv.Itoa(id), Type: inner}})
	g.commit(table.NewAddSchemaUpdate(g.schema()), table.NewSetCurrentSchemaUpdate(-1))
}

// leaves has the field of each struct in its place.
func (g *generator) leaves() []model.Column {
	all := slices.Clone(g.columns)
	for i, c := range all {
		if inner, ok := c.Type.(*iceberg.StructType); ok {
			all[i] = model.Column{NestedField: inner.FieldList[0], Values: model.Literals[int32](1, 2, 3), Transforms: []string{"identity"}}
			all[i].Name = c.Name + ".n"
		}
	}
	return all
}

func (g *generator) evolveSpec() {
	var fields []iceberg.PartitionField
	if g.t.Metadata().Version() == 1 { // whose specs may only grow
		spec := g.t.Spec()
		for _, field := range spec.Fields() {
			fields = append(fields, field)
		}
	}
	leaves, id := g.leaves(), *g.t.Metadata().LastPartitionSpecID()
	for _, i := range g.Perm(len(leaves))[:g.IntN(4)] {
		source := leaves[i]
		if slices.ContainsFunc(fields, func(f iceberg.PartitionField) bool { return f.SourceID() == source.ID }) {
			continue
		}
		transform, err := iceberg.ParseTransform(pick(g, source.Transforms...))
		require.NoError(g, err)
		id++
		fields = append(fields,
			iceberg.PartitionField{SourceIDs: []int{source.ID}, FieldID: id, Name: fmt.Sprint("p", id), Transform: transform})
	}
	g.commit(table.NewAddPartitionSpecUpdate(new(iceberg.NewPartitionSpec(fields...)), false), table.NewSetDefaultSpecUpdate(-1))
}

// filter favours the columns that the table has been partitioned by.
func (g *generator) filter(depth int) model.Filter {
	columns := g.leaves()
	for _, c := range g.leaves() {
		if g.wasPartitionedBy(c) {
			columns = append(columns, c, c, c)
		}
	}
	return model.Random(g.Rand, columns, depth)
}

// snapshot is one that is being written.
type snapshot struct {
	*generator
	table.Snapshot
}

func (g *generator) newSnapshot() *snapshot {
	meta := g.t.Metadata()
	s := &snapshot{g, table.Snapshot{SnapshotID: 1 + g.Int64N(1<<60), TimestampMs: time.Now().UnixMilli(), SchemaID: new(g.t.Schema().ID)}}
	if parent := meta.CurrentSnapshot(); parent != nil {
		s.ParentSnapshotID = &parent.SnapshotID
	}
	if meta.Version() > 1 {
		s.SequenceNumber = meta.LastSequenceNumber() + 1
	}
	if meta.Version() > 2 {
		s.FirstRowID, s.AddedRows = new(meta.NextRowID()), new(int64(1000))
	}
	return s
}

// appendFiles commits so many manifests of data files.
func (g *generator) appendFiles(manifests int) {
	s := g.newSnapshot()
	for range manifests {
		s.addData()
	}
	s.land()
}

func (s *snapshot) addData() {
	files := make([]*storedFile, 1+s.IntN(4))
	for i := range files {
		files[i] = s.dataFile()
	}
	s.addManifest(iceberg.ManifestContentData, files...)
}

// addManifest takes files of one spec. It may carry one over from an older sequence number, or list it as deleted.
func (s *snapshot) addManifest(content iceberg.ManifestContent, files ...*storedFile) {
	var out bytes.Buffer
	w, err := iceberg.NewManifestWriter(s.t.Metadata().Version(), &out, files[0].spec, s.t.Schema(), s.SnapshotID,
		iceberg.WithManifestWriterContent(content))
	require.NoError(s, err)
	for i, f := range files {
		f.sequence = s.SequenceNumber
		switch kind := s.IntN(5); {
		case kind == 0 && i > 0:
			require.NoError(s,
				w.Delete(iceberg.NewManifestEntry(iceberg.EntryStatusDELETED, &s.SnapshotID, &f.sequence, &f.sequence, f.DataFile)))
			continue
		case kind == 1:
			f.sequence = s.Int64N(s.SequenceNumber + 1)
			err = w.Existing(iceberg.NewManifestEntry(iceberg.EntryStatusEXISTING, &s.SnapshotID, &f.sequence, &f.sequence, f.DataFile))
		default:
			err = w.Add(iceberg.NewManifestEntry(iceberg.EntryStatusADDED, &s.SnapshotID, nil, nil, f.DataFile))
		}
		require.NoError(s, err)
		s.live = append(s.live, f)
	}
	require.NoError(s, w.Close())
	m, err := w.ToManifestFile(s.name("manifest"), int64(out.Len()), iceberg.WithManifestFileContent(content))
	require.NoError(s, err)
	s.write(m.FilePath(), out.Bytes())
	s.listed = append(s.listed, m)
}

func (s *snapshot) land() {
	meta, data := s.t.Metadata(), len(s.dataFiles())
	s.ManifestList = s.name("list")
	s.Summary = &table.Summary{Operation: table.OpOverwrite, Properties: iceberg.Properties{
		"total-data-files": strconv.Itoa(data), "total-delete-files": strconv.Itoa(len(s.live) - data),
	}}
	var out bytes.Buffer
	require.NoError(s, iceberg.WriteManifestList(meta.Version(), &out, s.SnapshotID, nil, &s.SequenceNumber, meta.NextRowID(), s.listed))
	s.write(s.ManifestList, out.Bytes())
	var err error
	s.listed, err = iceberg.ReadManifestList(&out)
	require.NoError(s, err)
	s.commit(table.NewAddSnapshotUpdate(&s.Snapshot), table.NewSetSnapshotRefUpdate("main", s.SnapshotID, table.BranchRef, 0, 0, 0))
}
