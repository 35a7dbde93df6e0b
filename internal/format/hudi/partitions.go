package hudi

import (
	"context"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/catalog/lake"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/partition"
)

// Partitions returns, by name, the partitions that have a committed file and may hold a row that matches filter, which may be nil.
func (t *table) Partitions(ctx context.Context, filter iceberg.BooleanExpression) ([]lake.Partition, error) {
	d, err := t.Describe(ctx)
	if err != nil {
		return nil, err
	}
	keys := t.partitionKeys()
	matches, err := matcher(d.Schema, keys, filter)
	// Early versions do not record their partition fields, so only the key generator tells that there are none.
	if generator := strings.ToLower(t.keyGenerator()); err != nil || strings.Contains(generator, "nonpartition") || strings.HasPrefix(generator, "non_partition") {
		return nil, err
	}
	folders, err := t.folders(ctx)
	if err != nil {
		return nil, err
	}
	var partitions []lake.Partition
	for _, f := range folders {
		p := lake.Partition{Name: f.path, Location: fileio.Join(t.location, f.path), Values: t.partitionValues(f.path, keys), Rows: -1, Files: f.files, Bytes: f.bytes}
		if p.Values != nil {
			p.Name = partition.Name(p.Values)
		}
		// Before version 5, null was written as "default", which is also a value.
		unsure := p.Values == nil || t.version < 5 && slices.ContainsFunc(p.Values, func(v lake.PartitionValue) bool { return v.Value == "default" })
		if unsure || matches(p.Values) {
			partitions = append(partitions, p)
		}
	}
	return partition.Select(d, partitions, nil)
}

// matcher does not rule out a partition by a derived value, since the filter is about the column's.
func matcher(schema *iceberg.Schema, keys []partitionKey, filter iceberg.BooleanExpression) (func([]lake.PartitionValue) bool, error) {
	if filter == nil {
		return func([]lake.PartitionValue) bool { return true }, nil
	}
	var (
		fields []iceberg.NestedField
		places []int
	)
	for i, key := range keys {
		if column, ok := schema.FindFieldByNameCaseInsensitive(key.name); ok && !key.derived {
			fields, places = append(fields, iceberg.NestedField{ID: i + 1, Name: key.name, Type: column.Type}), append(places, i)
		}
	}
	plain := iceberg.NewSchema(0, fields...)
	filter, err := partition.Project(schema, plain, filter)
	if err != nil {
		return nil, err
	}
	matches, err := partition.Matcher(plain, filter)
	return func(all []lake.PartitionValue) bool {
		values := make([]lake.PartitionValue, len(places))
		for i, place := range places {
			values[i] = all[place]
		}
		return matches(values)
	}, err
}

// partitionValues returns nil if a folder's path cannot be shared out among the keys.
func (t *table) partitionValues(path string, keys []partitionKey) (values []lake.PartitionValue) {
	for i, text := range split(path, keys) {
		if t.is("hoodie.datasource.write.partitionpath.urlencode", "true") {
			text = partition.Unescape(text)
		}
		if text == partition.Null {
			text = ""
		}
		values = append(values, lake.PartitionValue{Key: keys[i].name, Value: text, Null: text == ""})
	}
	return values
}

// split allows for values that hold a "/", which Hudi leaves as it is unless told to escape it.
func split(path string, keys []partitionKey) []string {
	if texts := splitHiveStyle(path, keys); texts != nil {
		return texts
	}
	texts := strings.Split(path, "/")
	extra, long := len(texts)-len(keys), 0
	if extra == 0 {
		return texts
	}
	if len(keys) != 1 { // only a formatted time can be taken to be the long one
		derived := func(key partitionKey) bool { return key.derived }
		if long = slices.IndexFunc(keys, derived); extra < 0 || long < 0 || slices.ContainsFunc(keys[long+1:], derived) {
			return nil
		}
	}
	return slices.Replace(texts, long, long+extra+1, strings.Join(texts[long:long+extra+1], "/"))
}

func splitHiveStyle(path string, keys []partitionKey) (texts []string) {
	rest := "/" + path
	for _, key := range keys {
		before, after, ok := strings.Cut(rest, "/"+key.name+"=")
		if !ok {
			return nil
		}
		texts, rest = append(texts, before), after
	}
	if len(texts) == 0 || texts[0] != "" {
		return nil
	}
	return append(texts[1:], rest)
}
