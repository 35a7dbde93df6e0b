package shred

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/lakedial/lakedial/internal/read/column"
)

// Rows are rows as Parquet has them before they are encoded.
type Rows struct {
	n       int
	columns []chunk
	// Keys is empty, or has for each row the bytes by which it is sorted. Whoever appends a row appends its key.
	Keys column.Values
}

// chunk is a leaf's share of some rows. It has no levels of a kind whose highest is 0.
type chunk struct {
	leaf     *Leaf
	def, rep []int16
	column.Values
}

// NewRows returns none.
func (l *Layout) NewRows() *Rows {
	r := &Rows{columns: make([]chunk, len(l.Leaves)), Keys: column.NewValues(0, 0, 0)}
	for i, leaf := range l.Leaves {
		r.columns[i] = chunk{leaf: leaf, Values: column.NewValues(leaf.width, 0, 0)}
	}
	return r
}

// RowsOf takes the values of each leaf of a layout that has only required primitives.
func (l *Layout) RowsOf(values ...column.Values) *Rows {
	r := &Rows{n: values[0].N, columns: make([]chunk, len(l.Leaves))}
	for i, leaf := range l.Leaves {
		r.columns[i] = chunk{leaf: leaf, Values: values[i]}
	}
	return r
}

// Len is the number of rows.
func (r *Rows) Len() int { return r.n }

// Size is how many bytes the levels and values take.
func (r *Rows) Size() (size int) {
	for i := range r.columns {
		size += r.columns[i].size()
	}
	return size
}

func (c *chunk) size() int {
	return 2*(len(c.def)+len(c.rep)) + len(content(&c.Values)) + 4*len(c.Offsets)
}

// content is the bytes of all the values. Those that were cut from others do not start at the start of Data.
func content(v *column.Values) []byte {
	if v.Width > 0 {
		return v.Data
	}
	return v.Data[v.Offsets[0]:v.Offsets[v.N]]
}

// Memory is how many bytes r holds, with the room that it has for more.
func (r *Rows) Memory() int {
	const perChunk = 128
	size := cap(r.Keys.Data) + 4*cap(r.Keys.Offsets)
	for i := range r.columns {
		c := &r.columns[i]
		size += perChunk + 2*(cap(c.def)+cap(c.rep)) + cap(c.Data) + 4*cap(c.Offsets)
	}
	return size
}

// Cut takes the first n rows away, without their keys. Both parts share one memory, so neither may be appended to.
func (r *Rows) Cut(n int) *Rows {
	head := &Rows{n: n, columns: make([]chunk, len(r.columns))}
	for i := range r.columns {
		head.columns[i] = r.columns[i].cut(n, r.n)
	}
	r.n -= n
	return head
}

// cut takes away the first n of its rows.
func (c *chunk) cut(n, rows int) chunk {
	head, levels, values := *c, len(c.def), c.N
	if n < rows {
		levels, values = c.advance(0, n)
	}
	if c.leaf.def > 0 {
		head.def, c.def = c.def[:levels], c.def[levels:]
	}
	if c.leaf.rep > 0 {
		head.rep, c.rep = c.rep[:levels], c.rep[levels:]
	}
	head.N, c.N = values, c.N-values
	if c.Width > 0 {
		head.Data, c.Data = c.Data[:values*c.Width], c.Data[values*c.Width:]
	} else {
		head.Offsets, c.Offsets = c.Offsets[:values+1], c.Offsets[values:]
	}
	return head
}

// advance counts the levels and values of the n rows that start at a level.
func (c *chunk) advance(level, n int) (levels, values int) {
	if c.leaf.def == 0 {
		return n, n
	}
	levels = n
	if c.leaf.rep > 0 {
		rep := c.rep[level:]
		for levels = 0; levels < len(rep) && (n > 0 || rep[levels] != 0); levels++ {
			if rep[levels] == 0 {
				n--
			}
		}
	}
	if c.N == len(c.def) {
		return levels, levels
	}
	for _, def := range c.def[level:][:levels] {
		if def == c.leaf.def {
			values++
		}
	}
	return levels, values
}

// place is a row among several Rows.
type place struct{ part, row int32 }

// Sort returns the rows of all parts in the order of their keys. Those with equal keys stay in the order that they had.
//
//nolint:gosec // the rows are in memory
func (l *Layout) Sort(parts []*Rows) *Rows {
	var order []place
	for p, part := range parts {
		order = slices.Grow(order, part.n)
		for row := range part.n {
			order = append(order, place{int32(p), int32(row)})
		}
	}
	key := func(p place) []byte { return parts[p.part].Keys.At(int(p.row)) }
	slices.SortFunc(order, func(a, b place) int {
		if c := bytes.Compare(key(a), key(b)); c != 0 {
			return c
		}
		return cmp.Or(cmp.Compare(a.part, b.part), cmp.Compare(a.row, b.row))
	})
	sorted := l.NewRows()
	sorted.n = len(order)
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
func (c *chunk) take(parts []*Rows, column int, order []place) {
	starts := make([][]start, len(parts))
	levels, reps, size, offsets := 0, 0, 0, 0
	for p, part := range parts {
		from := &part.columns[column]
		levels, reps, size, offsets = levels+len(from.def), reps+len(from.rep), size+len(from.Data), offsets+len(from.Offsets)
		starts[p] = make([]start, part.n+1)
		for row, at := range starts[p][:part.n] {
			levels, values := from.advance(int(at.level), 1)
			starts[p][row+1] = start{at.level + int32(levels), at.value + int32(values)}
		}
	}
	c.def, c.rep = slices.Grow(c.def, levels), slices.Grow(c.rep, reps)
	c.Data, c.Offsets = slices.Grow(c.Data, size), slices.Grow(c.Offsets, offsets)
	for _, p := range order {
		from, first, end := &parts[p.part].columns[column], starts[p.part][p.row], starts[p.part][p.row+1]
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
