package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// avroType is a writer's schema, with its names resolved. Names are not checked, since Java allows any letter in one.
type avroType struct {
	kind, logical string
	size, scale   int
	fields        []avroField // of a record
	items         *avroType   // of an array or a map
	branches      []*avroType // of a union
	// weight counts the types in it, a named one at each use. It bounds the work of skipping a value that has no bytes.
	weight int
}

type avroField struct {
	name string
	id   int // or unassigned
	of   *avroType
}

const heaviestType = 100_000

// namedTypes has each type from the end of its definition on, so none can contain itself.
type namedTypes map[string]*avroType

func parseAvroType(text []byte) (*avroType, error) {
	var document any
	if err := json.Unmarshal(text, &document); err != nil {
		return nil, fmt.Errorf("its Avro schema is not JSON: %w", err)
	}
	return namedTypes{}.parse(document)
}

func (named namedTypes) parse(node any) (*avroType, error) {
	switch node := node.(type) {
	case string:
		return named.find(node)
	case []any:
		union := &avroType{kind: "union"}
		for _, branch := range node {
			t, err := named.parseInside(union, branch)
			if err != nil {
				return nil, err
			}
			union.branches = append(union.branches, t)
		}
		return union, nil
	case map[string]any:
		return named.parseObject(node)
	}
	return nil, errors.New("its Avro schema lacks a type")
}

func (named namedTypes) parseInside(parent *avroType, node any) (*avroType, error) {
	t, err := named.parse(node)
	if err != nil {
		return nil, err
	}
	parent.weight += 1 + t.weight
	if parent.weight > heaviestType {
		return nil, errors.New("its Avro schema is too large")
	}
	return t, nil
}

func (named namedTypes) find(name string) (*avroType, error) {
	switch name {
	case "null", "boolean", "int", "long", "float", "double", "bytes", "string":
		return &avroType{kind: name}, nil
	}
	if t, ok := named[withoutNamespace(name)]; ok {
		return t, nil
	}
	return nil, fmt.Errorf("its Avro schema has the unknown type %q", name)
}

func withoutNamespace(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

func (named namedTypes) parseObject(node map[string]any) (t *avroType, err error) {
	t = &avroType{kind: stringIn(node, "type"), logical: stringIn(node, "logicalType")}
	t.size, t.scale = intIn(node, "size"), max(intIn(node, "scale"), 0)
	switch t.kind {
	case "record":
		err = named.parseFields(t, node)
	case "array":
		t.items, err = named.parseInside(t, node["items"])
	case "map":
		t.items, err = named.parseInside(t, node["values"])
	case "fixed", "enum":
	default:
		inner, err := named.parse(node["type"])
		if err != nil || inner.kind != t.kind {
			return inner, err
		}
	}
	if name := stringIn(node, "name"); name != "" {
		named[withoutNamespace(name)] = t
	}
	return t, err
}

func (named namedTypes) parseFields(record *avroType, node map[string]any) error {
	fields, _ := node["fields"].([]any)
	for _, field := range fields {
		field, _ := field.(map[string]any)
		t, err := named.parseInside(record, field["type"])
		if err != nil {
			return err
		}
		record.fields = append(record.fields, avroField{stringIn(field, "name"), intIn(field, "field-id"), t})
	}
	return nil
}

func stringIn(node map[string]any, key string) string {
	s, _ := node[key].(string)
	return s
}

func intIn(node map[string]any, key string) int {
	if n, ok := node[key].(float64); ok {
		return int(n)
	}
	return unassigned
}

// required is in place of the null branch of a type that has none.
const required = -1

// withoutNull takes apart the union in which Iceberg writes an optional value.
func (t *avroType) withoutNull() (_ *avroType, nullBranch int64) {
	if len(t.branches) == 2 {
		for i, branch := range t.branches {
			if branch.kind == "null" {
				return t.branches[1-i], int64(i)
			}
		}
	}
	return t, required
}

// present reads which branch of such a union follows.
func (r *reader) present(nullBranch int64) bool {
	if nullBranch == required {
		return true
	}
	branch := r.long()
	if branch != 0 && branch != 1 {
		r.fail()
	}
	return branch != nullBranch
}

// skip passes over a value of any type.
func (r *reader) skip(t *avroType) {
	switch t.kind {
	case "boolean":
		r.fixed(1)
	case "float":
		r.fixed(4)
	case "double":
		r.fixed(8)
	case "fixed":
		r.fixed(int64(t.size))
	case "int", "long", "enum":
		r.long()
	case "bytes", "string":
		r.bytes()
	case "record":
		for _, field := range t.fields {
			r.skip(field.of)
		}
	case "array", "map":
		r.skipItems(t)
	case "union":
		branch := r.long()
		if branch < 0 || branch >= int64(len(t.branches)) {
			r.fail()
			return
		}
		r.skip(t.branches[branch])
	}
}

func (r *reader) skipItems(t *avroType) {
	for range r.items {
		start := r.at
		if t.kind == "map" {
			r.bytes()
		}
		r.skip(t.items)
		if r.at == start { // items of no size could be without number
			r.fail()
			return
		}
	}
}
