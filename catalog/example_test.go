package catalog_test

import (
	"context"
	"fmt"
	"log"
	"path"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/lake"
	_ "github.com/lakedial/lakedial/jdbc"
	"github.com/lakedial/lakedial/storage"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func ExampleOpen() {
	c := must(catalog.Open(map[string]string{
		"type":                 "iceberg",
		"iceberg.catalog.type": "jdbc",
		"uri":                  "jdbc:sqlite::memory:",
		"warehouse":            "mem://lake/warehouse",
	}, catalog.WithName("lake")))
	defer c.Close()

	ctx := context.Background()
	fmt.Println(c.CreateNamespace(ctx, catalog.Identifier{"sales"}, nil))
	fmt.Println(c.ListNamespaces(ctx, nil))
	fmt.Println(c.LoadTable(ctx, catalog.Identifier{"sales", "orders"}))
	// Output:
	// <nil>
	// [[sales]] <nil>
	// <nil> catalog "lake": load table sales.orders: table does not exist
}

func ExampleOpenContext() {
	c := must(catalog.OpenContext(context.Background(), map[string]string{"type": "hadoop", "warehouse": "mem://lake/warehouse"}))
	defer c.Close()
	fmt.Println(c.Supports(catalog.FeaturePurge), c.Supports(catalog.FeatureRename))
	// Output: true false
}

func ExampleValidate() {
	summary := must(catalog.Validate(map[string]string{
		"iceberg.catalog.type": "hadoop",
		"warehouse":            "s3://lake/warehouse",
		"s3.access_key":        "id",
		"s3.secret_key":        "secret",
		"s3.regoin":            "eu-west-1",
	}))
	fmt.Println(summary.Backend, summary.Stores, summary.Unused, summary.Properties["s3.secret_key"])
	// Output: hadoop [s3] [s3.regoin] *XXX
}

func ExampleParseStatement() {
	statement := must(catalog.ParseStatement(`
		CREATE CATALOG lake PROPERTIES (
			'type' = 'iceberg',
			'iceberg.catalog.type' = 'hadoop', -- no service needed
			'warehouse' = '/data/warehouse'
		);`))
	fmt.Println(statement.Name, statement.Properties["warehouse"])
	// Output: lake /data/warehouse
}

// newLake returns a catalog in memory, with an empty table that is partitioned by region.
func newLake(ctx context.Context, id catalog.Identifier, opts ...catalog.Option) catalog.Catalog {
	c := must(catalog.Open(map[string]string{"type": "hadoop", "warehouse": "mem://lake/warehouse"}, opts...))
	schema := iceberg.NewSchema(0,
		iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.PrimitiveTypes.Int64},
		iceberg.NestedField{ID: 2, Name: "region", Type: iceberg.PrimitiveTypes.String})
	byRegion := iceberg.NewPartitionSpec(iceberg.PartitionField{SourceIDs: []int{2}, FieldID: 1000, Name: "region",
		Transform: iceberg.IdentityTransform{}})
	if err := c.CreateNamespace(ctx, id[:1], nil); err != nil {
		log.Fatal(err)
	}
	must(c.CreateTable(ctx, id, schema, catalog.WithPartitionSpec(&byRegion)))
	return c
}

// addRows makes its own reader, since it runs again after a conflict.
func addRows(ctx context.Context, tx *catalog.Tx) error {
	columns := arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64},
		{Name: "region", Type: arrow.BinaryTypes.String}}, nil)
	rows := `{"id": 1, "region": "eu"} {"id": 2, "region": "us"} {"id": 3, "region": "eu"}`
	reader := array.NewJSONReader(strings.NewReader(rows), columns, array.WithChunk(1024))
	defer reader.Release()
	return tx.Append(ctx, reader, nil)
}

func ExampleTransact() {
	ctx, id := context.Background(), catalog.Identifier{"sales", "orders"}
	c := newLake(ctx, id)
	defer c.Close()

	t := must(catalog.Transact(ctx, c, id, func(ctx context.Context, tx *catalog.Tx) error {
		if err := tx.SetProperties(iceberg.Properties{"loaded-by": "nightly"}); err != nil {
			return err
		}
		return addRows(ctx, tx)
	}))
	fmt.Println(t.CurrentSnapshot().Summary.Properties["total-records"], t.Properties()["loaded-by"])
	// Output: 3 nightly
}

func ExampleScan() {
	ctx, id := context.Background(), catalog.Identifier{"sales", "orders"}
	c := newLake(ctx, id)
	defer c.Close()
	t := must(catalog.Transact(ctx, c, id, addRows))

	scan := catalog.Scan(t, table.WithRowFilter(iceberg.EqualTo(iceberg.Reference("region"), "eu")))
	for _, task := range must(scan.PlanFiles(ctx)) {
		fmt.Println("a file of", task.File.Count(), "rows")
	}
	rows := must(scan.UseRowLimit(1).ToArrowTable(ctx))
	defer rows.Release()
	fmt.Println(rows.Column(0).Data().Chunk(0))
	// Output:
	// a file of 2 rows
	// [1]
}

func ExampleOpenTable() {
	ctx, id := context.Background(), catalog.Identifier{"sales", "orders"}
	c := newLake(ctx, id)
	defer c.Close()
	must(catalog.Transact(ctx, c, id, addRows))

	t := must(catalog.OpenTable(ctx, c, id))
	rows := must(t.Scan(ctx, lake.Query{Columns: []string{"id"}, Filter: must(lake.ParseFilter("region = 'eu'"))}))
	defer rows.Release()
	for rows.Next() {
		fmt.Println(rows.RecordBatch().Column(0))
	}
	if err := rows.Err(); err != nil {
		fmt.Println(err)
	}
	// Output: [1 3]
}

func ExampleOpenLocation() {
	ctx, id := context.Background(), catalog.Identifier{"sales", "orders"}
	store := must(storage.Open(ctx, nil))
	defer store.Close()
	c := newLake(ctx, id, catalog.WithStorage(store))
	defer c.Close()

	info := must(catalog.OpenLocation(ctx, store, "mem://lake/warehouse/sales/orders")).Info()
	fmt.Println(info.Format, info.PartitionKeys)
	// Output: iceberg [region]
}

func ExampleCatalog_describeTable() {
	ctx, id := context.Background(), catalog.Identifier{"sales", "orders"}
	c := newLake(ctx, id)
	defer c.Close()
	must(catalog.Transact(ctx, c, id, addRows))

	info := must(c.DescribeTable(ctx, id))
	fmt.Println(info.Format, info.Location, info.PartitionKeys)
	for partition, err := range c.ListPartitions(ctx, id) {
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(partition.Name, partition.Rows)
	}
	// Output:
	// iceberg mem://lake/warehouse/sales/orders [region]
	// region=eu 2
	// region=us 1
}

func ExampleWithCommitHook() {
	ctx, id := context.Background(), catalog.Identifier{"sales", "orders"}
	c := newLake(ctx, id, catalog.WithCommitHook(func(_ context.Context, e catalog.CommitEvent) {
		fmt.Println(e.Identifier, path.Base(e.MetadataLocation), e.Err)
	}))
	defer c.Close()
	must(catalog.Transact(ctx, c, id, addRows))
	// Output:
	// [sales orders] v1.metadata.json <nil>
	// [sales orders] v2.metadata.json <nil>
}
