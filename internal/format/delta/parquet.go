package delta

import (
	"context"
	"fmt"
	"iter"
	"strings"

	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/lakedial/lakedial/internal/base/limit"
)

// The fields that are read from a checkpoint. Its removals only keep files from being vacuumed, so they are not among them.
var (
	headerFields = []string{"metaData.id", "metaData.description", "metaData.schemaString", "metaData.partitionColumns", "metaData.configuration",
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
		r := &rows{fields: headerFields, most: l.store.Limits().File}
		if withFiles {
			r.fields = fileFields
		}
		err = guard(func() (err error) { r.file, err = file.NewParquetReader(in); return err })
		for more := true; err == nil && more; {
			if err = guard(func() (err error) { more, err = r.next(ctx); return err }); err != nil || !more {
				break
			}
			if a := r.action(); a != (action{}) {
				if a.source = location; !yield(a, nil) {
					return
				}
			}
		}
		if err != nil {
			yield(action{}, unreadable(location, err))
		}
	}
}

// guard is needed since the Parquet reader panics on some damaged files.
func guard(read func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	return read()
}

// rows steps through a file's columns together.
type rows struct {
	file    *file.Reader
	fields  []string
	most    limit.Size // of a column in one row
	group   int
	left    int64
	columns []*column
	byField map[string][]*column // a map has two: its keys and its values
}

func (r *rows) next(ctx context.Context) (more bool, _ error) {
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
			Vector: deletionVector{r.text("add.deletionVector.storageType"), r.text("add.deletionVector.pathOrInlineDv"), r.one("add.deletionVector.offset").number}}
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
		a.Metadata = &metadata{ID: r.text("metaData.id"), Description: r.text("metaData.description"), Schema: r.text("metaData.schemaString"),
			PartitionColumns: r.list("metaData.partitionColumns"), Configuration: r.pairs("metaData.configuration")}
	}
	if reader := r.one("protocol.minReaderVersion"); reader.valid {
		a.Protocol = &protocol{Reader: int(reader.number), Writer: int(r.one("protocol.minWriterVersion").number),
			ReaderFeatures: r.list("protocol.readerFeatures"), WriterFeatures: r.list("protocol.writerFeatures")}
	}
	return a
}
