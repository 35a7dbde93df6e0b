package plan

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/google/uuid"

	"github.com/lakedial/lakedial/internal/format/predicate"
)

// partition is one tuple of partition values, in the order of their field ids.
type partition struct {
	values []partitionValue
	// key is the same for two tuples just if they have one spec and equal values, whatever was widened between them.
	key string
}

type partitionValue struct {
	fieldID int
	literal iceberg.Literal // nil for a null
	raw     []byte          // in Iceberg's binary form for single values
}

// partitionLayout is how a manifest holds a tuple.
type partitionLayout []partitionField

type partitionField struct {
	id         int
	nullBranch int64
	read       func(*reader) iceberg.Literal
}

// newPartitionLayout takes the partition's Avro type, and the spec from the manifest's header.
func newPartitionLayout(record *avroType, spec []byte) (partitionLayout, error) {
	if record.kind != "record" {
		return nil, errors.New("is not a record")
	}
	var declared []struct {
		ID        *int   `json:"field-id"`
		Transform string `json:"transform"`
	}
	if json.Unmarshal(spec, &declared) != nil || len(declared) != len(record.fields) {
		declared = nil
	}
	l := make(partitionLayout, len(record.fields))
	for i, f := range record.fields {
		t, nullBranch := f.of.withoutNull()
		id := iceberg.PartitionDataIDStart + i // as format 1 numbers them
		if declared != nil && declared[i].ID != nil {
			id = *declared[i].ID
		}
		if f.id != unassigned {
			id = f.id
		}
		if declared != nil && declared[i].Transform == "day" && t.kind == "int" { // writers differ on whether it is an int or a date
			t = &avroType{kind: "int", logical: "date"}
		}
		l[i] = partitionField{id, nullBranch, literalReader(t)}
		if l[i].read == nil {
			return nil, fmt.Errorf("gives %s the type %s %s, which no partition has", f.name, t.kind, t.logical)
		}
	}
	return l, nil
}

// literalReader returns nil for a type that Iceberg does not have.
func literalReader(t *avroType) func(*reader) iceberg.Literal {
	const microsPerMilli = 1000
	switch t.kind + " " + t.logical {
	case "null ":
		return func(*reader) iceberg.Literal { return nil }
	case "boolean ":
		return func(r *reader) iceberg.Literal { return iceberg.BoolLiteral(r.bool()) }
	case "int ":
		return scaled[int32](1)
	case "int date":
		return scaled[iceberg.Date](1)
	case "long ":
		return scaled[int64](1)
	case "int time-millis":
		return scaled[iceberg.Time](microsPerMilli)
	case "long time-micros":
		return scaled[iceberg.Time](1)
	case "long timestamp-millis", "long local-timestamp-millis":
		return scaled[iceberg.Timestamp](microsPerMilli)
	case "long timestamp-micros", "long local-timestamp-micros":
		return scaled[iceberg.Timestamp](1)
	case "long timestamp-nanos", "long local-timestamp-nanos":
		return scaled[iceberg.TimestampNano](1)
	case "float ":
		return fromBytes(t, iceberg.Float32Type{})
	case "double ":
		return fromBytes(t, iceberg.Float64Type{})
	case "string ":
		return func(r *reader) iceberg.Literal { return iceberg.StringLiteral(r.bytes()) }
	case "bytes ", "fixed ":
		return func(r *reader) iceberg.Literal { return iceberg.BinaryLiteral(r.payload(t)) }
	case "fixed uuid", "string uuid":
		return func(r *reader) iceberg.Literal { return r.uuid(t) }
	case "fixed decimal", "bytes decimal":
		return func(r *reader) iceberg.Literal { return r.decimal(t) }
	}
	return nil
}

func scaled[T int32 | int64 | iceberg.Date | iceberg.Time | iceberg.Timestamp | iceberg.TimestampNano](
	by int64,
) func(*reader) iceberg.Literal {
	return func(r *reader) iceberg.Literal { return iceberg.NewLiteral(T(r.long() * by)) }
}

func fromBytes(t *avroType, as iceberg.Type) func(*reader) iceberg.Literal {
	return func(r *reader) iceberg.Literal {
		literal, err := iceberg.LiteralFromBytes(as, r.encoded(t))
		if err != nil {
			r.fail()
			return nil
		}
		return literal
	}
}

// payload reads a fixed, or else bytes.
func (r *reader) payload(t *avroType) []byte {
	if t.kind == "fixed" {
		return r.fixed(int64(t.size))
	}
	return r.bytes()
}

func (r *reader) uuid(t *avroType) iceberg.Literal {
	parse := uuid.FromBytes
	if t.kind == "string" {
		parse = uuid.ParseBytes
	}
	id, err := parse(r.payload(t))
	if err != nil {
		r.fail()
	}
	return iceberg.UUIDLiteral(id)
}

func (r *reader) decimal(t *avroType) iceberg.Literal {
	v, ok := predicate.Decode(iceberg.DecimalType{}, r.payload(t))
	if !ok {
		r.fail()
	}
	return iceberg.DecimalLiteral{Val: v.Decimal, Scale: t.scale}
}

func (l partitionLayout) decode(specID int32, encoded []byte) (*partition, error) {
	r, p := reader{data: encoded}, &partition{values: make([]partitionValue, len(l))}
	for i, f := range l {
		p.values[i].fieldID = f.id
		if !r.present(f.nullBranch) {
			continue
		}
		literal := f.read(&r)
		if r.broken {
			return nil, fmt.Errorf("a value of the partition field %d does not fit its type", f.id)
		}
		if literal == nil {
			continue
		}
		raw, err := literal.MarshalBinary()
		if err != nil {
			return nil, fmt.Errorf("a value of the partition field %d: %w", f.id, err)
		}
		p.values[i].literal, p.values[i].raw = literal, raw
	}
	slices.SortFunc(p.values, func(a, b partitionValue) int { return cmp.Compare(a.fieldID, b.fieldID) })
	p.key = keyOf(specID, p.values)
	return p, nil
}

// keyOf leaves nulls out, since a writer may leave out a field that is always null. An empty value is not a null.
func keyOf(specID int32, values []partitionValue) string {
	key := binary.AppendVarint(nil, int64(specID))
	for _, v := range values {
		if v.literal == nil {
			continue
		}
		wide := v.widened()
		key = binary.AppendVarint(key, int64(v.fieldID))
		key = binary.AppendVarint(key, int64(len(wide)))
		key = append(key, wide...)
	}
	return string(key)
}

// widened is the same for a value before and after a promotion. As the spec says, all NaNs are one, and the zeros are two.
func (v partitionValue) widened() []byte {
	t := v.literal.Type()
	decoded, _ := predicate.Decode(t, v.raw)
	switch predicate.KindOf(t) {
	case predicate.Integer:
		return binary.AppendVarint(nil, decoded.Int)
	case predicate.Floating:
		if math.IsNaN(decoded.Float) {
			return nil
		}
		return binary.AppendUvarint(nil, math.Float64bits(decoded.Float))
	}
	return v.raw // a decimal's has the fewest bytes that hold it
}

// facts describes a leaf's column, whose value is that of a partition field.
func (p *partition) facts(fieldID int, leaf *predicate.Leaf) predicate.Facts {
	i := slices.IndexFunc(p.values, func(v partitionValue) bool { return v.fieldID == fieldID })
	if i < 0 {
		return predicate.Facts{}
	}
	if p.values[i].literal == nil {
		return predicate.OnlyNulls()
	}
	if v, ok := predicate.Decode(leaf.Type, p.values[i].raw); ok {
		return predicate.Only(v)
	}
	return predicate.Facts{}
}

// byID returns a copy of the values, in the Go types that iceberg-go gives them.
func (p *partition) byID() map[int]any {
	if len(p.values) == 0 {
		return nil
	}
	copied := make(map[int]any, len(p.values))
	for _, v := range p.values {
		switch literal := v.literal.(type) {
		case nil:
			copied[v.fieldID] = nil
		case iceberg.BinaryLiteral:
			copied[v.fieldID] = bytes.Clone(literal)
		case iceberg.DecimalLiteral:
			copied[v.fieldID] = literal
		default:
			copied[v.fieldID] = literal.Any()
		}
	}
	return copied
}
