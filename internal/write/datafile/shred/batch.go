package shred

import (
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/lakedial/lakedial/internal/format/predicate"
	"github.com/lakedial/lakedial/internal/read/column"
)

// Batch is a record batch in the types of a layout. It is valid as long as the record batch is.
type Batch struct{ columns []source }

// source is the array of a node. Its entry i is at offset+i in the buffers, which for a struct is the entry of its children.
type source struct {
	*node
	offset   int
	valid    []byte // nil if none is null
	width    int
	boolean  bool
	data     []byte
	offsets  []int32
	children []source
	present  []int32 // room for the rows that are not null
}

// Bind refuses a batch whose types are not the layout's.
func (l *Layout) Bind(batch arrow.RecordBatch) (*Batch, error) {
	if batch.NumRows() > math.MaxInt32 {
		return nil, fmt.Errorf("a batch has %d rows, and may have at most %d", batch.NumRows(), math.MaxInt32)
	}
	arrays := make([]arrow.ArrayData, batch.NumCols())
	for i := range arrays {
		arrays[i] = batch.Column(i).Data()
	}
	return l.BindArrays(arrays)
}

// BindArrays is Bind for a batch's columns.
func (l *Layout) BindArrays(arrays []arrow.ArrayData) (*Batch, error) {
	columns, err := bindChildren(l.root, arrays, 0)
	return &Batch{columns}, err
}

func bindChildren(n *node, arrays []arrow.ArrayData, offset int) (_ []source, err error) {
	if len(arrays) != len(n.children) {
		return nil, fmt.Errorf("the rows have %d fields in %q, and the schema has %d", len(arrays), n.Path, len(n.children))
	}
	children := make([]source, len(arrays))
	for i, data := range arrays {
		if children[i], err = bind(n.children[i], data, offset); err != nil {
			return nil, err
		}
	}
	return children, nil
}

func bind(n *node, data arrow.ArrayData, offset int) (s source, err error) {
	given, want := column.Storage(data.DataType()), column.Storage(n.Arrow)
	if given.ID() != want.ID() || n.form == primitive && !arrow.TypeEqual(given, want) {
		return s, fmt.Errorf("the rows have %s for the column %s, whose type is %s", data.DataType(), n.Path, n.Type)
	}
	s = source{node: n, offset: offset + data.Offset(), width: column.Width(want), boolean: want.ID() == arrow.BOOL}
	buffer := func(i int) []byte {
		if i >= len(data.Buffers()) || data.Buffers()[i] == nil {
			return nil
		}
		return data.Buffers()[i].Bytes()
	}
	if data.NullN() != 0 && len(buffer(0)) > 0 {
		s.valid = buffer(0)
	}
	switch want.ID() {
	case arrow.NULL:
		s.valid = make([]byte, (s.offset+data.Len()+7)/8)
	case arrow.STRUCT:
		s.children, err = bindChildren(n, data.Children(), 0)
	case arrow.LIST:
		s.offsets = arrow.GetData[int32](buffer(1))
		s.children, err = bindChildren(n, data.Children(), 0)
	case arrow.MAP:
		entries := data.Children()[0]
		s.offsets = arrow.GetData[int32](buffer(1))
		s.children, err = bindChildren(n, entries.Children(), entries.Offset())
	case arrow.STRING, arrow.BINARY:
		s.offsets, s.data = arrow.GetData[int32](buffer(1)), buffer(2)
	default:
		s.data = buffer(1)
	}
	return s, err
}

func (s *source) isNull(at int) bool { return s.valid != nil && bitutil.BitIsNotSet(s.valid, at) }

var booleans = []byte{0, 1}

// value is that of a primitive, with a byte for a boolean.
func (s *source) value(at int) []byte {
	switch {
	case s.boolean:
		return booleans[s.data[at>>3]>>(at&7)&1:][:1]
	case s.width == 0:
		return s.data[s.offsets[at]:s.offsets[at+1]]
	}
	return s.data[at*s.width:][:s.width]
}

// Size is about how many bytes some rows take once they are appended.
func (b *Batch) Size(start, end int) int { return sizeOf(b.columns, start, end) }

func sizeOf(sources []source, start, end int) (size int) {
	for i := 0; i < len(sources) && start < end; i++ {
		s := &sources[i]
		from, to := s.offset+start, s.offset+end
		size += (to - from) * (s.width + 2)
		if s.offsets != nil {
			from, to = int(s.offsets[from]), int(s.offsets[to])
		}
		if s.form == primitive && s.offsets != nil {
			size += to - from + 4*(end-start)
		}
		size += sizeOf(s.children, from, to)
	}
	return size
}

// Scalars reads one primitive field, row by row.
type Scalars struct {
	path []*source // from the table's column down
	kind predicate.Kind
}

// Scalars takes a field outside of lists and maps. Of any other it returns one that cannot be read.
func (b *Batch) Scalars(fieldID int) Scalars {
	path := find(b.columns, fieldID)
	if path == nil {
		return Scalars{}
	}
	return Scalars{path, predicate.KindOf(path[len(path)-1].Type)}
}

func find(sources []source, fieldID int) []*source {
	for i := range sources {
		s := &sources[i]
		if s.ID == fieldID && len(s.children) == 0 {
			return []*source{s}
		}
		if s.form != group {
			continue
		}
		if below := find(s.children, fieldID); below != nil {
			return slices.Insert(below, 0, s)
		}
	}
	return nil
}

// At reports false for a null, which a field is wherever a struct above it is. The value may share the batch's memory.
func (s Scalars) At(row int) (predicate.Value, bool) {
	for _, step := range s.path {
		if row += step.offset; step.isNull(row) {
			return predicate.Value{}, false
		}
	}
	return column.Scalar(s.kind, s.path[len(s.path)-1].value(row)), true
}
