package plan

import (
	"encoding/binary"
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
	r.at += size
	if size <= 0 {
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
