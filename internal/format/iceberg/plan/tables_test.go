package plan_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	_ "github.com/lakedial/lakedial/hadoop"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	"github.com/lakedial/lakedial/storage"
)

var orders = catalog.Identifier{"sales", "orders"}

// column has its values in order, few enough that filters often land on a bound.
type column struct {
	iceberg.NestedField
	values     []iceberg.Literal
	transforms []string
}

func literals[T iceberg.LiteralType](values ...T) (all []iceberg.Literal) {
	for _, v := range values {
		all = append(all, iceberg.NewLiteral(v))
	}
	return all
}

func allColumns() (all []column) {
	const day = 86_400_000_000
	types := iceberg.PrimitiveTypes
	cents := func(n int64) iceberg.Decimal { return iceberg.Decimal{Val: decimal128.FromI64(n), Scale: 2} }
	cut, dated := []string{"bucket[3]", "truncate[2]"}, []string{"bucket[3]", "year", "month", "day", "hour"}
	add := func(of iceberg.Type, transforms []string, values []iceberg.Literal) {
		id := len(all) + 1
		all = append(all, column{iceberg.NestedField{ID: id, Name: "c" + strconv.Itoa(id), Type: of}, values,
			slices.Concat(transforms, []string{"identity", "identity", "void"})})
	}
	add(types.Int32, cut, literals[int32](math.MinInt32+1, -3, 0, 1, 4, 300))
	add(types.Int64, cut, literals[int64](-1<<40, -1, 0, 5, 6, math.MaxInt64))
	add(types.Float32, nil, literals(float32(math.Inf(-1)), -1.5, 0, 2.25))
	add(types.Float64, nil, literals(-2.5, math.Copysign(0, -1), 0, 1e300, math.Inf(1)))
	add(types.String, cut, literals("", "a", "ab", "abc", "abd", "b", "é€x"))
	add(types.Binary, cut, literals([]byte{}, []byte{0}, []byte{0, 1, 2}, []byte{0xff, 1}))
	add(types.Bool, nil, literals(false, true))
	add(types.Date, dated[:4], literals[iceberg.Date](-400, -1, 0, 31, 20_000))
	add(types.Time, cut[:1], literals[iceberg.Time](0, 1, day-1))
	add(types.Timestamp, dated, literals[iceberg.Timestamp](-400*day, -1, 0, day/24, day, 20_000*day))
	add(types.TimestampTz, dated, literals[iceberg.Timestamp](-1, 0, 40*day))
	add(types.UUID, cut[:1], literals(uuid.UUID{}, uuid.UUID{1}, uuid.UUID{0x90}, uuid.Max))
	add(iceberg.DecimalTypeOf(9, 2), cut, literals(cents(-70_000), cents(-1), cents(0), cents(128), cents(129)))
	add(iceberg.FixedTypeOf(2), cut[:1], literals([]byte{0, 0}, []byte{0, 9}, []byte{0x80, 0}))
	add(types.TimestampNs, dated, literals[iceberg.TimestampNano](-1, 0, 1000*day)) // only in format v3
	return all
}

// generator writes a random table's manifests. Its data files do not exist.
type generator struct {
	testing.TB
	store *fileio.FileSystem
	*rand.Rand
	c       catalog.Catalog
	t       *table.Table
	columns []column
	listed  []iceberg.ManifestFile
	names   int
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g *generator) name(kind string) string {
	g.names++
	return fmt.Sprintf("%s/files/%s-%d", g.t.Location(), kind, g.names)
}

func newGenerator(t testing.TB, seed uint64) *generator {
	store := testkit.Storage(t, nil)
	g := &generator{TB: t, store: store, Rand: rand.New(rand.NewPCG(seed, 1)), columns: allColumns(),
		c: testkit.Open(t, map[string]string{"type": "hadoop", "warehouse": "mem://lake/w"}, catalog.WithStorage((*storage.Store)(store)))}
	version := 1 + int(seed%3)
	if version < 3 {
		g.columns = g.columns[:len(g.columns)-1]
	}
	require.NoError(t, g.c.CreateNamespace(t.Context(), orders[:1], nil))
	var err error
	g.t, err = g.c.CreateTable(t.Context(), orders, g.schema(),
		catalog.WithProperties(iceberg.Properties{"format-version": strconv.Itoa(version), table.ReadSplitTargetSizeKey: "500"}))
	require.NoError(t, err)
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

// evolveSchema renames a column, drops one, and adds a struct.
func (g *generator) evolveSchema() {
	g.columns[g.IntN(len(g.columns))].Name += "r"
	if i, spec := g.IntN(len(g.columns)), g.t.Spec(); len(spec.FieldsBySourceID(g.columns[i].ID)) == 0 {
		g.columns = slices.Delete(g.columns, i, i+1)
	}
	id := g.t.Metadata().LastColumnID() + 1
	g.columns = append(g.columns, column{NestedField: iceberg.NestedField{ID: id, Name: "s" + strconv.Itoa(id),
		Type: &iceberg.StructType{FieldList: []iceberg.NestedField{{ID: id + 1, Name: "n", Type: iceberg.PrimitiveTypes.Int32}}}}})
	g.commit(table.NewAddSchemaUpdate(g.schema()), table.NewSetCurrentSchemaUpdate(-1))
}

// leaves has the field of each struct in its place.
func (g *generator) leaves() []column {
	all := slices.Clone(g.columns)
	for i, c := range all {
		if inner, ok := c.Type.(*iceberg.StructType); ok {
			all[i] = column{inner.FieldList[0], literals[int32](1, 2, 3), []string{"identity"}}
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
		if !slices.ContainsFunc(fields, func(f iceberg.PartitionField) bool { return f.SourceID() == leaves[i].ID }) {
			transform, err := iceberg.ParseTransform(pick(g, leaves[i].transforms...))
			require.NoError(g, err)
			id++
			fields = append(fields,
				iceberg.PartitionField{SourceIDs: []int{leaves[i].ID}, FieldID: id, Name: "p" + strconv.Itoa(id), Transform: transform})
		}
	}
	g.commit(table.NewAddPartitionSpecUpdate(new(iceberg.NewPartitionSpec(fields...)), false), table.NewSetDefaultSpecUpdate(-1))
}

func nanOf(c column) iceberg.Literal {
	return map[string]iceberg.Literal{"float": iceberg.Float32Literal(math.NaN()),
		"double": iceberg.Float64Literal(math.NaN())}[c.Type.String()]
}

func (g *generator) bytesOf(value iceberg.Literal) []byte {
	encoded, err := value.MarshalBinary()
	require.NoError(g, err)
	return append([]byte{}, encoded...)
}

func (g *generator) file() iceberg.DataFile {
	rows, spec, partition := pick[int64](g, 0, 1, 4, 4, 4, 4, 4, 4), g.t.Spec(), map[int]any{}
	values, nulls, nans, lower, upper := map[int]int64{}, map[int]int64{}, map[int]int64{}, map[int][]byte{}, map[int][]byte{}
	for _, c := range g.leaves() {
		low := g.IntN(len(c.values))
		least, most := c.values[low], c.values[low+g.IntN(min(len(c.values)-low, 3))]
		values[c.ID], nulls[c.ID] = rows, pick(g, 0, 0, 0, 1, rows)
		if nan := nanOf(c); nan != nil {
			nans[c.ID], least, most = pick(g, 0, 0, 1, rows), pick(g, least, least, least, nan), pick(g, most, most, most, nan)
		}
		for _, field := range spec.FieldsBySourceID(c.ID) {
			if len(g.bytesOf(least)) == 0 { // which has a test of its own
				least = c.values[1]
			}
			partition[field.FieldID] = nil
			if value := field.Transform.Apply(iceberg.Optional[iceberg.Literal]{Val: least, Valid: nulls[c.ID] == 0}); value.Valid {
				partition[field.FieldID] = value.Val.Any()
			}
		}
		lower[c.ID], upper[c.ID] = g.bytesOf(least), g.bytesOf(most)
	}
	b, err := iceberg.NewDataFileBuilder(spec, iceberg.EntryContentData, g.name("data"), pick(g, iceberg.ParquetFile, iceberg.OrcFile),
		partition, nil, nil, rows, pick[int64](g, 400, 2000))
	require.NoError(g, err)
	b.ColumnSizes(thinned(g, values)).ValueCounts(thinned(g, values)).NullValueCounts(thinned(g, nulls)).NaNValueCounts(thinned(g, nans)).
		LowerBoundValues(thinned(g, lower)).UpperBoundValues(thinned(g, upper))
	if g.oneIn(2) {
		b.SplitOffsets([]int64{4, 300, 900}).SortOrderID(0).KeyMetadata([]byte{1})
	}
	if g.t.Metadata().Version() == 3 && g.oneIn(4) {
		b.FirstRowID(77)
	}
	return b.Build()
}

// thinned leaves out some statistics, or all.
func thinned[T any](g *generator, all map[int]T) map[int]T {
	if g.oneIn(8) {
		return nil
	}
	some := map[int]T{}
	for id := range 40 {
		if value, ok := all[id]; ok && !g.oneIn(5) {
			some[id] = value
		}
	}
	return some
}

func (g *generator) manifest(snapshot int64) iceberg.ManifestFile {
	var entries []iceberg.ManifestEntry
	for range 1 + g.IntN(4) {
		status, sequence := pick(g, iceberg.EntryStatusADDED, iceberg.EntryStatusADDED, iceberg.EntryStatusEXISTING,
			iceberg.EntryStatusDELETED), new(int64(0))
		if status == iceberg.EntryStatusADDED && !g.oneIn(4) {
			sequence = nil
		}
		entries = append(entries, iceberg.NewManifestEntry(status, &snapshot, sequence, sequence, g.file()))
	}
	var content bytes.Buffer
	m, err := iceberg.WriteManifest(g.name("manifest"), &content, g.t.Metadata().Version(), g.t.Spec(), g.t.Schema(), snapshot, entries)
	require.NoError(g, err)
	require.NoError(g, testkit.FS(g, g.t).WriteFile(m.FilePath(), content.Bytes()))
	return m
}

// appendTo adds manifests to those of the last snapshot.
func (g *generator) appendTo(ref string, manifests int) {
	meta := g.t.Metadata()
	s := table.Snapshot{SnapshotID: 1 + g.Int64N(1<<60), TimestampMs: time.Now().UnixMilli(), ManifestList: g.name("list"),
		SchemaID: new(g.t.Schema().ID)}
	if meta.Version() > 1 {
		s.SequenceNumber = meta.LastSequenceNumber() + 1
	}
	if meta.Version() > 2 {
		s.FirstRowID, s.AddedRows = new(meta.NextRowID()), new(int64(1000))
	}
	for range manifests {
		g.listed = append(g.listed, g.manifest(s.SnapshotID))
	}
	var content bytes.Buffer
	require.NoError(g,
		iceberg.WriteManifestList(meta.Version(), &content, s.SnapshotID, nil, &s.SequenceNumber, meta.NextRowID(), g.listed))
	require.NoError(g, testkit.FS(g, g.t).WriteFile(s.ManifestList, content.Bytes()))
	var err error
	g.listed, err = iceberg.ReadManifestList(&content)
	require.NoError(g, err)
	g.commit(table.NewAddSnapshotUpdate(&s), table.NewSetSnapshotRefUpdate(ref, s.SnapshotID, table.BranchRef, 0, 0, 0))
}

func (g *generator) filter(depth int) iceberg.BooleanExpression {
	if depth > 0 {
		left, right := g.filter(g.IntN(depth)), g.filter(g.IntN(depth))
		return pick(g, iceberg.NewAnd(left, right), iceberg.NewOr(left, right), iceberg.NewNot(left))
	}
	leaves := g.leaves()
	c := pick(g, leaves...)
	for _, spec := range g.t.Metadata().PartitionSpecs() { // partitioned columns come up more often
		if other := pick(g, leaves...); len(spec.FieldsBySourceID(other.ID)) > 0 {
			c = other
		}
	}
	name, values := iceberg.Reference(c.Name), c.values
	if nan := nanOf(c); nan != nil {
		values = append(slices.Clip(values), nan)
		if g.oneIn(3) {
			return iceberg.UnaryPredicate(pick(g, iceberg.OpIsNan, iceberg.OpNotNan), name)
		}
	}
	switch n := g.IntN(8); {
	case n == 0:
		return iceberg.UnaryPredicate(pick(g, iceberg.OpIsNull, iceberg.OpNotNull), name)
	case n == 1:
		return iceberg.SetPredicate(pick(g, iceberg.OpIn, iceberg.OpIn, iceberg.OpNotIn), name,
			[]iceberg.Literal{pick(g, values...), pick(g, values...), pick(g, values...)})
	case n < 5 && c.Type.String() == "string":
		return iceberg.LiteralPredicate(pick(g, iceberg.OpStartsWith, iceberg.OpNotStartsWith), name, pick(g, values...))
	}
	return iceberg.LiteralPredicate(pick(g, iceberg.OpEQ, iceberg.OpNEQ, iceberg.OpLT, iceberg.OpLTEQ, iceberg.OpGT, iceberg.OpGTEQ), name,
		pick(g, values...))
}
