package metadata

import (
	"slices"
	"strconv"

	"github.com/apache/iceberg-go"
)

// NameMapping implements table.Metadata. A published table's finds each field that the table has ever had by its
// Alias, and by each of its names that no later field has taken.
func (d *Document) NameMapping() iceberg.NameMapping {
	if !d.published {
		return d.Metadata.NameMapping()
	}
	schemas := d.Schemas()
	slices.SortFunc(schemas, func(a, b *iceberg.Schema) int { return b.ID - a.ID })
	var mapping []iceberg.MappedField
	for _, schema := range schemas {
		mapping = withFields(mapping, schema.Fields())
	}
	return mapping
}

// Alias is a name for a field that depends only on its id.
func Alias(id int) string { return "\x1f" + strconv.FormatInt(int64(id), 36) }

func withFields(mapping []iceberg.MappedField, fields []iceberg.NestedField) []iceberg.MappedField {
	at, taken := map[int]int{}, map[string]bool{}
	for i, known := range mapping {
		at[*known.FieldID] = i
		for _, name := range known.Names {
			taken[name] = true
		}
	}
	for _, field := range fields {
		i, ok := at[field.ID]
		if !ok {
			i, mapping = len(mapping), append(mapping, iceberg.MappedField{FieldID: new(field.ID), Names: []string{Alias(field.ID)}})
		}
		if !taken[field.Name] {
			mapping[i].Names = append(mapping[i].Names, field.Name)
		}
		if nested, ok := field.Type.(iceberg.NestedType); ok {
			mapping[i].Fields = withFields(mapping[i].Fields, nested.Fields())
		}
	}
	return mapping
}
