package plan

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"math"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/google/uuid"
	"github.com/twmb/avro"
)

// tuple is a partition's values, in the Go types that iceberg-go gives them.
type tuple []any

func (t tuple) hasEmptyValue() bool {
	return slices.ContainsFunc(t, func(value any) bool {
		raw, isBinary := value.([]byte)
		return isBinary && len(raw) == 0 || !isBinary && value == ""
	})
}

// partitionLayout is how a manifest holds a tuple.
type partitionLayout []partitionField

type partitionField struct {
	id       int
	nullable bool
	size     int64 // of a value that has a fixed one, or else varint or counted
	convert  func(raw []byte) any
}

const varint, counted = -1, -2

// newPartitionLayout takes the partition's Avro type, and the spec from the manifest's header.
func newPartitionLayout(record avro.SchemaNode, spec string) (l partitionLayout, ok bool) {
	var specFields []iceberg.PartitionField
	if json.Unmarshal([]byte(spec), &specFields) != nil {
		specFields = nil
	}
	for _, field := range record.Fields {
		var f partitionField
		switch id := field.Props["field-id"].(type) {
		case int64:
			f.id = int(id)
		case float64:
			f.id = int(id)
		default:
			return nil, false
		}
		var node avro.SchemaNode
		node, f.nullable = withoutNull(field.Type)
		// Writers differ on whether a day is an int or a date.
		if slices.ContainsFunc(specFields, func(s iceberg.PartitionField) bool {
			return s.FieldID == f.id && s.Transform == iceberg.Transform(iceberg.DayTransform{})
		}) {
			node.LogicalType = "date"
		}
		if f.size, f.convert = conversionOf(node); f.convert == nil {
			return nil, false
		}
		l = append(l, f)
	}
	return l, record.Type == "record"
}

func integer[T ~int32 | ~int64](raw []byte) any {
	n, _ := binary.Varint(raw)
	return T(n)
}

func conversionOf(node avro.SchemaNode) (size int64, convert func([]byte) any) {
	switch size = int64(node.Size); node.Type + " " + node.LogicalType {
	case "null ":
		return 0, func([]byte) any { return nil }
	case "boolean ":
		return 1, func(raw []byte) any { return raw[0] != 0 }
	case "int ":
		return varint, integer[int32]
	case "int date":
		return varint, integer[iceberg.Date]
	case "long ":
		return varint, integer[int64]
	case "long time-micros":
		return varint, integer[iceberg.Time]
	case "long timestamp-micros":
		return varint, integer[iceberg.Timestamp]
	case "long timestamp-nanos":
		return varint, integer[iceberg.TimestampNano]
	case "float ":
		return 4, func(raw []byte) any { return math.Float32frombits(binary.LittleEndian.Uint32(raw)) }
	case "double ":
		return 8, func(raw []byte) any { return math.Float64frombits(binary.LittleEndian.Uint64(raw)) }
	case "string ":
		return counted, func(raw []byte) any { return string(raw) }
	case "bytes ":
		return counted, func(raw []byte) any { return raw }
	case "fixed ":
		return size, func(raw []byte) any { return raw }
	case "fixed uuid":
		if node.Size == len(uuid.Nil) {
			return size, func(raw []byte) any { return uuid.UUID(raw) }
		}
	case "fixed decimal":
		if size > 0 && size <= 16 {
			return size, func(raw []byte) any {
				d := iceberg.DecimalLiteral{Scale: node.Scale}
				_ = d.UnmarshalBinary(raw) // any 16 bytes are a decimal
				return d
			}
		}
	}
	return 0, nil
}

func (f partitionField) raw(r *reader) (_ []byte, present bool) {
	if f.nullable && !r.present() {
		return nil, false
	}
	switch start := r.at; f.size {
	case varint:
		r.long()
		return r.data[start:r.at], true
	case counted:
		return r.bytes(), true
	}
	return r.fixed(f.size), true
}

// skip returns a tuple's encoding.
func (l partitionLayout) skip(r *reader) []byte {
	start := r.at
	for _, f := range l {
		f.raw(r)
	}
	return r.data[start:r.at]
}

func (l partitionLayout) decode(encoded []byte) tuple {
	r, values := reader{data: encoded}, make(tuple, len(l))
	for i, f := range l {
		if raw, present := f.raw(&r); present {
			values[i] = f.convert(raw)
		}
	}
	return values
}

// byID returns a copy of a tuple.
func (l partitionLayout) byID(values tuple) map[int]any {
	if len(l) == 0 {
		return nil
	}
	copied := make(map[int]any, len(l))
	for i, value := range values {
		if raw, ok := value.([]byte); ok {
			value = bytes.Clone(raw)
		}
		copied[l[i].id] = value
	}
	return copied
}

// partitionRecord shows a tuple to iceberg-go's evaluator, in the order of the spec's fields.
type partitionRecord struct {
	values    tuple
	positions []int // -1 for a field that the manifest lacks
}

func (l partitionLayout) record(fields []iceberg.NestedField) *partitionRecord {
	p := &partitionRecord{}
	for _, field := range fields {
		p.positions = append(p.positions, slices.IndexFunc(l, func(f partitionField) bool { return f.id == field.ID }))
	}
	return p
}

func (p *partitionRecord) Size() int { return len(p.positions) }

func (p *partitionRecord) Get(i int) any {
	if p.positions[i] < 0 {
		return nil
	}
	return p.values[p.positions[i]]
}

func (p *partitionRecord) Set(i int, value any) { p.values[p.positions[i]] = value }
