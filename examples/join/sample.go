package main

import (
	"context"
	"path/filepath"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/catalog/federation"
)

// makeSample defines two catalogs of different kinds in dir, with a table in each.
func makeSample(ctx context.Context, r *federation.Registry, dir string) error {
	for name, block := range map[string]map[string]string{
		"lake": {"iceberg.catalog.type": "jdbc", "uri": "jdbc:sqlite:" + filepath.Join(dir, "lake.db"),
			"warehouse": filepath.Join(dir, "lake")},
		"crm": {"iceberg.catalog.type": "hadoop", "warehouse": filepath.Join(dir, "crm")},
	} {
		if err := r.Create(ctx, name, block); err != nil {
			return err
		}
	}
	types := iceberg.PrimitiveTypes
	if err := fill(ctx, r, "lake.sales.orders",
		`[{"id": 1, "customer": 7}, {"id": 2, "customer": 8}, {"id": 3, "customer": 7}, {"id": 4, "customer": null},
		{"id": 5, "customer": 6}]`,
		iceberg.NestedField{ID: 1, Name: "id", Type: types.Int64},
		iceberg.NestedField{ID: 2, Name: "customer", Type: types.Int64}); err != nil {
		return err
	}
	return fill(ctx, r, "crm.people.customers",
		`[{"id": 7, "region": "eu"}, {"id": 8, "region": null}, {"id": 9, "region": "us"}, {"id": null, "region": "apac"}]`,
		iceberg.NestedField{ID: 1, Name: "id", Type: types.Int32}, iceberg.NestedField{ID: 2, Name: "region", Type: types.String})
}

func fill(ctx context.Context, r *federation.Registry, name, rows string, fields ...iceberg.NestedField) error {
	c, id, err := r.Resolve(ctx, name)
	if err != nil {
		return err
	}
	if err := c.CreateNamespace(ctx, id[:1], nil); err != nil {
		return err
	}
	t, err := c.CreateTable(ctx, id, iceberg.NewSchema(0, fields...))
	if err != nil {
		return err
	}
	schema, err := table.SchemaToArrowSchema(t.Schema(), nil, false, false)
	if err != nil {
		return err
	}
	records, err := array.TableFromJSON(memory.DefaultAllocator, schema, []string{rows})
	if err != nil {
		return err
	}
	defer records.Release()
	_, err = t.AppendTable(ctx, records, records.NumRows(), nil)
	return err
}
