package metadata

import (
	"bytes"
	"encoding/json"
	"maps"

	"github.com/apache/iceberg-go/table"
)

// Reflects reports whether applying updates to meta would change nothing but its clock and its logs.
func Reflects(meta table.Metadata, updates []table.Update) bool {
	// Through JSON, since applying an update can change it.
	var copies table.Updates
	text, err := json.Marshal(updates)
	if err != nil || json.Unmarshal(text, &copies) != nil {
		return false
	}
	next, err := table.UpdateTableMetadata(meta, copies, "")
	if err != nil {
		return false
	}
	before, after := substance(meta), substance(next)
	return len(before) > 0 && maps.EqualFunc(before, after, func(a, b json.RawMessage) bool { return bytes.Equal(a, b) })
}

func substance(meta table.Metadata) (fields map[string]json.RawMessage) {
	if text, err := json.Marshal(meta); err != nil || json.Unmarshal(text, &fields) != nil {
		return nil
	}
	maps.DeleteFunc(fields, func(name string, value json.RawMessage) bool {
		empty := string(value) == "[]" || string(value) == "{}" || string(value) == "null"
		return empty || name == "last-updated-ms" || name == "metadata-log" || name == "snapshot-log"
	})
	return fields
}
