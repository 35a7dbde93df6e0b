package relational

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"

	"github.com/lakedial/lakedial/catalog/lake"
	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/sqldb"
)

func (s record) Describe(ctx context.Context, _ backend.FromFiles) (d *lake.TableInfo, _ error) {
	err := s.withTable(ctx, s.key, func(ctx context.Context, db sqldb.Session, t sqldb.TableRow) error {
		c, err := s.pool.Catalog.Inspect(ctx, db, t)
		if err != nil || len(c.Columns) == 0 {
			// It may just have been dropped.
			if still, again := sqldb.RowsOf[sqldb.TableRow](ctx, db, s.pool.Catalog.Table, t.Owner); len(still) == 0 {
				return again
			}
		}
		if err == nil {
			d = describe(s.pool.Catalog, t, c)
		}
		return err
	})
	if d == nil && err == nil {
		return nil, ice.ErrNoSuchTable
	}
	return d, err
}

// describe numbers the columns from 1, in their order.
func describe(catalog sqldb.Catalog, t sqldb.TableRow, c sqldb.Contents) *lake.TableInfo {
	d := &lake.TableInfo{Entry: lake.Entry{Format: formatOf(t)}, Comment: t.Comment, ViewText: c.ViewText}
	fields, ids := make([]iceberg.NestedField, len(c.Columns)), counter(len(c.Columns))
	for i, column := range c.Columns {
		fields[i] = iceberg.NestedField{ID: i + 1, Name: column.Name, Doc: column.Comment, Type: iceberg.UnknownType{}} // always optional
		if known := catalog.IcebergType(cmp.Or(column.BaseType, column.Type)); known != nil {
			fields[i].Type, fields[i].Required = ids.number(known), column.Required
		}
		d.RawTypes = append(d.RawTypes, column.Type)
	}
	inKeyOrder := func(a, b sqldb.ColumnRow) int { return a.KeyPosition - b.KeyPosition }
	for _, column := range slices.SortedFunc(slices.Values(c.Columns), inKeyOrder) {
		if column.KeyPosition > 0 {
			d.PrimaryKeys = append(d.PrimaryKeys, column.Name)
		}
	}
	d.Schema = iceberg.NewSchema(0, fields...)
	return d
}

// counter is the last field id that was given out.
type counter int

func (c *counter) next() int {
	*c++
	return int(*c)
}

// number returns t with new ids for its insides.
func (c *counter) number(t iceberg.Type) iceberg.Type {
	*c-- // the field that wraps t is given an id too, which is thrown away
	fresh, err := iceberg.AssignFreshSchemaIDs(iceberg.NewSchema(0, iceberg.NestedField{Type: t}), c.next)
	if err != nil {
		return iceberg.UnknownType{}
	}
	return fresh.Field(0).Type
}
