package shred

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
)

// stepRows is how many rows are handed to arrow-go at once, so that they stay in the processor's cache while they are converted.
const stepRows = 4096

// pages hands a column's values to arrow-go, in the types that it takes, and has room for those.
type pages struct {
	*Options
	booleans []bool
	ints     []int32
	longs    []int64
	varying  []parquet.ByteArray
	fixed    []parquet.FixedLenByteArray
	bytes    []byte
}

// write ends each page itself, since arrow-go has no limit on a page's rows, and looks at its size only after every 1,024 values.
func (p *pages) write(w file.ColumnChunkWriter, parts []*Rows, column int) error {
	rows, size := 0, 0
	for _, part := range parts {
		rows, size = rows+part.n, size+part.columns[column].size()
	}
	pageRows := min(p.PageRows, max(1, p.PageBytes/max(1, size/rows)))
	pageRows = max(pageRows, rows/(math.MaxInt16/2)+1) // arrow-go numbers pages in 16 bits
	room := pageRows
	for _, part := range parts {
		rest := part.columns[column]
		for left := part.n; left > 0; {
			if room == 0 {
				if err := endPage(w); err != nil {
					return err
				}
				room = pageRows
			}
			n := min(left, room, stepRows)
			step := rest.cut(n, left)
			if err := p.put(w, &step); err != nil {
				return err
			}
			left, room = left-n, room-n
		}
	}
	return nil
}

func endPage(w file.ColumnChunkWriter) error {
	if s := w.PageStatistics(); s == nil || s.NumValues()+s.NullCount() == 0 { // arrow-go may just have ended it
		return nil
	}
	return w.(interface{ FlushCurrentPage() error }).FlushCurrentPage()
}

func (p *pages) put(w file.ColumnChunkWriter, c *chunk) (err error) {
	var def, rep []int16 // arrow-go tells nil from empty
	if c.leaf.def > 0 {
		def = c.def
	}
	if c.leaf.rep > 0 {
		rep = c.rep
	}
	isDecimal := c.leaf.Arrow.ID() == arrow.DECIMAL128
	switch w := w.(type) {
	case *file.BooleanColumnChunkWriter:
		_, err = w.WriteBatch(fill(&p.booleans, c.N, func(i int) bool { return c.Data[i] != 0 }), def, rep)
	case *file.Int32ColumnChunkWriter:
		_, err = w.WriteBatch(integers(&p.ints, c, isDecimal), def, rep)
	case *file.Int64ColumnChunkWriter:
		_, err = w.WriteBatch(integers(&p.longs, c, isDecimal), def, rep)
	case *file.Float32ColumnChunkWriter:
		_, err = w.WriteBatch(arrow.GetData[float32](c.Data), def, rep)
	case *file.Float64ColumnChunkWriter:
		_, err = w.WriteBatch(arrow.GetData[float64](c.Data), def, rep)
	case *file.ByteArrayColumnChunkWriter: // Data is never nil, so neither is an empty value, which arrow-go would leave out of its bounds
		_, err = w.WriteBatch(fill(&p.varying, c.N, func(i int) parquet.ByteArray { return c.At(i) }), def, rep)
	case *file.FixedLenByteArrayColumnChunkWriter:
		data, width, length := c.Data, c.Width, w.Descr().TypeLength()
		if isDecimal {
			data = p.bigEndian(arrow.GetData[decimal128.Num](c.Data))
		}
		_, err = w.WriteBatch(fill(&p.fixed, c.N, func(i int) parquet.FixedLenByteArray {
			return data[(i+1)*width-length:][:length]
		}), def, rep)
	default:
		err = fmt.Errorf("the column %s has no writer", c.leaf.Path)
	}
	return err
}

func fill[T any](room *[]T, n int, value func(int) T) []T {
	values := slices.Grow((*room)[:0], n)[:n]
	for i := range values {
		values[i] = value(i)
	}
	*room = values
	return values
}

func integers[T int32 | int64](room *[]T, c *chunk, isDecimal bool) []T {
	if !isDecimal {
		return arrow.GetData[T](c.Data)
	}
	numbers := arrow.GetData[decimal128.Num](c.Data)
	return fill(room, c.N, func(i int) T { return T(numbers[i].LowBits()) }) // its precision makes it fit
}

func (p *pages) bigEndian(numbers []decimal128.Num) []byte {
	p.bytes = p.bytes[:0]
	for _, n := range numbers {
		p.bytes = binary.BigEndian.AppendUint64(p.bytes, uint64(n.HighBits())) //nolint:gosec // two's complement
		p.bytes = binary.BigEndian.AppendUint64(p.bytes, n.LowBits())
	}
	return p.bytes
}
