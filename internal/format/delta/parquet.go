package delta

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"strings"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/limit"
)

// The fields that are read from a checkpoint. Its removals only keep files from being vacuumed, so they are not among them.
var (
	headerFields = []string{"metaData.id", "metaData.description", "metaData.schemaString",
		"metaData.partitionColumns", "metaData.configuration",
		"protocol.minReaderVersion", "protocol.minWriterVersion", "protocol.readerFeatures", "protocol.writerFeatures"}
	fileFields = []string{"metaData.schemaString", "protocol.minReaderVersion", "sidecar.path",
		"add.path", "add.partitionValues", "add.size", "add.stats", "add.stats_parsed.numRecords",
		"add.deletionVector.storageType", "add.deletionVector.pathOrInlineDv", "add.deletionVector.offset"}
)

// readParquet yields the actions of a checkpoint's file or of a sidecar. With withFiles, those of the header are incomplete.
func (l *log) readParquet(ctx context.Context, location string, withFiles bool) iter.Seq2[action, error] {
	return func(yield func(action, error) bool) {
		in, err := l.store.Open(ctx, location)
		if err != nil {
			yield(action{}, err)
			return
		}
		defer in.Close()
		r := &rows{stored: in, fields: headerFields, most: l.store.Limits().File}
		if withFiles {
			r.fields = fileFields
		}
		for {
			more, err := r.next(ctx)
			if err != nil {
				yield(action{}, unreadable(location, err))
			}
			if !more || err != nil {
				return
			}
			a := r.action()
			if a == (action{}) {
				continue
			}
			a.source = location
			if !yield(a, nil) {
				return
			}
		}
	}
}

// rows steps through a file's columns together.
type rows struct {
	stored  parquet.ReaderAtSeeker
	file    *file.Reader // nil before the first row
	fields  []string
	most    limit.Size // of a column in one row
	group   int
	left    int64
	columns []*column
	byField map[string][]*column // a map has two: its keys and its values
}

func (r *rows) next(ctx context.Context) (more bool, err error) {
	defer errs.RefuseOnPanic(&err) // the Parquet reader panics on some damaged files
	if r.file == nil {
		if r.file, err = file.NewParquetReader(r.stored); err != nil {
			return false, err
		}
	}
	for r.left <= 0 {
		if r.group == r.file.NumRowGroups() {
			return false, nil
		}
		if err := r.openGroup(); err != nil {
			return false, err
		}
	}
	r.left--
	for _, c := range r.columns {
		if err := c.next(r.most); err != nil {
			return false, err
		}
	}
	return true, ctx.Err()
}

func (r *rows) openGroup() error {
	group, schema := r.file.RowGroup(r.group), r.file.MetaData().Schema
	r.group, r.left, r.columns, r.byField = r.group+1, group.NumRows(), nil, map[string][]*column{}
	for i := range schema.NumColumns() {
		for _, field := range r.fields {
			if !strings.HasPrefix(schema.Column(i).Path()+".", field+".") {
				continue
			}
			chunk, err := group.Column(i)
			if err != nil {
				return err
			}
			c, err := newColumn(chunk)
			if err != nil {
				return err
			}
			r.columns, r.byField[field] = append(r.columns, c), append(r.byField[field], c)
		}
	}
	if len(r.columns) == 0 {
		r.left = 0
	}
	return nil
}

func (r *rows) cells(field string, leaf int) []cell {
	if columns := r.byField[field]; leaf < len(columns) {
		return columns[leaf].row
	}
	return nil
}

func (r *rows) one(field string) cell {
	if cells := r.cells(field, 0); len(cells) > 0 {
		return cells[0]
	}
	return cell{}
}

func (r *rows) text(field string) string { return string(r.one(field).text) }

func (r *rows) list(field string) (texts []string) {
	for _, c := range r.cells(field, 0) {
		if c.valid {
			texts = append(texts, string(c.text))
		}
	}
	return texts
}

func (r *rows) pairs(field string) map[string]string {
	pairs, values := map[string]string{}, r.cells(field, 1)
	for i, key := range r.cells(field, 0) {
		if key.valid && i < len(values) {
			pairs[string(key.text)] = string(values[i].text)
		}
	}
	return pairs
}

func (r *rows) action() (a action) {
	if r.one("add.path").valid {
		a.Add = &dataFile{Path: r.text("add.path"), Values: r.pairs("add.partitionValues"), Size: r.one("add.size").number,
			Vector: deletionVector{r.text("add.deletionVector.storageType"), r.text("add.deletionVector.pathOrInlineDv"),
				r.one("add.deletionVector.offset").number}}
		if parsed := r.one("add.stats_parsed.numRecords"); parsed.valid {
			a.Add.Rows = rowCount{parsed.number, true}
		} else {
			a.Add.Rows = countRows(r.one("add.stats").text)
		}
	}
	if r.one("sidecar.path").valid {
		a.Sidecar = &dataFile{Path: r.text("sidecar.path")}
	}
	if r.one("metaData.schemaString").valid {
		a.Metadata = &metadata{ID: r.text("metaData.id"), Description: r.text("metaData.description"),
			Schema: r.text("metaData.schemaString"), PartitionColumns: r.list("metaData.partitionColumns"),
			Configuration: r.pairs("metaData.configuration")}
	}
	if reader := r.one("protocol.minReaderVersion"); reader.valid {
		a.Protocol = &protocol{Reader: int(reader.number), Writer: int(r.one("protocol.minWriterVersion").number),
			ReaderFeatures: r.list("protocol.readerFeatures"), WriterFeatures: r.list("protocol.writerFeatures")}
	}
	return a
}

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
func batches[T any](chunk file.ColumnChunkReader, read func(int64, []T, []int16, []int16) (int64, int, error), wrap func(T) cell,
) func() ([]cell, error) {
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
			cells[i] = cell{}
			if definitions[i] == defined {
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
			if c.ahead, err = c.read(); err != nil {
				return err
			}
			if err := most.Check(perCell * int64(len(c.row))); err != nil {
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
