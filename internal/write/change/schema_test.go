package change_test

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/handmade"
	"github.com/lakedial/lakedial/internal/write/change"
)

func updating(path []string, u table.ColumnUpdate) work {
	return altering(func(s *table.UpdateSchema) { s.UpdateColumn(path, u) })
}

func requiring(required bool, path ...string) work {
	return updating(path, table.ColumnUpdate{Required: iceberg.Optional[bool]{Valid: true, Val: required}})
}

func identifying(paths ...[]string) work {
	return altering(func(s *table.UpdateSchema) { s.SetIdentifierField(paths) })
}

func unpartitioning(_ context.Context, tx *catalog.Tx) error {
	return tx.UpdateSpec(true).RemoveField("v").Commit()
}

func TestChangeThatLeavesTheTableUnusableIsRefused(t *testing.T) {
	var (
		v, key = []string{"v"}, []string{"id"}
		sorted = func(_ context.Context, tx *catalog.Tx) error { return sortBy(tx, "v", false) }
		one    = handmade.Struct(handmade.Optional(1, "a", types.Int64))
		list   = &iceberg.ListType{ElementID: 1, Element: types.Int64}
		needed = altering(func(s *table.UpdateSchema) { s.AddColumn([]string{"w"}, types.Int64, "", true, nil) })
	)
	for name, c := range map[string]struct {
		change  work
		message string
	}{
		"drop a partition's source": {inTurn(byV, dropping("v")), "v cannot be dropped: the partition field v"},
		"drop a sort key":           {inTurn(sorted, dropping("v")), "v cannot be dropped: the sort order"},
		"drop an identifier":        {inTurn(identifying(key), dropping("id")), "id cannot be dropped: it is an identifier"},
		"drop every column":         {inTurn(dropping("v"), dropping("id")), "at least one column"},
		"empty a struct":            {inTurn(adding("s", one), dropping("s", "a")), "s would be a struct with no fields"},
		"optional identifier":       {identifying(v), "v cannot be an identifier"},
		"relax an identifier":       {inTurn(identifying(key), requiring(false, "id")), "id cannot be an identifier"},
		"a name in another case":    {adding("V", types.Int64), "v and V clash"},
		"a partition field's name":  {inTurn(byV, renamingV("w"), adding("v", types.Int64)), "v would have the name of a column"},
		"a reserved name":           {adding("_row_id", types.Int64), "reserved"},
		"text to bytes":             {updating(v, retype(types.Binary)), "from string to binary"},
		"a narrower type":           {updating(key, retype(types.Int32)), "from long to int"},
		"require a null":            {requiring(true, "v"), "v cannot be required"},
		"require a new column":      {needed, "w cannot be required"},
		"sort by a list":            {inTurn(dropping("v"), adding("v", list), sorted), "v is not a primitive"},
	} {
		t.Run(name, func(t *testing.T) {
			eachKind(t, func(t *testing.T, k kind) {
				f := newFixture(t, k, types.String)
				f.do(f.appending("a", nil))
				f.refuses(c.message, c.change)
			})
		})
	}
}

// iceberg-go's builders refuse some of these themselves, in their own words.
func TestNameOrTransformThatDoesNotFitIsRefused(t *testing.T) {
	f := newFixture(t, plain, types.String)
	f.do(adding("list", &iceberg.ListType{ElementID: 1, Element: types.Int64}))
	before := f.load().MetadataLocation()
	for i, change := range []work{
		adding("v", types.Int64), renamingV("id"), adding("", types.Int64),
		partitioning("v", iceberg.DayTransform{}, "p"), partitioning("v", iceberg.BucketTransform{}, "p"),
		partitioning("v", iceberg.TruncateTransform{Width: -1}, "p"),
		inTurn(adding("s.a", types.Int64), adding("s", handmade.Struct(handmade.Optional(1, "a", types.Int64)))),
		partitioning("list.element", iceberg.IdentityTransform{}, "p"), partitioning("v", iceberg.BucketTransform{NumBuckets: 2}, "v"),
		partitioning("v", iceberg.IdentityTransform{}, "id"),
	} {
		require.Error(t, f.try(change), i)
	}
	require.Equal(t, before, f.load().MetadataLocation())
}

func TestColumnOfAnOlderSpecIsDroppedOnceNoFileNeedsIt(t *testing.T) {
	f := newFixture(t, plain, types.String)
	f.do(inTurn(byV, f.appending("a", "a"), unpartitioning))
	f.refuses("older spec 1", dropping("v"))
	f.do(inTurn(f.deleting("id = 1"), f.appending("b")))
	f.refuses("older spec 1", dropping("v"))
	time.Sleep(2 * time.Millisecond)
	f.do(inTurn(func(_ context.Context, tx *catalog.Tx) error {
		return tx.ExpireSnapshots(table.WithOlderThan(0), table.WithRetainLast(1))
	}, dropping("v")))
	require.Len(t, f.load().Metadata().PartitionSpecs(), 1, "Java could not bind the other")
	f.holds(2, 3)
}

func TestColumnWithNoNullsMayBecomeRequired(t *testing.T) {
	f := newFixture(t, byPositions, handmade.Struct(handmade.Optional(3, "a", types.Int64)))
	f.do(f.appending(handmade.Row{3: int64(1)}, handmade.Row{3: nil}, nil))
	f.refuses("v.a cannot be required", requiring(true, "v", "a"))
	f.do(inTurn(f.deleting("id = 2"), requiring(true, "v", "a")))
	f.holds(1, 3)
}

func TestDateBecomesATimestampUnlessItsPartitionWouldChange(t *testing.T) {
	f, widen := newFixture(t, byVectors, types.Date), updating([]string{"v"}, retype(types.Timestamp))
	f.refuses("would get other values", inTurn(byV, widen))
	f.do(inTurn(partitioning("v", iceberg.DayTransform{}, "day"), f.appending(handmade.Date(1)), widen))
	f.finds("v = '1970-01-02 00:00:00'", 1)
	newFixture(t, plain, types.Date).refuses("from date to timestamp", widen)
}

func TestDefaultsAreStoredAsTheFormatSpellsThem(t *testing.T) {
	f := newFixture(t, byVectors, types.Int64)
	f.do(f.appending(1))
	with := func(name string, value iceberg.Literal) work {
		return altering(func(s *table.UpdateSchema) { s.AddColumn([]string{name}, value.Type(), "", true, value) })
	}
	f.refuses("would round", with("huge", iceberg.Int64Literal(1<<53+1)))
	for name, c := range map[string]struct {
		value  iceberg.Literal
		stored string
	}{
		"day":   {iceberg.DateLiteral(-1), "1969-12-31"},
		"clock": {iceberg.TimeLiteral(1), "00:00:00.000001"},
		"at":    {iceberg.TimestampLiteral(-1), "1969-12-31T23:59:59.999999"},
		"price": {iceberg.DecimalLiteral{Val: decimal128.FromI64(-1050), Scale: 2}, "-10.50"},
	} {
		f.do(with(name, c.value))
		field, _ := f.load().Schema().FindFieldByName(name)
		require.Equal(t, [2]any{c.stored, c.stored}, [2]any{field.InitialDefault, field.WriteDefault})
		f.finds(`"`+name+`" = '`+c.stored+"'", 1)
	}
}

func TestEvolveAddsAndWidensAtAnyDepth(t *testing.T) {
	f := newFixture(t, plain, handmade.Struct(
		handmade.Optional(3, "n", types.Int32), handmade.Optional(4, "price", iceberg.DecimalTypeOf(9, 2)),
		handmade.Optional(5, "list", &iceberg.ListType{ElementID: 6, Element: types.Float32}),
	), table.DefaultNameMappingKey, `[{"field-id": 1, "names": ["id", "key"]}]`)
	meta, of := f.load().Metadata(), arrow.PrimitiveTypes
	evolve := func(columns ...arrow.Field) ([]table.Update, error) {
		return change.Evolve(meta.CurrentSchema(), arrow.NewSchema(columns, nil), meta)
	}
	updates, err := evolve(arrow.Field{Name: "id", Type: of.Int8}, arrow.Field{Name: "v", Type: arrow.Null})
	require.NoError(t, err)
	require.Nil(t, updates)

	updates, err = evolve(
		arrow.Field{Name: "v", Type: arrow.StructOf(
			arrow.Field{Name: "n", Type: of.Uint32}, arrow.Field{Name: "price", Type: &arrow.Decimal128Type{Precision: 10}},
			arrow.Field{Name: "list", Type: arrow.LargeListOf(of.Float64)}, arrow.Field{Name: "note", Type: arrow.BinaryTypes.StringView})},
		arrow.Field{Name: "seen", Type: arrow.MapOf(arrow.BinaryTypes.String, arrow.FixedWidthTypes.Timestamp_ns)})
	require.NoError(t, err)
	meta, _, err = f.c.CommitTable(t.Context(), id, nil, updates)
	require.NoError(t, err)
	for path, want := range map[string]string{
		"id": "long", "v.n": "long", "v.price": "decimal(12, 2)", "v.list.element": "double", "v.note": "string",
		"seen.key": "string", "seen.value": "timestamptz",
	} {
		field, _ := meta.CurrentSchema().FindFieldByName(path)
		require.Equal(t, want, field.Type.String(), path)
		require.Equal(t, path == "id" || path == "seen.key", field.Required, path)
	}
	want := meta.CurrentSchema().NameMapping()
	want[0].Names = []string{"id", "key"}
	text, err := json.Marshal(want)
	require.NoError(t, err)
	require.JSONEq(t, string(text), meta.Properties()[table.DefaultNameMappingKey])

	for message, columns := range map[string][]arrow.Field{
		"ID clash":            {{Name: "ID", Type: of.Int64}},
		"column w twice":      {{Name: "w", Type: of.Int64}, {Name: "w", Type: of.Int64}},
		"w has Arrow's null":  {{Name: "w", Type: arrow.Null}},
		"which Iceberg lacks": {{Name: "w", Type: arrow.FixedWidthTypes.Duration_s}},
	} {
		_, err := evolve(columns...)
		require.ErrorIs(t, err, iceberg.ErrInvalidArgument)
		require.ErrorContains(t, err, message)
	}
}
