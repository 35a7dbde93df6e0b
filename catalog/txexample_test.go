package catalog_test

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/lake"
)

func ExampleTx_Delete() {
	ctx, id := context.Background(), catalog.Identifier{"sales", "orders"}
	c := newLake(ctx, id)
	defer c.Close()
	must(catalog.Transact(ctx, c, id, addRows))

	t := must(catalog.Transact(ctx, c, id, func(ctx context.Context, tx *catalog.Tx) error {
		return tx.Delete(ctx, must(lake.ParseFilter("region = 'eu' and id > 1")), nil)
	}))
	fmt.Println(t.CurrentSnapshot().Summary.Properties["total-records"])
	// Output: 2
}

func ExampleTx_Overwrite() {
	ctx, id := context.Background(), catalog.Identifier{"sales", "orders"}
	c := newLake(ctx, id)
	defer c.Close()
	must(catalog.Transact(ctx, c, id, addRows))

	t := must(catalog.Transact(ctx, c, id, func(ctx context.Context, tx *catalog.Tx) error {
		columns := arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64},
			{Name: "region", Type: arrow.BinaryTypes.String}}, nil)
		rows := array.NewJSONReader(strings.NewReader(`{"id": 9, "region": "eu"}`), columns)
		defer rows.Release()
		return tx.Overwrite(ctx, rows, iceberg.EqualTo(iceberg.Reference("region"), "eu"), nil)
	}))
	summary := t.CurrentSnapshot().Summary
	fmt.Println(summary.Operation, summary.Properties["deleted-records"], summary.Properties["added-records"])
	// Output: overwrite 2 1
}

func ExampleTx_Scan() {
	ctx, id := context.Background(), catalog.Identifier{"sales", "orders"}
	c := newLake(ctx, id)
	defer c.Close()

	must(catalog.Transact(ctx, c, id, func(ctx context.Context, tx *catalog.Tx) error {
		if err := addRows(ctx, tx); err != nil {
			return err
		}
		rows := must(must(tx.Scan()).ToArrowTable(ctx))
		defer rows.Release()
		fmt.Println(rows.NumRows(), "rows are staged")
		return nil
	}))
	// Output: 3 rows are staged
}

func ExampleTx_UpdateSchema() {
	ctx, id := context.Background(), catalog.Identifier{"sales", "orders"}
	c := newLake(ctx, id)
	defer c.Close()

	_, err := catalog.Transact(ctx, c, id, func(_ context.Context, tx *catalog.Tx) error {
		return tx.UpdateSchema(true, false).DeleteColumn([]string{"region"}).Commit()
	})
	fmt.Println(errors.Unwrap(err))
	// Output: the column region cannot be dropped: the partition field region needs it
}

func ExampleTx_FastForward() {
	ctx, id := context.Background(), catalog.Identifier{"sales", "orders"}
	c := newLake(ctx, id)
	defer c.Close()
	t := must(catalog.Transact(ctx, c, id, addRows, catalog.WithBranch("audit")))
	fmt.Println("on main:", t.CurrentSnapshot() != nil)

	t = must(catalog.Transact(ctx, c, id, func(_ context.Context, tx *catalog.Tx) error {
		return tx.FastForward("main", "audit")
	}))
	fmt.Println("on main:", t.CurrentSnapshot() != nil)
	// Output:
	// on main: false
	// on main: true
}
