package shred

import (
	"hash/crc32"
	"math"
	"math/bits"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// dictionaryPays judges a column as Java does, by whether a dictionary and its indexes are smaller than the first page's plain values.
// It counts the distinct ones by the bits that their hashes leave unset, at a small part of the cost of building the dictionary.
func dictionaryPays(parts []*Rows, column int) bool {
	const sample, few, slotBits = 20000, 8, 16
	var seen [1 << slotBits / 64]uint64
	values, size, set := 0, 0, 0
	for _, part := range parts {
		c := &part.columns[column]
		for i := 0; i < c.N && values < sample; i++ {
			v := c.At(i)
			slot := crc32.Checksum(v, castagnoli) * 0x9e3779b1 >> (32 - slotBits)
			set += int(^seen[slot/64] >> (slot % 64) & 1)
			seen[slot/64] |= 1 << (slot % 64)
			values, size = values+1, size+len(v)
		}
	}
	if values < few {
		return false
	}
	distinct := -(1 << slotBits) * math.Log1p(-float64(set)/(1<<slotBits))
	width := float64(size) / float64(values)
	if parts[0].columns[column].Width == 0 {
		width += 4
	}
	indexWidth := float64(bits.Len(uint(distinct))) / 8
	return distinct*width+float64(values)*indexWidth < 0.9*float64(values)*width
}
