package model

import (
	"slices"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/testing/handmade"
)

// Query is a question, and its answer.
type Query struct {
	// Snapshot is 0 for the table as it is now.
	Snapshot int64
	Columns  []string
	Filter   iceberg.BooleanExpression
	Limit    int64

	// Fields are those of the result, and Rows are its rows as Spell gives them, sorted. Under a limit, any of them will do.
	Fields []iceberg.NestedField
	Rows   []string
}

// Ask returns the table's next random query.
func (t *Table) Ask() Query {
	if t.oneIn(4) {
		snapshot := 1 + t.Int64N(t.SnapshotID())
		return t.ask(snapshot, t.versions[snapshot-1])
	}
	return t.ask(0, t.versions[len(t.versions)-1])
}

func (t *Table) ask(snapshot int64, v version) Query {
	q := Query{Snapshot: snapshot}
	all := v.fields
	if v.format > 2 && t.oneIn(4) {
		all = append(slices.Clip(all), rowID, updated)
	}
	if q.Fields = v.fields; !t.oneIn(3) {
		q.Columns, q.Fields = t.project(all)
	}
	where := filter{test: func(handmade.Row) truth { return yes }}
	if !t.oneIn(20) {
		where = asker{t.random, columnsOf(all, ""), v.rows}.filter(t.IntN(4))
	}
	if q.Filter = where.BooleanExpression; t.oneIn(20) {
		q.Limit = 1 + t.Int64N(5)
	}
	for _, row := range v.rows {
		if where.test(row) == yes {
			q.Rows = append(q.Rows, Spell(t.show(handmade.Struct(q.Fields...), row)))
		}
	}
	slices.Sort(q.Rows)
	return q
}

// project picks some fields in any order, and of some of them just one part.
func (t *Table) project(all []iceberg.NestedField) (names []string, fields []iceberg.NestedField) {
	for _, at := range t.Perm(len(all))[:1+t.IntN(len(all))] {
		name, f := t.part(all[at])
		names, fields = append(names, name), append(fields, f)
	}
	return names, fields
}

func (t *Table) part(f iceberg.NestedField) (name string, _ iceberg.NestedField) {
	if !isNested(f.Type) || t.oneIn(3) {
		return f.Name, f
	}
	var inner iceberg.NestedField
	switch whole := f.Type.(type) {
	case *iceberg.StructType:
		name, inner = t.part(pick(t.random, whole.FieldList...))
		f.Type = handmade.Struct(inner)
	case *iceberg.ListType:
		list := *whole
		name, inner = t.part(whole.ElementField())
		list.Element, f.Type = inner.Type, &list
	case *iceberg.MapType:
		entries := *whole
		name, inner = t.part(whole.ValueField())
		entries.ValueType, f.Type = inner.Type, &entries
	}
	return f.Name + "." + name, f
}
