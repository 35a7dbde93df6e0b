package ingest_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/ingest"
	_ "github.com/lakedial/lakedial/hadoop"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func ExampleNewAppender() {
	ctx, id := context.Background(), catalog.Identifier{"sales", "orders"}
	c, err := catalog.Open(map[string]string{"type": "hadoop", "warehouse": "mem://lake/warehouse"})
	check(err)
	defer c.Close()
	check(c.CreateNamespace(ctx, id[:1], nil))
	_, err = c.CreateTable(ctx, id, iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.PrimitiveTypes.Int64}))
	check(err)

	a, err := ingest.NewAppender(ctx, c, id)
	check(err)
	defer a.Close()
	columns := arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64, Nullable: true}}, nil)
	for range 2 { // as after a crash that lost the first answer
		records := array.NewJSONReader(strings.NewReader(`{"id": 1} {"id": 2}`), columns)
		result, err := a.Append(ctx, ingest.Batch{Records: records, Writer: "orders/0", Sequence: 1, Position: "offset=2"})
		records.Release()
		check(err)
		fmt.Println(result.Rows, result.Repeat)
	}
	fmt.Println(a.Last(ctx, "orders/0"))
	// Output:
	// 2 false
	// 0 true
	// {1 offset=2} <nil>
}

func ExampleWithKey() {
	ctx, id := context.Background(), catalog.Identifier{"crm", "customers"}
	c, err := catalog.Open(map[string]string{"type": "hadoop", "warehouse": "mem://lake/warehouse"})
	check(err)
	defer c.Close()
	check(c.CreateNamespace(ctx, id[:1], nil))
	_, err = c.CreateTable(ctx, id, iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.PrimitiveTypes.Int64}))
	check(err)

	a, err := ingest.NewAppender(ctx, c, id, ingest.WithKey("id"), ingest.WithDeleteColumn("deleted"), ingest.WithSchemaEvolution())
	check(err)
	defer a.Close()
	columns := arrow.NewSchema([]arrow.Field{
		{Name: "id", Type: arrow.PrimitiveTypes.Int64, Nullable: true},
		{Name: "city", Type: arrow.BinaryTypes.String, Nullable: true}, // which the table gains
		{Name: "deleted", Type: arrow.FixedWidthTypes.Boolean, Nullable: true},
	}, nil)
	for n, changes := range []string{
		`{"id": 1, "city": "Oslo"} {"id": 2, "city": "Lima"}`,
		`{"id": 1, "city": "Bergen"} {"id": 2, "deleted": true}`,
	} {
		records := array.NewJSONReader(strings.NewReader(changes), columns)
		_, err := a.Append(ctx, ingest.Batch{Records: records, Writer: "customers", Sequence: int64(n + 1)})
		records.Release()
		check(err)
	}

	t, err := c.LoadTable(ctx, id)
	check(err)
	_, batches, err := catalog.Scan(t).ToArrowRecords(ctx)
	check(err)
	for batch, err := range batches {
		check(err)
		fmt.Println(batch.Columns())
	}
	// Output: [[1] ["Bergen"]]
}
