package keys_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/handmade"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	"github.com/lakedial/lakedial/internal/write/keys"
)

func TestKeyMayBeOfAnyPrimitiveType(t *testing.T) {
	const uuid = `"f79c3e09-677c-4bbd-a479-3f349cb785e`
	for _, c := range []struct {
		iceberg.Type
		a, b string
	}{
		{types.Bool, "true", "false"}, {types.Int32, "-1", "1"}, {types.Int64, "-1", "4294967295"},
		{types.Float32, "0.5", "-0.5"}, {types.Float64, "1e300", "1e-300"}, {iceberg.DecimalTypeOf(30, 2), `"-0.01"`, `"0.01"`},
		{types.Date, `"1969-12-31"`, `"1970-01-01"`}, {types.Time, `"00:00:01"`, `"00:00:02"`},
		{types.Timestamp, "-1", "1"}, {types.TimestampTz, "1", "2"}, {types.TimestampNs, "1", "2"}, {types.TimestampTzNs, "-2", "2"},
		{types.String, `""`, `"größe"`}, {types.Binary, `"AA=="`, `"AAA="`}, {iceberg.FixedTypeOf(3), `"AAAA"`, `"AAAB"`},
		{types.UUID, uuid + `7"`, uuid + `8"`},
	} {
		t.Run(c.String(), func(t *testing.T) {
			f := newFixture(t, 3, []iceberg.NestedField{
				handmade.Optional(1, "k", c.Type), handmade.Optional(2, "in", handmade.Struct(handmade.Optional(4, "k", c.Type))),
				handmade.Optional(3, "v", types.String),
			})
			row := func(k, inner, v string) string { return fmt.Sprintf(`{"k":%s,"in":{"k":%s},"v":%q}`, k, inner, v) }
			f.append("[" + row(c.a, c.a, "aa") + "," + row(c.a, c.b, "ab") + "," + row(c.b, c.a, "ba") + `,{"v":"null"}]`)
			f.upsert("["+row(c.a, c.b, "AB")+"]", "in.k", "k")
			require.ElementsMatch(t, []string{"aa", "AB", "ba", "null"}, f.rows("v"))
			f.upsert("["+row(c.b, c.b, "BB")+"]", "k")
			require.ElementsMatch(t, []string{"aa", "AB", "BB", "null"}, f.rows("v"))
			f.deleteKeys(`[{"in":{"k":`+c.b+`}}]`, "in")
			require.ElementsMatch(t, []string{"aa", "null"}, f.rows("v"))
		})
	}
}

func TestColumnsOfAKeyDoNotRunTogether(t *testing.T) {
	f := newFixture(t, 2, []iceberg.NestedField{handmade.Optional(1, "a", types.String), handmade.Optional(2, "b", types.String)})
	f.upsert(`[{"a":"x","b":"yz"},{"a":"xy","b":"z"},{"a":"","b":"xyz"},{"a":"x","b":"z"}]`, "a", "b")
	f.deleteKeys(`[{"a":"xy","b":"z"},{"a":"xyz","b":""},{"a":"x","b":"xyz"}]`, "b", "a")
	require.ElementsMatch(t, []string{"x yz", " xyz", "x z"}, f.rows())
}

func TestKeysWithOneHashAreToldApart(t *testing.T) {
	a, b := keys.Colliding()
	for _, others := range []int{0, 100} { // for both ways to search an index
		f := newFixture(t, 2, idAndV)
		f.append(fmt.Sprintf(`[{"id":%d,"v":"a"},{"id":%d}%s]`, a, int64(math.MaxInt32)<<20, numbered(-others-1, -1)))
		for _, v := range []string{"read", "cached"} {
			f.upsert(fmt.Sprintf(`[{"id":%d,"v":%q}]`, b, v), "id")
			require.Subset(t, f.rows(), []string{fmt.Sprint(a, " a"), fmt.Sprint(b, " ", v)})
		}
		f.upsert(fmt.Sprintf(`[{"id":%d,"v":"A"},{"id":%d,"v":"B"}]`, a, b), "id")
		require.Subset(t, f.rows("v"), []string{"A", "B"})
		require.Len(t, f.rows(), others+4)
	}
}

func TestZerosAreOneKeyAndNaNIsNone(t *testing.T) {
	f := newFixture(t, 2, []iceberg.NestedField{handmade.Optional(1, "k", types.Float64), handmade.Optional(2, "v", types.String)})
	f.append(`[{"k":"-0","v":"negative"},{"k":"NaN","v":"nan"},{"v":"null"}]`)
	f.upsert(`[{"k":0,"v":"zero"}]`, "k")
	require.ElementsMatch(t, []string{"zero", "nan", "null"}, f.rows("v"))
	_, err := f.write(reader(t, f.columns(), `[{"k":"NaN"}]`), "k")
	require.ErrorContains(t, err, "the key column k is NaN")
}

func TestKeysMatchAfterTheirColumnIsWidenedAndRenamed(t *testing.T) {
	for _, c := range []struct {
		narrow, wide iceberg.Type
		a, b, wideA  string
	}{
		{types.Int32, types.Int64, "-1", "2", "-1"}, {types.Float32, types.Float64, "0.5", "2", "0.5"},
		{iceberg.DecimalTypeOf(4, 1), iceberg.DecimalTypeOf(30, 1), `"-1.5"`, `"2"`, `"-1.5"`},
		{types.Date, types.Timestamp, `"1970-01-02"`, `"1970-01-03"`, "86400000000"},
	} {
		t.Run(c.wide.String(), func(t *testing.T) {
			f := newFixture(t, 3, []iceberg.NestedField{handmade.Optional(1, "k", c.narrow), idAndV[1]})
			f.append(fmt.Sprintf(`[{"k":%s,"v":"old a"},{"k":%s,"v":"old b"}]`, c.a, c.b))
			f.upsert(fmt.Sprintf(`[{"k":%s,"v":"b"}]`, c.b), "k") // which caches the narrow keys
			pending, err := f.write(reader(t, f.columns(), fmt.Sprintf(`[{"k":%s,"v":"new b"}]`, c.b)), "k")
			require.NoError(t, err)
			wider := iceberg.NewSchema(1, handmade.Optional(1, "key", c.wide), idAndV[1])
			updates := []table.Update{table.NewAddSchemaUpdate(wider), table.NewSetCurrentSchemaUpdate(-1)}
			_, _, err = f.CommitTable(t.Context(), orders, nil, updates)
			require.NoError(t, err)
			f.commit(pending)
			f.upsert(fmt.Sprintf(`[{"key":%s,"v":"new a"}]`, c.wideA), "key")
			require.ElementsMatch(t, []string{"new a", "new b"}, f.rows("v"))
		})
	}
}

func TestOlderRowGoesAfterAPartitionFieldIsAdded(t *testing.T) {
	onEachVersion(t, func(t *testing.T, version int) {
		f := newFixture(t, version, idAndV)
		f.append(`[{"id":1,"v":"a"},{"id":2,"v":"b"},{"id":3,"v":"c"}]`)
		f.do(func(_ context.Context, tx *catalog.Tx) error { return tx.UpdateSpec(true).AddIdentity("v").Commit() })
		f.deleteKeys(`[{"id":1}]`, "id")
		f.upsert(`[{"id":2,"v":"moved"}]`, "id")
		require.ElementsMatch(t, []string{"2 moved", "3 c"}, f.rows())
	})
}

func TestOtherEnginesDeletesStayInForce(t *testing.T) {
	for version := 2; version <= 3; version++ {
		f := open(t, "warehouse", t.TempDir())
		made := handmade.New(func(location string, content []byte) error {
			return errors.Join(os.MkdirAll(filepath.Dir(location), 0o700), os.WriteFile(location, content, 0o600))
		}, t.TempDir(), 2, idAndV...)
		data := func(first int64) *handmade.File {
			rows := []handmade.Row{{1: first, 2: "old"}, {1: first + 1, 2: "old"}, {1: first + 2, 2: "old"}, {1: first + 3, 2: "old"}}
			return made.Data(handmade.Partition{}, idAndV, rows, handmade.Layout{Avro: first > 10})
		}
		first, second := data(1), data(11)
		made.Add(first, second)
		made.Add(made.PositionDeletes(map[*handmade.File][]int64{first: {0}, second: {0}}, handmade.Layout{}),
			made.EqualityDeletes(handmade.Partition{}, idAndV[:1], []int{1},
				[]handmade.Row{{1: int64(2)}, {1: int64(12)}}, handmade.Layout{}))
		made.Format = version
		made.Add()
		_, err := f.RegisterTable(t.Context(), orders, made.Publish())
		require.NoError(t, err)
		f.upsert(`[{"id":3,"v":"new"}]`, "id")
		require.ElementsMatch(t, []string{"3 new", "4 old", "13 old", "14 old"}, f.rows())
		f.upsert(`[{"id":12,"v":"back"},{"id":13,"v":"new"}]`, "id")
		require.ElementsMatch(t, []string{"3 new", "4 old", "12 back", "13 new", "14 old"}, f.rows())
	}
}

func TestBatchesOfAGroupMayHaveDifferentKeys(t *testing.T) {
	f := newFixture(t, 2, idAndV)
	f.append(`[{"id":1,"v":"a"},{"id":2,"v":"b"},{"id":3,"v":"c"}]`)
	byID, err := f.write(reader(t, f.columns(), `[{"id":1,"v":"x"},{"id":4,"v":"y"}]`), "id")
	require.NoError(t, err)
	byV, err := f.write(reader(t, f.columns(), `[{"id":1,"v":"b"},{"id":6,"v":"y"}]`), "v")
	require.NoError(t, err)
	f.commit(byID, byV)
	require.ElementsMatch(t, []string{"1 x", "1 b", "3 c", "6 y"}, f.rows())
}

func TestDeleteNeedsOnlyItsKey(t *testing.T) {
	f := newFixture(t, 2, []iceberg.NestedField{handmade.Required(1, "id", types.Int64), handmade.Required(2, "v", types.String)})
	f.append(`[{"id":1,"v":"a"},{"id":2,"v":"b"},{"id":3,"v":"c"}]`)
	absent, err := f.write(reader(t, f.columns("id", "gone"), `[{"id":1,"gone":true}]`), "id")
	require.NoError(t, err)
	null, err := f.write(reader(t, f.columns("id", "v", "gone"), `[{"id":2,"gone":true},{"id":3,"v":"C","gone":null}]`), "id")
	require.NoError(t, err)
	f.commit(absent, null)
	require.Equal(t, []string{"3 C"}, f.rows())

	_, err = f.write(reader(t, f.columns("id", "gone"), `[{"id":1,"gone":true},{"id":4,"gone":false}]`), "id")
	require.ErrorContains(t, err, "column v is required")
	_, err = f.write(reader(t, f.columns("id", "v", "gone"), `[{"id":4,"gone":false}]`), "id")
	require.ErrorContains(t, err, "column v is required")
}

func TestBadKeysAreRefusedByName(t *testing.T) {
	withDefault := handmade.Optional(5, "kind", types.String)
	withDefault.WriteDefault = "plain"
	f := newFixture(t, 3, []iceberg.NestedField{
		idAndV[0], idAndV[1], handmade.Optional(3, "in", handmade.Struct(handmade.Required(6, "n", types.Int32))),
		handmade.Optional(4, "tags", &iceberg.ListType{ElementID: 7, Element: types.String}), withDefault,
	})
	f.append(`[{"id":1,"v":"a"}]`)
	ids, all, before := f.columns("id"), f.columns(), testkit.Files(t, f.load())
	upsert := func(schema *arrow.Schema, rows string, key ...string) error {
		return f.try(func(ctx context.Context, tx *catalog.Tx) error {
			return tx.Upsert(ctx, reader(t, schema, `[]`, rows), key...)
		})
	}
	remove := func(rows array.RecordReader) error {
		return f.try(func(ctx context.Context, tx *catalog.Tx) error { return tx.DeleteKeys(ctx, rows) })
	}
	with := func(name string, of arrow.DataType) *arrow.Schema {
		return arrow.NewSchema(append(ids.Fields(), arrow.Field{Name: name, Type: of, Nullable: true}), nil)
	}
	_, notBoolean := f.write(reader(t, with("gone", arrow.BinaryTypes.String)), "id")
	key, err := keys.KeyOf(f.load().Schema(), []string{"id"})
	require.NoError(t, err)
	_, stored := keys.Write(t.Context(), f.state(f.load()).Target(), key, reader(t, ids), "v")
	for want, err := range map[string]error{
		"has no identifier fields":               upsert(ids, `[{"id":1}]`),
		`column "ID", which the table lacks`:     upsert(ids, `[{"id":1}]`, "ID"),
		"has the column id twice":                upsert(ids, `[{"id":1}]`, "id", "id"),
		"in cannot be a key column":              upsert(all, `[{"id":1}]`, "in"),
		"inside a list or a map":                 upsert(all, `[{"id":1}]`, "tags.element"),
		"key column id is null":                  upsert(ids, `[{"id":1},{"id":null}]`, "id"),
		"key column in.n is null":                upsert(all, `[{"id":1}]`, "in.n"),
		"key column kind is null or absent":      upsert(ids, `[{"id":1}]`, "kind"),
		"has a column extra":                     upsert(with("extra", arrow.BinaryTypes.String), `[{"id":1}]`, "id"),
		"needs at least one column":              remove(reader(t, arrow.NewSchema(nil, nil))),
		"tags cannot be a key column":            remove(reader(t, f.columns("tags"))),
		`column "extra", which the table lacks`:  remove(reader(t, with("extra", arrow.BinaryTypes.String))),
		"key column v is null":                   remove(reader(t, f.columns("id", "v"), `[{"id":1}]`)),
		"reader is nil":                          remove(nil),
		"delete column gone must be boolean":     notBoolean,
		"delete column v is also one of the tab": stored,
	} {
		require.ErrorIs(t, err, iceberg.ErrInvalidArgument, want)
		require.ErrorContains(t, err, want)
	}
	require.Equal(t, before, testkit.Files(t, f.load()))
}

func TestReaderThatFailsHalfwayLeavesNothing(t *testing.T) {
	keys.HoldLittle(t)
	f := newFixture(t, 2, idAndV)
	f.append(`[{"id":1,"v":"a"}]`)
	broken, schema, before := errors.New("the source is gone"), f.columns(), testkit.Files(t, f.load())
	err := f.try(func(ctx context.Context, tx *catalog.Tx) error {
		rows := reader(t, schema, `[{"id":1}]`, `[{"id":1}]`, `[{"id":2}]`)
		return tx.Upsert(ctx, array.ReaderFromIter(schema, func(yield func(arrow.RecordBatch, error) bool) {
			for rows.Next() {
				rows.RecordBatch().Retain()
				if !yield(rows.RecordBatch(), nil) {
					return
				}
			}
			yield(nil, broken)
		}), "id")
	})
	require.ErrorIs(t, err, broken)
	require.Equal(t, before, testkit.Files(t, f.load()))
}
