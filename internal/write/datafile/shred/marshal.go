package shred

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakedial/lakedial/internal/read/column"
)

// The marshalled form lives only as long as the process, so it is each buffer as it is in memory, after its length, and padded to a word.
const word = 8

// Marshal appends the rows.
func (r *Rows) Marshal(to []byte) []byte {
	put := func(buffer []byte) {
		to = append(binary.NativeEndian.AppendUint64(to, uint64(len(buffer))), buffer...)
		to = append(to, make([]byte, -len(buffer)&(word-1))...)
	}
	put(arrow.GetBytes([]int64{int64(r.n)}))
	put(content(&r.Keys))
	put(arrow.GetBytes(r.Keys.Offsets))
	for i := range r.columns {
		c := &r.columns[i]
		put(arrow.GetBytes(c.def))
		put(arrow.GetBytes(c.rep))
		put(content(&c.Values))
		put(arrow.GetBytes(c.Offsets))
	}
	return to
}

// Unmarshal returns rows that share from.
func (l *Layout) Unmarshal(from []byte) *Rows {
	next := func() []byte {
		size := int(binary.NativeEndian.Uint64(from)) //nolint:gosec // it was a length
		buffer := from[word:][:size:size]
		from = from[word+size+(-size&(word-1)):]
		return buffer
	}
	values := func(width int) column.Values {
		v := column.Values{Width: width, Data: next(), Offsets: arrow.GetData[int32](next())}
		if v.N = len(v.Offsets) - 1; width > 0 {
			v.N = len(v.Data) / width
		}
		for i := len(v.Offsets) - 1; i >= 0; i-- { // they may have been cut from others
			v.Offsets[i] -= v.Offsets[0]
		}
		return v
	}
	r := &Rows{n: int(arrow.GetData[int64](next())[0]), Keys: values(0), columns: make([]chunk, len(l.Leaves))}
	for i, leaf := range l.Leaves {
		r.columns[i] = chunk{leaf: leaf, def: arrow.GetData[int16](next()), rep: arrow.GetData[int16](next()), Values: values(leaf.width)}
	}
	return r
}
