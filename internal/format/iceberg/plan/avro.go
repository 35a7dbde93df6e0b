package plan

import (
	"bytes"
	"encoding/binary"
	"errors"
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

func (r *reader) int() int       { return int(r.long()) }
func (r *reader) string() string { return string(r.bytes()) }
func (r *reader) copied() []byte { return bytes.Clone(r.bytes()) }

func (r *reader) bool() bool {
	b := r.fixed(1)
	return len(b) == 1 && b[0] != 0
}

// finished is for after the last record.
func (r *reader) finished() error {
	if r.at < len(r.data) {
		return errors.New("it has more bytes than its entries take")
	}
	return nil
}
