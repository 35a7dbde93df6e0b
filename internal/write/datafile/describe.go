package datafile

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
	"github.com/lakedial/lakedial/internal/format/predicate"
	"github.com/lakedial/lakedial/internal/read"
	"github.com/lakedial/lakedial/internal/read/column"
	"github.com/lakedial/lakedial/internal/read/parquet"
	"github.com/lakedial/lakedial/internal/wire/split"
	"github.com/lakedial/lakedial/internal/write/datafile/shred"
)

// Describe gives the statistics and the partition of a Parquet file that another program wrote. Its columns go by their field ids, or by
// the table's name mapping, or by the schema's names if it has none. It refuses a file that a scan could not read, one with a column that
// the table never had, and one whose rows are in several partitions.
//
// It reads the footer, and then only the columns of which that does not prove enough.
func Describe(ctx context.Context, t Target, location string) (_ iceberg.DataFile, err error) {
	defer func() { err = fileio.PathError("describe", location, err) }()
	f, err := newForeign(ctx, t, location)
	if err != nil {
		return nil, err
	}
	if f.footer, err = parquet.Describe(ctx, f.files, f.request); err != nil {
		return nil, err
	}
	if err := f.checkMembers(t.Metadata); err != nil {
		return nil, errs.Tag(iceberg.ErrInvalidArgument, err)
	}
	if err := f.scan(ctx, f.unproven()); err != nil {
		return nil, err
	}
	return f.build(t.Metadata)
}

// foreign is a file that is being described.
type foreign struct {
	files   *fileio.FileSystem
	schema  *iceberg.Schema
	request column.Request
	footer  *parquet.Description

	spec  iceberg.PartitionSpec
	terms []term
	// values has, by field id, the partition values that are known so far. keys has those that a scan has found.
	values map[int]any
	keys   map[int]string
}

func newForeign(ctx context.Context, t Target, location string) (_ *foreign, err error) {
	f := &foreign{schema: t.Metadata.CurrentSchema(), spec: t.Metadata.PartitionSpec(), values: map[int]any{}, keys: map[int]string{}}
	if f.terms, err = partitionTerms(&f.spec, f.schema); err != nil {
		return nil, err
	}
	mapping, err := metadata.NameMapping(t.Metadata)
	if err != nil {
		return nil, err
	}
	if mapping == nil {
		mapping = f.schema.NameMapping()
	}
	reader, err := read.New(read.Table{Schema: f.schema, Mapping: mapping},
		read.Query{Arrow: table.ArrowSchemaOptions{TableProperties: t.Metadata.Properties()}})
	if err != nil {
		return nil, err
	}
	whole := split.Split{File: split.File{Location: location, Encoding: split.Parquet, Size: -1, Rows: -1}, Length: -1}
	f.request = column.Request{Split: whole, Keys: &column.Field{}, Columns: reader.Row()}
	f.files, err = fileio.Behind(ctx, t.FS)
	return f, err
}

// checkMembers refuses a column whose values no scan would give, as after a slip in its name, or would give as another's.
func (f *foreign) checkMembers(meta table.Metadata) error {
	for _, m := range f.footer.Members {
		name := strings.TrimPrefix(m.Parent.Path+"."+m.Name, ".")
		isNamed := func(field iceberg.NestedField) bool {
			return field.Name == m.Name || shred.Escape(field.Name) == m.Name
		}
		hadBoth := func(s *iceberg.Schema) bool { field, found := s.FindFieldByID(m.ID); return found && isNamed(field) }
		switch {
		case !m.Known:
			return fmt.Errorf("it has a column %s, and neither the table's schema nor its name mapping has that name", name)
		case m.ID < 0, iceberg.IsReservedFieldID(m.ID), hadBoth(f.schema), slices.ContainsFunc(meta.Schemas(), hadBoth):
		case slices.ContainsFunc(m.Parent.Children, func(c *column.Field) bool { return isNamed(c.NestedField) }):
			return fmt.Errorf("its column %s has the field id %d, which is not that column's in the table", name, m.ID)
		case m.ID > meta.LastColumnID():
			return fmt.Errorf("it has a column %s with the field id %d, which the table has never had", name, m.ID)
		}
	}
	return nil
}

// unproven takes the partition values that the footer proves, and returns the table's columns that have to be read.
func (f *foreign) unproven() (columns []*column.Field) {
	doubtful := f.footer.Doubtful
	for i, field := range f.spec.Fields() {
		if v, proven := f.prove(&f.terms[i]); proven {
			f.values[field.FieldID] = v
		} else {
			doubtful[f.terms[i].source] = true
		}
	}
	var hasDoubt func(*column.Field) bool
	hasDoubt = func(c *column.Field) bool { return doubtful[c.ID] || slices.ContainsFunc(c.Children, hasDoubt) }
	for _, c := range f.request.Columns.Children {
		if hasDoubt(c) {
			columns = append(columns, c)
		}
	}
	return columns
}

func (f *foreign) prove(t *term) (value any, proven bool) {
	s, stored := f.footer.Stats[t.source]
	if t.apply == nil || f.footer.Rows == 0 || stored && s.Nulls == s.Values {
		return nil, true
	}
	if !s.Bounded || s.Nulls != 0 || t.kind == predicate.Floating { // a footer says nothing of NaNs
		return nil, false
	}
	lower, upper := t.apply(s.Lower), t.apply(s.Upper)
	single := predicate.KindOf(t.sourceType).Compare(s.Lower, s.Upper) == 0
	return partitionValue(t.result, lower), single || t.transform.PreservesOrder() && t.kind.Compare(lower, upper) == 0
}

// scan reads some columns as a scan of the table would, and takes their statistics and the rest of the partition from their values.
func (f *foreign) scan(ctx context.Context, columns []*column.Field) (err error) {
	if len(columns) == 0 {
		return nil
	}
	defer column.Recover(&err)
	request, row := f.request, *f.request.Columns
	row.Children, request.Columns, request.Limits = columns, &row, f.files.Limits()
	layout, err := shred.NewLayout(&row)
	if err != nil {
		return err
	}
	source, err := parquet.Open(ctx, f.files, &request)
	if err != nil {
		return err
	}
	defer source.Close()
	stats := make([]column.Stats, len(layout.Leaves))
	for more := true; more; {
		if err := ctx.Err(); err != nil {
			return err
		}
		if more, err = f.scanBatch(source, layout, stats); err != nil {
			return err
		}
	}
	for i, leaf := range layout.Leaves {
		if stored, found := f.footer.Stats[leaf.ID]; found {
			stats[i].Size = stored.Size
			f.footer.Stats[leaf.ID] = stats[i]
		}
	}
	return nil
}

func (f *foreign) scanBatch(source column.Source, layout *shred.Layout, stats []column.Stats) (more bool, _ error) {
	_, n, err := source.Next()
	if err != nil || n == 0 {
		return false, err
	}
	arrays, err := source.Columns([]column.Run{{End: n}})
	if err != nil {
		return false, err
	}
	batch, err := layout.BindArrays(arrays)
	if err != nil {
		return false, err
	}
	rows, all := layout.NewRows(), make([]int32, n)
	for i := range all {
		all[i] = int32(i)
	}
	if err := rows.Append(batch, all); err != nil {
		return false, err
	}
	rows.Measure(stats)
	return true, f.scanPartition(batch, n)
}

func (f *foreign) scanPartition(batch *shred.Batch, rows int) error {
	var key []byte
	for i, field := range f.spec.Fields() {
		if _, known := f.values[field.FieldID]; known && f.keys[field.FieldID] == "" { // the footer proved it
			continue
		}
		t := []boundTerm{f.terms[i].bind(batch)}
		if f.keys[field.FieldID] == "" {
			f.keys[field.FieldID], f.values[field.FieldID] = string(partitionKey(nil, t, 0)), t[0].partitionValue(0)
		}
		for row, first := 0, f.keys[field.FieldID]; row < rows; row++ {
			if key = partitionKey(key[:0], t, row); string(key) != first {
				return errs.Errorf(iceberg.ErrInvalidArgument, "its rows have more than one value of the partition field %s", field.Name)
			}
		}
	}
	return nil
}

func (f *foreign) build(meta table.Metadata) (iceberg.DataFile, error) {
	location := f.request.Split.File.Location
	for i, field := range f.spec.Fields() {
		_, stored := f.footer.Stats[f.terms[i].source]
		if !stored && f.terms[i].apply != nil && strings.Contains(location, "/"+field.Name+"=") {
			return nil, errs.Errorf(iceberg.ErrInvalidArgument, "it has the partition field %s only in its path; "+
				"add it with AddDataFiles, which takes its partition", field.Name)
		}
	}
	b, err := tuple{&f.spec, f.values}.describe(iceberg.EntryContentData, location, iceberg.ParquetFile, f.footer.Rows, f.footer.Size)
	if err != nil {
		return nil, err
	}
	if len(f.footer.Offsets) > 0 && slices.IsSorted(f.footer.Offsets) {
		b.SplitOffsets(f.footer.Offsets)
	}
	layout, err := shred.NewLayout(f.request.Columns)
	if err != nil {
		return nil, err
	}
	stats := make([]column.Stats, len(layout.Leaves))
	for i, leaf := range layout.Leaves {
		stats[i] = f.footer.Stats[leaf.ID]
	}
	p := &properties{all: meta.Properties()}
	newMetrics(layout, newOrder(meta.SortOrder(), f.schema), p).record(b, stats)
	if p.err != nil {
		return nil, p.err
	}
	return b.Build(), nil
}
