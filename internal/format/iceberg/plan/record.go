package plan

import (
	"fmt"
	"slices"
)

// step reads one value into a T.
type step[T any] func(*reader, *T)

// shape is what a field's type must be like for us to read it.
type shape string

const (
	flag    shape = "a boolean"
	number  shape = "a number"
	text    shape = "text"
	numbers shape = "a list of numbers"
	counts  shape = "a list of counts"
	bounds  shape = "a list of bounds"
)

func shapeOf(t *avroType) shape {
	switch t.kind {
	case "boolean":
		return flag
	case "int", "long":
		return number
	case "string", "bytes":
		return text
	case "array":
		if shapeOf(t.items) == number {
			return numbers
		}
		if pair := t.items.fields; len(pair) == 2 && pair[0].name == "key" && shapeOf(pair[0].of) == number {
			return map[shape]shape{number: counts, text: bounds}[shapeOf(pair[1].of)]
		}
	}
	return ""
}

// field makes the step for a field of a record, from the type that its writer gave it, less any null.
type field[T any] func(*avroType) (step[T], error)

// shaped is a field that read can read whenever it has the right shape.
func shaped[T any](want shape, read step[T]) field[T] {
	return func(t *avroType) (step[T], error) {
		if shapeOf(t) != want {
			return nil, fmt.Errorf("is not %s", want)
		}
		return read, nil
	}
}

// recordStep reads the known fields of a record by their names, and skips the others. A null leaves the T as it was.
func recordStep[T any](record *avroType, known map[string]field[T], needed ...string) (step[T], error) {
	for _, name := range needed {
		if !slices.ContainsFunc(record.fields, func(f avroField) bool { return f.name == name }) {
			return nil, fmt.Errorf("has no field %s", name)
		}
	}
	type fieldStep struct {
		nullBranch int64
		read       step[T]
	}
	steps, seen := make([]fieldStep, len(record.fields)), map[string]bool{}
	for i, f := range record.fields {
		t, nullBranch := f.of.withoutNull()
		steps[i] = fieldStep{nullBranch, func(r *reader, _ *T) { r.skip(t) }}
		if known[f.name] == nil {
			continue
		}
		if seen[f.name] {
			return nil, fmt.Errorf("has the field %s twice", f.name)
		}
		read, err := known[f.name](t)
		if err != nil {
			return nil, fmt.Errorf("has a field %s that %w", f.name, err)
		}
		steps[i].read, seen[f.name] = read, true
	}
	return func(r *reader, into *T) {
		for _, s := range steps {
			if r.present(s.nullBranch) {
				s.read(r, into)
			}
		}
	}, nil
}
