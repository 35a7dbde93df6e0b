package predicate_test

import (
	"errors"
	"math"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/internal/format/predicate"
	model "github.com/lakedial/lakedial/internal/testing/filtermodel"
	"github.com/lakedial/lakedial/internal/wire/sqlfilter"
)

var types = iceberg.PrimitiveTypes

func schemaOf(t iceberg.Type) *iceberg.Schema {
	return iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "v", Type: t})
}

func TestLiteralsAreNeverRounded(t *testing.T) {
	cents := iceberg.DecimalLiteral{Val: decimal128.FromI64(100), Scale: 2}
	for _, c := range []struct {
		of          iceberg.Type
		value       iceberg.Literal
		true, false []string
	}{
		{types.Int32, iceberg.Int32Literal(1), []string{"v < 1.5", "v = 1.0", "v < 1e30", "v != 1.5", "v > -3000000000", "v = '1'"},
			[]string{"v = 1.5", "v >= 1.5", "v = 4294967297", "v in (0.5, 4294967297)"}},
		{types.Int64, iceberg.Int64Literal(math.MaxInt64), []string{"v > 9223372036854775806", "v < 9223372036854775808"},
			[]string{"v = 9223372036854775806"}},
		{iceberg.DecimalTypeOf(5, 2), cents, []string{"v = 1", "v < 1.005", "v < 100000"}, []string{"v = 1.005", "v >= 1.001"}},
		{types.Float32, iceberg.Float32Literal(0.1), []string{"v = 0.1", "v <= 0.1", "v < 1e60"}, []string{"v > 0.1"}},
		{types.Float32, iceberg.Float32Literal(16777216), []string{"v < 16777217"}, []string{"v = 16777217"}},
		{types.Date, iceberg.DateLiteral(1), []string{"v = '1970-01-02'", "v < '1970-01-02 00:00:01'"}, []string{"v = '1970-01-02 12:00'"}},
		{types.TimestampTz, iceberg.TimestampLiteral(0),
			[]string{"v = '1970-01-01 02:00+02:00'", "v = DATE '1970-01-01'", "v < TIMESTAMP '1970-01-01 00:00:00.000000001'"},
			[]string{"v = '1970-01-01 00:00:00.000000001'"}},
		{types.TimestampNs, iceberg.TimestampNsLiteral(5), []string{"v < '9999-01-01'", "v > '0001-01-01'"}, []string{"v = '1970-01-01'"}},
		{types.Timestamp, iceberg.DateLiteral(1), []string{"v = '1970-01-02'"}, []string{"v < '1970-01-02'"}}, // a date that was widened
		{types.Time, iceberg.TimeLiteral(60e6), []string{"v = '00:01'", "v > TIME '00:00:59.9999999'"}, []string{"v > '00:01:00'"}},
	} {
		for want, filters := range map[bool][]string{true: c.true, false: c.false} {
			for _, text := range filters {
				parsed, err := sqlfilter.Parse(text)
				require.NoError(t, err)
				bound, err := predicate.Bind(schemaOf(c.of), parsed, true)
				require.NoError(t, err, text)
				require.Equal(t, want, model.Holds(bound, model.Row{1: c.value}), "%s of the %s %s", text, c.of, c.value)
			}
		}
	}
}

func TestFilterMayTestATransformOrBeBoundAlready(t *testing.T) {
	schema := schemaOf(types.Int64)
	onTransform := iceberg.EqualTo(iceberg.NewUnboundTransform(iceberg.TruncateTransform{Width: 10}, iceberg.Reference("v")), int64(20))
	for _, filter := range []iceberg.BooleanExpression{onTransform, iceberg.IsIn(iceberg.Reference("v"), int64(25), 26)} {
		theirs, err := iceberg.BindExpr(schema, filter, true)
		require.NoError(t, err)
		for _, given := range []iceberg.BooleanExpression{filter, theirs} {
			bound, err := predicate.Bind(schema, given, true)
			require.NoError(t, err)
			require.True(t, model.Holds(bound, model.Row{1: iceberg.Int64Literal(25)}), given)
			require.False(t, model.Holds(bound, model.Row{1: iceberg.Int64Literal(30)}), given)
		}
	}
}

func TestFilterThatFitsNoColumnIsRefusedByName(t *testing.T) {
	schema := iceberg.NewSchema(0,
		iceberg.NestedField{ID: 1, Name: "n", Type: types.Int32},
		iceberg.NestedField{ID: 2, Name: "tags", Type: &iceberg.ListType{ElementID: 3, Element: types.String}},
		iceberg.NestedField{ID: 7, Name: "day", Type: types.Date}, iceberg.NestedField{ID: 8, Name: "at", Type: types.Timestamp},
		iceberg.NestedField{ID: 4, Name: "a.b", Type: types.Int32},
		iceberg.NestedField{ID: 5, Name: "a",
			Type: &iceberg.StructType{FieldList: []iceberg.NestedField{{ID: 6, Name: "b", Type: types.Int32}}}})
	for text, want := range map[string]struct {
		is   error
		says string
	}{
		"m = 1":              {iceberg.ErrInvalidArgument, `"m", which the table lacks`},
		"N = 1":              {iceberg.ErrInvalidArgument, "it has n, and case matters"},
		"n = 'one'":          {iceberg.ErrInvalidArgument, "cannot compare n, of type int"},
		"day > 20260430":     {iceberg.ErrInvalidArgument, "a number is not a date"},
		"at in (2025, 2026)": {iceberg.ErrInvalidArgument, "a number is not a date"},
		"n like 'a%'":        {iceberg.ErrInvalidArgument, "a prefix of n"},
		"a.b = 1":            {iceberg.ErrInvalidArgument, "fits two columns"},
		"tags = 'a'":         {errors.ErrUnsupported, "tags, of type list"},
		"tags.element = 'a'": {errors.ErrUnsupported, "inside a list"},
	} {
		parsed, err := sqlfilter.Parse(text)
		require.NoError(t, err)
		_, err = predicate.Bind(schema, parsed, true)
		require.ErrorIs(t, err, want.is, text)
		require.ErrorContains(t, err, want.says)
	}
}

func TestBoundsThatAreNaNOrCrossedProveNothing(t *testing.T) {
	bound, err := predicate.Bind(schemaOf(types.Float64), iceberg.EqualTo(iceberg.Reference("v"), 5.0), true)
	require.NoError(t, err)
	mayMatch := func(lower, upper float64) bool {
		var f predicate.Facts
		f.SetBounds(types.Float64, model.Bytes(iceberg.Float64Literal(lower)), model.Bytes(iceberg.Float64Literal(upper)))
		return bound.MayMatch(func(*predicate.Leaf) predicate.Facts { return f })
	}
	require.False(t, mayMatch(6, 7))
	require.True(t, mayMatch(7, 6))
	require.True(t, mayMatch(6, math.NaN()))
	require.True(t, mayMatch(math.NaN(), 4))
}

// SQL is read here, since only binding gives what was read a meaning.
func TestSQLIsReadAsPeopleTypeIt(t *testing.T) {
	schema := iceberg.NewSchema(0,
		iceberg.NestedField{ID: 1, Name: "n", Type: types.Int32}, iceberg.NestedField{ID: 2, Name: "ship-mode", Type: types.String},
		iceberg.NestedField{ID: 3, Name: "paid", Type: types.Bool}, iceberg.NestedField{ID: 4, Name: "date", Type: types.Float64})
	rows := map[rune]model.Row{
		'a': {1: iceberg.Int32Literal(1), 2: iceberg.StringLiteral("it's"), 3: iceberg.BoolLiteral(true), 4: iceberg.Float64Literal(1)},
		'b': {1: iceberg.Int32Literal(-2), 2: iceberg.StringLiteral("5%_off"), 3: iceberg.BoolLiteral(false),
			4: iceberg.Float64Literal(math.NaN())},
		'c': {},
	}
	for text, want := range map[string]string{
		"WHERE n = 1;":                         "a",
		"n <> 1":                               "b",
		"not n == 1":                           "b",
		"0 > n":                                "b",
		"(n) between -2 and +0":                "b",
		"n not between -2 and 0":               "a",
		"n in (1, -2)":                         "ab",
		"n not in (1)":                         "b",
		"n = 1 or n = -2 and not paid":         "ab",
		"(n = 1 or n = -2) and not paid":       "b",
		"n is distinct from 1":                 "bc",
		"n is not distinct from null":          "c",
		"(n = 1) is not true":                  "bc",
		"paid":                                 "a",
		"paid is not false":                    "ac",
		`"ship-mode" = 'it''s'`:                "a",
		"`ship-mode` not like 'it%'":           "b",
		`"ship-mode" like '5!%!_%' escape '!'`: "b",
		"date is nan":                          "b",
		"date is not nan":                      "a",
		"not date < 5":                         "b",
		"1=1 /* and */ AnD n Is NuLl -- note":  "c",
		"false":                                "",
	} {
		parsed, err := sqlfilter.Parse(text)
		require.NoError(t, err, text)
		bound, err := predicate.Bind(schema, parsed, true)
		require.NoError(t, err, text)
		got := ""
		for _, name := range "abc" {
			if model.Holds(bound, rows[name]) {
				got += string(name)
			}
		}
		require.Equal(t, want, got, text)
	}
}

func FuzzFilter(f *testing.F) {
	var fields []iceberg.NestedField
	for _, c := range model.Columns() {
		fields = append(fields, c.NestedField)
	}
	schema := iceberg.NewSchema(0, fields...)
	f.Add(`c1 in (1, 2.5e3) and not (c5 like 'a%' or "c4" is nan)`)
	f.Add(`c10 between DATE '2024-01-01' and '2024-02-01 10:00+02' or c6 = x'00ff' or c13 <= -.5`)
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := sqlfilter.Parse(text)
		if err != nil {
			require.ErrorIs(t, err, iceberg.ErrInvalidArgument)
			return
		}
		if bound, err := predicate.Bind(schema, parsed, false); err == nil {
			_, err = predicate.Bind(schema, bound.Unbound(), true)
			require.NoError(t, err)
		}
	})
}
