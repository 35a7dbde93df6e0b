package catalog_test

import (
	"context"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func TestPartitionsAcrossSpecs(t *testing.T) {
	c := testkit.Open(t, testkit.SQLite(t))
	require.NoError(t, c.CreateNamespace(t.Context(), sales, nil))
	created, err := c.CreateTable(t.Context(), orders, iceberg.NewSchemaWithIdentifiers(0, []int{1},
		iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.PrimitiveTypes.Int64, Required: true},
		iceberg.NestedField{ID: 2, Name: "region", Type: iceberg.PrimitiveTypes.String},
		iceberg.NestedField{ID: 3, Name: "ts", Type: iceberg.PrimitiveTypes.Timestamp}))
	require.NoError(t, err)
	schema, err := table.SchemaToArrowSchema(created.Schema(), nil, false, false)
	require.NoError(t, err)
	change := func(fn work) { require.NoError(t, second(catalog.Transact(t.Context(), c, orders, fn))) }
	add := func(rows string) {
		change(func(ctx context.Context, tx *catalog.Tx) error {
			records, err := array.TableFromJSON(memory.DefaultAllocator, schema, []string{rows})
			require.NoError(t, err)
			return tx.AppendTable(ctx, records, 100, nil)
		})
	}

	add(`[{"id": 1, "region": "old"}]`)
	require.Empty(t, testkit.All(t, c.ListPartitions(t.Context(), orders)))
	change(func(_ context.Context, tx *catalog.Tx) error {
		return tx.UpdateSpec(true).AddIdentity("region").AddField("ts", iceberg.DayTransform{}, "day").Commit()
	})
	add(`[{"id": 2, "region": "a/b c", "ts": "2026-05-01T10:00:00"}, {"id": 3, "region": null}]`)
	add(`[{"id": 4, "region": "null"}, {"id": 5, "region": "a/b c", "ts": "2026-05-01T23:00:00"}]`)

	all := testkit.All(t, c.ListPartitions(t.Context(), orders))
	require.Len(t, all, 4)
	require.Empty(t, all[0].Name)
	require.Equal(t, "region=a%2Fb+c/day=2026-05-01", all[1].Name)
	require.Equal(t, []catalog.PartitionValue{{Key: "region", Value: "a/b c"}, {Key: "day", Value: "2026-05-01"}}, all[1].Values)
	require.Equal(t, [2]int64{2, 2}, [2]int64{all[1].Rows, all[1].Files})
	require.DirExists(t, all[1].Location)
	require.ElementsMatch(t, []catalog.PartitionValue{{Key: "region", Null: true}, {Key: "region", Value: "null"}},
		[]catalog.PartitionValue{all[2].Values[0], all[3].Values[0]})

	five := catalog.WithPartitionFilter(iceberg.EqualTo(iceberg.Reference("id"), int64(5)))
	require.Equal(t, all[1:2], testkit.All(t, c.ListPartitions(t.Context(), orders, five)), "the counts are the whole partition's")
	require.Error(t, second(testkit.Collect(c.ListPartitions(t.Context(), orders,
		catalog.WithPartitionFilter(iceberg.IsNull(iceberg.Reference("absent")))))))

	info, err := c.DescribeTable(t.Context(), orders)
	require.NoError(t, err)
	require.Equal(t, []string{"region", "day"}, info.PartitionKeys)
	require.Equal(t, []string{"id"}, info.PrimaryKeys)
}
