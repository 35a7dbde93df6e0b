package predicate

import (
	"slices"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/base/errs"
)

// columns finds the columns that a filter names. Unlike a schema's own look-up, it notices a name that fits two.
type columns struct {
	schema        *iceberg.Schema
	caseSensitive bool
	all           []column // listed at the first need
}

type column struct {
	id       int
	name     string
	of       iceberg.Type
	nested   bool
	repeated bool // it is in a list or a map
}

func (c *columns) list(fields []iceberg.NestedField, prefix string, repeated bool) {
	for _, f := range fields {
		c.all = append(c.all, column{f.ID, prefix + f.Name, f.Type, prefix != "", repeated})
		if inner, ok := f.Type.(iceberg.NestedType); ok {
			_, isStruct := inner.(*iceberg.StructType)
			c.list(inner.Fields(), prefix+f.Name+".", repeated || !isStruct)
		}
	}
}

func (c *columns) where(fits func(*column) bool) (found []*column) {
	for i := range c.all {
		if fits(&c.all[i]) {
			found = append(found, &c.all[i])
		}
	}
	return found
}

// find returns a leaf that has only its column set.
func (c *columns) find(p parts) (Leaf, error) {
	if c.all == nil {
		c.list(c.schema.Fields(), "", false)
	}
	found := c.where(func(col *column) bool { return p.bound && col.id == p.fieldID || !p.bound && col.name == p.name })
	if len(found) == 0 && !p.bound {
		found = c.where(func(col *column) bool { return strings.EqualFold(col.name, p.name) })
		if len(found) > 0 && c.caseSensitive {
			return Leaf{}, missing(p.name, "; it has "+found[0].name+", and case matters")
		}
	}
	switch {
	case len(found) == 0:
		return Leaf{}, missing(p.name, "")
	case slices.ContainsFunc(found, func(col *column) bool { return col.repeated }):
		return Leaf{}, unsupported("the field %s, which is inside a list or a map,", p.name)
	case len(found) > 1:
		return Leaf{}, invalid("the filter's name %q fits two columns, with the field ids %d and %d", p.name, found[0].id, found[1].id)
	}
	col := found[0]
	return Leaf{FieldID: col.id, Name: col.name, Nested: col.nested, Type: col.of, Kind: KindOf(col.of)}, nil
}

func missing(name, hint string) error {
	return errs.Tag(iceberg.ErrInvalidSchema, invalid("the filter names the column %q, which the table lacks%s", name, hint))
}

// Column describes a column by a leaf that has no test. It reports false for one that a filter could not name.
func Column(schema *iceberg.Schema, fieldID int) (*Leaf, bool) {
	c := columns{schema: schema}
	leaf, err := c.find(parts{bound: true, fieldID: fieldID})
	return &leaf, err == nil
}
