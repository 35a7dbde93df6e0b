package sparktype

import (
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/format/hivetype"
)

// Schema converts fields, and spells the type of each. A type that Iceberg lacks is unknown.
// The ids are those of Delta's column mapping. Fields that have none are numbered after those that do, columns first.
func Schema(fields []Field) (_ *iceberg.Schema, rawTypes []string) {
	for _, f := range fields {
		rawTypes = append(rawTypes, f.rawType())
	}
	survey := numbering{taken: map[int]bool{}}
	survey.fields(fields)
	n := numbering{taken: map[int]bool{}, last: survey.highestGiven}
	return iceberg.NewSchema(0, n.fields(fields)...), rawTypes
}

type numbering struct {
	taken              map[int]bool
	last, highestGiven int
}

// id keeps the id that was given, unless another field has it.
func (n *numbering) id(given int32) int {
	if id := int(given); id > 0 && !n.taken[id] {
		n.taken[id], n.highestGiven = true, max(n.highestGiven, id)
		return id
	}
	n.last++
	return n.last
}

func (n *numbering) fields(fields []Field) []iceberg.NestedField {
	converted := make([]iceberg.NestedField, len(fields))
	for i, f := range fields {
		converted[i] = iceberg.NestedField{ID: n.id(metadata[int32](f, "delta.columnMapping.id")), Name: f.Name, Doc: f.Comment()}
	}
	for i, f := range fields {
		t := n.convert(&f.Type, f.PhysicalName(), metadata[map[string]int32](f, "delta.columnMapping.nested.ids"))
		converted[i].Type, converted[i].Required = t, required(t, f.Nullable)
	}
	return converted
}

// required is false for the unknown type, which Iceberg allows only where null is.
func required(t iceberg.Type, nullable *bool) bool {
	return nullable != nil && !*nullable && !t.Equals(iceberg.UnknownType{})
}

// convert finds the ids of elements, keys and values in ids, under their path from the nearest field.
func (n *numbering) convert(t *dataType, path string, ids map[string]int32) iceberg.Type {
	child := func(t *dataType, name string) (int, iceberg.Type) {
		return n.id(ids[path+name]), n.convert(t, path+name, ids)
	}
	switch {
	case t.isArray():
		list := &iceberg.ListType{}
		list.ElementID, list.Element = child(t.Element, ".element")
		list.ElementRequired = required(list.Element, t.ContainsNull)
		return list
	case t.isMap():
		m := &iceberg.MapType{}
		m.KeyID, m.KeyType = child(t.Key, ".key")
		m.ValueID, m.ValueType = child(t.Value, ".value")
		m.ValueRequired = required(m.ValueType, t.ValueContainsNull)
		return m
	case t.Name == "struct":
		return &iceberg.StructType{FieldList: n.fields(t.Fields)}
	}
	return primitive(t.Name)
}

// unlikeHive has the types that Hive lacks, spells otherwise, or means otherwise.
var unlikeHive = map[string]iceberg.Type{
	"byte": iceberg.PrimitiveTypes.Int32, "short": iceberg.PrimitiveTypes.Int32, "long": iceberg.PrimitiveTypes.Int64,
	"timestamp": iceberg.PrimitiveTypes.TimestampTz, "variant": iceberg.VariantType{},
	"timestamp_nanos": iceberg.PrimitiveTypes.TimestampTzNs, "timestamp_nanos_ntz": iceberg.PrimitiveTypes.TimestampNs,
}

func primitive(name string) iceberg.Type {
	name, _, _ = strings.Cut(name, " collate ")
	if t, ok := unlikeHive[name]; ok {
		return t
	}
	if t, ok := hivetype.Parse(name).(iceberg.PrimitiveType); ok {
		return t
	}
	return iceberg.UnknownType{}
}
