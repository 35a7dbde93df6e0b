package metadata

import (
	"slices"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"
)

// takeSchemas decodes a document's schemas, and returns empty ones with the same ids. Left in the document, their
// text would be passed over six more times on the way to the same decoder.
func (d *Document) takeSchemas(array string) (stubs string, ok bool) {
	var (
		c     = cursor{text: array}
		empty []string
	)
	for range c.elements {
		schema, text := new(iceberg.Schema), c.raw()
		if !strings.HasPrefix(text, "{") || schema.UnmarshalJSON([]byte(text)) != nil {
			return "", false
		}
		d.schemas, empty = append(d.schemas, schema), append(empty, `{"type":"struct","fields":[],"schema-id":`+strconv.Itoa(schema.ID)+"}")
	}
	return "[" + strings.Join(empty, ",") + "]", c.ended()
}

// Schemas implements table.Metadata.
func (d *Document) Schemas() []*iceberg.Schema {
	all := d.Metadata.Schemas()
	for i, schema := range d.schemas {
		all[i] = cloneSchema(schema)
	}
	return all
}

// CurrentSchema implements table.Metadata.
func (d *Document) CurrentSchema() *iceberg.Schema {
	current := d.Metadata.CurrentSchema()
	if i := slices.IndexFunc(d.schemas, func(s *iceberg.Schema) bool { return s.ID == current.ID }); i >= 0 {
		return cloneSchema(d.schemas[i])
	}
	return current
}

func cloneSchema(s *iceberg.Schema) *iceberg.Schema {
	return iceberg.NewSchemaWithIdentifiers(s.ID, slices.Clone(s.IdentifierFieldIDs), s.Fields()...)
}
