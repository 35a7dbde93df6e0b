// Package avrofile packs Avro's container files, and unpacks them within a limit.
// The Avro library bounds each block, and not their sum.
package avrofile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/twmb/avro/ocf"

	"github.com/lakedial/lakedial/internal/base/limit"
)

var errMalformed = errors.New("it is not a whole Avro file")

// File has its blocks unpacked and joined.
type File struct {
	Header  map[string][]byte
	Records int64
	Blocks  int
	Data    []byte
}

// Unpack takes a file apart.
func Unpack(content []byte, most limit.Size) (f File, err error) {
	c, err := open(content)
	if err == nil {
		f.Data, err = most.Unpack(c.unpack)
	}
	f.Header, f.Records, f.Blocks = c.header, c.records, c.count
	return f, err
}

// Header is as much of a file's as can be read.
func Header(content []byte) map[string][]byte {
	c, _ := open(content)
	return c.header
}

// Check is for a file that the Avro library will read. It fails only at a limit, and leaves damage for the library to name.
func Check(content []byte, limits limit.Limits) error {
	const deflateRatio = 1032 // the most that the format allows
	c, err := open(content)
	if err == nil {
		err = limits.Depth.CheckJSON(c.header["schema"]) // a manifest's copy of its table's
	}
	if err == nil && (c.codec() != "deflate" || limits.File.Check(deflateRatio*int64(len(content))) != nil) {
		err = limits.File.Measure(c.unpack)
	}
	if errors.Is(err, limit.ErrExceeded) {
		return err
	}
	return nil
}

type container struct {
	header  map[string][]byte
	marker  []byte
	blocks  cursor
	records int64
	count   int // of the blocks
}

const markerSize = 16

func open(content []byte) (*container, error) {
	c, in := &container{header: map[string][]byte{}}, cursor{rest: content}
	if string(in.take(4)) != "Obj\x01" {
		return c, errMalformed
	}
	for n := in.long(); n != 0; n = in.long() {
		if n < 0 {
			n = -n
			in.long() // their size
		}
		for ; n > 0 && !in.broken; n-- {
			name := string(in.take(in.long()))
			c.header[name] = in.take(in.long())
		}
	}
	c.marker = in.take(markerSize)
	c.blocks = in
	if in.broken {
		return c, errMalformed
	}
	return c, nil
}

func (c *container) codec() string { return string(c.header["avro.codec"]) }

var inflaters = sync.Pool{New: func() any { return flate.NewReader(nil) }}

func (c *container) unpack(to io.Writer) error {
	switch c.codec() {
	case "", "null":
		return c.eachBlock(func(block []byte) error { _, err := to.Write(block); return err })
	case "deflate":
		inflater := inflaters.Get().(io.Reader)
		defer inflaters.Put(inflater)
		return c.eachBlock(func(block []byte) error {
			if err := inflater.(flate.Resetter).Reset(bytes.NewReader(block), nil); err != nil {
				return err
			}
			_, err := io.Copy(to, inflater)
			return err
		})
	case "snappy":
		return c.unpackWith(ocf.SnappyCodec(), to)
	case "zstandard":
		codec, err := ocf.ZstdCodec(nil, nil)
		if err != nil {
			return err
		}
		return c.unpackWith(codec, to)
	}
	return errMalformed
}

// unpackWith is for the codecs that hold a whole block in memory.
func (c *container) unpackWith(codec ocf.Codec, to io.Writer) error {
	const largestBlock = 64 << 20 // that the Avro library reads
	defer codec.Close()
	return c.eachBlock(func(block []byte) error {
		block, err := codec.(ocf.BoundedDecompressor).DecompressBounded(block, largestBlock)
		if err != nil {
			return err
		}
		_, err = to.Write(block)
		return err
	})
}

func (c *container) eachBlock(use func([]byte) error) error {
	c.records, c.count = 0, 0
	for in := c.blocks; len(in.rest) > 0; c.count++ {
		records := in.long()
		block := in.take(in.long())
		if !bytes.Equal(in.take(markerSize), c.marker) || records < 0 || records > math.MaxInt32 {
			return errMalformed
		}
		c.records += records
		if records == 0 {
			continue // as the Avro library does, whatever the block holds
		}
		if err := use(block); err != nil {
			return err
		}
	}
	return nil
}

// cursor gives zeros once it is broken.
type cursor struct {
	rest   []byte
	broken bool
}

func (c *cursor) long() int64 {
	n, size := binary.Varint(c.rest)
	if size <= 0 {
		size = -1
	}
	c.take(int64(size))
	return n
}

func (c *cursor) take(n int64) (taken []byte) {
	if n < 0 || n > int64(len(c.rest)) {
		c.rest, c.broken = nil, true
		return nil
	}
	taken, c.rest = c.rest[:n:n], c.rest[n:]
	return taken
}
