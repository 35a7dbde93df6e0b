package shred

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/lakedial/lakedial/internal/read/column"
)

// place is a row among several Rows. It has the start of its key, which settles most comparisons with no look at the rest.
type place struct {
	high, low uint64
	part, row int32
}

const headSize = 16

// Sort returns the rows of all parts in the order of their keys, of which none may be a prefix of another.
// Those with equal keys stay in the order that they had.
func (l *Layout) Sort(parts []*Rows) *Rows {
	sorted, keyBytes, longest := l.NewRows(), 0, 0
	for _, part := range parts {
		sorted.n, keyBytes = sorted.n+part.n, keyBytes+len(content(&part.Keys))
	}
	order := make([]place, 0, sorted.n)
	for p, part := range parts {
		for row := range part.n {
			var head [headSize]byte
			key := part.Keys.At(row)
			copy(head[:], key)
			longest = max(longest, len(key))
			order = append(order, place{binary.BigEndian.Uint64(head[:]), binary.BigEndian.Uint64(head[8:]), int32(p), int32(row)})
		}
	}
	key := func(p place) []byte { return parts[p.part].Keys.At(int(p.row)) }
	slices.SortFunc(order, func(a, b place) int {
		switch {
		case a.high != b.high:
			return cmp.Compare(a.high, b.high)
		case a.low != b.low:
			return cmp.Compare(a.low, b.low)
		case longest > headSize && !bytes.Equal(key(a), key(b)):
			return bytes.Compare(key(a), key(b))
		}
		return cmp.Or(cmp.Compare(a.part, b.part), cmp.Compare(a.row, b.row))
	})
	sorted.Keys = column.NewValues(0, sorted.n, keyBytes)
	for _, p := range order {
		sorted.Keys.Append(key(p))
	}
	for i := range sorted.columns {
		sorted.columns[i].take(parts, i, order)
	}
	return sorted
}

// start is where a row begins in a chunk.
type start struct{ level, value int32 }

// take fills an empty chunk with the rows of one column of the parts.
//
//nolint:gosec // the rows are in memory
func (c *chunk) take(parts []*Rows, leaf int, order []place) {
	starts := make([][]start, len(parts))
	levels, reps, size, offsets := 0, 0, 0, 0
	for p, part := range parts {
		from := &part.columns[leaf]
		levels, reps, size, offsets = levels+len(from.def), reps+len(from.rep), size+len(content(&from.Values)), offsets+len(from.Offsets)
		starts[p] = make([]start, part.n+1)
		for row, at := range starts[p][:part.n] {
			levels, values := from.advance(int(at.level), 1)
			starts[p][row+1] = start{at.level + int32(levels), at.value + int32(values)}
		}
	}
	c.def, c.rep = slices.Grow(c.def, levels), slices.Grow(c.rep, reps)
	c.Data, c.Offsets = slices.Grow(c.Data, size), slices.Grow(c.Offsets, offsets)
	for _, p := range order {
		from, first, end := &parts[p.part].columns[leaf], starts[p.part][p.row], starts[p.part][p.row+1]
		if c.leaf.def > 0 {
			c.def = append(c.def, from.def[first.level:end.level]...)
		}
		if c.leaf.rep > 0 {
			c.rep = append(c.rep, from.rep[first.level:end.level]...)
		}
		for value := first.value; value < end.value; value++ {
			c.Append(from.At(int(value)))
		}
	}
}
