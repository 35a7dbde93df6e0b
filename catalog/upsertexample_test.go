package catalog_test

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/lake"
)

// withStock runs fn on a table of apples and pears whose identifier is sku, and prints its rows.
func withStock(fn func(context.Context, *catalog.Tx) error) {
	ctx, id := context.Background(), catalog.Identifier{"shop", "stock"}
	c := must(catalog.Open(map[string]string{"type": "hadoop", "warehouse": "mem://lake/warehouse"}))
	defer c.Close()
	must(0, c.CreateNamespace(ctx, id[:1], nil))
	must(c.CreateTable(ctx, id, iceberg.NewSchemaWithIdentifiers(0, []int{1},
		iceberg.NestedField{ID: 1, Name: "sku", Type: iceberg.PrimitiveTypes.String, Required: true},
		iceberg.NestedField{ID: 2, Name: "count", Type: iceberg.PrimitiveTypes.Int64})))
	must(catalog.Transact(ctx, c, id, func(ctx context.Context, tx *catalog.Tx) error {
		return tx.Append(ctx, stockOf(`{"sku": "apple", "count": 5} {"sku": "pear", "count": 2}`), nil)
	}))
	must(catalog.Transact(ctx, c, id, fn))

	rows := must(must(catalog.OpenTable(ctx, c, id)).Scan(ctx, lake.Query{}))
	defer rows.Release()
	var all []string
	for rows.Next() {
		for batch, row := rows.RecordBatch(), 0; row < int(batch.NumRows()); row++ {
			all = append(all, batch.Column(0).ValueStr(row)+"="+batch.Column(1).ValueStr(row))
		}
	}
	slices.Sort(all)
	fmt.Println(must(all, rows.Err()))
}

func stockOf(lines string) array.RecordReader {
	columns := []arrow.Field{{Name: "sku", Type: arrow.BinaryTypes.String}, {Name: "count", Type: arrow.PrimitiveTypes.Int64}}
	return array.NewJSONReader(strings.NewReader(lines), arrow.NewSchema(columns, nil))
}

func ExampleTx_Upsert() {
	withStock(func(ctx context.Context, tx *catalog.Tx) error {
		return tx.Upsert(ctx, stockOf(`{"sku": "pear", "count": 3} {"sku": "plum", "count": 9} {"sku": "pear", "count": 4}`))
	})
	// Output: [apple=5 pear=4 plum=9]
}

func ExampleTx_DeleteKeys() {
	withStock(func(ctx context.Context, tx *catalog.Tx) error {
		key := arrow.NewSchema([]arrow.Field{{Name: "sku", Type: arrow.BinaryTypes.String}}, nil)
		return tx.DeleteKeys(ctx, array.NewJSONReader(strings.NewReader(`{"sku": "apple"} {"sku": "fig"}`), key))
	})
	// Output: [pear=2]
}
