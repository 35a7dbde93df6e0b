package lake_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/lake"
	_ "github.com/lakedial/lakedial/hadoop"
)

var orders = catalog.Identifier{"sales", "orders"}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// newLake returns a catalog in memory, with a table of three orders.
func newLake(ctx context.Context) catalog.Catalog {
	c := must(catalog.Open(map[string]string{"type": "hadoop", "warehouse": "mem://lake/warehouse"}))
	if err := c.CreateNamespace(ctx, orders[:1], nil); err != nil {
		log.Fatal(err)
	}
	must(c.CreateTable(ctx, orders, iceberg.NewSchema(0,
		iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.PrimitiveTypes.Int64},
		iceberg.NestedField{ID: 2, Name: "status", Type: iceberg.PrimitiveTypes.String})))
	add(ctx, c, `{"id": 1, "status": "paid"} {"id": 2, "status": null} {"id": 3, "status": "sent"}`)
	return c
}

func add(ctx context.Context, c catalog.Catalog, rows string) *table.Table {
	columns := arrow.NewSchema([]arrow.Field{
		{Name: "id", Type: arrow.PrimitiveTypes.Int64}, {Name: "status", Type: arrow.BinaryTypes.String, Nullable: true},
	}, nil)
	return must(catalog.Transact(ctx, c, orders, func(ctx context.Context, tx *catalog.Tx) error {
		return tx.Append(ctx, array.NewJSONReader(strings.NewReader(rows), columns, array.WithChunk(1024)), nil)
	}))
}

// show prints the first column of each batch.
func show(rows array.RecordReader) {
	defer rows.Release()
	for rows.Next() {
		fmt.Println(rows.RecordBatch().Column(0))
	}
	if err := rows.Err(); err != nil {
		fmt.Println(err)
	}
}

func ExampleTable() {
	ctx := context.Background()
	c := newLake(ctx)
	defer c.Close()

	t := must(catalog.OpenTable(ctx, c, orders))
	show(must(t.Scan(ctx, lake.Query{Columns: []string{"status"}, Limit: 2})))
	// Output: ["paid" (null)]
}

func ExampleParseFilter() {
	ctx := context.Background()
	c := newLake(ctx)
	defer c.Close()

	t := must(catalog.OpenTable(ctx, c, orders))
	show(must(t.Scan(ctx, lake.Query{Filter: must(lake.ParseFilter("status <> 'paid' and id between 1 and 10"))})))
	fmt.Println(lake.ParseFilter("id = 1 && status = 'paid'"))
	// Output:
	// [3]
	// <nil> filter: line 1, column 8: expected AND, OR or the end of the filter, and found "&&"; write AND
}

func ExampleSplit() {
	ctx := context.Background()
	c := newLake(ctx)
	defer c.Close()

	planner, query := must(catalog.OpenTable(ctx, c, orders)), lake.Query{Columns: []string{"id"}}
	version := strconv.FormatInt(*planner.Info().Version, 10)
	for split, err := range planner.Plan(ctx, query) {
		sent := must(json.Marshal(must(split, err)))

		// A worker is sent the version, the query and the split.
		var received lake.Split
		if err := json.Unmarshal(sent, &received); err != nil {
			fmt.Println(err)
		}
		worker := must(catalog.OpenTable(ctx, c, orders, lake.AtVersion(version)))
		show(must(worker.Read(ctx, query, received)))
	}
	// Output: [1 2 3]
}

func ExampleAtVersion() {
	ctx := context.Background()
	c := newLake(ctx)
	defer c.Close()
	before := *add(ctx, c, `{"id": 4}`).CurrentSnapshot().ParentSnapshotID

	t := must(catalog.OpenTable(ctx, c, orders, lake.AtVersion(strconv.FormatInt(before, 10))))
	show(must(t.Scan(ctx, lake.Query{})))
	// Output: [1 2 3]
}

func ExampleAtRef() {
	ctx := context.Background()
	c := newLake(ctx)
	defer c.Close()
	before := *add(ctx, c, `{"id": 4}`).CurrentSnapshot().ParentSnapshotID
	tag := table.NewSetSnapshotRefUpdate("audited", before, table.TagRef, 0, 0, 0)
	if _, _, err := c.CommitTable(ctx, orders, nil, []table.Update{tag}); err != nil {
		fmt.Println(err)
	}

	t := must(catalog.OpenTable(ctx, c, orders, lake.AtRef("audited")))
	show(must(t.Scan(ctx, lake.Query{})))
	// Output: [1 2 3]
}

func ExampleAsOf() {
	ctx := context.Background()
	c := newLake(ctx)
	defer c.Close()
	then := time.Now()
	time.Sleep(2 * time.Millisecond) // snapshots are timed in milliseconds
	add(ctx, c, `{"id": 4}`)

	t := must(catalog.OpenTable(ctx, c, orders, lake.AsOf(then)))
	show(must(t.Scan(ctx, lake.Query{})))
	// Output: [1 2 3]
}
