package metastore

import (
	"strings"

	"github.com/lakedial/lakedial/internal/format/partition"
)

// PartitionName is how Hive names the partition with these values.
func (t *Table) PartitionName(values []string) string {
	segments := make([]string, min(len(values), len(t.PartitionKeys)))
	for i := range segments {
		segments[i] = partition.Escape(strings.ToLower(t.PartitionKeys[i].Name)) + "=" + partition.Escape(values[i])
	}
	return strings.Join(segments, "/")
}

// PartitionValues reads a name. It returns nil for one that is not of this table's keys, in their order.
func (t *Table) PartitionValues(name string) []string {
	values := strings.Split(name, "/")
	if len(values) != len(t.PartitionKeys) {
		return nil
	}
	for i, segment := range values {
		key, value, ok := strings.Cut(segment, "=")
		if !ok || !strings.EqualFold(partition.Unescape(key), t.PartitionKeys[i].Name) {
			return nil
		}
		values[i] = partition.Unescape(value)
	}
	return values
}
