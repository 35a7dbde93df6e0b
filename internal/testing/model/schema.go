package model

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/google/uuid"

	"github.com/lakedial/lakedial/internal/testing/handmade"
)

func (t *Table) note(format string, args ...any) {
	t.History = append(t.History, fmt.Sprintf(format, args...))
}

func (t *Table) newID() int {
	t.lastID++
	return t.lastID
}

func (t *Table) newFields(n, format, depth int) (fields []iceberg.NestedField) {
	for range n {
		id := t.newID()
		f := iceberg.NestedField{ID: id, Name: fmt.Sprint("c", id), Type: t.newType(format, depth), Required: t.oneIn(5)}
		fields = append(fields, f)
	}
	return fields
}

func (t *Table) newType(format, depth int) iceberg.Type {
	p := iceberg.PrimitiveTypes
	switch kind := t.IntN(16); {
	case depth < 3 && kind < 3:
		return handmade.Struct(t.newFields(1+t.IntN(3), format, depth+1)...)
	case depth < 3 && kind == 3:
		return &iceberg.ListType{ElementID: t.newID(), Element: t.newType(format, depth+1), ElementRequired: t.oneIn(2)}
	case depth < 3 && kind == 4:
		return &iceberg.MapType{KeyID: t.newID(), KeyType: pick(t.random, p.String, p.Int32),
			ValueID: t.newID(), ValueType: t.newType(format, depth+1), ValueRequired: t.oneIn(2)}
	case format > 2 && kind == 5:
		return pick(t.random, p.TimestampNs, p.TimestampTzNs)
	}
	return pick[iceberg.Type](t.random, p.Bool, p.Int32, p.Int32, p.Int64, p.Float32, p.Float32, p.Float64, p.Date, p.Date, p.Time,
		p.Timestamp, p.TimestampTz, p.String, p.String, p.String, p.Binary, p.UUID, iceberg.FixedTypeOf(3),
		iceberg.DecimalTypeOf(pick(t.random, 4, 9, 18, 19, 38), pick(t.random, 0, 2)))
}

// changeSchema changes the fields of one struct, which may be within others, or within a list or a map.
func (t *Table) changeSchema() {
	t.SetSchema(t.changeFields(t.Fields())...)
	t.mapping.add(t.Fields())
	t.note("schema %s", handmade.Struct(t.Fields()...))
}

func (t *Table) changeFields(old []iceberg.NestedField) []iceberg.NestedField {
	fields, at := slices.Clone(old), t.IntN(len(old))
	f := &fields[at]
	switch change := t.IntN(8); {
	case change < 4:
		t.changeType(f)
	case change == 4:
		f.Name, f.Required = t.newName(fields), f.Required && t.oneIn(2)
		fields[0], fields[at] = fields[at], fields[0]
	case change == 5 && !t.isSource(*f, t.specs[len(t.specs)-1:]):
		if fields = slices.Delete(fields, at, at+1); len(fields) == 0 || t.oneIn(2) {
			fields = append(fields, t.addedField(fields))
		}
	default:
		fields = slices.Insert(fields, at, t.addedField(fields))
	}
	return fields
}

// newName may give one that another field has had, unless a name mapping would then be ambiguous.
func (t *Table) newName(beside []iceberg.NestedField) string {
	name := fmt.Sprint("c", 1+t.IntN(t.lastID))
	if t.mapping != nil || slices.ContainsFunc(beside, func(f iceberg.NestedField) bool { return f.Name == name }) {
		return fmt.Sprint("n", t.newID())
	}
	return name
}

func (t *Table) addedField(beside []iceberg.NestedField) iceberg.NestedField {
	f := t.newFields(1, t.Format, 2)[0]
	f.Name, f.Required = t.newName(beside), false
	if t.Format < 3 || isNested(f.Type) || t.oneIn(3) {
		return f
	}
	v := t.primitive(f.Type)
	if f.InitialDefault = jsonOf(f.Type, v); f.InitialDefault != nil {
		t.defaults[f.ID], f.WriteDefault, f.Required = v, f.InitialDefault, t.oneIn(3)
	}
	return f
}

func (t *Table) changeType(f *iceberg.NestedField) {
	switch old := f.Type.(type) {
	case *iceberg.StructType:
		f.Type = handmade.Struct(t.changeFields(old.FieldList)...)
	case *iceberg.ListType:
		list, element := *old, old.ElementField()
		t.changeType(&element)
		list.Element, f.Type = element.Type, &list
	case *iceberg.MapType:
		entries, key, value := *old, old.KeyField(), old.ValueField()
		t.changeType(pick(t.random, &key, &value, &value))
		entries.KeyType, entries.ValueType, f.Type = key.Type, value.Type, &entries
	case iceberg.Int32Type:
		f.Type = iceberg.Int64Type{}
	case iceberg.Float32Type:
		f.Type = iceberg.Float64Type{}
	case iceberg.DecimalType:
		f.Type = iceberg.DecimalTypeOf(min(38, old.Precision()+pick(t.random, 1, 10)), old.Scale())
	case iceberg.DateType:
		if t.Format > 2 && !t.isSource(*f, t.specs) {
			f.Type = pick(t.random, iceberg.PrimitiveTypes.Timestamp, iceberg.PrimitiveTypes.TimestampNs)
		}
	}
	if v := t.defaults[f.ID]; v != nil {
		f.InitialDefault = jsonOf(f.Type, t.show(f.Type, v))
		f.WriteDefault = f.InitialDefault
	}
}

// jsonOf returns nil for a value that JSON cannot spell, or that iceberg-go's parser would round.
func jsonOf(t iceberg.Type, v any) any {
	switch t := t.(type) {
	case iceberg.BinaryType, iceberg.FixedType:
		return hex.EncodeToString([]byte(v.(string)))
	case iceberg.UUIDType:
		return uuid.UUID([]byte(v.(string))).String()
	case iceberg.DecimalType:
		unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(t.Scale())), nil)
		return new(big.Rat).SetFrac(v.(*big.Int), unit).FloatString(t.Scale())
	}
	if layout, ok := timeLayouts[t.String()]; ok {
		if at := handmade.Instant(t, v); at.Year() > 1700 && at.Year() < 2260 {
			return at.Format(layout)
		}
		return nil
	}
	if n, ok := v.(int64); ok && math.Abs(float64(n)) >= 1<<53 {
		return nil
	}
	if f, ok := v.(float64); ok && (math.IsNaN(f) || math.IsInf(f, 0)) {
		return nil
	}
	return v
}

var timeLayouts = map[string]string{
	"date": "2006-01-02", "time": "15:04:05.000000",
	"timestamp": "2006-01-02T15:04:05.000000", "timestamptz": "2006-01-02T15:04:05.000000-07:00",
	"timestamp_ns": "2006-01-02T15:04:05.000000000", "timestamptz_ns": "2006-01-02T15:04:05.000000000-07:00",
}

// mapping is a name mapping, or a field of one. It only grows. A nil one stays nil.
type mapping struct {
	ID     int        `json:"field-id"`
	Names  []string   `json:"names"`
	Fields []*mapping `json:"fields,omitempty"`
}

func (m *mapping) add(fields []iceberg.NestedField) {
	if m == nil {
		return
	}
	for _, f := range fields {
		at := slices.IndexFunc(m.Fields, func(known *mapping) bool { return known.ID == f.ID })
		if at < 0 {
			at, m.Fields = len(m.Fields), append(m.Fields, &mapping{ID: f.ID})
		}
		known := m.Fields[at]
		if !slices.Contains(known.Names, f.Name) {
			known.Names = append(known.Names, f.Name)
		}
		if nested, ok := f.Type.(iceberg.NestedType); ok {
			known.add(nested.Fields())
		}
	}
}

func (m *mapping) String() string {
	text, _ := json.Marshal(m.Fields)
	return string(text)
}
