package avro

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/twmb/avro"

	"github.com/lakedial/lakedial/internal/read/column"
)

var physicals = map[string]column.Physical{
	"boolean": column.Boolean, "int": column.Int32, "long": column.Int64, "float": column.Float, "double": column.Double,
	"string": column.Bytes, "enum": column.Bytes, "bytes": column.Bytes, "fixed": column.Fixed,
}

var logicalTypes = map[string]column.Stored{
	"uuid":                   {},
	"duration":               {Meaning: "duration"},
	"big-decimal":            {Meaning: "big-decimal"},
	"decimal":                {Meaning: column.Decimal},
	"date":                   {Meaning: column.Date},
	"time-millis":            {Meaning: column.Time, Unit: time.Millisecond},
	"time-micros":            {Meaning: column.Time, Unit: time.Microsecond},
	"timestamp-millis":       {Meaning: column.Timestamp, Unit: time.Millisecond},
	"timestamp-micros":       {Meaning: column.Timestamp, Unit: time.Microsecond},
	"timestamp-nanos":        {Meaning: column.Timestamp, Unit: time.Nanosecond},
	"local-timestamp-millis": {Meaning: column.Timestamp, Unit: time.Millisecond},
	"local-timestamp-micros": {Meaning: column.Timestamp, Unit: time.Microsecond},
	"local-timestamp-nanos":  {Meaning: column.Timestamp, Unit: time.Nanosecond},
}

// storedAs reports false for a type that is not a primitive.
func storedAs(n *avro.SchemaNode) (s column.Stored, ok bool) {
	s = logicalTypes[n.LogicalType]
	s.Physical, ok = physicals[n.Type]
	s.Length, s.Precision, s.Scale = n.Size, n.Precision, n.Scale
	return s, ok
}

// define notes the named types within n, to which other fields may refer.
func (b *binder) define(n *avro.SchemaNode) {
	if n == nil {
		return
	}
	if n.Name != "" {
		b.named[n.Name] = n
		b.named[strings.TrimPrefix(n.Namespace+"."+n.Name, ".")] = n
	}
	for i := range n.Fields {
		b.define(&n.Fields[i].Type)
	}
	for i := range n.Branches {
		b.define(&n.Branches[i])
	}
	b.define(n.Items)
	b.define(n.Values)
}

// resolve looks through a union with null, and through a name.
func (b *binder) resolve(n *avro.SchemaNode) *avro.SchemaNode {
	switch branches := n.Branches; {
	case len(branches) == 1, len(branches) == 2 && branches[1].Type == "null":
		n = &branches[0]
	case len(branches) == 2 && branches[0].Type == "null":
		n = &branches[1]
	}
	if named, ok := b.named[n.Type]; ok && n.Name == "" && n.Items == nil && n.Values == nil {
		return named
	}
	return n
}

func labels(parent *column.Field, record *avro.SchemaNode) []column.Label {
	_, isVariant := parent.Type.(iceberg.VariantType)
	all := make([]column.Label, len(record.Fields))
	for i, field := range record.Fields {
		all[i] = column.Label{Name: field.Name, ID: idOf(field.Props["field-id"])}
		if isVariant {
			all[i].ID = column.VariantPart(field.Name)
		}
	}
	return all
}

func idOf(property any) int {
	switch id := property.(type) {
	case int64:
		return int(id)
	case float64:
		return int(id)
	case json.Number:
		if n, err := id.Int64(); err == nil {
			return int(n)
		}
	}
	return -1
}
