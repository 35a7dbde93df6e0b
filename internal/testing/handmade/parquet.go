package handmade

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/apache/iceberg-go"
)

// Parquet returns a file, and where each of its row groups starts.
func Parquet(fields []iceberg.NestedField, rows []Row, layout Layout) (content []byte, offsets []int64) {
	defer func() { // arrow-go's encoder of deltas overruns its buffer on a few runs of extreme longs
		if layout.Delta && recover() != nil {
			layout.Delta = false
			content, offsets = Parquet(fields, rows, layout)
		}
	}()
	declared := parquetSchema{layout: layout, leaves: shred(fields, rows)}
	nodes := declared
	nodes.noFixed = layout.Delta && !layout.Dictionary && layout.PageRows == 0
	root := nodes.root(fields)
	var out bytes.Buffer
	w := file.NewParquetWriter(&out, root, file.WithWriterProps(properties(layout, schema.NewSchema(root))))
	for group := range slices.Chunk(rows, layout.groupRows()) {
		offsets = append(offsets, int64(out.Len()))
		columns := must(w.AppendRowGroupChecked())
		for i, l := range shred(fields, group) {
			l.write(must(columns.NextColumn()), nodes.stored[i])
		}
		check(columns.Close())
	}
	check(w.Close())
	content = out.Bytes()
	at := len(content) - 8 - int(binary.LittleEndian.Uint32(content[len(content)-8:]))
	footer := content[at : len(content)-8]
	if nodes.noFixed {
		footer = redeclare(footer, declared.root(fields))
	}
	trailer := append(binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), "PAR1"...)
	return slices.Concat(content[:at], make([]byte, layout.Padding), footer, trailer), offsets
}

// redeclare gives a footer its true schema. arrow-go cannot write values of a fixed length by their prefixes, as Java does,
// but the pages are the same as for values of any length.
func redeclare(footer []byte, root *schema.GroupNode) []byte {
	const fixedLength = 7
	meta := must(metadata.NewFileMetaData(footer, nil))
	meta.FileMetaData.Schema = schema.ToThrift(root)
	for i, c := range schema.NewSchema(root).Columns() {
		for _, group := range meta.RowGroups {
			if c.PhysicalType() == fixedLength {
				group.Columns[i].MetaData.Type = fixedLength
			}
		}
	}
	return must(meta.Serialize(context.Background()))
}

// deltaEncodings alternate between columns. Bytes that are not text take the first, since they may be redeclared as of a fixed length.
var deltaEncodings = map[parquet.Type][2]parquet.Encoding{
	parquet.Types.Boolean:           {parquet.Encodings.RLE, parquet.Encodings.RLE},
	parquet.Types.Int32:             {parquet.Encodings.DeltaBinaryPacked, parquet.Encodings.ByteStreamSplit},
	parquet.Types.Int64:             {parquet.Encodings.DeltaBinaryPacked, parquet.Encodings.DeltaBinaryPacked},
	parquet.Types.Float:             {parquet.Encodings.ByteStreamSplit, parquet.Encodings.ByteStreamSplit},
	parquet.Types.Double:            {parquet.Encodings.ByteStreamSplit, parquet.Encodings.ByteStreamSplit},
	parquet.Types.ByteArray:         {parquet.Encodings.DeltaByteArray, parquet.Encodings.DeltaLengthByteArray},
	parquet.Types.FixedLenByteArray: {parquet.Encodings.ByteStreamSplit, parquet.Encodings.ByteStreamSplit},
}

func properties(layout Layout, s *schema.Schema) *parquet.WriterProperties {
	hasStatistics := layout.Metrics != NoMetrics
	options := []parquet.WriterProperty{
		parquet.WithCompression(layout.Codec), parquet.WithDictionaryDefault(layout.Dictionary), parquet.WithStats(hasStatistics),
		parquet.WithPageIndexEnabled(layout.PageIndex && hasStatistics),
		parquet.WithBloomFilterEnabled(layout.BloomFilters && hasStatistics),
		parquet.WithBloomFilterNDV(int64(cmp.Or(layout.GroupRows, 64))),
	}
	if layout.PageRows > 0 {
		options = append(options, parquet.WithBatchSize(int64(layout.PageRows)), parquet.WithDataPageSize(0))
	}
	if layout.PagesV2 {
		options = append(options, parquet.WithDataPageVersion(parquet.DataPageV2))
	}
	for i, c := range s.Columns() {
		// arrow-go garbles the second page of booleans in runs, and a page of bytes by delta that has only nulls and is not the first.
		garbled := c.PhysicalType() == parquet.Types.Boolean || c.PhysicalType() == parquet.Types.ByteArray && c.MaxDefinitionLevel() > 0
		if encodings, ok := deltaEncodings[c.PhysicalType()]; ok && layout.Delta && (layout.PageRows == 0 || !garbled) {
			if c.LogicalType().Equals(schema.StringLogicalType{}) || c.PhysicalType() != parquet.Types.ByteArray {
				encodings[0] = encodings[i%2]
			}
			options = append(options, parquet.WithEncodingFor(c.Path(), encodings[0]))
		}
	}
	return parquet.NewWriterProperties(options...)
}

// leaf is the levels of a primitive column, and its values that are not null.
type leaf struct {
	def, rep []int16
	values   []any
}

func shred(fields []iceberg.NestedField, rows []Row) []leaf {
	row := Required(0, "", Struct(fields...))
	leaves := make([]leaf, countLeaves(row.Type))
	for _, r := range rows {
		shredValue(leaves, row, r, levels{})
	}
	return leaves
}

func countLeaves(t iceberg.Type) (n int) {
	nested, ok := t.(iceberg.NestedType)
	if !ok {
		return 1
	}
	for _, f := range nested.Fields() {
		n += countLeaves(f.Type)
	}
	return n
}

// levels are those of the next value. depth is how many lists and maps it is in.
type levels struct{ def, rep, depth int16 }

func (at levels) end(leaves []leaf) {
	for i := range leaves {
		leaves[i].def, leaves[i].rep = append(leaves[i].def, at.def), append(leaves[i].rep, at.rep)
	}
}

// shredValue takes the leaves of f.
func shredValue(leaves []leaf, f iceberg.NestedField, v any, at levels) {
	if v == nil && !f.Required {
		at.end(leaves)
		return
	}
	if !f.Required {
		at.def++
	}
	var entries []Row
	switch t := f.Type.(type) {
	case *iceberg.StructType:
		shredFields(leaves, t.FieldList, v.(Row), at)
		return
	case *iceberg.ListType:
		for _, element := range v.([]any) {
			entries = append(entries, Row{t.ElementID: element})
		}
	case *iceberg.MapType:
		for _, e := range v.([]Entry) {
			entries = append(entries, Row{t.KeyID: e.Key, t.ValueID: e.Value})
		}
	default:
		leaves[0].values = append(leaves[0].values, v)
	}
	if len(entries) == 0 {
		at.end(leaves)
	}
	at.def, at.depth = at.def+1, at.depth+1
	for _, entry := range entries {
		shredFields(leaves, f.Type.(iceberg.NestedType).Fields(), entry, at)
		at.rep = at.depth
	}
}

func shredFields(leaves []leaf, fields []iceberg.NestedField, row Row, at levels) {
	for _, f := range fields {
		n := countLeaves(f.Type)
		shredValue(leaves[:n], f, row[f.ID], at)
		leaves = leaves[n:]
	}
}

func (l *leaf) write(to file.ColumnChunkWriter, stored func(any) any) {
	switch w := to.(type) {
	case *file.BooleanColumnChunkWriter:
		writeBatch(l, stored, w.WriteBatch)
	case *file.Int32ColumnChunkWriter:
		writeBatch(l, stored, w.WriteBatch)
	case *file.Int64ColumnChunkWriter:
		writeBatch(l, stored, w.WriteBatch)
	case *file.Int96ColumnChunkWriter:
		writeBatch(l, stored, w.WriteBatch)
	case *file.Float32ColumnChunkWriter:
		writeBatch(l, stored, w.WriteBatch)
	case *file.Float64ColumnChunkWriter:
		writeBatch(l, stored, w.WriteBatch)
	case *file.ByteArrayColumnChunkWriter:
		writeBatch(l, stored, w.WriteBatch)
	case *file.FixedLenByteArrayColumnChunkWriter:
		writeBatch(l, stored, w.WriteBatch)
	}
	check(to.Close())
}

func writeBatch[T any](l *leaf, stored func(any) any, write func([]T, []int16, []int16) (int64, error)) {
	values := make([]T, len(l.values))
	for i, v := range l.values {
		values[i] = stored(v).(T)
	}
	must(write(values, l.def, l.rep))
}
