package parquet

import (
	"encoding/binary"
	"errors"
	"iter"

	"github.com/lakedial/lakedial/internal/base/limit"
)

var errThrift = errors.New("its metadata is damaged")

// kind is a type of Thrift's compact protocol.
type kind byte

const (
	kindTrue kind = iota + 1
	kindFalse
	kindByte
	kindI16
	kindI32
	kindI64
	kindDouble
	kindBinary
	kindList
	kindSet
	kindMap
	kindStruct
)

// compact reads Thrift's compact protocol from memory. arrow-go keeps the structs of page headers to itself, and its parser
// allocates whatever length a damaged list claims. This one allocates nothing, and gives zeros once it is broken.
type compact struct {
	rest   []byte
	broken bool
	depth  int
}

func (c *compact) fail() { c.rest, c.broken = nil, true }

func (c *compact) take(n uint64) (taken []byte) {
	if n > uint64(len(c.rest)) {
		c.fail()
		return nil
	}
	taken, c.rest = c.rest[:n:n], c.rest[n:]
	return taken
}

func (c *compact) byte() byte {
	if b := c.take(1); b != nil {
		return b[0]
	}
	return 0
}

func (c *compact) unsigned() uint64 {
	n, size := binary.Uvarint(c.rest)
	if size <= 0 {
		c.fail()
		return 0
	}
	c.rest = c.rest[size:]
	return n
}

func (c *compact) int() int64 {
	n := c.unsigned()
	return int64(n>>1) ^ -int64(n&1)
}

// size reads a 32-bit number that cannot be negative.
func (c *compact) size() int32 {
	n := c.int()
	if n>>31 != 0 {
		c.fail()
		return 0
	}
	return int32(n)
}

func (c *compact) binary() []byte { return c.take(c.unsigned()) }

// field is a field's id and kind. Matching both keeps a damaged kind from being read as another.
type field struct {
	id   int64
	kind kind
}

// fields yields those of a struct. The loop must read or skip each.
func (c *compact) fields() iter.Seq[field] {
	return func(yield func(field) bool) {
		for f := (field{}); ; {
			head := c.byte()
			if head == 0 {
				return
			}
			if f.id += int64(head >> 4); head>>4 == 0 {
				f.id = c.int()
			}
			if f.kind = kind(head & 15); !yield(f) {
				return
			}
		}
	}
}

// list reads the head of a list, each element of which takes at least a byte.
func (c *compact) list() (int, kind) {
	head := c.byte()
	n := uint64(head >> 4)
	if n == 15 {
		n = c.unsigned()
	}
	if n > uint64(len(c.rest)) {
		c.fail()
		return 0, 0
	}
	return int(n), kind(head & 15)
}

func (c *compact) skip(k kind) {
	if c.depth++; c.depth > limit.Thrift.Levels {
		c.fail()
		k = kindTrue
	}
	switch k {
	case kindTrue, kindFalse:
	case kindByte:
		c.take(1)
	case kindI16, kindI32, kindI64:
		c.unsigned()
	case kindDouble:
		c.take(8)
	case kindBinary:
		c.binary()
	case kindList, kindSet:
		n, element := c.list()
		for range n {
			c.skip(max(element, kindByte)) // in a list, a boolean takes a byte
		}
	case kindStruct:
		for f := range c.fields() {
			c.skip(f.kind)
		}
	default: // Parquet has no maps
		c.fail()
	}
	c.depth--
}

// isThrift reports whether content starts with a whole struct, which is then safe to give to arrow-go's parser.
func isThrift(content []byte) bool {
	c := compact{rest: content}
	c.skip(kindStruct)
	return !c.broken
}
