// Package sparktype reads the JSON in which Spark, Delta and Unity write a schema.
package sparktype

import (
	"cmp"
	"errors"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lakedial/lakedial/internal/base/limit"
	"github.com/lakedial/lakedial/internal/format/hivetype"
)

// Field is a column, or a field of a struct.
type Field struct {
	Name     string                    `json:"name"`
	Type     dataType                  `json:"type"`
	Nullable *bool                     `json:"nullable"`
	Metadata map[string]jsontext.Value `json:"metadata"`
}

// Parse reads a whole schema, which is a struct type.
func Parse(text string) ([]Field, error) {
	var schema nested
	if err := unmarshal(text, &schema); err != nil {
		return nil, err
	}
	if schema.Name != "struct" {
		return nil, errors.New("it is not a struct type")
	}
	return schema.Fields, checkNames(schema.Fields...)
}

// ParseField reads one field: an object with a name and a type.
func ParseField(text string) (f Field, err error) {
	if err = unmarshal(text, &f); err == nil && (f.Name == "" || f.Type.Name == "") {
		err = errors.New("it is not a field with a name and a type")
	}
	return f, cmp.Or(err, checkNames(f))
}

func checkNames(fields ...Field) error {
	schema, _ := Schema(fields)
	return hivetype.CheckNames(schema.Fields()...)
}

func unmarshal[T any](text string, into *T) error {
	if err := limit.SchemaText.CheckJSON([]byte(text)); err != nil {
		return err
	}
	return json.Unmarshal([]byte(text), into)
}

// metadata gives the zero value for an entry that is absent, or of another kind: users may put anything there.
func metadata[T any](f Field, key string) (value T) {
	if json.Unmarshal(f.Metadata[key], &value) != nil {
		return *new(T)
	}
	return value
}

// Comment is empty if the field has none.
func (f Field) Comment() string { return metadata[string](f, "comment") }

// PhysicalName is the field's name in the files of a Delta table that maps its columns.
func (f Field) PhysicalName() string {
	return cmp.Or(metadata[string](f, "delta.columnMapping.physicalName"), f.Name)
}

// SQLType spells the field's type with Hive's names, such as array<bigint>.
func (f Field) SQLType() string {
	return f.Type.spell(map[string]string{"byte": "tinyint", "short": "smallint", "integer": "int", "long": "bigint"})
}

// rawType has the JSON's own names, such as array<long>. Spark stores a CHAR or a VARCHAR as a string, with a note.
func (f Field) rawType() string {
	return cmp.Or(metadata[string](f, "__CHAR_VARCHAR_TYPE_STRING"), f.Type.spell(nil))
}

// dataType is written as its name alone, unless it is nested.
type dataType nested

type nested struct {
	Name              string    `json:"type"`
	Fields            []Field   `json:"fields"`
	Element           *dataType `json:"elementType"`
	Key               *dataType `json:"keyType"`
	Value             *dataType `json:"valueType"`
	ContainsNull      *bool     `json:"containsNull"`
	ValueContainsNull *bool     `json:"valueContainsNull"`
	Stored            *dataType `json:"sqlType"` // of a user-defined type
}

// UnmarshalJSON takes what it cannot read for the name of an unknown type.
func (t *dataType) UnmarshalJSON(text []byte) error {
	if json.Unmarshal(text, &t.Name) != nil && (json.Unmarshal(text, (*nested)(t)) != nil || t.Name == "") {
		*t = dataType{Name: string(text)}
	}
	if t.Name == "udt" && t.Stored != nil {
		*t = *t.Stored
	}
	return nil
}

func (t *dataType) isArray() bool { return t.Name == "array" && t.Element != nil }
func (t *dataType) isMap() bool   { return t.Name == "map" && t.Key != nil && t.Value != nil }

func (t *dataType) spell(names map[string]string) string {
	switch {
	case t.isArray():
		return "array<" + t.Element.spell(names) + ">"
	case t.isMap():
		return "map<" + t.Key.spell(names) + "," + t.Value.spell(names) + ">"
	case t.Name == "struct":
		fields := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = hivetype.Quote(f.Name) + ":" + f.Type.spell(names)
		}
		return "struct<" + strings.Join(fields, ",") + ">"
	}
	return cmp.Or(names[t.Name], t.Name)
}
