package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/backend"
)

// Partition is the files of a table that share their partition values.
type Partition struct {
	// Name is its escaped path, such as dt=2026-05-01/region=eu. Iceberg's does not tell null from the text "null".
	// It is empty for files that were written before the table was partitioned.
	Name string
	// Location is the folder that holds its files, or empty if they are in several.
	Location string
	// Values are in the order of the partition keys that the files were written with.
	Values []PartitionValue
	// Rows, Files and Bytes count its data files, without taking row-level deletes off. Each is -1 if it is not known.
	Rows, Files, Bytes int64
	// Storage is set for a Hive partition, whose format may differ from its table's.
	Storage StorageFormat
}

// PartitionValue is a partition's value for one key.
type PartitionValue struct {
	Key string
	// Value is the text form, not escaped. It is empty if Null is set.
	Value string
	Null  bool
}

// PartitionOption configures ListPartitions.
type PartitionOption func(*partitionQuery)

type partitionQuery struct{ filter iceberg.BooleanExpression }

// WithPartitionFilter leaves out the partitions that cannot hold a row that matches filter.
func WithPartitionFilter(filter iceberg.BooleanExpression) PartitionOption {
	return func(q *partitionQuery) { q.filter = filter }
}

func (c *client) ListPartitions(ctx context.Context, id Identifier, opts ...PartitionOption) iter.Seq2[Partition, error] {
	var query partitionQuery
	for _, opt := range opts {
		opt(&query)
	}
	return stream(ctx, c, operation{"ListPartitions", "list partitions of"}, id, func(ctx context.Context, emit func(Partition) bool) error {
		key, err := c.existingKey(ctx, id, backend.IcebergTable)
		if err != nil {
			return err
		}
		own, err := c.backend.LoadTable(ctx, key)
		if errors.Is(err, ErrNoSuchTable) && c.foreign != nil {
			return c.foreignPartitions(ctx, key, query.filter, emit)
		}
		if err != nil {
			return err
		}
		partitions, err := icebergPartitions(ctx, c.handle(key, own).table(id, own), query.filter)
		for _, p := range partitions {
			if !emit(*p) {
				break
			}
		}
		return err
	})
}

func (c *client) foreignPartitions(ctx context.Context, key backend.Key, filter iceberg.BooleanExpression, emit func(Partition) bool) error {
	for p, err := range c.foreign.Partitions(ctx, key, filter) {
		if err != nil {
			return err
		}
		values := make([]PartitionValue, len(p.Values))
		for i, v := range p.Values {
			values[i] = PartitionValue(v)
		}
		if !emit(Partition{Name: p.Name, Location: p.Location, Values: values, Rows: p.Rows, Files: p.Files, Bytes: p.Bytes, Storage: storageFormat(p.Storage)}) {
			break
		}
	}
	return nil
}

func icebergPartitions(ctx context.Context, t *table.Table, filter iceberg.BooleanExpression) ([]*Partition, error) {
	if !slices.ContainsFunc(t.Metadata().PartitionSpecs(), func(s iceberg.PartitionSpec) bool { return !s.IsUnpartitioned() }) {
		return nil, nil
	}
	all, err := groupFiles(ctx, t, nil)
	matching := all
	if err == nil && filter != nil { // a filter also drops files of the partitions that it keeps, so it cannot count them
		matching, err = groupFiles(ctx, t, filter)
	}
	if err != nil {
		return nil, err
	}
	var partitions []*Partition
	for _, identity := range slices.Sorted(maps.Keys(matching)) {
		partitions = append(partitions, all[identity])
	}
	slices.SortStableFunc(partitions, func(a, b *Partition) int { return cmp.Compare(a.Name, b.Name) })
	return partitions, nil
}

// groupFiles returns the partitions of a scan's files, each under a text that identifies its values.
func groupFiles(ctx context.Context, t *table.Table, filter iceberg.BooleanExpression) (map[string]*Partition, error) {
	tasks, err := Scan(t, table.WithRowFilter(filter)).PlanFiles(ctx)
	if err != nil {
		return nil, err
	}
	formats := map[int32]partitionFormat{}
	for _, spec := range t.Metadata().PartitionSpecs() {
		formats[int32(spec.ID())] = newPartitionFormat(spec, t.Schema()) //nolint:gosec // the format's ids are 32-bit
	}
	partitions, counted := map[string]*Partition{}, map[string]bool{}
	for _, task := range tasks {
		file := task.File
		if counted[file.FilePath()] { // a large file is split into several tasks
			continue
		}
		counted[file.FilePath()] = true
		folder := file.FilePath()[:max(strings.LastIndex(file.FilePath(), "/"), 0)]
		name, values := formats[file.SpecID()].describe(file.Partition())
		identity := fmt.Sprint(name, values)
		p := partitions[identity]
		if p == nil {
			p = &Partition{Name: name, Location: folder, Values: values}
			partitions[identity] = p
		}
		if p.Location != folder {
			p.Location = ""
		}
		p.Rows, p.Files, p.Bytes = p.Rows+file.Count(), p.Files+1, p.Bytes+file.FileSizeBytes()
	}
	return partitions, nil
}

// partitionFields leaves out the fields that format v1 keeps in the place of dropped ones.
func partitionFields(spec iceberg.PartitionSpec) (fields []iceberg.PartitionField) {
	for _, field := range spec.Fields() {
		if _, dropped := field.Transform.(iceberg.VoidTransform); !dropped {
			fields = append(fields, field)
		}
	}
	return fields
}

// partitionFormat writes the values of one spec as text.
type partitionFormat struct {
	fields []iceberg.PartitionField
	types  map[int]iceberg.Type
}

func newPartitionFormat(spec iceberg.PartitionSpec, schema *iceberg.Schema) partitionFormat {
	f := partitionFormat{partitionFields(spec), map[int]iceberg.Type{}}
	for _, field := range spec.PartitionType(schema).FieldList {
		f.types[field.ID] = field.Type
	}
	return f
}

func (f partitionFormat) describe(tuple map[int]any) (name string, values []PartitionValue) {
	segments := make([]string, len(f.fields))
	for i, field := range f.fields {
		value, text := PartitionValue{Key: field.Name, Null: tuple[field.FieldID] == nil}, "null"
		if !value.Null {
			text = field.Transform.ToHumanStrType(f.types[field.FieldID], tuple[field.FieldID])
			value.Value = text
		}
		values, segments[i] = append(values, value), url.QueryEscape(field.Name)+"="+url.QueryEscape(text)
	}
	return strings.Join(segments, "/"), values
}
