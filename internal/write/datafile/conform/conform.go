// Package conform turns a caller's Arrow arrays into those of a table's types. It changes no value, and refuses one that does not fit.
//
// Each field has a converter, which gathers some entries of an array. An entry under a null parent is never looked at, since Arrow
// lets it hold anything; and a dictionary, a run or a list of any layout is only another way to say which entries are meant.
package conform

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/read/column"
)

// ErrTooLarge is for a batch with more in a column than Arrow's 32-bit offsets can reach.
var ErrTooLarge = errors.New("it has more than 2 GiB in one batch")

// Row returns the tree of a schema's fields, in the Arrow types that the reader gives.
func Row(schema *iceberg.Schema) (*column.Field, error) {
	fields := schema.Fields()
	types, err := table.SchemaToArrowSchemaWithOptions(schema, table.ArrowSchemaOptions{TableProperties: blankSystems(fields, nil)})
	if err != nil {
		return nil, errs.Tag(iceberg.ErrInvalidArgument, err)
	}
	row := iceberg.NestedField{Type: &iceberg.StructType{FieldList: fields}, Required: true}
	return column.NewField(row, "", arrow.StructOf(types.Fields()...), func(f *column.Field) {
		f.InitialDefault = f.WriteDefault // which is the one that stands in for an absent field here
	}), nil
}

// blankSystems stands in for the table's properties that define coordinate systems. They label an Arrow type, and no file holds them.
func blankSystems(fields []iceberg.NestedField, props iceberg.Properties) iceberg.Properties {
	for _, f := range fields {
		switch t := f.Type.(type) {
		case iceberg.NestedType:
			props = blankSystems(t.Fields(), props)
		case interface{ CRS() string }:
			if props == nil {
				props = iceberg.Properties{}
			}
			_, key, _ := strings.Cut(t.CRS(), ":")
			props[strings.TrimSpace(key)] = "{}"
		}
	}
	return props
}

// Conformer converts the batches of one Arrow schema. It is safe for concurrent use.
type Conformer struct {
	given, schema *arrow.Schema
	columns       []member
}

// New refuses the columns and types that could not be stored, whatever their values.
func New(given *arrow.Schema, schema *iceberg.Schema) (*Conformer, error) {
	if given == nil {
		return nil, errs.Errorf(iceberg.ErrInvalidArgument, "the rows have no schema")
	}
	row, err := Row(schema)
	if err != nil {
		return nil, err
	}
	columns, err := planner{schema}.members(given.Fields(), row)
	if err != nil {
		return nil, errs.Tag(iceberg.ErrInvalidArgument, err)
	}
	return &Conformer{given, arrow.NewSchema(row.Arrow.(*arrow.StructType).Fields(), nil), columns}, nil
}

// Schema is that of every converted batch.
func (c *Conformer) Schema() *arrow.Schema { return c.schema }

// Conform returns a batch that the caller releases, and whose arrays have no offset.
// It may share the memory of the one that was given, which it then retains.
func (c *Conformer) Conform(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	return c.Gather(batch, nil)
}

// Gather is Conform for some rows of a batch, in ascending order, or all if rows is nil. It does not look at the others.
func (c *Conformer) Gather(batch arrow.RecordBatch, rows []int) (_ arrow.RecordBatch, err error) {
	defer func() { err = errs.Tag(iceberg.ErrInvalidArgument, err) }()
	if err := c.checkShape(batch); err != nil {
		return nil, err
	}
	defer func() {
		if r := recover(); r != nil { // Arrow checks no offset or index when an array is made
			err = errs.Errorf(iceberg.ErrInvalidArgument, "the batch is not valid Arrow: %v", r)
		}
	}()
	arrays, n := make([]arrow.Array, len(c.columns)), int(batch.NumRows())
	defer func() {
		for _, a := range arrays {
			if a != nil {
				a.Release()
			}
		}
	}()
	if rows != nil {
		n = len(rows)
	}
	for i, m := range c.columns {
		var given arrow.Array
		if m.place >= 0 {
			given = batch.Column(m.place)
		}
		if given != nil && given.Len() == n && int64(n) == batch.NumRows() && isAsWanted(given, m.field) {
			arrays[i] = fromStart(given)
			continue
		}
		if rows == nil {
			rows = make([]int, n)
			for row := range rows {
				rows[row] = row
			}
		}
		data, err := m.convert(given, rows)
		if err != nil {
			return nil, err
		}
		arrays[i] = array.MakeFromData(data)
	}
	return array.NewRecordBatch(c.schema, arrays, int64(n)), nil
}

func (c *Conformer) checkShape(batch arrow.RecordBatch) error {
	if batch == nil {
		return errors.New("a batch is nil")
	}
	same := func(a, b arrow.Field) bool { return a.Name == b.Name && arrow.TypeEqual(a.Type, b.Type) }
	if batch.Schema() != c.given && !slices.EqualFunc(batch.Schema().Fields(), c.given.Fields(), same) {
		return errors.New("a batch has other columns than its reader's schema")
	}
	return nil
}

// fromStart returns the memory of a primitive array, whose offset is a multiple of 8, as an array that has none.
func fromStart(given arrow.Array) arrow.Array {
	d := given.Data()
	buffers, bytesPerEight := slices.Clone(d.Buffers()), []int{1, 8 * column.Width(d.DataType())}
	switch column.Storage(d.DataType()).ID() {
	case arrow.BOOL:
		bytesPerEight[1] = 1
	case arrow.STRING, arrow.BINARY:
		bytesPerEight[1] = 8 * arrow.Int32SizeBytes
	}
	for i, b := range buffers[:min(2, len(buffers))] {
		if skipped := d.Offset() / 8 * bytesPerEight[i]; skipped > 0 && b != nil && b.Len() > 0 {
			buffers[i] = memory.SliceBuffer(b, skipped, b.Len()-skipped)
			defer buffers[i].Release()
		}
	}
	data := array.NewData(d.DataType(), d.Len(), buffers, nil, given.NullN(), 0)
	defer data.Release()
	return array.MakeFromData(data)
}

// givenID returns the field id that an Arrow field carries, if it has one.
func givenID(f arrow.Field) (id int, found bool) {
	text, _ := f.Metadata.GetValue(table.ArrowParquetFieldIDKey)
	id, err := strconv.Atoi(text)
	return id, err == nil && id >= 0
}
