package relational

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/sqldb"
)

func (s *shelf) Describe(ctx context.Context, key backend.Key) (d *backend.Description, _ error) {
	err := s.withTable(ctx, key, func(ctx context.Context, db sqldb.Session, t tableRow) error {
		c, err := s.dialect.inspect(ctx, db, t)
		if err != nil || len(c.columns) == 0 {
			if still, again := rowsOf[tableRow](ctx, db, s.dialect.table, t.owner); len(still) == 0 { // it may just have been dropped
				return again
			}
		}
		if err == nil {
			d = s.dialect.describe(t, c)
		}
		return err
	})
	return d, err
}

// describe numbers the columns from 1, in their order.
func (dl dialect) describe(t tableRow, c contents) *backend.Description {
	d := &backend.Description{Format: t.format(), Comment: t.Comment, ViewText: c.viewText}
	fields, ids := make([]iceberg.NestedField, len(c.columns)), counter(len(c.columns))
	for i, column := range c.columns {
		fields[i] = iceberg.NestedField{ID: i + 1, Name: column.Name, Doc: column.Comment, Type: iceberg.UnknownType{}} // which is always optional
		if known := dl.icebergType(cmp.Or(column.BaseType, column.Type)); known != nil {
			fields[i].Type, fields[i].Required = ids.number(known), column.Required
		}
		d.RawTypes = append(d.RawTypes, column.Type)
	}
	for _, column := range slices.SortedFunc(slices.Values(c.columns), func(a, b columnRow) int { return a.KeyPosition - b.KeyPosition }) {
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

// number gives ids to the insides of t, which it changes.
func (c *counter) number(t iceberg.Type) iceberg.Type {
	switch t := t.(type) {
	case *iceberg.ListType:
		t.ElementID = c.next()
		c.number(t.Element)
	case *iceberg.MapType:
		t.KeyID, t.ValueID = c.next(), c.next()
		c.number(t.KeyType)
		c.number(t.ValueType)
	case *iceberg.StructType:
		for i := range t.FieldList {
			t.FieldList[i].ID = c.next()
			c.number(t.FieldList[i].Type)
		}
	}
	return t
}
