package conform

import (
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/read/column"
)

// converter gathers entries of an array into one of a field's type. It does not change entries.
type converter func(given arrow.Array, entries []int) (arrow.ArrayData, error)

// These stand among entries for one that the array does not have.
const (
	null   = -1
	hidden = -2 // its parent is null
)

// member is a field of a struct, and its place among those that were given, or -1.
type member struct {
	field   *column.Field
	place   int
	convert converter
}

type planner struct{ schema *iceberg.Schema }

func (p planner) members(given []arrow.Field, parent *column.Field) ([]member, error) {
	prefix := parent.Path
	if prefix != "" {
		prefix += "."
	}
	places := make(map[string]int, len(given))
	for i, g := range given {
		if _, twice := places[g.Name]; twice {
			return nil, fmt.Errorf("the batch has the column %s twice", prefix+g.Name)
		}
		places[g.Name] = i
	}
	members := make([]member, len(parent.Children))
	for i, f := range parent.Children {
		members[i] = member{field: f, place: -1}
		if place, found := places[f.Name]; found {
			members[i].place = place
			delete(places, f.Name)
		}
	}
	for _, g := range given {
		if _, left := places[g.Name]; left {
			return nil, fmt.Errorf("the batch has a column %s, and the table has none of that name", prefix+g.Name)
		}
	}
	for i := range members {
		var err error
		if m := &members[i]; m.place < 0 {
			m.convert, err = absent(m.field)
		} else {
			m.convert, err = p.field(given[m.place], m.field)
		}
		if err != nil {
			return nil, err
		}
	}
	return members, nil
}

func absent(f *column.Field) (converter, error) {
	if f.Required && f.WriteDefault == nil {
		return nil, fmt.Errorf("the column %s is required and has no default, and the batch lacks it", f.Path)
	}
	constant, err := new(column.Request).Absent(f)
	return func(_ arrow.Array, entries []int) (arrow.ArrayData, error) {
		own := *constant // it keeps the array that it builds
		return own.Array(len(entries))
	}, err
}

// field refuses an id that is not the table's, as in rows read from another table, since its name and its id would mean two columns.
func (p planner) field(given arrow.Field, f *column.Field) (converter, error) {
	if id, found := givenID(given); found && id != f.ID && f.ID != column.VariantPart(f.Name) {
		name, _ := p.schema.FindColumnName(id)
		return nil, fmt.Errorf("the batch's column %s has the field id %d, which in the table is %q; "+
			"give the columns no ids, or the table's", f.Path, id, name)
	}
	return p.converter(given.Type, f)
}

func (p planner) converter(given arrow.DataType, f *column.Field) (converter, error) {
	switch t := given.(type) {
	case *arrow.NullType:
		return allNull(f), nil
	case *arrow.DictionaryType:
		values, err := p.converter(t.ValueType, f)
		return func(given arrow.Array, entries []int) (arrow.ArrayData, error) {
			d := given.(*array.Dictionary)
			return values(d.Dictionary(), redirect(withNulls(d, entries), d.GetValueIndex))
		}, err
	case *arrow.RunEndEncodedType:
		values, err := p.converter(t.Encoded(), f)
		return func(given arrow.Array, entries []int) (arrow.ArrayData, error) {
			runs := given.(*array.RunEndEncoded)
			return values(runs.Values(), redirect(entries, runs.GetPhysicalIndex))
		}, err
	case arrow.ExtensionType:
		return p.extension(t, f)
	}
	switch f.Type.(type) {
	case *iceberg.StructType, iceberg.VariantType:
		if t, ok := given.(*arrow.StructType); ok {
			return p.structure(t, f)
		}
	case *iceberg.MapType:
		if t, ok := given.(*arrow.MapType); ok {
			return p.repeated(f, t.KeyField(), t.ItemField())
		}
	case *iceberg.ListType:
		if t, ok := given.(arrow.ListLikeType); ok && given.ID() != arrow.MAP {
			return p.repeated(f, t.ElemField())
		}
	default:
		return primitive(given, f)
	}
	return nil, mismatch(given, f, "")
}

func mismatch(given arrow.DataType, f *column.Field, advice string) error {
	return fmt.Errorf("the column %s has the type %s, and the batch has %s for it%s", f.Path, f.Type, given, advice)
}

func (p planner) extension(t arrow.ExtensionType, f *column.Field) (converter, error) {
	storage, shredded := t.StorageType(), false
	switch t := t.(type) {
	case *extensions.Bool8Type:
		if f.Arrow.ID() == arrow.BOOL {
			return gathering(f, fromBool8), nil
		}
		return nil, mismatch(t, f, "")
	case *extensions.VariantType:
		if t.TypedValue().Type != nil {
			storage, shredded = extensions.NewDefaultVariantType().StorageType(), true
		}
	}
	if _, isSpatial := f.Type.(interface{ CRS() string }); isSpatial {
		if meant, err := table.ArrowTypeToIceberg(t, false); err == nil && !sameSystem(meant, f.Type) {
			return nil, mismatch(t, f, ", which is "+meant.String())
		}
	}
	convert, err := p.converter(storage, f)
	return func(given arrow.Array, entries []int) (arrow.ArrayData, error) {
		if !shredded {
			return convert(given.(array.ExtensionArray).Storage(), entries)
		}
		whole, err := extensions.UnshredVariant(given.(*extensions.VariantArray), memory.NewGoAllocator())
		if err != nil {
			return nil, fmt.Errorf("the column %s: %w", f.Path, err)
		}
		return convert(whole.Storage(), entries)
	}, err
}

// sameSystem compares a spatial type with what iceberg-go makes of its Arrow type, since that has one spelling for each system.
func sameSystem(meant, want iceberg.Type) bool {
	t, err := table.TypeToArrowType(want, false, false)
	if err != nil { // the system is defined in the table's properties, which are not known here
		return true
	}
	want, err = table.ArrowTypeToIceberg(t, false)
	return err != nil || want.Equals(meant)
}

// withNulls returns entries with null in place of each that is.
func withNulls(given arrow.Array, entries []int) []int {
	if given.NullN() == 0 {
		return entries
	}
	return redirect(entries, func(entry int) int {
		if given.IsNull(entry) {
			return null
		}
		return entry
	})
}

func redirect(entries []int, to func(int) int) []int {
	moved := slices.Clone(entries)
	for i, entry := range moved {
		if entry >= 0 {
			moved[i] = to(entry)
		}
	}
	return moved
}

// slotsOf looks at the entries, since Arrow lets a column that is not nullable hold nulls.
func slotsOf(f *column.Field, entries []int) (column.Slots, error) {
	slots := column.NewSlots(len(entries))
	for _, entry := range entries {
		if entry == null && f.Required {
			return slots, fmt.Errorf("the column %s is required, and the batch has a null in it", f.Path)
		}
		slots.Append(entry >= 0)
	}
	return slots, nil
}

func allNull(f *column.Field) converter {
	return func(_ arrow.Array, entries []int) (arrow.ArrayData, error) {
		if _, err := slotsOf(f, redirect(entries, func(int) int { return null })); err != nil {
			return nil, err
		}
		return column.Null(f).Array(len(entries))
	}
}

func (p planner) structure(t *arrow.StructType, f *column.Field) (converter, error) {
	members, err := p.members(t.Fields(), f)
	return func(given arrow.Array, entries []int) (arrow.ArrayData, error) {
		entries = withNulls(given, entries)
		slots, err := slotsOf(f, entries)
		if err != nil {
			return nil, err
		}
		within := slices.Clone(entries)
		for i, entry := range within {
			if entry == null {
				within[i] = hidden
			}
		}
		children := make([]arrow.ArrayData, len(members))
		for i, m := range members {
			var child arrow.Array
			if m.place >= 0 {
				child = given.(*array.Struct).Field(m.place)
			}
			if children[i], err = m.convert(child, within); err != nil {
				return nil, err
			}
		}
		return f.Struct(slots, children)
	}, err
}

// repeated is for a list, whose one part is its element, and for a map.
func (p planner) repeated(f *column.Field, parts ...arrow.Field) (_ converter, err error) {
	converters := make([]converter, len(parts))
	for i, part := range parts {
		if converters[i], err = p.field(part, f.Children[i]); err != nil {
			return nil, err
		}
	}
	return func(given arrow.Array, entries []int) (arrow.ArrayData, error) {
		entries = withNulls(given, entries)
		slots, err := slotsOf(f, entries)
		if err != nil {
			return nil, err
		}
		lists := given.(array.ListLike)
		offsets, within, err := elementsOf(lists, entries)
		if err != nil {
			return nil, fmt.Errorf("the column %s: %w", f.Path, err)
		}
		arrays := []arrow.Array{lists.ListValues()}
		if m, isMap := given.(*array.Map); isMap {
			arrays = []arrow.Array{m.Keys(), m.Items()}
		}
		children := make([]arrow.ArrayData, len(arrays))
		for i, convert := range converters {
			if children[i], err = convert(arrays[i], within); err != nil {
				return nil, err
			}
		}
		return f.List(slots, offsets, children)
	}, nil
}

func elementsOf(lists array.ListLike, entries []int) (offsets []int32, elements []int, _ error) {
	offsets = make([]int32, len(entries)+1)
	for i, entry := range entries {
		var start, end int64
		if entry >= 0 {
			start, end = lists.ValueOffsets(entry)
		}
		if int64(len(elements))+end-start > math.MaxInt32 {
			return nil, nil, ErrTooLarge
		}
		for element := start; element < end; element++ {
			elements = append(elements, int(element))
		}
		offsets[i+1] = int32(len(elements)) //nolint:gosec // checked above
	}
	return offsets, elements, nil
}
