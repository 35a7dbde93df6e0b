package icebergcompat

import (
	"context"
	"encoding/binary"
	"io"
	"slices"

	parquet "github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
)

// columns has each field that a table has ever had.
type columns map[int32]column

type column struct {
	names []string // by which the table's name mapping finds it
	zoned bool     // it is a timestamptz_ns
}

func columnsOf(meta table.Metadata) columns {
	c, schemas := columns{}, meta.Schemas()
	var add func([]iceberg.MappedField)
	add = func(mapping []iceberg.MappedField) {
		for _, field := range mapping {
			zoned := slices.ContainsFunc(schemas, func(s *iceberg.Schema) bool {
				kind, _ := s.FindTypeByID(*field.FieldID)
				return kind == iceberg.TimestampTzNsType{}
			})
			c[int32(*field.FieldID)] = column{field.Names, zoned} //nolint:gosec // the format's ids are 32-bit
			add(field.Fields)
		}
	}
	add(meta.NameMapping())
	return c
}

// present gives a Parquet file a footer by which iceberg-go can find, read and filter its columns.
// A file that is not whole is left for its reader to refuse.
func (c columns) present(f fileio.File) (fileio.File, error) {
	const magic, trailerSize = "PAR1", 8
	size, err := f.Seek(0, io.SeekEnd)
	if err == nil {
		_, err = f.Seek(0, io.SeekStart)
	}
	if err != nil || size < trailerSize {
		return f, err
	}
	trailer := make([]byte, trailerSize)
	if n, err := f.ReadAt(trailer, size-trailerSize); n < trailerSize {
		return nil, err
	}
	length := int64(binary.LittleEndian.Uint32(trailer))
	at := size - trailerSize - length
	if string(trailer[4:]) != magic || at < 0 {
		return f, nil
	}
	footer := make([]byte, length)
	if _, err := f.ReadAt(footer, at); err != nil {
		return nil, err
	}
	parsed, err := parquet.NewFileMetaData(footer, nil)
	if err != nil {
		return f, nil //nolint:nilerr // as above
	}
	tail, err := c.convertTimes(io.NewSectionReader(f, 0, size), parsed, at)
	if err != nil {
		return nil, err
	}
	widenIntegers(parsed)
	c.dropIDs(parsed)
	if footer, err = parsed.Serialize(context.Background()); err != nil {
		return nil, err
	}
	// Some readers take the file's size from its manifest.
	footer = append(footer, make([]byte, max(int(length)-len(footer)-len(tail), 0))...)
	tail = binary.LittleEndian.AppendUint32(append(tail, footer...), uint32(len(footer))) //nolint:gosec // about as long as it was
	return splice(f, at, append(tail, magic...)), nil
}

// widenIntegers takes away the mark of a TINYINT or a SMALLINT, which iceberg-go cannot filter. They are stored as ints.
func widenIntegers(footer *parquet.FileMetaData) {
	for _, node := range footer.FileMetaData.Schema {
		if kind := node.LogicalType; kind != nil && kind.INTEGER != nil && kind.INTEGER.IsSigned {
			node.LogicalType, node.ConvertedType = nil, nil
		}
	}
}

// dropIDs leaves the columns to be found by the table's name mapping. iceberg-go takes the field id 0, which is that of Paimon's
// first column, for none, and refuses a file in which only some columns have one. A column that the table lacks, such as
// a copy of its key, keeps its id, by which iceberg-go leaves it out.
func (c columns) dropIDs(footer *parquet.FileMetaData) {
	needed := false
	for _, node := range footer.FileMetaData.Schema[1:] {
		needed = needed || node.FieldID != nil && *node.FieldID == 0
	}
	for _, node := range footer.FileMetaData.Schema[1:] {
		if !needed || node.FieldID == nil || c[*node.FieldID].names == nil {
			continue
		}
		if !slices.Contains(c[*node.FieldID].names, node.Name) { // another field has the name by now
			node.Name = metadata.Alias(int(*node.FieldID))
		}
		node.FieldID = nil
	}
	for _, entry := range footer.FileMetaData.KeyValueMetadata {
		if entry.Key == "ARROW:schema" { // which repeats the names, the ids and the types
			entry.Key, entry.Value = "", nil
		}
	}
}
