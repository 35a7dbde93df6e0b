package change

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/format/predicate"
	"github.com/lakedial/lakedial/internal/read"
)

// SetSchema returns the updates that make next the current schema. It refuses one under which the table's rows could not be read, or new
// ones written, here or by another engine. The name mapping is for [Table.Remap] to change. The snapshot is the head of branch.
func (t Table) SetSchema(ctx context.Context, next *iceberg.Schema, branch string) ([]table.Update, error) {
	next = withStoredDefaults(next)
	before, after := columnsOf(t.schema()), columnsOf(next)
	if err := checkColumns(before, after, t.Planning.Metadata); err != nil {
		return nil, err
	}
	if err := checkIdentifier(t.schema(), next); err != nil {
		return nil, err
	}
	for _, field := range t.Planning.Metadata.SortOrder().Fields() {
		if c := before.byID[field.SourceID()]; c != nil && after.byID[c.ID] == nil {
			return nil, invalid("the column %s cannot be dropped: the sort order has it; replace that first", c.path)
		}
	}
	updates, err := t.retireSpecs(ctx, before, after)
	if err != nil {
		return nil, err
	}
	if err := t.checkRequired(ctx, before, after); err != nil {
		return nil, err
	}
	if err := t.onOtherBranches(branch, func(other Table) error { return other.checkRequired(ctx, before, after) }); err != nil {
		return nil, err
	}
	for _, known := range t.Planning.Metadata.Schemas() {
		if known.Equals(next) { // Java does not count it as added
			return append(updates, table.NewSetCurrentSchemaUpdate(known.ID)), nil
		}
	}
	return append(updates, table.NewAddSchemaUpdate(next), table.NewSetCurrentSchemaUpdate(-1)), nil
}

// column is a field of a schema, at any depth.
type column struct {
	iceberg.NestedField
	path   string
	parent *column // nil at the top
	// repeated is set within a list or a map.
	repeated bool
}

// columns indexes a schema that may be malformed, which the schema's own look-ups do not allow for.
type columns struct {
	all  []*column // each before those within it
	byID map[int]*column
}

func columnsOf(schema *iceberg.Schema) columns {
	found := columns{byID: map[int]*column{}}
	found.add(schema.Fields(), nil)
	return found
}

func (found *columns) add(fields []iceberg.NestedField, parent *column) {
	for _, f := range fields {
		c := &column{NestedField: f, path: f.Name, parent: parent}
		if parent != nil {
			_, inStruct := parent.Type.(*iceberg.StructType)
			c.path, c.repeated = parent.path+"."+f.Name, parent.repeated || !inStruct
		}
		found.all, found.byID[f.ID] = append(found.all, c), c
		if nested, ok := f.Type.(iceberg.NestedType); ok {
			found.add(nested.Fields(), c)
		}
	}
}

// checkColumns looks at what has changed, so that a flaw which the table has does not stand in the way of every other change.
func checkColumns(before, after columns, meta table.Metadata) error {
	if len(after.all) == 0 {
		return invalid("a table needs at least one column")
	}
	byPath := map[string]*column{}
	for _, c := range after.all {
		other := byPath[strings.ToLower(c.path)] // Trino, Spark and Hive do not tell names apart by case
		if other != nil && (before.renames(c) || before.renames(other)) {
			return invalid("the names of the columns %s and %s clash", other.path, c.path)
		}
		byPath[strings.ToLower(c.path)] = c
		if err := checkColumn(before.byID[c.ID], c, meta); err != nil {
			return fmt.Errorf("the column %s %w", c.path, err)
		}
	}
	return nil
}

// renames reports whether c is new, or had another name.
func (found columns) renames(c *column) bool {
	return found.byID[c.ID] == nil || found.byID[c.ID].path != c.path
}

func checkColumn(old, c *column, meta table.Metadata) error {
	if old != nil && old.Equals(c.NestedField) {
		return nil
	}
	nested, isNested := c.Type.(iceberg.NestedType)
	switch {
	case c.Name == "":
		return invalid("with the id %d has no name", c.ID)
	case c.path == iceberg.RowIDColumnName || c.path == iceberg.LastUpdatedSequenceNumberColumnName:
		return invalid("has a name that is reserved for row lineage")
	case isNested && len(nested.Fields()) == 0:
		return invalid("would be a struct with no fields, which no file can hold")
	case old != nil && !widens(old.Type, c.Type, meta.Version()):
		return invalid("cannot change from %s to %s: its files could not be read; add another column", old.Type, c.Type)
	}
	return checkDefaults(c.NestedField)
}

// widens reports whether the format lets a type become another. Nested types are compared by their fields, apart.
func widens(from, to iceberg.Type, formatVersion int) bool {
	switch from := from.(type) {
	case iceberg.NestedType:
		return from.Type() == to.Type()
	case iceberg.DecimalType:
		wider, ok := to.(iceberg.DecimalType)
		return ok && wider.Scale() == from.Scale() && wider.Precision() >= from.Precision()
	case iceberg.UnknownType:
		return true
	case iceberg.Int32Type:
		return to.Equals(from) || to.Equals(iceberg.Int64Type{})
	case iceberg.Float32Type:
		return to.Equals(from) || to.Equals(iceberg.Float64Type{})
	case iceberg.DateType:
		return to.Equals(from) || formatVersion >= 3 && (to.Equals(iceberg.TimestampType{}) || to.Equals(iceberg.TimestampNsType{}))
	}
	return from.Equals(to)
}

func checkIdentifier(old, next *iceberg.Schema) error {
	before, after := columnsOf(old), columnsOf(next)
	// iceberg-go takes a dropped column out of the identifier, which would make rows with different keys count as the same.
	replaced := slices.ContainsFunc(next.IdentifierFieldIDs, func(id int) bool { return !slices.Contains(old.IdentifierFieldIDs, id) })
	for _, id := range old.IdentifierFieldIDs {
		if c := before.byID[id]; c != nil && after.byID[id] == nil && !replaced {
			return invalid("the column %s cannot be dropped: it is an identifier field; set other ones, or none, first", c.path)
		}
	}
	for _, id := range next.IdentifierFieldIDs {
		flawedBefore := slices.Contains(old.IdentifierFieldIDs, id) && !canIdentify(before.byID[id])
		if c := after.byID[id]; !canIdentify(c) && !flawedBefore {
			return invalid("the column %s cannot be an identifier field: that is a required primitive but no float, "+
				"and is in no list, map or optional struct", c.path)
		}
	}
	return nil
}

func canIdentify(c *column) bool {
	_, primitive := c.Type.(iceberg.PrimitiveType)
	if !primitive || c.repeated || c.Type.Equals(iceberg.Float32Type{}) || c.Type.Equals(iceberg.Float64Type{}) {
		return false
	}
	for ; c != nil; c = c.parent {
		if !c.Required {
			return false
		}
	}
	return true
}

func (t Table) checkRequired(ctx context.Context, before, after columns) error {
	for _, c := range after.all {
		if err := t.checkNoNulls(ctx, c, before); err != nil {
			return err
		}
	}
	return nil
}

// checkNoNulls refuses to make a column required while the branch has a row with no value for it.
func (t Table) checkNoNulls(ctx context.Context, c *column, before columns) error {
	old, parent := before.byID[c.ID], c.parent
	if parent != nil {
		if parent = before.byID[parent.ID]; parent == nil {
			return nil // it is in a column that is new too
		}
	}
	if !c.Required || old != nil && old.Required || old == nil && c.InitialDefault != nil {
		return nil
	}
	var lacking iceberg.BooleanExpression = iceberg.AlwaysTrue{}
	if old != nil {
		lacking = iceberg.IsNull(iceberg.Reference(old.path))
	}
	if parent != nil && !parent.repeated {
		lacking = iceberg.NewAnd(lacking, iceberg.NotNull(iceberg.Reference(parent.path)))
	}
	filter, err := predicate.Bind(t.schema(), lacking, true)
	if errors.Is(err, errors.ErrUnsupported) {
		return nil // no filter reaches into a list or a map, so the caller's word stands
	}
	if err != nil {
		return err
	}
	found, err := t.hasRow(ctx, filter)
	if found {
		return invalid("the column %s cannot be required: the table has rows with no value for it", c.path)
	}
	return err
}

func (t Table) hasRow(ctx context.Context, filter *predicate.Expr) (bool, error) {
	tasks, err := t.Tasks(ctx, filter)
	if err != nil {
		return false, err
	}
	rows, err := t.read(ctx, tasks, read.Query{Projection: fileAndPosition(), Filter: filter, Limit: 1})
	if err != nil {
		return false, err
	}
	defer rows.Release()
	return rows.Next(), rows.Err()
}
