package parquet

import (
	"fmt"
	"slices"

	"github.com/lakedial/lakedial/internal/read/column"
)

// loaded is some whole rows of a leaf. def and rep are empty if the leaf has no such levels.
type loaded struct {
	rows     int
	def, rep []int16
	values   column.Values
}

// slots reads from the levels where n, which is the leaf or holds it, is null. It must have as many slots as its parent expects.
func (d *loaded) slots(f *column.Field, n *node, expected int) (column.Slots, error) {
	if len(d.rep) == 0 && d.rows == expected && (n.def == 0 || d.values.N == d.rows) {
		return column.Slots{N: expected}, nil
	}
	s := column.NewSlots(len(d.def))
	if len(d.rep) == 0 && !f.Required {
		valid := 0
		for i, def := range d.def {
			bit := byte(uint16(n.def-1-def) >> 15) //nolint:gosec // def >= n.def, with no branch to mispredict
			s.Valid[i>>3] |= bit << (i & 7)
			valid += int(bit)
		}
		s.N, s.Nulls = len(d.def), len(d.def)-valid
	} else {
		for i, def := range d.def {
			if def < n.slot || len(d.rep) > 0 && d.rep[i] > n.rep {
				continue
			}
			if f.Required && def < n.def && def >= n.parent {
				return s, f.NullError()
			}
			s.Append(def >= n.def)
		}
	}
	if s.N != expected {
		return s, fmt.Errorf("column %s has %d entries where it should have %d", f.Path, s.N, expected)
	}
	return s, nil
}

// offsets reads from the levels how many entries each slot of a list or a map has. slots has checked their number.
func (d *loaded) offsets(n *node, slots int) []int32 {
	offsets, count := make([]int32, 0, slots+1), int32(0)
	for i, def := range d.def {
		if d.rep[i] <= n.rep && def >= n.slot {
			offsets = append(offsets, count)
		}
		if d.rep[i] <= n.rep+1 && def > n.def {
			count++
		}
	}
	return append(offsets, count)
}

// keep drops, in place, the rows that are outside the runs. The first row that is loaded is base in them.
func (d *loaded) keep(runs []column.Run, base int, maxDef int16, scratch []column.Run) []column.Run {
	rows := column.Count(runs)
	if rows == d.rows {
		return scratch
	}
	if len(d.rep) == 0 && d.values.N == d.rows && base == 0 { // rows, levels and values are one to one, and the levels are all alike
		d.rows, d.def = rows, d.def[:min(rows, len(d.def))]
		d.values.Keep(runs)
		return scratch
	}
	ofValues, kept := slices.Grow(scratch[:0], len(runs)), 0
	at := cursor{loaded: d, maxDef: maxDef, dense: len(d.def) == 0 || len(d.def) == d.values.N}
	for _, r := range runs {
		at.advance(r.Start - base)
		level, value := at.level, at.value
		at.advance(r.End - base)
		if at.value > value {
			ofValues = append(ofValues, column.Run{Start: value, End: at.value})
		}
		if len(d.def) > 0 {
			copy(d.def[kept:], d.def[level:at.level])
		}
		if len(d.rep) > 0 {
			copy(d.rep[kept:], d.rep[level:at.level])
		}
		kept += at.level - level
	}
	d.rows, d.def, d.rep = rows, d.def[:min(kept, len(d.def))], d.rep[:min(kept, len(d.rep))]
	d.values.Keep(ofValues)
	return ofValues
}

// cursor is at the start of a row.
type cursor struct {
	*loaded
	maxDef            int16
	dense             bool // every level has a value
	row, level, value int
}

func (c *cursor) advance(row int) {
	from := c.level
	if len(c.rep) == 0 {
		c.level = row
	} else {
		levels, _ := levelsOfRows(c.rep[from:], row-c.row)
		c.level += levels
	}
	if c.row = row; c.dense {
		c.value = c.level
	} else {
		c.value += countDefined(c.def[from:c.level], c.maxDef)
	}
}

// levelsOfRows returns how many levels come before the start of the row after the next rows, and how many rows start in them.
func levelsOfRows(rep []int16, rows int) (levels, started int) {
	for i, r := range rep {
		if r != 0 {
			continue
		}
		if started == rows {
			return i, started
		}
		started++
	}
	return len(rep), started
}

func countDefined(def []int16, maxDef int16) (n int) {
	for _, d := range def {
		if d == maxDef {
			n++
		}
	}
	return n
}
