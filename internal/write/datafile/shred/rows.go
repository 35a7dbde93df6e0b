package shred

import (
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
	r := &Rows{n: values[0].N, Keys: column.NewValues(0, 0, 0), columns: make([]chunk, len(l.Leaves))}
	for i, leaf := range l.Leaves {
		r.columns[i] = chunk{leaf: leaf, Values: values[i]}
	}
	return r
}

// Len is the number of rows.
func (r *Rows) Len() int { return r.n }

// Size is how many bytes the levels, values and keys take.
func (r *Rows) Size() int {
	size := len(content(&r.Keys)) + 4*r.Keys.N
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

// perChunk is about the size of a chunk itself.
const perChunk = 128

// Overhead is the memory of Rows that has no rows.
func (l *Layout) Overhead() int { return perChunk * len(l.Leaves) }

// Memory is how many bytes r holds, with the room that it has for more.
func (r *Rows) Memory() int {
	size := perChunk*len(r.columns) + cap(r.Keys.Data) + 4*cap(r.Keys.Offsets)
	for i := range r.columns {
		c := &r.columns[i]
		size += 2*(cap(c.def)+cap(c.rep)) + cap(c.Data) + 4*cap(c.Offsets)
	}
	return size
}

// Cut takes the first n rows away. Both parts share one memory, so neither may be appended to.
func (r *Rows) Cut(n int) *Rows {
	head := &Rows{n: n, Keys: r.Keys, columns: make([]chunk, len(r.columns))}
	for i := range r.columns {
		head.columns[i] = r.columns[i].cut(n, r.n)
	}
	if r.n -= n; r.Keys.N > 0 {
		head.Keys = cutValues(&r.Keys, n)
	}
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
	head.Values = cutValues(&c.Values, values)
	return head
}

func cutValues(v *column.Values, n int) column.Values {
	head := *v
	if head.N, v.N = n, v.N-n; v.Width > 0 {
		head.Data, v.Data = v.Data[:n*v.Width], v.Data[n*v.Width:]
	} else {
		head.Offsets, v.Offsets = v.Offsets[:n+1], v.Offsets[n:]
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
