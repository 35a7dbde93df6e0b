package delta

import (
	"cmp"
	"fmt"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/lakedial/lakedial/internal/base/limit"
)

const batchSize = 1024

// cell is not valid if it is null, or stands for a list or a map that is null or empty.
type cell struct {
	text          []byte
	number        int64
	valid, starts bool // starts marks the first of a row
}

// column reads one leaf of a Parquet schema, a row at a time. Arrow's own reader of structs starts goroutines, in which
// a damaged file's panic would end the process.
type column struct {
	name       string
	read       func() ([]cell, error)
	row, ahead []cell
}

func newColumn(chunk file.ColumnChunkReader) (*column, error) {
	c := &column{name: chunk.Descriptor().Path()}
	switch typed := chunk.(type) {
	case *file.ByteArrayColumnChunkReader:
		c.read = batches(chunk, typed.ReadBatch, func(v parquet.ByteArray) cell { return cell{text: v} })
	case *file.Int32ColumnChunkReader:
		c.read = batches(chunk, typed.ReadBatch, func(v int32) cell { return cell{number: int64(v)} })
	case *file.Int64ColumnChunkReader:
		c.read = batches(chunk, typed.ReadBatch, func(v int64) cell { return cell{number: v} })
	default:
		return nil, fmt.Errorf("the column %s is of the type %s", c.name, chunk.Type())
	}
	return c, nil
}

// batches returns a function that gives the next cells, or none at the end. Each call reuses the slice.
func batches[T any](chunk file.ColumnChunkReader, read func(int64, []T, []int16, []int16) (int64, int, error), wrap func(T) cell) func() ([]cell, error) {
	values, cells := make([]T, batchSize), make([]cell, batchSize)
	definitions, repetitions := make([]int16, batchSize), make([]int16, batchSize)
	defined := chunk.Descriptor().MaxDefinitionLevel()
	return func() ([]cell, error) {
		n, _, err := read(batchSize, values, definitions, repetitions)
		if err = cmp.Or(err, chunk.Err()); err != nil {
			return nil, err
		}
		unused := values
		for i := range n {
			if cells[i] = (cell{}); definitions[i] == defined {
				cells[i], unused = wrap(unused[0]), unused[1:]
			}
			cells[i].valid, cells[i].starts = definitions[i] == defined, repetitions[i] == 0
		}
		return cells[:n], nil
	}
}

func (c *column) next(most limit.Size) (err error) {
	const perCell = 256 // in a slice that grows, and then in a map; a few bytes of a file can stand for billions
	for c.row = c.row[:0]; ; c.row, c.ahead = append(c.row, c.ahead[0]), c.ahead[1:] {
		if len(c.ahead) == 0 {
			if c.ahead, err = c.read(); err == nil {
				err = most.Check(perCell * int64(len(c.row)))
			}
			if err != nil {
				return err
			}
		}
		switch {
		case len(c.row) > 0 && (len(c.ahead) == 0 || c.ahead[0].starts):
			return nil
		case len(c.ahead) == 0:
			return fmt.Errorf("the column %s ends before the last row", c.name)
		}
	}
}
