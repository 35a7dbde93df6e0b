package icebergrest_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/internal/format/predicate"
	model "github.com/lakedial/lakedial/internal/testing/filtermodel"
	"github.com/lakedial/lakedial/internal/wire/icebergrest"
)

func schemaOf(columns ...model.Column) *iceberg.Schema {
	var fields []iceberg.NestedField
	for _, c := range columns {
		fields = append(fields, c.NestedField)
	}
	return iceberg.NewSchema(0, fields...)
}

func TestEveryPartitionValueSurvivesATask(t *testing.T) {
	for _, c := range model.Columns() {
		c.ID = 1
		values := append([]iceberg.Literal{nil, c.NaN()}, c.Values...)
		if c.Type.Equals(iceberg.PrimitiveTypes.Timestamp) {
			values = append(values, iceberg.TimestampLiteral(math.MaxInt64))
		}
		for _, name := range c.Transforms {
			transform, err := iceberg.ParseTransform(name)
			require.NoError(t, err)
			spec := iceberg.NewPartitionSpec(iceberg.PartitionField{SourceIDs: []int{1}, FieldID: 1000, Name: "p", Transform: transform})
			meta, err := table.NewMetadata(schemaOf(c), &spec, table.UnsortedSortOrder, "/t", iceberg.Properties{"format-version": "3"})
			require.NoError(t, err)
			for _, v := range values {
				sent, received := model.Apply(transform, v), travel(t, meta, model.Apply(transform, v))
				if sent == nil {
					require.Nil(t, received)
					continue
				}
				literal, err := iceberg.LiteralFromBytes(transform.ResultType(c.Type), model.Bytes(sent))
				require.NoError(t, err)
				require.Equal(t, fmt.Sprintf("%T %[1]v", literal.Any()), fmt.Sprintf("%T %[1]v", received), "%s of %s", name, c.Type)
			}
		}
	}
}

func travel(t *testing.T, meta table.Metadata, value iceberg.Literal) any {
	tuple := map[int]any{1000: nil}
	if value != nil {
		tuple[1000] = value.Any()
	}
	b, err := iceberg.NewDataFileBuilder(meta.PartitionSpec(), iceberg.EntryContentData, "/t/f", iceberg.ParquetFile, tuple, nil, nil, 1, 1)
	require.NoError(t, err)
	codec := icebergrest.NewTaskCodec(meta, meta.CurrentSchema())
	sent, err := codec.Encode([]table.FileScanTask{{File: b.Build()}})
	require.NoError(t, err)
	text, err := json.Marshal(sent)
	require.NoError(t, err)
	var received icebergrest.Tasks
	require.NoError(t, json.Unmarshal(text, &received))
	tasks, err := codec.Decode(received)
	require.NoError(t, err, "%s", text)
	return tasks[0].File.Partition()[1000]
}

func decoded(t *testing.T, schema *iceberg.Schema, text []byte) *predicate.Expr {
	filter, err := icebergrest.DecodeFilter(text, schema, true)
	require.NoError(t, err, "%s", text)
	bound, err := predicate.Bind(schema, filter, true)
	require.NoError(t, err, "%s", text)
	return bound
}

// The filter is sent as our client sends it.
func TestDecodedFilterKeepsEveryRowThatTheClientsDoes(t *testing.T) {
	columns, r, ruledOut := model.Columns(), rand.New(rand.NewPCG(1, 3)), 0
	schema := schemaOf(columns...)
	for range 3000 {
		filter, row := model.Random(r, columns, r.IntN(3)), model.Row{}
		for _, c := range columns {
			row[c.ID] = c.Sample(r, 1)[0]
		}
		ours, err := predicate.Bind(schema, filter.BooleanExpression, true)
		require.NoError(t, err)
		bound, err := iceberg.BindExpr(schema, ours.Unbound(), true)
		require.NoError(t, err)
		text, _ := json.Marshal(bound) // an infinity has no JSON
		if !model.Holds(decoded(t, schema, text), row) {
			require.False(t, filter.Keeps(row), "%s of %v", text, row)
			ruledOut++
		}
	}
	require.Greater(t, ruledOut, 1000)
}

func TestDecodedFilterKeepsWhatOtherClientsMeanByIt(t *testing.T) {
	schema := iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "v", Type: iceberg.PrimitiveTypes.Float64})
	rows := map[rune]model.Row{
		'1': {1: iceberg.Float64Literal(1)}, '2': {1: iceberg.Float64Literal(2)}, 'N': {1: iceberg.Float64Literal(math.NaN())}, '-': {},
	}
	const v = `{"type": "reference", "name": "v"}`
	for _, c := range [][2]string{
		{"1", `{"type": "eq", "left": ` + v + `, "right": {"type": "literal", "value": 1}}`},
		{"2N-", `{"type": "not", "child": {"type": "eq", "term": "v", "value": 1}}`},
		{"2N-", `{"type": "not-in", "child": ` + v + `, "values": {"type": "literals", "values": [1], "data-type": "double"}}`},
		{"2N", `{"type": "gt", "term": "v", "value": 1}`},
		{"12-", `{"type": "not-nan", "child": ` + v + `}`},
		{"-", `{"type": "and", "left": {"type": "true"}, "right": {"type": "is-null", "term": "v"}}`},
		{"12N-", `{"type": "not", "child": {"type": "eq", "left": {"type": "apply", "function": "f", "arguments": []}, "right": 1}}`},
		{"12N-", `{"type": "lt", "left": 1, "right": ` + v + `}`},
		{"", `false`},
	} {
		filter, got := decoded(t, schema, []byte(c[1])), ""
		for _, name := range "12N-" {
			if model.Holds(filter, rows[name]) {
				got += string(name)
			}
		}
		require.Equal(t, c[0], got, c[1])
	}
}

func FuzzFilter(f *testing.F) {
	schema := schemaOf(model.Columns()...)
	f.Add([]byte(`{"type": "or", "left": {"type": "in", "term": "c13", "values": ["1.28"]}, "right": {"type": "not", "child": false}}`))
	f.Add([]byte(`{"type": "starts-with", "left": {"type": "reference", "id": 5}, "right": {"type": "literal", "value": "a"}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		filter, err := icebergrest.DecodeFilter(text, schema, false)
		if err == nil {
			_, err = predicate.Bind(schema, filter, true)
		}
		if err != nil {
			require.ErrorIs(t, err, iceberg.ErrInvalidArgument)
		}
	})
}
