package testkit

import (
	"strings"

	"github.com/apache/iceberg-go"
)

// SpellFields spells fields without their ids, such as id:long,tags:list<string>. A required one ends in "!".
func SpellFields(fields []iceberg.NestedField) string {
	spelt := make([]string, len(fields))
	for i, f := range fields {
		spelt[i] = f.Name + ":" + spell(f.Type)
		if f.Required {
			spelt[i] += "!"
		}
	}
	return strings.Join(spelt, ",")
}

func spell(t iceberg.Type) string {
	switch t := t.(type) {
	case *iceberg.StructType:
		return "struct<" + SpellFields(t.FieldList) + ">"
	case *iceberg.ListType:
		return "list<" + spell(t.Element) + ">"
	case *iceberg.MapType:
		return "map<" + spell(t.KeyType) + "," + spell(t.ValueType) + ">"
	}
	return t.String()
}
