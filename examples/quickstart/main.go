// Quickstart creates a partitioned table, appends Parquet files to it, and sums one day's rows.
//
//	go run ./examples/quickstart                 # on SQLite, in a temporary folder
//	go run ./examples/quickstart catalog.sql     # on the catalog of a CREATE CATALOG statement
//
// It leaves sales.orders in the catalog that it is given, and stops if that table is already there.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/catalog"
	_ "github.com/lakedial/lakedial/catalog/all"
	"github.com/lakedial/lakedial/catalog/lake"
)

var (
	orders = catalog.Identifier{"sales", "orders"}
	schema = iceberg.NewSchema(0,
		iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.PrimitiveTypes.Int64, Required: true},
		iceberg.NestedField{ID: 2, Name: "region", Type: iceberg.PrimitiveTypes.String, Required: true},
		iceberg.NestedField{ID: 3, Name: "amount", Type: iceberg.DecimalTypeOf(12, 2), Required: true},
		iceberg.NestedField{ID: 4, Name: "dt", Type: iceberg.PrimitiveTypes.Date, Required: true},
	)
	// Each is one commit.
	batches = []string{
		`[{"id": 1, "region": "us", "amount": "7300.00", "dt": "2026-04-30"},
		  {"id": 2, "region": "eu", "amount": "1250.75", "dt": "2026-04-30"}]`,
		`[{"id": 3, "region": "us", "amount": "120000.25", "dt": "2026-05-01"},
		  {"id": 4, "region": "eu", "amount": "60000.40", "dt": "2026-05-01"},
		  {"id": 5, "region": "us", "amount": "64320.25", "dt": "2026-05-01"}]`,
		`[{"id": 6, "region": "eu", "amount": "31199.60", "dt": "2026-05-01"},
		  {"id": 7, "region": "us", "amount": "990.10", "dt": "2026-05-02"},
		  {"id": 8, "region": "apac", "amount": "45000.00", "dt": "2026-05-02"}]`,
	}
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "quickstart:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	var statement catalog.Statement
	switch {
	case len(args) == 0:
		dir, err := os.MkdirTemp("", "lakedial-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		statement.Properties = map[string]string{
			"type": "iceberg", "iceberg.catalog.type": "jdbc",
			"uri": "jdbc:sqlite:" + filepath.Join(dir, "catalog.db"), "warehouse": filepath.Join(dir, "warehouse"),
		}
	case len(args) == 1 && !strings.HasPrefix(args[0], "-"):
		text, err := os.ReadFile(args[0])
		if err != nil {
			return err
		}
		if statement, err = catalog.ParseStatement(string(text)); err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
	default:
		return errors.New("usage: quickstart [file with a CREATE CATALOG statement]")
	}

	c, err := catalog.OpenContext(ctx, statement.Properties, catalog.WithName(statement.Name), catalog.WithLogger(slog.Default()))
	if err != nil {
		return err
	}
	defer c.Close()
	if err := write(ctx, c); err != nil {
		return err
	}
	return report(ctx, c, out)
}

func write(ctx context.Context, c catalog.Catalog) error {
	if err := c.CreateNamespace(ctx, orders[:1], nil); err != nil && !errors.Is(err, catalog.ErrNamespaceAlreadyExists) {
		return err
	}
	byDay := iceberg.NewPartitionSpec(iceberg.PartitionField{SourceIDs: []int{4}, FieldID: 1000, Name: "dt",
		Transform: iceberg.IdentityTransform{}})
	created, err := c.CreateTable(ctx, orders, schema, catalog.WithPartitionSpec(&byDay))
	if errors.Is(err, catalog.ErrTableAlreadyExists) {
		return fmt.Errorf("%w; it was left as it is, so point the statement at an empty catalog or warehouse", err)
	} else if err != nil {
		return err
	}
	arrowSchema, err := table.SchemaToArrowSchema(created.Schema(), nil, false, false)
	if err != nil {
		return err
	}
	for _, rows := range batches {
		// After a conflict with another writer this function runs again, so it makes its own reader.
		_, err := catalog.Transact(ctx, c, orders, func(ctx context.Context, tx *catalog.Tx) error {
			records, err := array.TableFromJSON(memory.DefaultAllocator, arrowSchema, []string{rows})
			if err != nil {
				return err
			}
			defer records.Release()
			return tx.AppendTable(ctx, records, records.NumRows(), nil)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func report(ctx context.Context, c catalog.Catalog, out io.Writer) error {
	opened, err := catalog.OpenTable(ctx, c, orders)
	if err != nil {
		return err
	}
	filter, err := lake.ParseFilter("dt = '2026-05-01'")
	if err != nil {
		return err
	}
	rows, err := opened.Scan(ctx, lake.Query{Columns: []string{"region", "amount"}, Filter: filter})
	if err != nil {
		return err
	}
	defer rows.Release()
	sums := map[string]decimal128.Num{}
	for rows.Next() {
		batch := rows.RecordBatch()
		regions, amounts := batch.Column(0), batch.Column(1).(*array.Decimal128)
		for i := range amounts.Len() {
			region := strings.Clone(regions.ValueStr(i)) // it outlives the batch
			sums[region] = sums[region].Add(amounts.Value(i))
		}
	}
	if err := rows.Err(); err != nil {
		return err
	}
	fmt.Fprintln(out, "sales.orders where dt = '2026-05-01', sum of amount by region:")
	for _, region := range slices.SortedFunc(maps.Keys(sums), func(a, b string) int { return sums[b].Cmp(sums[a]) }) {
		fmt.Fprintln(out, region, sums[region].ToString(2))
	}
	return nil
}
