package manifest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
)

// object is a part of an Avro schema.
type object = map[string]any

type field struct {
	id       int
	name     string
	of       any // a type's name, or an object
	optional bool
	// first and last are the format versions that have the field. Zero is no limit.
	first, last int
}

func required(id int, name string, of any) field { return field{id: id, name: name, of: of} }
func optional(id int, name string, of any) field {
	return field{id: id, name: name, of: of, optional: true}
}

func (f field) since(version int) field { f.first = version; return f }
func (f field) until(version int) field { f.last = version; return f }

func record(name string, version int, fields ...field) object {
	list := []object{}
	for _, f := range fields {
		if version < f.first || f.last != 0 && version > f.last {
			continue
		}
		o := object{"name": avroName(f.name), "type": f.of, "field-id": f.id}
		for slices.ContainsFunc(list, func(earlier object) bool { return earlier["name"] == o["name"] }) {
			o["name"] = fmt.Sprint(o["name"], "_")
		}
		if o["name"] != f.name {
			o["iceberg-field-name"] = f.name
		}
		if f.optional {
			o["type"], o["default"] = []any{"null", f.of}, nil
		}
		list = append(list, o)
	}
	return object{"type": "record", "name": name, "fields": list}
}

// avroName escapes as Java does. Java spares the letters outside ASCII, which stricter Avro libraries then refuse,
// so here they are escaped too. Readers go by field id.
func avroName(name string) string {
	var escaped strings.Builder
	for i, unit := range utf16.Encode([]rune(name)) {
		c := rune(unit)
		digit := '0' <= c && c <= '9'
		switch {
		case digit && i == 0:
			fmt.Fprintf(&escaped, "_%c", c)
		case digit, c == '_', 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z':
			escaped.WriteRune(c)
		default:
			fmt.Fprintf(&escaped, "_x%X", unit)
		}
	}
	return escaped.String()
}

func listOf(elementID int, element any) object {
	return object{"type": "array", "items": element, "element-id": elementID}
}

func byColumn(keyID int, value string) object {
	pair := record(fmt.Sprintf("k%d_v%d", keyID, keyID+1), 0, required(keyID, "key", "int"), required(keyID+1, "value", value))
	return object{"type": "array", "logicalType": "map", "items": pair}
}

// entrySchema has its fields in the order in which encoder.entry writes them.
func entrySchema(version int, partition []field) string {
	file := record("r2", version,
		required(134, "content", "int").since(2),
		required(100, "file_path", "string"),
		required(101, "file_format", "string"),
		required(102, "partition", record("r102", version, partition...)),
		required(103, "record_count", "long"),
		required(104, "file_size_in_bytes", "long"),
		required(105, "block_size_in_bytes", "long").until(1),
		optional(108, "column_sizes", byColumn(117, "long")),
		optional(109, "value_counts", byColumn(119, "long")),
		optional(110, "null_value_counts", byColumn(121, "long")),
		optional(137, "nan_value_counts", byColumn(138, "long")),
		optional(125, "lower_bounds", byColumn(126, "bytes")),
		optional(128, "upper_bounds", byColumn(129, "bytes")),
		optional(131, "key_metadata", "bytes"),
		optional(132, "split_offsets", listOf(133, "long")),
		optional(135, "equality_ids", listOf(136, "int")).since(2),
		optional(140, "sort_order_id", "int"),
		optional(142, "first_row_id", "long").since(3),
		optional(143, "referenced_data_file", "string").since(2),
		optional(144, "content_offset", "long").since(3),
		optional(145, "content_size_in_bytes", "long").since(3))
	return text(record("manifest_entry", version,
		required(0, "status", "int"),
		required(1, "snapshot_id", "long").until(1),
		optional(1, "snapshot_id", "long").since(2),
		optional(3, "sequence_number", "long").since(2),
		optional(4, "file_sequence_number", "long").since(2),
		required(2, "data_file", file)))
}

// listSchema has its fields in the order in which encoder.listed writes them.
func listSchema(version int) string {
	laterRequired := func(id int, name, of string) field { return field{id: id, name: name, of: of, optional: version == 1} }
	summary := record("r508", version,
		required(509, "contains_null", "boolean"),
		optional(518, "contains_nan", "boolean"),
		optional(510, "lower_bound", "bytes"),
		optional(511, "upper_bound", "bytes"))
	return text(record("manifest_file", version,
		required(500, "manifest_path", "string"),
		required(501, "manifest_length", "long"),
		required(502, "partition_spec_id", "int"),
		required(517, "content", "int").since(2),
		required(515, "sequence_number", "long").since(2),
		required(516, "min_sequence_number", "long").since(2),
		required(503, "added_snapshot_id", "long"),
		laterRequired(504, "added_files_count", "int"),
		laterRequired(505, "existing_files_count", "int"),
		laterRequired(506, "deleted_files_count", "int"),
		laterRequired(512, "added_rows_count", "long"),
		laterRequired(513, "existing_rows_count", "long"),
		laterRequired(514, "deleted_rows_count", "long"),
		optional(507, "partitions", listOf(508, summary)),
		optional(519, "key_metadata", "bytes"),
		optional(520, "first_row_id", "long").since(3)))
}

func text(schema object) string {
	encoded, _ := json.Marshal(schema) //nolint:errchkjson // it holds only strings and numbers
	return string(encoded)
}
