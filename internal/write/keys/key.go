package keys

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/format/predicate"
)

// Key is the columns that identify a row. It goes by field id, and so outlives a rename.
type Key struct{ ids []int } // in order

// KeyOf finds a key's columns by their full names. With no names, they are the schema's identifier fields.
func KeyOf(schema *iceberg.Schema, columns []string) (Key, error) {
	if len(columns) == 0 {
		if len(schema.IdentifierFieldIDs) == 0 {
			return Key{}, invalid("no key was named, and the table has no identifier fields")
		}
		return newKey(schema, slices.Clone(schema.IdentifierFieldIDs))
	}
	var ids []int
	for _, name := range columns {
		field, ok := schema.FindFieldByName(name)
		if !ok {
			return Key{}, lacks(name)
		}
		ids = append(ids, field.ID)
	}
	return newKey(schema, ids)
}

func newKey(schema *iceberg.Schema, ids []int) (Key, error) {
	slices.Sort(ids)
	key := Key{ids}
	_, err := key.in(schema)
	return key, err
}

// givenIDs returns the ids of the given fields. A struct stands for the fields that it is given with.
func givenIDs(given []arrow.Field, fields []iceberg.NestedField, prefix string) ([]int, error) {
	var ids []int
	for _, g := range given {
		at := slices.IndexFunc(fields, func(f iceberg.NestedField) bool { return f.Name == g.Name })
		if at < 0 {
			return nil, lacks(prefix + g.Name)
		}
		inner, isStruct := fields[at].Type.(*iceberg.StructType)
		parts, hasParts := g.Type.(*arrow.StructType)
		if !isStruct || !hasParts || parts.NumFields() == 0 {
			ids = append(ids, fields[at].ID)
			continue
		}
		within, err := givenIDs(parts.Fields(), inner.FieldList, prefix+g.Name+".")
		if err != nil {
			return nil, err
		}
		ids = append(ids, within...)
	}
	return ids, nil
}

func (k Key) equals(other Key) bool { return slices.Equal(k.ids, other.ids) }

// layout is a key in one schema.
type layout struct {
	Key
	columns []keyColumn
	// width is the length of every key's spelling, or 0 if that varies.
	width int
}

type keyColumn struct {
	*predicate.Leaf
	// path is its place among the schema's columns, and then within each struct.
	path  []int
	width int // of its spelling, or 0 if that varies
}

func (k Key) in(schema *iceberg.Schema) (*layout, error) {
	if len(k.ids) == 0 {
		return nil, invalid("a key needs at least one column")
	}
	l := &layout{Key: k}
	for i, id := range k.ids {
		name, exists := schema.FindColumnName(id)
		leaf, single := predicate.Column(schema, id)
		switch {
		case !exists:
			return nil, invalid("the table no longer has the key column whose field id is %d", id)
		case !single:
			return nil, invalid("%s cannot be a key column: it is inside a list or a map", name)
		case leaf.Kind == predicate.Opaque:
			return nil, invalid("%s cannot be a key column: it is of the type %s", name, leaf.Type.Type())
		case i > 0 && id == k.ids[i-1]:
			return nil, invalid("the key has the column %s twice", name)
		}
		c := keyColumn{leaf, pathTo(id, schema.Fields()), widthOf(leaf.Type)}
		l.columns, l.width = append(l.columns, c), l.width+c.width
	}
	if slices.ContainsFunc(l.columns, func(c keyColumn) bool { return c.width == 0 }) {
		l.width = 0
	}
	return l, nil
}

// pathTo returns nil if neither the fields nor their structs have the id.
func pathTo(id int, fields []iceberg.NestedField) []int {
	for i, f := range fields {
		if f.ID == id {
			return []int{i}
		}
		if inner, ok := f.Type.(*iceberg.StructType); ok {
			if rest := pathTo(id, inner.FieldList); rest != nil {
				return append([]int{i}, rest...)
			}
		}
	}
	return nil
}

// project returns the key's columns alone, within their structs.
func (k Key) project(schema *iceberg.Schema) (*iceberg.Schema, error) {
	selected := map[int]iceberg.Void{}
	for _, id := range k.ids {
		selected[id] = iceberg.Void{}
	}
	return iceberg.PruneColumns(schema, selected, false)
}

// isIn reports whether a field is one of the key's, or a struct that holds one.
func (k Key) isIn(f iceberg.NestedField) bool {
	return slices.ContainsFunc(k.ids, func(id int) bool { return pathTo(id, []iceberg.NestedField{f}) != nil })
}

// lenient returns the schema that a delete fits: no field is required.
// The key has no defaults in it, as rows that lack it would all be one.
func (k Key) lenient(schema *iceberg.Schema) *iceberg.Schema {
	return iceberg.NewSchema(schema.ID, k.loosen(schema.Fields())...)
}

func (k Key) loosen(fields []iceberg.NestedField) []iceberg.NestedField {
	fields = slices.Clone(fields)
	for i := range fields {
		f := &fields[i]
		f.Required = false
		if k.isIn(*f) {
			f.InitialDefault, f.WriteDefault = nil, nil
		}
		if inner, ok := f.Type.(*iceberg.StructType); ok {
			f.Type = &iceberg.StructType{FieldList: k.loosen(inner.FieldList)}
		}
	}
	return fields
}

// String is the same for two layouts only if they spell the keys of a file alike.
func (l *layout) String() string {
	var text strings.Builder
	for _, c := range l.columns {
		fmt.Fprintf(&text, "%d:%s ", c.FieldID, c.Type)
	}
	return text.String()
}

func invalid(format string, args ...any) error {
	return errs.Errorf(iceberg.ErrInvalidArgument, format, args...)
}

func lacks(name string) error {
	return invalid("the key has the column %q, which the table lacks", name)
}
