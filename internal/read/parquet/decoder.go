package parquet

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/lakedial/lakedial/internal/read/column"
)

// decoder is arrow-go's column reader, which knows every encoding, held to one page at a time.
type decoder interface {
	// restart drops the rest of the page, and begins the one that pages now holds.
	restart() error
	// decode replaces the decoder's values with those of the page's next n levels.
	decode(n int, def, rep []int16) (levels, values int, err error)
	// size and appendTo are for a range of the decoder's values.
	size(from, to int) int
	appendTo(values *column.Values, from, to int)
}

// unusedPool is asked for by arrow-go, which takes from it only to skip values.
var unusedPool = sync.Pool{New: func() any { return memory.NewResizableBuffer(memory.DefaultAllocator) }}

func newDecoder(descriptor *schema.Column, p *pages, room int) decoder {
	//nolint:staticcheck // it is the only way to give arrow-go's decoders pages that have been checked
	switch r := file.NewColumnReader(descriptor, onePage{pages: p}, memory.NewGoAllocator(), &unusedPool).(type) {
	case *file.BooleanColumnChunkReader:
		return &fixedDecoder[bool]{newBase(r, room)}
	case *file.Int32ColumnChunkReader:
		return &fixedDecoder[int32]{newBase(r, room)}
	case *file.Int64ColumnChunkReader:
		return &fixedDecoder[int64]{newBase(r, room)}
	case *file.Int96ColumnChunkReader:
		return &fixedDecoder[parquet.Int96]{newBase(r, room)}
	case *file.Float32ColumnChunkReader:
		return &fixedDecoder[float32]{newBase(r, room)}
	case *file.Float64ColumnChunkReader:
		return &fixedDecoder[float64]{newBase(r, room)}
	case *file.FixedLenByteArrayColumnChunkReader:
		return &bytesDecoder[parquet.FixedLenByteArray]{newBase(r, room)}
	default:
		return &bytesDecoder[parquet.ByteArray]{newBase(r.(*file.ByteArrayColumnChunkReader), room)}
	}
}

// onePage shows arrow-go only the current page, so that it never reads ahead. It calls none of the methods that are left out.
type onePage struct {
	file.PageReader
	pages *pages
}

func (o onePage) Page() file.Page                                  { return o.pages.current }
func (o onePage) GetDictionaryPage() (*file.DictionaryPage, error) { return o.pages.unpackDictionary() }
func (onePage) SeekToPageWithRow(int64) error                      { return nil }
func (onePage) Next() bool                                         { return false }
func (onePage) Err() error                                         { return nil }

type typedReader[T any] interface {
	SeekToRow(int64) error
	ReadBatchInPage(n int64, values []T, def, rep []int16) (int64, int, error)
}

type base[T any] struct {
	reader typedReader[T]
	values []T
}

func newBase[T any](r typedReader[T], room int) base[T] { return base[T]{r, make([]T, room)} }

// restart relies on each page claiming to begin at row 0.
func (b *base[T]) restart() error { return b.reader.SeekToRow(0) }

func (b *base[T]) decode(n int, def, rep []int16) (int, int, error) {
	levels, values, err := b.reader.ReadBatchInPage(int64(n), b.values, def, rep)
	return int(levels), values, err
}

type fixedDecoder[T bool | int32 | int64 | parquet.Int96 | float32 | float64] struct{ base[T] }

func (d *fixedDecoder[T]) size(from, to int) int {
	return (to - from) * int(unsafe.Sizeof(d.values[0]))
}

//nolint:gosec // as arrow.GetBytes, which takes no bool or Int96
func (d *fixedDecoder[T]) appendTo(values *column.Values, from, to int) {
	first := (*byte)(unsafe.Pointer(unsafe.SliceData(d.values[from:to])))
	values.Data = append(values.Data, unsafe.Slice(first, d.size(from, to))...)
	values.N += to - from
}

// bytesDecoder's values point into the page or the dictionary.
type bytesDecoder[T ~[]byte] struct{ base[T] }

func (d *bytesDecoder[T]) size(from, to int) (size int) {
	for _, v := range d.values[from:to] {
		size += len(v)
	}
	return size
}

func (d *bytesDecoder[T]) appendTo(values *column.Values, from, to int) {
	data, offsets := values.Data, values.Offsets
	if size := d.size(from, to); size > cap(data)-len(data) {
		data = slices.Grow(data, max(size, len(data)))
	}
	for _, v := range d.values[from:to] {
		data = append(data, v...)
		if values.Width == 0 {
			offsets = append(offsets, int32(len(data))) //nolint:gosec // the leaf has checked the size
		}
	}
	values.Data, values.Offsets, values.N = data, offsets, values.N+to-from
}
