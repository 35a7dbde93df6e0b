package shred

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// Append copies some rows of a batch. It refuses a null in a required field, after which r is of no use.
func (r *Rows) Append(b *Batch, rows []int32) error {
	r.n += len(rows)
	for i := range b.columns {
		s := &b.columns[i]
		if s.form == primitive && (s.valid == nil || !s.Required) {
			r.columns[s.first].appendFlat(s, rows)
			continue
		}
		for _, row := range rows {
			if err := s.put(r.columns, int(row), 0); err != nil {
				return err
			}
		}
	}
	return nil
}

// put appends the levels and values of one entry, whose parent is not null, to each leaf within it.
func (s *source) put(to []chunk, entry int, rep int16) error {
	at := s.offset + entry
	switch {
	case s.form == omitted:
	case s.isNull(at) && s.Required:
		return s.NullError()
	case s.isNull(at):
		s.putLevels(to, s.def-1, rep)
	case s.form == primitive:
		s.putLevels(to, s.def, rep)
		to[s.first].Append(s.value(at))
	case s.form == group:
		return s.putChildren(to, at, rep)
	case s.offsets[at] == s.offsets[at+1]:
		s.putLevels(to, s.def, rep)
	default:
		for element := s.offsets[at]; element < s.offsets[at+1]; element++ {
			if err := s.putChildren(to, int(element), rep); err != nil {
				return err
			}
			rep = s.rep + 1
		}
	}
	return nil
}

func (s *source) putChildren(to []chunk, entry int, rep int16) error {
	for i := range s.children {
		if err := s.children[i].put(to, entry, rep); err != nil {
			return err
		}
	}
	return nil
}

func (s *source) putLevels(to []chunk, def, rep int16) {
	for i := s.first; i < s.end; i++ {
		c := &to[i]
		if c.leaf.def > 0 {
			c.def = append(c.def, def)
		}
		if c.leaf.rep > 0 {
			c.rep = append(c.rep, rep)
		}
	}
}

// appendFlat is put for many rows of a primitive column of the table.
func (c *chunk) appendFlat(s *source, rows []int32) {
	if !s.Required {
		rows = c.appendLevels(s, rows)
	}
	c.N += len(rows)
	switch {
	case len(rows) == 0:
	case s.width == 8:
		c.Data = gather(c.Data, arrow.GetData[uint64](s.data)[s.offset:], rows, s.width)
	case s.width == 4:
		c.Data = gather(c.Data, arrow.GetData[uint32](s.data)[s.offset:], rows, s.width)
	case s.width == 0:
		offsets, size := s.offsets[s.offset:], 0
		for _, row := range rows {
			size += int(offsets[row+1] - offsets[row])
		}
		data, ends := grow(c.Data, size), grow(c.Offsets, len(rows))
		for _, row := range rows {
			data = append(data, s.data[offsets[row]:offsets[row+1]]...)
			ends = append(ends, int32(len(data))) //nolint:gosec // callers hold Rows to a limit
		}
		c.Data, c.Offsets = data, ends
	default:
		c.Data = grow(c.Data, len(rows)*s.width)
		for _, row := range rows {
			c.Data = append(c.Data, s.value(s.offset+int(row))...)
		}
	}
}

// appendLevels returns the rows that are not null.
func (c *chunk) appendLevels(s *source, rows []int32) []int32 {
	at := len(c.def)
	c.def = grow(c.def, len(rows))[:at+len(rows)]
	def := c.def[at:]
	if s.valid == nil {
		for i := range def {
			def[i] = 1
		}
		return rows
	}
	s.present = slices.Grow(s.present[:0], len(rows))[:len(rows)]
	n := 0
	for i, row := range rows {
		bit := s.offset + int(row)
		def[i], s.present[n] = int16(s.valid[bit>>3]>>(bit&7)&1), row
		n += int(def[i])
	}
	return s.present[:n]
}

func gather[T uint32 | uint64](to []byte, from []T, rows []int32, width int) []byte {
	at := len(to)
	to = grow(to, len(rows)*width)[:at+len(rows)*width]
	words := arrow.GetData[T](to[at:])
	for i, row := range rows {
		words[i] = from[row]
	}
	return to
}

// grow doubles, where append would add a quarter and so copy each value five times.
func grow[T any](s []T, n int) []T {
	if len(s)+n <= cap(s) {
		return s
	}
	return slices.Grow(s, max(n, len(s)))
}
