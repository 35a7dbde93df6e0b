package handmade

import (
	"encoding/binary"
	"math"
	"math/big"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/apache/iceberg-go"
)

// parquetSchema builds a file's nodes. For each leaf it notes how a value is turned into what arrow-go writes.
type parquetSchema struct {
	layout Layout
	leaves []leaf
	stored []func(any) any
	// noFixed declares values of a fixed length as values of any length.
	noFixed bool
}

func (s *parquetSchema) root(fields []iceberg.NestedField) *schema.GroupNode {
	return must(schema.NewGroupNode("table", parquet.Repetitions.Required, s.fields(fields), -1))
}

func (s *parquetSchema) fields(fields []iceberg.NestedField) (nodes schema.FieldList) {
	for _, f := range fields {
		repetition := parquet.Repetitions.Optional
		if f.Required {
			repetition = parquet.Repetitions.Required
		}
		nodes = append(nodes, s.node(f, repetition))
	}
	return nodes
}

func (s *parquetSchema) node(f iceberg.NestedField, repetition parquet.Repetition) schema.Node {
	id := int32(f.ID)
	if s.layout.NoIDs {
		id = -1
	}
	group := func(logical schema.LogicalType, fields ...schema.Node) schema.Node {
		return must(schema.NewGroupNodeLogical(f.Name, repetition, fields, logical, id))
	}
	switch t := f.Type.(type) {
	case *iceberg.StructType:
		return group(nil, s.fields(t.FieldList)...)
	case *iceberg.MapType:
		return group(schema.MapLogicalType{}, s.repeated("key_value", t))
	case *iceberg.ListType:
		if kind := t.Element.Type(); s.layout.TwoLevelLists && t.ElementRequired && kind != "list" && kind != "map" {
			return group(schema.NewListLogicalType(), s.node(Required(t.ElementID, "array", t.Element), parquet.Repetitions.Repeated))
		}
		return group(schema.NewListLogicalType(), s.repeated("list", t))
	}
	p := s.primitive(f.Type, s.leaves[len(s.stored)].values)
	if fixed := p.stored; s.noFixed && p.physical == parquet.Types.FixedLenByteArray {
		p.physical, p.stored = parquet.Types.ByteArray, func(v any) any { return parquet.ByteArray(fixed(v).(parquet.FixedLenByteArray)) }
		if _, isUUID := f.Type.(iceberg.UUIDType); isUUID {
			p.logical = nil
		}
	}
	s.stored = append(s.stored, p.stored)
	return must(schema.NewPrimitiveNodeLogical(f.Name, repetition, p.logical, p.physical, p.size, id))
}

func (s *parquetSchema) repeated(name string, t iceberg.NestedType) schema.Node {
	return must(schema.NewGroupNode(name, parquet.Repetitions.Repeated, s.fields(t.Fields()), -1))
}

type primitive struct {
	physical parquet.Type
	logical  schema.LogicalType
	size     int
	stored   func(any) any
}

func same(v any) any    { return v }
func asInt32(v any) any { return int32(integer(v)) }
func asBytes(v any) any { return parquet.ByteArray(v.(string)) }
func asFixed(v any) any { return parquet.FixedLenByteArray(v.(string)) }

func (s *parquetSchema) primitive(t iceberg.Type, values []any) primitive {
	types := parquet.Types
	switch t := t.(type) {
	case iceberg.BooleanType:
		return primitive{physical: types.Boolean, stored: same}
	case iceberg.Int32Type:
		return primitive{physical: types.Int32, stored: asInt32}
	case iceberg.Int64Type:
		return primitive{physical: types.Int64, stored: same}
	case iceberg.Float32Type:
		return primitive{physical: types.Float, stored: func(v any) any { return float32(v.(float64)) }}
	case iceberg.Float64Type:
		return primitive{physical: types.Double, stored: same}
	case iceberg.DateType:
		return primitive{physical: types.Int32, logical: schema.DateLogicalType{}, stored: asInt32}
	case iceberg.StringType:
		return primitive{physical: types.ByteArray, logical: schema.StringLogicalType{}, stored: asBytes}
	case iceberg.BinaryType, iceberg.GeometryType, iceberg.GeographyType:
		return primitive{physical: types.ByteArray, stored: asBytes}
	case iceberg.FixedType:
		return primitive{physical: types.FixedLenByteArray, size: t.Len(), stored: asFixed}
	case iceberg.UUIDType:
		return primitive{types.FixedLenByteArray, schema.UUIDLogicalType{}, 16, asFixed}
	case iceberg.DecimalType:
		return s.decimal(t)
	}
	return s.ticks(t, values)
}

func (s *parquetSchema) decimal(t iceberg.DecimalType) primitive {
	p := primitive{logical: schema.NewDecimalLogicalType(int32(t.Precision()), int32(t.Scale()))}
	switch {
	case s.layout.Decimals == VaryingLength:
		p.physical, p.stored = parquet.Types.ByteArray, func(v any) any { return parquet.ByteArray(single(t, v)) }
	case s.layout.Decimals == FixedLength, t.Precision() > 18:
		p.physical, p.size = parquet.Types.FixedLenByteArray, fixedSize(t)
		p.stored = func(v any) any { return parquet.FixedLenByteArray(twosComplement(v.(*big.Int), p.size)) }
	case t.Precision() > 9:
		p.physical, p.stored = parquet.Types.Int64, func(v any) any { return v.(*big.Int).Int64() }
	default:
		p.physical, p.stored = parquet.Types.Int32, func(v any) any { return int32(v.(*big.Int).Int64()) }
	}
	return p
}

func (s *parquetSchema) ticks(t iceberg.Type, values []any) primitive {
	all := func(holds func(int64) bool) bool {
		return !slices.ContainsFunc(values, func(v any) bool { return !holds(v.(int64)) })
	}
	_, isTime := t.(iceberg.TimeType)
	perMilli, nanos := TicksPerSecond(t)/1e3, 1e9/TicksPerSecond(t)
	p, unit := primitive{physical: parquet.Types.Int64, stored: same}, schema.TimeUnitMicros
	switch times := s.layout.Times; {
	case times == Int96 && !isTime:
		return primitive{physical: parquet.Types.Int96, stored: func(v any) any { return julian(t, v) }}
	case times == Milliseconds && all(func(n int64) bool { return n%perMilli == 0 }):
		unit, p.stored = schema.TimeUnitMillis, func(v any) any { return v.(int64) / perMilli }
		if isTime {
			p.physical, p.stored = parquet.Types.Int32, func(v any) any { return asInt32(v.(int64) / perMilli) }
		}
	case nanos == 1, times == Nanoseconds && all(func(n int64) bool { return math.Abs(float64(n)) < 9e15 }):
		unit, p.stored = schema.TimeUnitNanos, func(v any) any { return v.(int64) * nanos }
	}
	if p.logical = schema.NewTimestampLogicalType(hasZone(t), unit); isTime {
		p.logical = schema.NewTimeLogicalType(false, unit)
	}
	return p
}

func julian(t iceberg.Type, v any) (stored parquet.Int96) {
	const epoch = 2440588
	at := Instant(t, v)
	days := floor(at.Unix(), 86400)
	binary.LittleEndian.PutUint64(stored[:], uint64((at.Unix()-days*86400)*1e9+int64(at.Nanosecond())))
	binary.LittleEndian.PutUint32(stored[8:], uint32(days+epoch))
	return stored
}
