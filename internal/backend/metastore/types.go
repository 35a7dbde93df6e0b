package metastore

import (
	"fmt"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/format/hivetype"
)

// HiveType spells a type in a way that the metastore accepts, even where Hive has no such type.
func HiveType(t iceberg.Type, zoned bool) string {
	switch t := t.(type) {
	case *iceberg.StructType:
		fields := make([]string, len(t.FieldList))
		for i, f := range t.FieldList {
			fields[i] = hivetype.NotInName.ReplaceAllString(f.Name, "_") + ":" + HiveType(f.Type, zoned) // Hive has no quoting here
		}
		return "struct<" + strings.Join(fields, ",") + ">"
	case *iceberg.ListType:
		return "array<" + HiveType(t.Element, zoned) + ">"
	case *iceberg.MapType:
		return "map<" + HiveType(t.KeyType, zoned) + "," + HiveType(t.ValueType, zoned) + ">"
	case iceberg.DecimalType:
		return fmt.Sprintf("decimal(%d,%d)", t.Precision(), t.Scale())
	case iceberg.BooleanType, iceberg.Int32Type, iceberg.Float32Type, iceberg.Float64Type, iceberg.DateType:
		return t.String()
	case iceberg.Int64Type:
		return "bigint"
	case iceberg.TimestampTzType, iceberg.TimestampTzNsType:
		if zoned {
			return hivetype.ZonedTimestamp
		}
		return "timestamp"
	case iceberg.TimestampType, iceberg.TimestampNsType:
		return "timestamp"
	case iceberg.StringType, iceberg.TimeType, iceberg.UUIDType:
		return "string"
	}
	return "binary"
}

func schemaOf(columns []Column) (_ *iceberg.Schema, rawTypes []string) {
	plain := make([]hivetype.Column, len(columns))
	for i, c := range columns {
		plain[i] = hivetype.Column{Name: c.Name, Type: c.Type, Comment: c.Comment}
	}
	return hivetype.Schema(plain)
}
