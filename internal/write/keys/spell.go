package keys

import (
	"encoding/binary"
	"iter"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/format/predicate"
	"github.com/lakedial/lakedial/internal/read/column"
)

// A key is spelled as its columns' values, one after another. A number takes the width of its widest type, so that widening
// changes no spelling, and zero has no sign. A value whose length varies follows that length, unless it is the last.

// maxSpelling bounds the keys of a batch, or of an index, by what their offsets can address.
const maxSpelling = math.MaxInt32

func widthOf(t iceberg.Type) int {
	switch t := t.(type) {
	case iceberg.StringType, iceberg.BinaryType:
		return 0
	case iceberg.FixedType:
		return t.Len()
	case iceberg.UUIDType, iceberg.DecimalType:
		return 16
	}
	return 8
}

// spelled is the keys of some rows.
type spelled struct {
	column.Values
	// keyless is true of a row with a null or a NaN in its key, which equals no other. It is nil if there is none.
	keyless []bool
	// fault refuses those rows, by the name of a column.
	fault error
}

func (s *spelled) hasKey(row int) bool { return s.keyless == nil || !s.keyless[row] }

func (s *spelled) markKeyless(row int, c *keyColumn, what string) {
	if s.keyless == nil {
		s.keyless = make([]bool, s.N)
		s.fault = invalid("the key column %s is %s, and so identifies no row", c.Name, what)
	}
	s.keyless[row] = true
}

// spell takes a batch of the layout's schema. The result may share its memory.
func (l *layout) spell(batch arrow.RecordBatch) (*spelled, error) {
	s := &spelled{Values: column.Values{N: int(batch.NumRows())}}
	if s.N == 0 {
		return s, nil
	}
	columns, size := make([]column.Values, len(l.columns)), 0
	for i := range l.columns {
		columns[i] = s.valuesOf(&l.columns[i], batch)
		size += sizeOf(&columns[i])
	}
	if len(columns) == 1 {
		s.Values = columns[0]
		return s, nil
	}
	if size+s.N*len(columns)*binary.MaxVarintLen32 > maxSpelling {
		return nil, errTooManyKeys
	}
	joined := column.NewValues(l.width, s.N, size+s.N*(len(columns)-1))
	var key []byte
	for row := range s.N {
		key = key[:0]
		for i := range columns {
			value := columns[i].At(row)
			if columns[i].Width == 0 && i < len(columns)-1 {
				key = binary.AppendUvarint(key, uint64(len(value)))
			}
			key = append(key, value...)
		}
		joined.Append(key)
	}
	s.Values = joined
	return s, nil
}

func sizeOf(v *column.Values) int {
	if v.Width > 0 {
		return v.N * v.Width
	}
	return int(v.Offsets[v.N] - v.Offsets[0])
}

func (s *spelled) valuesOf(c *keyColumn, batch arrow.RecordBatch) column.Values {
	values := batch.Column(c.path[0])
	s.markNulls(c, values)
	for _, place := range c.path[1:] {
		values = values.(*array.Struct).Field(place)
		s.markNulls(c, values)
	}
	if extension, ok := values.(array.ExtensionArray); ok {
		values = extension.Storage()
	}
	switch values := values.(type) {
	case *array.Boolean:
		return words(s.N, func(row int) int64 {
			if values.Value(row) {
				return 1
			}
			return 0
		})
	case *array.Float32:
		return s.floats(c, func(row int) float64 { return float64(values.Value(row)) })
	case *array.Float64:
		return s.floats(c, values.Value)
	}
	buffers, first := values.Data().Buffers(), values.Data().Offset()
	if c.width == 0 {
		v := column.Values{N: s.N, Offsets: arrow.GetData[int32](buffers[1].Bytes())[first:][:s.N+1]}
		if buffers[2] != nil {
			v.Data = buffers[2].Bytes()
		}
		return v
	}
	if values.DataType().(arrow.FixedWidthDataType).Bytes() < c.width {
		narrow := arrow.GetData[int32](buffers[1].Bytes())[first:]
		return words(s.N, func(row int) int64 { return int64(narrow[row]) })
	}
	return column.Values{N: s.N, Width: c.width, Data: buffers[1].Bytes()[first*c.width:][:s.N*c.width]}
}

func (s *spelled) markNulls(c *keyColumn, values arrow.Array) {
	if values.NullN() == 0 {
		return
	}
	for row := range s.N {
		if values.IsNull(row) {
			s.markKeyless(row, c, "null or absent")
		}
	}
}

func (s *spelled) floats(c *keyColumn, at func(row int) float64) column.Values {
	return words(s.N, func(row int) float64 {
		v := at(row)
		if math.IsNaN(v) {
			s.markKeyless(row, c, "NaN")
		}
		if v == 0 {
			return 0
		}
		return v
	})
}

func words[T int64 | float64](n int, at func(row int) T) column.Values {
	all := make([]T, n)
	for row := range all {
		all[row] = at(row)
	}
	return column.Values{N: n, Width: 8, Data: arrow.GetBytes(all)}
}

// split yields the part of a key's spelling that each column has.
func (l *layout) split(key []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for i, c := range l.columns {
			width := c.width
			if i == len(l.columns)-1 {
				width = len(key)
			} else if width == 0 {
				length, n := binary.Uvarint(key)
				width, key = int(length), key[n:] //nolint:gosec // it was an int
			}
			if !yield(i, key[:width]) {
				return
			}
			key = key[width:]
		}
	}
}

// value reads the column's part of a spelling.
func (c *keyColumn) value(part []byte) predicate.Value {
	if c.Kind == predicate.Bytes {
		return predicate.Value{Bytes: part}
	}
	low := binary.NativeEndian.Uint64(part)
	switch c.Kind {
	case predicate.Floating:
		return predicate.Value{Float: math.Float64frombits(low)}
	case predicate.Decimal:
		high := int64(binary.NativeEndian.Uint64(part[8:])) //nolint:gosec // restores the sign
		return predicate.Value{Decimal: decimal128.New(high, low)}
	}
	return predicate.Value{Int: int64(low)} //nolint:gosec // restores the sign
}

// respell changes a key that an older layout spelled, in place. Only a date that has become a timestamp is spelled otherwise.
func (l *layout) respell(key []byte, older *layout) error {
	for i, part := range older.split(key) {
		was, is := &older.columns[i], &l.columns[i]
		if was.Kind != is.Kind || was.width != is.width {
			return invalid("the key column %s has changed from %s to %s", is.Name, was.Type, is.Type)
		}
		if _, wasDate := was.Type.(iceberg.DateType); !wasDate {
			continue
		}
		days := binary.LittleEndian.AppendUint32(nil, uint32(was.value(part).Int)) //nolint:gosec // a date has 32 bits
		widened, fits := predicate.Decode(is.Type, days)
		if !fits {
			return invalid("the key column %s has a date that its new type, %s, cannot hold", is.Name, is.Type)
		}
		binary.NativeEndian.PutUint64(part, uint64(widened.Int)) //nolint:gosec // keeps the bits
	}
	return nil
}

// extend appends the keys of more rows.
func (s *spelled) extend(more *spelled) {
	if more.keyless != nil || s.keyless != nil {
		s.keyless = append(s.keyless, make([]bool, s.N+more.N-len(s.keyless))...)
		copy(s.keyless[s.N:], more.keyless)
	}
	for row := range more.N {
		s.Append(more.At(row))
	}
}
