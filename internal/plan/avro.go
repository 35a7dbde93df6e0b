package plan

import (
	"bytes"
	"encoding/binary"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/twmb/avro/ocf"
)

// reader reads Avro's binary encoding in place. Once it is broken, it gives zeros.
type reader struct {
	data   []byte
	at     int
	broken bool
}

func (r *reader) fail() { r.broken, r.at = true, len(r.data) }

func (r *reader) long() int64 {
	if r.at < len(r.data) && r.data[r.at] < 0x80 {
		b := int64(r.data[r.at])
		r.at++
		return b>>1 ^ -(b & 1)
	}
	return r.longer()
}

func (r *reader) longer() int64 {
	n, size := binary.Varint(r.data[r.at:])
	if r.at += size; size <= 0 {
		r.fail()
	}
	return n
}

func (r *reader) fixed(size int64) []byte {
	if size < 0 || size > int64(len(r.data)-r.at) {
		r.fail()
		return nil
	}
	r.at += int(size)
	return r.data[r.at-int(size) : r.at : r.at]
}

func (r *reader) bytes() []byte { return r.fixed(r.long()) }

// block returns how many items of an array or a map come next, or 0 at its end.
func (r *reader) block() int {
	n := r.long()
	if n < 0 {
		n = -n
		r.long() // their size
	}
	if n < 0 || n > int64(len(r.data)-r.at) {
		r.fail()
		return 0
	}
	return int(n)
}

// items yields once at each item of an array or a map, for the loop to read it.
func (r *reader) items(yield func() bool) {
	for n := r.block(); n > 0; n = r.block() {
		for range n {
			if !yield() {
				return
			}
		}
	}
}

// maxManifest bounds what a manifest may unpack to here. Engines aim for 8 MB, packed.
const maxManifest = 1 << 30

// container is an Avro file, with its blocks unpacked and joined.
type container struct {
	header  map[string][]byte
	records int64
	data    []byte
}

var scratch = sync.Pool{New: func() any { return &unpacker{deflate: flate.NewReader(nil)} }}

type unpacker struct {
	deflate io.ReadCloser
	buffer  bytes.Buffer
}

func openContainer(content []byte) (c container, ok bool) {
	const markerSize = 16
	r := reader{data: content}
	if string(r.fixed(4)) != "Obj\x01" {
		return c, false
	}
	c.header = map[string][]byte{}
	for range r.items {
		name := string(r.bytes())
		c.header[name] = r.bytes()
	}
	marker := r.fixed(markerSize)

	u := scratch.Get().(*unpacker)
	defer scratch.Put(u)
	u.buffer.Reset()
	for r.at < len(content) {
		records, block := r.long(), r.bytes()
		if !bytes.Equal(r.fixed(markerSize), marker) || records < 0 || records > maxManifest || u.add(string(c.header["avro.codec"]), block) != nil || u.buffer.Len() >= maxManifest {
			return c, false
		}
		c.records += records
	}
	c.data = bytes.Clone(u.buffer.Bytes())
	return c, !r.broken
}

func (u *unpacker) add(codec string, block []byte) (err error) {
	room := int64(maxManifest - u.buffer.Len())
	var other ocf.Codec
	switch codec {
	case "", "null":
		_, err = u.buffer.Write(block)
		return err
	case "deflate":
		if err = u.deflate.(flate.Resetter).Reset(bytes.NewReader(block), nil); err == nil {
			_, err = u.buffer.ReadFrom(io.LimitReader(u.deflate, room))
		}
		return err
	case "snappy":
		other = ocf.SnappyCodec()
	case "zstandard":
		if other, err = ocf.ZstdCodec(nil, nil); err != nil {
			return err
		}
	default:
		return ErrDeclined
	}
	defer other.Close()
	block, err = other.(ocf.BoundedDecompressor).DecompressBounded(block, room)
	u.buffer.Write(block)
	return err
}
