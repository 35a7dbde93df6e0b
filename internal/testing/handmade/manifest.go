package handmade

import (
	"fmt"
	"slices"

	"github.com/apache/iceberg-go"
)

var (
	flag, number = iceberg.BooleanType{}, iceberg.Int32Type{}
	long, text   = iceberg.Int64Type{}, iceberg.StringType{}
	octets       = iceberg.BinaryType{}
)

func mapOf(keyID int, values iceberg.Type) iceberg.Type {
	return &iceberg.MapType{KeyID: keyID, KeyType: number, ValueID: keyID + 1, ValueType: values, ValueRequired: true}
}

func listOf(elementID int, element iceberg.Type) iceberg.Type {
	return &iceberg.ListType{ElementID: elementID, Element: element, ElementRequired: true}
}

// since returns the fields if the table's format has them.
func (t *Table) since(format int, fields ...iceberg.NestedField) []iceberg.NestedField {
	if t.Format < format {
		return nil
	}
	return fields
}

func (t *Table) entryFields(partition []iceberg.NestedField) []iceberg.NestedField {
	file := slices.Concat(t.since(2, Required(134, "content", number)), []iceberg.NestedField{
		Required(100, "file_path", text), Required(101, "file_format", text), Required(102, "partition", Struct(partition...)),
		Required(103, "record_count", long), Required(104, "file_size_in_bytes", long),
		Optional(109, "value_counts", mapOf(119, long)), Optional(110, "null_value_counts", mapOf(121, long)),
		Optional(137, "nan_value_counts", mapOf(138, long)), Optional(125, "lower_bounds", mapOf(126, octets)),
		Optional(128, "upper_bounds", mapOf(129, octets)), Optional(132, "split_offsets", listOf(133, long)),
	},
		t.since(2, Optional(135, "equality_ids", listOf(136, number)), Optional(143, "referenced_data_file", text)),
		t.since(3, Optional(142, "first_row_id", long),
			Optional(144, "content_offset", long), Optional(145, "content_size_in_bytes", long)))
	if t.Format == 1 {
		file = append(file, Required(105, "block_size_in_bytes", long))
	}
	return slices.Concat([]iceberg.NestedField{Required(0, "status", number), Optional(1, "snapshot_id", long)},
		t.since(2, Optional(3, "sequence_number", long), Optional(4, "file_sequence_number", long)),
		[]iceberg.NestedField{Required(2, "data_file", Struct(file...))})
}

func (t *Table) listFields() []iceberg.NestedField {
	summary := Struct(Required(509, "contains_null", flag), Optional(518, "contains_nan", flag),
		Optional(510, "lower_bound", octets), Optional(511, "upper_bound", octets))
	return slices.Concat([]iceberg.NestedField{
		Required(500, "manifest_path", text), Required(501, "manifest_length", long), Required(502, "partition_spec_id", number),
		Required(503, "added_snapshot_id", long), Required(504, "added_files_count", number), Required(505, "existing_files_count", number),
		Required(506, "deleted_files_count", number), Required(512, "added_rows_count", long), Required(513, "existing_rows_count", long),
		Required(514, "deleted_rows_count", long), Optional(507, "partitions", listOf(508, summary)),
	},
		t.since(2, Required(517, "content", number), Required(515, "sequence_number", long), Required(516, "min_sequence_number", long)),
		t.since(3, Optional(520, "first_row_id", long)))
}

// The states of an entry.
const (
	existing = iota
	added
	deleted
)

type entry struct {
	status int64
	*File
}

// manifest is one that has been written.
type manifest struct {
	live   []*File
	listed Row
}

func orNull[T any](items []T) any {
	if len(items) == 0 {
		return nil
	}
	return items
}

func (e entry) row(partition []iceberg.NestedField) Row {
	tuple := Row{}
	for i, f := range partition {
		tuple[f.ID] = e.Partition.Values[i]
	}
	m := &e.metrics
	file := Row{134: int64(e.content), 100: e.Location, 101: e.Format, 102: tuple, 103: e.Rows, 104: e.Size, 105: int64(0),
		109: orNull(m.values), 110: orNull(m.nulls), 137: orNull(m.nans), 125: orNull(m.lower), 128: orNull(m.upper),
		132: orNull(e.offsets), 135: orNull(e.equalityIDs), 143: e.target, 144: e.blob[0], 145: e.blob[1]}
	if e.FirstRowID != nil {
		file[142] = *e.FirstRowID
	}
	row := Row{0: e.status, 1: e.snapshot, 2: file}
	if e.status != added { // else they are inherited
		row[3], row[4] = e.Sequence, e.Sequence
	}
	return row
}

// writeManifest takes entries of one spec, all of data files or all of delete files.
func (t *Table) writeManifest(entries []entry) *manifest {
	spec, content := entries[0].Partition.Spec, min(int64(entries[0].content), 1)
	m, partition := &manifest{}, t.partitionFields(spec)
	var rows []Row
	var files, records [3]int64
	oldest := t.sequence
	for _, e := range entries {
		rows = append(rows, e.row(partition))
		files[e.status]++
		records[e.status] += e.Rows
		if e.status != deleted {
			m.live, oldest = append(m.live, e.File), min(oldest, e.Sequence)
		}
	}
	file := Avro(t.entryFields(partition), rows, Layout{}, map[string]string{
		"schema": toJSON(t.schemaJSON(len(t.schemas) - 1)), "partition-spec": toJSON(t.specJSON(spec)),
		"partition-spec-id": fmt.Sprint(spec), "format-version": fmt.Sprint(t.Format), "content": []string{"data", "deletes"}[content],
	})
	m.listed = Row{500: t.put("metadata", "avro", file), 501: int64(len(file)), 502: int64(spec), 503: t.SnapshotID(),
		504: files[added], 505: files[existing], 506: files[deleted], 512: records[added], 513: records[existing], 514: records[deleted],
		517: content, 515: t.sequence, 516: oldest, 507: summaries(partition, entries)}
	return m
}

func summaries(partition []iceberg.NestedField, entries []entry) []any {
	all := []any{}
	for i, f := range partition {
		var values []any
		for _, e := range entries {
			values = append(values, e.Partition.Values[i])
		}
		s := summarize(values)
		all = append(all, Row{509: s.nulls > 0, 518: s.nans > 0, 510: bound(f.Type, s.lower), 511: bound(f.Type, s.upper)})
	}
	return all
}
