package datafile

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/format/predicate"
	"github.com/lakedial/lakedial/internal/write/datafile/shred"
)

// term is a transform of a column, in a partition spec or a sort order.
type term struct {
	source     int
	sourceType iceberg.Type
	transform  iceberg.Transform
	// apply is nil for a term that is always null.
	apply  func(predicate.Value) predicate.Value
	result iceberg.Type
	kind   predicate.Kind
}

func newTerm(sources []int, transform iceberg.Transform, schema *iceberg.Schema) (term, error) {
	t := term{transform: transform}
	if _, isVoid := transform.(iceberg.VoidTransform); isVoid {
		return t, nil
	}
	if len(sources) != 1 {
		return t, errs.Errorf(errors.ErrUnsupported, "the transform %s of %d columns is not supported", transform, len(sources))
	}
	t.source = sources[0]
	source, found := findScalar(schema.Fields(), t.source)
	if !found {
		return t, errs.Errorf(iceberg.ErrInvalidSchema, "the schema has no column with the id %d outside of lists and maps", t.source)
	}
	if _, alwaysNull := source.Type.(iceberg.UnknownType); alwaysNull {
		return t, nil
	}
	if t.apply = predicate.Transformer(transform, source.Type); t.apply == nil {
		return t, errs.Errorf(errors.ErrUnsupported, "the transform %s of the %s column %s is not supported",
			transform, source.Type, source.Name)
	}
	if t.result = transform.ResultType(source.Type); transform.Equals(iceberg.DayTransform{}) {
		t.result = iceberg.DateType{}
	}
	t.sourceType, t.kind = source.Type, predicate.KindOf(t.result)
	return t, nil
}

func findScalar(fields []iceberg.NestedField, id int) (iceberg.NestedField, bool) {
	for _, f := range fields {
		if f.ID == id {
			return f, true
		}
		if s, isStruct := f.Type.(*iceberg.StructType); isStruct {
			if inner, found := findScalar(s.FieldList, id); found {
				return inner, true
			}
		}
	}
	return iceberg.NestedField{}, false
}

// boundTerm is a term on a batch.
type boundTerm struct {
	*term
	column shred.Scalars
}

func (t *term) bind(batch *shred.Batch) boundTerm {
	return boundTerm{t, batch.Scalars(t.source)}
}

// at reports false for a null.
func (t *boundTerm) at(row int) (predicate.Value, bool) {
	if t.apply == nil {
		return predicate.Value{}, false
	}
	v, valid := t.column.At(row)
	if !valid {
		return v, false
	}
	return t.apply(v), true
}

func (t *boundTerm) partitionValue(row int) any {
	v, valid := t.at(row)
	if !valid {
		return nil
	}
	return partitionValue(t.result, v)
}

// appendKey appends bytes that compare as the values do, and of which none is a prefix of another's.
// As the spec has it, -0 is below 0, and all NaNs are one value, above every other.
//
//nolint:gosec // two's complement
func appendKey(key []byte, kind predicate.Kind, v predicate.Value) []byte {
	const sign = 1 << 63
	switch kind {
	case predicate.Integer:
		return binary.BigEndian.AppendUint64(key, uint64(v.Int)^sign)
	case predicate.Floating:
		bits := math.Float64bits(v.Float)
		if math.IsNaN(v.Float) {
			bits = math.MaxInt64
		}
		return binary.BigEndian.AppendUint64(key, bits^(uint64(int64(bits)>>63)|sign))
	case predicate.Decimal:
		return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(key, uint64(v.Decimal.HighBits())^sign), v.Decimal.LowBits())
	}
	for _, b := range v.Bytes {
		if key = append(key, b); b == 0 {
			key = append(key, 1)
		}
	}
	return append(key, 0, 0)
}
