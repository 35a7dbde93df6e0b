// Package model makes random Iceberg tables, and says what any query of one must give. It shares no logic with the planner or the reader.
//
// The model is a list of rows. A delete strikes rows from it at once, so it knows nothing of sequence numbers, and a query tests each row
// in SQL's three-valued logic, so it knows nothing of statistics. Package handmade writes the same history as files.
package model

import (
	"math/rand/v2"
	"slices"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/testing/handmade"
)

// Table is a table and its model.
type Table struct {
	*handmade.Table
	// History has a line for each step that made it.
	History []string

	random
	bare     bool
	lastID   int
	defaults map[int]any // by field id
	mapping  *mapping
	specs    [][]iceberg.PartitionField
	files    []*dataFile
	// versions has one for each snapshot, and then the table as it is now, whose schema may be newer.
	versions []version
}

type dataFile struct {
	*handmade.File
	rows []handmade.Row // as they were written
	dead []bool
	// positions are the rows that were deleted by position, and vector has them all if it is not nil.
	positions []int64
	vector    *handmade.File
}

type version struct {
	format int
	fields []iceberg.NestedField
	rows   []handmade.Row // as the fields show them
}

// Generate writes and publishes the table of a seed. A bare one has the same rows and history, and no statistics of any column.
func Generate(seed uint64, write func(location string, content []byte) error, location string, bare bool) *Table {
	source := rand.New(rand.NewPCG(seed, 0))
	t := &Table{random: random{source}, bare: bare, defaults: map[int]any{}}
	format := pick(t.random, 1, 2, 2, 2, 3, 3, 3)
	if t.oneIn(4) {
		t.mapping = &mapping{}
	}
	t.Table = handmade.New(write, location, format, t.newFields(1+t.IntN(5), format, 0)...)
	t.mapping.add(t.Fields())
	t.specs = [][]iceberg.PartitionField{nil}
	if !t.oneIn(3) {
		t.changeSpec()
	}
	t.appendRows()
	for range t.IntN(9) {
		pick(t.random, t.appendRows, t.appendRows, t.changeSchema, t.changeSchema, t.changeSchema, t.changeSpec,
			t.deleteByPosition, t.deleteByPosition, t.deleteByValue, t.deleteByValue, t.removeFile, t.upgrade)()
	}
	t.versions = append(t.versions, t.now())
	if t.mapping != nil {
		t.Properties["schema.name-mapping.default"] = t.mapping.String()
	}
	if t.oneIn(3) {
		t.Properties["read.split.target-size"] = pick(t.random, "1", "600")
	}
	t.Publish()
	return t
}

func (t *Table) commit(add []*handmade.File, remove ...*handmade.File) {
	t.Commit(handmade.Change{Add: add, Remove: remove, Merge: t.oneIn(5)})
	t.versions = append(t.versions, t.now())
}

func (t *Table) now() version {
	v := version{format: t.Format, fields: t.Fields()}
	for _, f := range t.files {
		for i, written := range f.rows {
			if f.dead[i] {
				continue
			}
			row := t.show(handmade.Struct(v.fields...), written).(handmade.Row)
			if f.FirstRowID != nil {
				row[rowID.ID], row[updated.ID] = or(written[rowID.ID], *f.FirstRowID+int64(i)), or(written[updated.ID], f.Sequence)
			}
			v.rows = append(v.rows, row)
		}
	}
	return v
}

var rowID, updated = iceberg.RowID(), iceberg.LastUpdatedSequenceNumber()

func or(v, otherwise any) any {
	if v == nil {
		return otherwise
	}
	return v
}

// show gives a value that was written under an older schema as a type now has it.
func (t *Table) show(as iceberg.Type, v any) any {
	switch v := v.(type) {
	case handmade.Row:
		row := handmade.Row{}
		for _, f := range as.(*iceberg.StructType).FieldList {
			written, ok := v[f.ID]
			if !ok {
				written = t.defaults[f.ID]
			}
			row[f.ID] = t.show(f.Type, written)
		}
		return row
	case []any:
		elements := slices.Clone(v)
		for i := range v {
			elements[i] = t.show(as.(*iceberg.ListType).Element, v[i])
		}
		return elements
	case []handmade.Entry:
		m, entries := as.(*iceberg.MapType), slices.Clone(v)
		for i, e := range v {
			entries[i] = handmade.Entry{Key: t.show(m.KeyType, e.Key), Value: t.show(m.ValueType, e.Value)}
		}
		return entries
	case handmade.Date:
		if perSecond := handmade.TicksPerSecond(as); perSecond > 0 {
			return int64(v) * 86400 * perSecond
		}
	}
	return v
}

// column is a field that is in no list or map.
type column struct {
	iceberg.NestedField
	path string
}

func columnsOf(fields []iceberg.NestedField, prefix string) (all []column) {
	for _, f := range fields {
		all = append(all, column{f, prefix + f.Name})
		if s, ok := f.Type.(*iceberg.StructType); ok {
			all = append(all, columnsOf(s.FieldList, prefix+f.Name+".")...)
		}
	}
	return all
}

func isNested(t iceberg.Type) bool {
	_, nested := t.(iceberg.NestedType)
	return nested
}

func (t *Table) primitives() []column {
	return slices.DeleteFunc(columnsOf(t.Fields(), ""), func(c column) bool { return isNested(c.Type) })
}
