package sparktype

import (
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"
)

var p = iceberg.PrimitiveTypes

func convert(t *testing.T, fields string) ([]iceberg.NestedField, []string) {
	parsed, err := Parse(`{"type":"struct","fields":[` + fields + `]}`)
	require.NoError(t, err)
	schema, raw := Schema(parsed)
	return schema.Fields(), raw
}

func TestPrimitivesBecomeIcebergs(t *testing.T) {
	for name, want := range map[string]iceberg.Type{
		"byte": p.Int32, "short": p.Int32, "integer": p.Int32, "long": p.Int64, "float": p.Float32, "double": p.Float64, "boolean": p.Bool,
		"string": p.String, "varchar(3)": p.String, "string collate UTF8_LCASE": p.String, "binary": p.Binary, "date": p.Date,
		"timestamp": p.TimestampTz, "timestamp_ntz": p.Timestamp, "decimal(38,2)": iceberg.DecimalTypeOf(38, 2),
		"variant": iceberg.VariantType{},
	} {
		fields, raw := convert(t, `{"name":"c","type":"`+name+`","nullable":false,"metadata":{"comment":"é"}}`)
		require.Equal(t, []iceberg.NestedField{{ID: 1, Name: "c", Type: want, Required: true, Doc: "é"}}, fields)
		require.Equal(t, []string{name}, raw)
	}
}

func TestUnknownTypeKeepsItsSpelling(t *testing.T) {
	for text, want := range map[string]string{
		`"void"`: "void", `"interval day to second"`: "interval day to second", `"decimal(39,0)"`: "decimal(39,0)",
		`"array<int>"`:                  "array<int>",
		`{"type":"tensor","shape":[2]}`: "tensor", `{"type":"array"}`: "array", `7`: "7", `{"kind":"new"}`: `{"kind":"new"}`,
	} {
		fields, raw := convert(t, `{"name":"c","type":`+text+`,"nullable":false,"metadata":{"comment":5}}`)
		require.Equal(t, []iceberg.NestedField{{ID: 1, Name: "c", Type: iceberg.UnknownType{}}}, fields)
		require.Equal(t, []string{want}, raw)
	}
}

func TestNestedFieldsAreNumberedAfterColumns(t *testing.T) {
	fields, raw := convert(t, `{"name":"m","type":{"type":"map","keyType":"string","valueContainsNull":false,
			"valueType":{"type":"struct","fields":[{"name":"a b","type":"short","nullable":false}]}}},
		{"name":"v","type":{"type":"udt","class":"x.Vector","sqlType":{"type":"array","elementType":"double","containsNull":true}}},
		{"name":"code","type":"string","metadata":{"__CHAR_VARCHAR_TYPE_STRING":"char(2)"}}`)
	require.Equal(t, []iceberg.NestedField{
		{ID: 1, Name: "m", Type: &iceberg.MapType{KeyID: 4, KeyType: p.String, ValueID: 5, ValueRequired: true,
			ValueType: &iceberg.StructType{FieldList: []iceberg.NestedField{{ID: 6, Name: "a b", Type: p.Int32, Required: true}}}}},
		{ID: 2, Name: "v", Type: &iceberg.ListType{ElementID: 7, Element: p.Float64}},
		{ID: 3, Name: "code", Type: p.String},
	}, fields)
	require.Equal(t, []string{"map<string,struct<`a b`:short>>", "array<double>", "char(2)"}, raw)
}

func TestMappedIDsAreKeptAndNeverRepeated(t *testing.T) {
	fields, _ := convert(t, `{"name":"a","type":{"type":"array","elementType":{"type":"array","elementType":"long"}},"metadata":
			{"delta.columnMapping.id":4,"delta.columnMapping.physicalName":"col-a","delta.columnMapping.nested.ids":{"col-a.element":9}}},
		{"name":"b","type":"long","metadata":{"delta.columnMapping.id":1}},
		{"name":"twin","type":"long","metadata":{"delta.columnMapping.id":1}}`)
	require.Equal(t, []iceberg.NestedField{
		{ID: 4, Name: "a", Type: &iceberg.ListType{ElementID: 9, Element: &iceberg.ListType{ElementID: 11, Element: p.Int64}}},
		{ID: 1, Name: "b", Type: p.Int64}, {ID: 10, Name: "twin", Type: p.Int64},
	}, fields)
}

func TestOnlyAWholeFieldOrSchemaIsRead(t *testing.T) {
	f, err := ParseField(`{"name":"id","type":"long","nullable":false,"metadata":{}}`)
	require.NoError(t, err)
	require.Equal(t, "id bigint", f.Name+" "+f.SQLType())
	for _, text := range []string{"", "{}", `"long"`, `{"type":"array","elementType":"long"}`, `{"name":"id","type":"lo`,
		`{"type":"struct","fields":[{"type":"long"}]}`,
		`{"name":"a","type":{"type":"array","elementType":{"type":"struct","fields":[{"type":"long"}]}}}`} {
		_, err = ParseField(text)
		require.Error(t, err, text)
		_, err = Parse(text)
		require.Error(t, err, text)
	}
}
