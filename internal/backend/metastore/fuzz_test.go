package metastore

import (
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/internal/format/hivetype"
	"github.com/lakedial/lakedial/internal/format/partition"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func FuzzHiveType(f *testing.F) {
	for _, text := range []string{"map<string,array<decimal(9, 2)>>",
		"STRUCT<`a``b`:varchar(3),c:timestamp with local time zone,d:struct<>>", "uniontype<int,double precision>", "array<",
		"struct<``:int>", "decimal(39)"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		schema, _ := schemaOf([]Column{{Name: "a", Type: text}, {Name: "b", Type: text}})
		testkit.RequireSoundSchema(t, schema)
		spelt := HiveType(hivetype.Parse(text), true)
		require.Equal(t, spelt, HiveType(hivetype.Parse(spelt), true))
		if text != "" {
			named := hivetype.Parse("struct<" + hivetype.Quote(text) + ":int>")
			require.Equal(t, &iceberg.StructType{FieldList: []iceberg.NestedField{{ID: 1, Name: text, Type: iceberg.PrimitiveTypes.Int32}}},
				named)
		}
	})
}

func FuzzPartitionName(f *testing.F) {
	f.Add("2026-05-01 10:00", "a/b=c%2F")
	f.Add("day=%3A%zz/a%2fb=é+", "\x00\xff")
	f.Fuzz(func(t *testing.T, first, second string) {
		table := &Table{PartitionKeys: []Column{{Name: "Day"}, {Name: "a/b"}}}
		for _, values := range [][]string{{first, second}, table.PartitionValues(first)} {
			if values != nil {
				name := table.PartitionName(values)
				require.Equal(t, 1, strings.Count(name, "/"))
				require.Equal(t, values, table.PartitionValues(name))
			}
		}
	})
}

// A filter may keep too much. It must never drop a partition that has rows for it.
func FuzzPartitionFilter(f *testing.F) {
	for _, seed := range [][3]string{{"int", "07", "7"}, {"string", partition.Null, "a"}, {"char(3)", "a  ", "a"},
		{"date", "2026-05-01", "2026-05-02"}, {"double", "NaN", "1e3"}, {"boolean", "TRUE", "false"},
		{"timestamp", "2026-05-01 10:00:00.5", "2026-05-01T10:00:00"}, {"decimal(4,2)", "1.5", "1.50"}, {"binary", "a", "b"}, {"bigint",
			"soon", "1"}, {"array<int>", "1", "1"}} {
		f.Add(seed[0], seed[1], seed[2])
	}
	f.Fuzz(func(t *testing.T, kind, stored, asked string) {
		table := &Table{PartitionKeys: []Column{{Name: "k", Type: kind}}, Storage: &Storage{Columns: []Column{{Name: "id", Type: "int"}}}}
		keeps := func(filter iceberg.BooleanExpression) (keep bool) {
			testkit.RequireModest(t, func() {
				bound, err := table.partitionFilter(filter)
				keep = err != nil || bound.Keep([]string{stored})
			})
			return keep
		}
		key, other := iceberg.Reference("k"), iceberg.EqualTo(iceberg.Reference("id"), int32(1))
		require.True(t, keeps(iceberg.IsNull(key)) || stored != partition.Null)
		require.True(t, keeps(iceberg.NotNull(key)) || stored == partition.Null)
		require.True(t, keeps(iceberg.EqualTo(key, stored)) || stored == partition.Null || strings.EqualFold(stored, "NaN"))
		for _, filter := range []iceberg.BooleanExpression{iceberg.EqualTo(key, asked), iceberg.LessThan(key, asked),
			iceberg.StartsWith(key, asked), iceberg.IsIn(key, asked, stored)} {
			require.True(t, keeps(filter) || keeps(iceberg.NewNot(filter)), filter)
			require.True(t, keeps(iceberg.NewOr(filter, iceberg.NewNot(other))), filter)
		}
	})
}
