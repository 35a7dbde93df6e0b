package metastore

import (
	"slices"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/catalog/lake"
	"github.com/lakedial/lakedial/internal/format/partition"
)

// Filter tells whether a partition may hold a row that the caller asked for.
type Filter struct {
	Keep func(values []string) bool
	// Condition is Keep for a metastore that can narrow a listing itself. It is bound to the partition keys, and has no negation.
	Condition iceberg.BooleanExpression
}

func (t *Table) partitionFilter(filter iceberg.BooleanExpression) (Filter, error) {
	if filter == nil {
		return Filter{func([]string) bool { return true }, iceberg.AlwaysTrue{}}, nil
	}
	keys, _ := schemaOf(t.PartitionKeys)
	filter, err := partition.Project(t.describe(t.storage().Columns).Schema, keys, filter)
	if err != nil {
		return Filter{}, err
	}
	// A metastore compares text as it is stored, and engines take a CHAR to be equal with or without its padding.
	isPadded := func(i int) bool {
		return i < len(t.PartitionKeys) && strings.HasPrefix(strings.ToLower(t.PartitionKeys[i].Type), "char")
	}
	exact := slices.DeleteFunc(keys.Fields(), func(f iceberg.NestedField) bool { return isPadded(f.ID - 1) })
	condition, err := partition.Project(keys, iceberg.NewSchema(0, exact...), filter)
	if err == nil {
		condition, err = iceberg.BindExpr(keys, condition, false)
	}
	if err != nil {
		return Filter{}, err
	}
	matcher, err := partition.Matcher(keys, filter)
	matches := func(texts []string, trim bool) bool {
		values := make([]lake.PartitionValue, len(texts))
		for i, text := range texts {
			if values[i].Null = text == partition.Null; trim && isPadded(i) {
				text = strings.TrimRight(text, " ")
			}
			values[i].Value = text
		}
		return matcher(values)
	}
	return Filter{Condition: condition, Keep: func(values []string) bool {
		return matches(values, false) || len(exact) < len(t.PartitionKeys) && matches(values, true)
	}}, err
}
