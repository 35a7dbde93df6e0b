package change

import (
	"math"
	"time"

	"github.com/apache/iceberg-go"
)

// withStoredDefaults spells a schema's defaults as the format does. iceberg-go would store a date or a time as a number,
// and a decimal as an object, and Java does not load a table that has those.
func withStoredDefaults(schema *iceberg.Schema) *iceberg.Schema {
	root := storeDefaults(&iceberg.StructType{FieldList: schema.Fields()}).(*iceberg.StructType)
	return iceberg.NewSchemaWithIdentifiers(schema.ID, schema.IdentifierFieldIDs, root.FieldList...)
}

func storeDefaults(t iceberg.Type) iceberg.Type {
	switch t := t.(type) {
	case *iceberg.StructType:
		fields := make([]iceberg.NestedField, len(t.FieldList))
		for i, f := range t.FieldList {
			f.InitialDefault, f.WriteDefault = stored(f.Type, f.InitialDefault), stored(f.Type, f.WriteDefault)
			f.Type = storeDefaults(f.Type)
			fields[i] = f
		}
		return &iceberg.StructType{FieldList: fields}
	case *iceberg.ListType:
		list := *t
		list.Element = storeDefaults(t.Element)
		return &list
	case *iceberg.MapType:
		entries := *t
		entries.ValueType = storeDefaults(t.ValueType)
		return &entries
	}
	return t
}

var timeLayouts = map[string]string{
	"date": time.DateOnly, "time": "15:04:05.000000",
	"timestamp": "2006-01-02T15:04:05.000000", "timestamptz": "2006-01-02T15:04:05.000000-07:00",
	"timestamp_ns": "2006-01-02T15:04:05.000000000", "timestamptz_ns": "2006-01-02T15:04:05.000000000-07:00",
}

// stored takes a default as iceberg-go's API holds it: parsed JSON, or a Go value.
func stored(t iceberg.Type, value any) any {
	layout := timeLayouts[t.Type()]
	switch v := value.(type) {
	case iceberg.Decimal:
		return v.Val.ToString(int32(v.Scale)) //nolint:gosec // a scale is at most 38
	case float32:
		return float64(v) // so that it keeps its value if the column is widened
	case iceberg.Date:
		return v.ToTime().UTC().Format(layout)
	case iceberg.Time:
		return time.UnixMicro(int64(v)).UTC().Format(layout)
	case iceberg.Timestamp:
		return time.UnixMicro(int64(v)).UTC().Format(layout)
	case iceberg.TimestampNano:
		return time.Unix(0, int64(v)).UTC().Format(layout)
	case string:
		if day, err := time.Parse(time.DateOnly, v); err == nil && layout != "" { // of a column that was a date
			return day.Format(layout)
		}
	}
	return value
}

func checkDefaults(f iceberg.NestedField) error {
	for _, value := range []any{f.InitialDefault, f.WriteDefault} {
		switch v := value.(type) {
		case int64:
			if v >= 1<<53 || v <= -1<<53 {
				return invalid("has the default %d, which readers of JSON would round", v)
			}
		case float64:
			if math.IsNaN(v) || math.IsInf(v, 0) {
				return invalid("has the default %v, which JSON cannot hold", v)
			}
		}
	}
	return nil
}
