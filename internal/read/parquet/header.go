package parquet

import (
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
)

// header is that of a page of any type.
type header struct {
	kind             file.PageType
	size             int // of the header itself
	packed, unpacked int32
	crc              uint32
	hasCRC           bool
	levels           int32
	encoding         parquet.Encoding

	defEncoding, repEncoding parquet.Encoding // version 1

	nulls, rows, defBytes, repBytes int32 // version 2
	plain                           bool  // its values are not compressed
}

func (h *header) isData() bool {
	return h.kind == file.PageTypeDataPage || h.kind == file.PageTypeDataPageV2
}

func parseHeader(content []byte) (h header, ok bool) {
	c := compact{rest: content}
	for f := range c.fields() {
		switch f {
		case field{1, kindI32}:
			h.kind = file.PageType(c.size())
		case field{2, kindI32}:
			h.unpacked = c.size()
		case field{3, kindI32}:
			h.packed = c.size()
		case field{4, kindI32}:
			h.crc, h.hasCRC = uint32(c.int()), true //nolint:gosec // Thrift has only signed numbers
		case field{5, kindStruct}, field{7, kindStruct}: // a dictionary's begins as a data page's does
			h.parseV1(&c)
		case field{8, kindStruct}:
			h.parseV2(&c)
		default:
			c.skip(f.kind)
		}
	}
	h.size = len(content) - len(c.rest)
	return h, !c.broken
}

func (h *header) parseV1(c *compact) {
	for f := range c.fields() {
		switch f {
		case field{1, kindI32}:
			h.levels = c.size()
		case field{2, kindI32}:
			h.encoding = parquet.Encoding(c.size())
		case field{3, kindI32}:
			h.defEncoding = parquet.Encoding(c.size())
		case field{4, kindI32}:
			h.repEncoding = parquet.Encoding(c.size())
		default:
			c.skip(f.kind)
		}
	}
}

func (h *header) parseV2(c *compact) {
	for f := range c.fields() {
		switch f {
		case field{1, kindI32}:
			h.levels = c.size()
		case field{2, kindI32}:
			h.nulls = c.size()
		case field{3, kindI32}:
			h.rows = c.size()
		case field{4, kindI32}:
			h.encoding = parquet.Encoding(c.size())
		case field{5, kindI32}:
			h.defBytes = c.size()
		case field{6, kindI32}:
			h.repBytes = c.size()
		case field{7, kindFalse}:
			h.plain = true
		default:
			c.skip(f.kind)
		}
	}
}
