package parquet

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/lakedial/lakedial/internal/base/limit"
)

var errDelta = errors.New("a page's delta encoding is damaged")

// screenDelta checks the counts of a delta-encoded page, for which arrow-go allocates before it reads a value.
func screenDelta(h header, n *node, content []byte, most limit.Size) error {
	switch h.encoding {
	case parquet.Encodings.DeltaBinaryPacked, parquet.Encodings.DeltaLengthByteArray, parquet.Encodings.DeltaByteArray:
	default:
		return nil
	}
	c := compact{rest: content}
	if h.kind == file.PageTypeDataPage {
		skipLevels(&c, h.repEncoding, n.rep, h.levels)
		skipLevels(&c, h.defEncoding, n.def, h.levels)
	} else {
		c.take(uint64(h.defBytes) + uint64(h.repBytes)) //nolint:gosec // not negative
	}
	if len(c.rest) == 0 { // all are null, or arrow-go will say what is wrong
		return nil
	}
	block, miniblocks, values := deltaHeader(&c)
	if h.encoding == parquet.Encodings.DeltaByteArray { // the lengths of suffixes follow those of prefixes
		for done := uint64(1); done < values && !c.broken; {
			c.unsigned() // the least delta
			for _, width := range c.take(miniblocks) {
				if done < values {
					c.take(block / miniblocks * uint64(width) / 8)
					done += block / miniblocks
				}
			}
		}
		deltaHeader(&c)
	}
	if c.broken {
		return errDelta
	}
	return most.Check(8 * int64(h.levels))
}

func deltaHeader(c *compact) (block, miniblocks, values uint64) {
	const largestBlock = 1 << 20 // writers use 128 to 2,048
	block, miniblocks, values = c.unsigned(), c.unsigned(), c.unsigned()
	c.unsigned() // the first value
	if block > largestBlock || miniblocks == 0 || miniblocks > block {
		c.fail()
	}
	return block, miniblocks, values
}

func skipLevels(c *compact, encoding parquet.Encoding, highest int16, levels int32) {
	switch {
	case highest == 0:
	case encoding == parquet.Encodings.BitPacked:
		c.take((uint64(levels)*uint64(bits.Len16(uint16(highest))) + 7) / 8) //nolint:gosec // not negative
	default:
		if length := c.take(4); length != nil {
			c.take(uint64(binary.LittleEndian.Uint32(length)))
		}
	}
}

// fixedDeltaDecoder reads values of a fixed length that are encoded by their prefixes, as Java writes them for Parquet's second version.
// arrow-go knows that encoding only for values of any length.
type fixedDeltaDecoder struct {
	*bytesDecoder[parquet.ByteArray]
	width int
}

func newFixedDeltaDecoder(n *node, p *pages, room int) decoder {
	varying := schema.NewColumn(schema.NewByteArrayNode(n.Name, n.source.RepetitionType(), -1), n.def, n.rep)
	return fixedDeltaDecoder{newDecoder(varying, p, room).(*bytesDecoder[parquet.ByteArray]), n.source.TypeLength()}
}

func (d fixedDeltaDecoder) decode(n int, def, rep []int16) (levels, values int, err error) {
	levels, values, err = d.bytesDecoder.decode(n, def, rep)
	if err == nil && slices.ContainsFunc(d.values[:values], func(v parquet.ByteArray) bool { return len(v) != d.width }) {
		err = errDelta
	}
	return levels, values, err
}
