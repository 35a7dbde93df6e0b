package published

import (
	"context"
	"encoding/binary"
	"io"

	parquet "github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/files"
	"github.com/lakedial/lakedial/internal/metadata"
)

// columns has each field that a table has ever had, and the names by which its name mapping finds that field.
type columns map[int32]map[string]bool

func columnsOf(meta table.Metadata) columns {
	c := columns{}
	var add func([]iceberg.MappedField)
	add = func(mapping []iceberg.MappedField) {
		for _, field := range mapping {
			names := map[string]bool{}
			for _, name := range field.Names {
				names[name] = true
			}
			c[int32(*field.FieldID)] = names //nolint:gosec // the format's ids are 32-bit
			add(field.Fields)
		}
	}
	add(meta.NameMapping())
	return c
}

// byName presents a Parquet file so that its columns are found by the table's name mapping. iceberg-go takes the
// field id 0, which is that of Paimon's first column, for none, and refuses a file in which only some columns have one.
// A file that is not whole is left for its reader to refuse.
func (c columns) byName(f files.File) (files.File, error) {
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
	if parsed, err := parquet.NewFileMetaData(footer, nil); err == nil && c.dropIDs(parsed) {
		if footer, err = parsed.Serialize(context.Background()); err != nil {
			return nil, err
		}
		// Some readers take the file's size from its manifest.
		footer = append(footer, make([]byte, max(int(length)-len(footer), 0))...)
	}
	return splice(f, at, append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...)), nil //nolint:gosec // about as long as it was
}

// dropIDs reports whether there was an id 0. A column that the table lacks, such as a copy of its key, keeps
// its id, by which iceberg-go leaves it out.
func (c columns) dropIDs(footer *parquet.FileMetaData) (needed bool) {
	for _, node := range footer.FileMetaData.Schema[1:] {
		if node.FieldID == nil || c[*node.FieldID] == nil {
			continue
		}
		if !c[*node.FieldID][node.Name] { // another field has the name by now
			node.Name = metadata.Alias(int(*node.FieldID))
		}
		needed, node.FieldID = needed || *node.FieldID == 0, nil
	}
	for _, entry := range footer.FileMetaData.KeyValueMetadata {
		if entry.Key == "ARROW:schema" { // which repeats the names and the ids
			entry.Key, entry.Value = "", nil
		}
	}
	return needed
}
