package avrofile

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"maps"
	"slices"
	"sync"

	"github.com/klauspost/compress/flate"
)

// Writer packs records that are already encoded into a container file, in memory.
type Writer struct {
	file, marker, block []byte
	records             int64 // in the block
}

// NewWriter takes the header, which has the records' schema under avro.schema.
func NewWriter(header map[string]string) *Writer {
	w := &Writer{file: binary.AppendVarint([]byte("Obj\x01"), int64(len(header)+1)), marker: []byte(rand.Text()[:markerSize])}
	w.file = AppendBytes(AppendBytes(w.file, "avro.codec"), "deflate")
	for _, key := range slices.Sorted(maps.Keys(header)) {
		w.file = AppendBytes(AppendBytes(w.file, key), header[key])
	}
	w.file = append(append(w.file, 0), w.marker...)
	return w
}

// AppendBytes encodes a string or bytes.
func AppendBytes[T string | []byte](to []byte, value T) []byte {
	return append(binary.AppendVarint(to, int64(len(value))), value...)
}

// Add copies a record.
func (w *Writer) Add(record []byte) {
	const fullBlock = 128 << 10
	w.block = append(w.block, record...)
	w.records++
	if len(w.block) >= fullBlock {
		w.flush()
	}
}

// Size is that of the file so far, less its open block.
func (w *Writer) Size() int64 { return int64(len(w.file)) }

// Finish returns the file.
func (w *Writer) Finish() []byte {
	w.flush()
	return w.file
}

var deflaters = sync.Pool{New: func() any {
	w, _ := flate.NewWriter(nil, flate.DefaultCompression) // it fails only for a bad level
	return w
}}

func (w *Writer) flush() {
	if w.records == 0 {
		return
	}
	var packed bytes.Buffer // whose writes do not fail
	deflater := deflaters.Get().(*flate.Writer)
	defer deflaters.Put(deflater)
	deflater.Reset(&packed)
	_, _ = deflater.Write(w.block)
	_ = deflater.Close()
	w.file = append(AppendBytes(binary.AppendVarint(w.file, w.records), packed.Bytes()), w.marker...)
	w.block, w.records = w.block[:0], 0
}
