package read_test

import (
	"encoding/json"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/parquet/variant"
	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog/lake"
	"github.com/lakedial/lakedial/internal/testing/handmade"
)

func TestGeometryIsReadAsItsBytes(t *testing.T) {
	const point = "\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\xf0\x3f\x00\x00\x00\x00\x00\x00\x00\x40"
	for _, of := range []iceberg.Type{iceberg.GeometryType{}, iceberg.GeographyType{}} {
		f := newFixture(t, 3, of)
		f.add(handmade.Layout{Metrics: handmade.CountsOnly}, point, nil)
		f.requireValues(point, nil)
		require.Equal(t, []int64{2}, f.ids("v is null"))
	}
}

func TestColumnOfUnknownTypeIsNull(t *testing.T) {
	f := newFixture(t, 3, types.Unknown)
	f.Add(f.Data(unpartitioned, f.Fields()[:1], f.rows(nil, nil), plain))
	f.requireValues(nil, nil)
	require.Equal(t, []int64{1, 2}, f.ids("v is null"))
}

func TestNestedDefaultIsGivenForAnOlderFile(t *testing.T) {
	f := newFixture(t, 3, types.String)
	f.SetSchema(f.Fields()[0])
	f.add(plain, nil)
	size := iceberg.NestedField{ID: 3, Name: "size", Type: types.Int32, InitialDefault: 7}
	v := handmade.Optional(2, "v", handmade.Struct(size, handmade.Optional(4, "name", types.String)))
	v.InitialDefault = map[string]any{}
	f.SetSchema(f.Fields()[0], v)
	f.requireValues(handmade.Row{3: int64(7), 4: nil})
	require.Equal(t, []int64{1}, f.ids("v.size = 7 and v is not null"))
}

func TestVariantIsReadWholeHoweverItIsStored(t *testing.T) {
	object, err := variant.ParseJSON(`{"n": 7}`, false)
	require.NoError(t, err)
	metadata, value := string(object.Metadata().Bytes()), string(object.Bytes())
	head := handmade.Required(3, "metadata", types.Binary)
	whole := handmade.Struct(head, handmade.Required(4, "value", types.Binary))
	typed := handmade.Optional(8, "typed_value", types.Int32)
	n := handmade.Required(6, "n", handmade.Struct(handmade.Optional(7, "value", types.Binary), typed))
	shredded := handmade.Struct(head, handmade.Optional(4, "value", types.Binary), handmade.Optional(5, "typed_value", handmade.Struct(n)))
	for name, c := range map[string]struct {
		stored iceberg.Type
		value  handmade.Row
		layout handmade.Layout
	}{
		"whole":    {whole, handmade.Row{3: metadata, 4: value}, plain},
		"Avro":     {whole, handmade.Row{3: metadata, 4: value}, handmade.Layout{Avro: true}},
		"shredded": {shredded, handmade.Row{3: metadata, 5: handmade.Row{6: handmade.Row{8: int64(7)}}}, plain},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, 3, iceberg.VariantType{})
			f.Add(f.Data(unpartitioned, columns(c.stored), f.rows(nil, c.value), c.layout))
			require.Equal(t, []int64{2}, f.ids("v is not null"))
			rows, err := f.open().Scan(t.Context(), lake.Query{})
			require.NoError(t, err)
			defer rows.Release()
			require.True(t, rows.Next(), rows.Err())
			variants := rows.RecordBatch().Column(1).(*extensions.VariantArray)
			require.True(t, variants.IsNull(0))
			got, err := variants.Value(1)
			require.NoError(t, err)
			text, err := json.Marshal(got)
			require.NoError(t, err)
			require.JSONEq(t, `{"n": 7}`, string(text))
		})
	}
}
