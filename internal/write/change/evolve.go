package change

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
)

// Evolve returns the updates that add optional columns to schema and widen its types, at any depth, so that batches of given fit.
// They keep a stored name mapping in step, and are nil if there is nothing to add or widen. Any other mismatch is for the writer to refuse.
func Evolve(schema *iceberg.Schema, given *arrow.Schema, meta table.Metadata) ([]table.Update, error) {
	e := evolver{lastID: max(meta.LastColumnID(), schema.HighestFieldID()), formatVersion: meta.Version()}
	fields, err := e.fields(schema.Fields(), given.Fields(), "")
	if err != nil {
		return nil, err
	}
	next := iceberg.NewSchemaWithIdentifiers(schema.ID, schema.IdentifierFieldIDs, fields...)
	if next.Equals(schema) {
		return nil, nil
	}
	for _, other := range meta.Schemas() {
		next.ID = max(next.ID, other.ID+1)
	}
	before, after := columnsOf(schema), columnsOf(next)
	if err := checkColumns(before, after, meta); err != nil {
		return nil, err
	}
	for _, spec := range meta.PartitionSpecs() {
		if err := newFlaw(spec, before, after); err != nil {
			return nil, err
		}
	}
	updates := []table.Update{table.NewAddSchemaUpdate(next), table.NewSetCurrentSchemaUpdate(-1)}
	if !HasMapping(meta) {
		return updates, nil
	}
	// A name that another field has had stays that field's, since no file is rewritten here.
	remapped, err := (&remapper{before: before, after: after}).updates(meta, next)
	return append(updates, remapped...), err
}

type evolver struct{ lastID, formatVersion int }

func (e *evolver) newID() int {
	e.lastID++
	return e.lastID
}

func (e *evolver) fields(have []iceberg.NestedField, given []arrow.Field, prefix string) (_ []iceberg.NestedField, err error) {
	fields := slices.Clone(have)
	for i, g := range given {
		if slices.ContainsFunc(given[:i], func(other arrow.Field) bool { return other.Name == g.Name }) {
			return nil, invalid("the batch has the column %s twice", prefix+g.Name)
		}
		at := slices.IndexFunc(fields, func(f iceberg.NestedField) bool { return f.Name == g.Name })
		if at < 0 {
			at, fields = len(fields), append(fields, iceberg.NestedField{ID: e.newID(), Name: g.Name})
		}
		if fields[at].Type, err = e.fit(fields[at].Type, g.Type, prefix+g.Name); err != nil {
			return nil, err
		}
	}
	return fields, nil
}

// fit returns the type that a column needs for given. have is nil for a new column.
func (e *evolver) fit(have iceberg.Type, given arrow.DataType, path string) (_ iceberg.Type, err error) {
	given = decoded(given)
	if _, unknown := have.(iceberg.UnknownType); unknown && given.ID() != arrow.NULL {
		have = nil
	}
	if have == nil {
		if have, err = e.start(given); err != nil {
			return nil, fmt.Errorf("the new column %s %w", path, err)
		}
	}
	switch have := have.(type) {
	case *iceberg.StructType:
		if given, ok := given.(*arrow.StructType); ok {
			fields, err := e.fields(have.FieldList, given.Fields(), path+".")
			return &iceberg.StructType{FieldList: fields}, err
		}
	case *iceberg.ListType:
		if given, ok := given.(arrow.ListLikeType); ok && given.ID() != arrow.MAP {
			list := *have
			list.Element, err = e.fit(have.Element, given.Elem(), path+".element")
			return &list, err
		}
	case *iceberg.MapType:
		if given, ok := given.(*arrow.MapType); ok {
			return e.fitMap(*have, given, path)
		}
	case iceberg.Int32Type, iceberg.Float32Type, iceberg.DecimalType:
		return e.widen(have, given), nil
	}
	return have, nil
}

func (e *evolver) fitMap(entries iceberg.MapType, given *arrow.MapType, path string) (_ iceberg.Type, err error) {
	if entries.KeyType == nil { // the keys of a map never change
		if entries.KeyType, err = e.fit(nil, given.KeyType(), path+".key"); err != nil {
			return nil, err
		}
	}
	entries.ValueType, err = e.fit(entries.ValueType, given.ItemType(), path+".value")
	return &entries, err
}

func (e *evolver) widen(have iceberg.Type, given arrow.DataType) iceberg.Type {
	wanted, err := e.primitive(given)
	if err != nil {
		return have
	}
	from, wasDecimal := have.(iceberg.DecimalType)
	if to, ok := wanted.(iceberg.DecimalType); ok && wasDecimal && to.Scale() < from.Scale() { // the digits before the point count
		wanted = iceberg.DecimalTypeOf(min(maxPrecision, to.Precision()-to.Scale()+from.Scale()), from.Scale())
	}
	if widens(have, wanted, e.formatVersion) {
		return wanted
	}
	return have
}

// start returns the type of a new column. A nested one has no types within it yet.
func (e *evolver) start(given arrow.DataType) (iceberg.Type, error) {
	switch given.(type) {
	case *arrow.StructType:
		return &iceberg.StructType{}, nil
	case *arrow.MapType:
		return &iceberg.MapType{KeyID: e.newID(), ValueID: e.newID()}, nil
	case arrow.ListLikeType:
		return &iceberg.ListType{ElementID: e.newID()}, nil
	}
	return e.primitive(given)
}

const maxPrecision = 38

// primitive returns the narrowest type that holds every value of given, or the widest of its kind.
func (e *evolver) primitive(given arrow.DataType) (iceberg.Type, error) {
	switch given := given.(type) {
	case *arrow.NullType:
		if e.formatVersion < 3 {
			return nil, invalid("has Arrow's null type, which does not say what it is to hold")
		}
	case *arrow.Uint32Type:
		return iceberg.Int64Type{}, nil
	case *arrow.StringViewType:
		return iceberg.StringType{}, nil
	case *arrow.BinaryViewType:
		return iceberg.BinaryType{}, nil
	case *arrow.Date64Type:
		return iceberg.DateType{}, nil
	case *arrow.Time32Type, *arrow.Time64Type:
		return iceberg.TimeType{}, nil
	case *arrow.TimestampType:
		return e.timestamp(given), nil
	case arrow.DecimalType:
		if given.GetScale() < 0 || given.GetScale() > min(maxPrecision, given.GetPrecision()) {
			return nil, invalid("has the type %s, whose scale no decimal of Iceberg has", given)
		}
		return iceberg.DecimalTypeOf(min(maxPrecision, int(given.GetPrecision())), int(given.GetScale())), nil
	}
	t, err := table.ArrowTypeToIceberg(given, false)
	if err != nil {
		return nil, invalid("has the type %s, which Iceberg lacks", given)
	}
	return t, nil
}

func (e *evolver) timestamp(given *arrow.TimestampType) iceberg.Type {
	switch nanoseconds := given.Unit == arrow.Nanosecond && e.formatVersion >= 3; {
	case nanoseconds && given.TimeZone != "":
		return iceberg.TimestampTzNsType{}
	case nanoseconds:
		return iceberg.TimestampNsType{}
	case given.TimeZone != "":
		return iceberg.TimestampTzType{}
	}
	return iceberg.TimestampType{}
}

func decoded(t arrow.DataType) arrow.DataType {
	switch t := t.(type) {
	case *arrow.DictionaryType:
		return decoded(t.ValueType)
	case *arrow.RunEndEncodedType:
		return decoded(t.Encoded())
	}
	return t
}
