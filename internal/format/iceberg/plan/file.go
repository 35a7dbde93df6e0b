package plan

import (
	"bytes"

	"github.com/apache/iceberg-go"
)

// unassigned is in place of a number that a manifest or a list does not give.
const unassigned = -1

// file is a data file or a delete file in a manifest. It never changes, and each getter returns a copy.
type file struct {
	manifest                 *manifest
	path                     string
	format                   iceberg.FileFormat
	rows, size               int64
	sequence, inheritedRowID int64
	snapshotID, fileSequence int64
	content                  iceberg.ManifestEntryContent
	partition                int32             // its index in the manifest
	at                       [optionals]uint32 // where each is in the manifest's data, or 0 if it is null
}

var _ interface {
	iceberg.DataFile
	iceberg.AvroEntryMarshaler
} = (*file)(nil)

func formatOf(name []byte) iceberg.FileFormat {
	if string(name) == string(iceberg.ParquetFile) {
		return iceberg.ParquetFile
	}
	return iceberg.FileFormat(bytes.ToUpper(name))
}

func (f *file) open(field optional) (reader, bool) {
	return reader{data: f.manifest.data, at: int(f.at[field])}, f.at[field] != 0
}

func valueOf[T any](f *file, field optional, read func(*reader) T) *T {
	if r, ok := f.open(field); ok {
		return new(read(&r))
	}
	return nil
}

func listOf[T any](f *file, field optional, read func(*reader) T) (list []T) {
	if r, ok := f.open(field); ok {
		list = []T{}
		for range r.items {
			list = append(list, read(&r))
		}
	}
	return list
}

func mapOf[T any](f *file, field optional, read func(*reader) T) (byID map[int]T) {
	if r, ok := f.open(field); ok {
		ahead := r
		byID = make(map[int]T, ahead.block())
		for range r.items {
			id := r.int()
			byID[id] = read(&r)
		}
	}
	return byID
}

func (f *file) ContentType() iceberg.ManifestEntryContent { return f.content }
func (f *file) FilePath() string                          { return f.path }
func (f *file) FileFormat() iceberg.FileFormat            { return f.format }
func (f *file) Count() int64                              { return f.rows }
func (f *file) FileSizeBytes() int64                      { return f.size }
func (f *file) SpecID() int32                             { return f.manifest.specID }

func (f *file) Partition() map[int]any {
	return f.manifest.partitions[f.partition].byID()
}

func (f *file) ColumnSizes() map[int]int64         { return mapOf(f, columnSizes, (*reader).long) }
func (f *file) ValueCounts() map[int]int64         { return mapOf(f, valueCounts, (*reader).long) }
func (f *file) NullValueCounts() map[int]int64     { return mapOf(f, nullCounts, (*reader).long) }
func (f *file) NaNValueCounts() map[int]int64      { return mapOf(f, nanCounts, (*reader).long) }
func (f *file) DistinctValueCounts() map[int]int64 { return mapOf(f, distinctCounts, (*reader).long) }
func (f *file) LowerBoundValues() map[int][]byte   { return mapOf(f, lowerBounds, (*reader).copied) }
func (f *file) UpperBoundValues() map[int][]byte   { return mapOf(f, upperBounds, (*reader).copied) }
func (f *file) KeyMetadata() []byte                { return bytes.Clone(f.manifest.bytesAt(f.at[keyMetadata])) }
func (f *file) SplitOffsets() []int64              { return listOf(f, splitOffsets, (*reader).long) }
func (f *file) EqualityFieldIDs() []int            { return listOf(f, equalityIDs, (*reader).int) }
func (f *file) SortOrderID() *int                  { return valueOf(f, sortOrderID, (*reader).int) }
func (f *file) ReferencedDataFile() *string        { return valueOf(f, referencedFile, (*reader).string) }
func (f *file) ContentOffset() *int64              { return valueOf(f, contentOffset, (*reader).long) }
func (f *file) ContentSizeInBytes() *int64         { return valueOf(f, contentSize, (*reader).long) }

func (f *file) FirstRowID() *int64 {
	if f.inheritedRowID != unassigned {
		return new(f.inheritedRowID)
	}
	return valueOf(f, firstRowID, (*reader).long)
}

// MarshalAvroEntry lets iceberg-go's codec send a task to another process.
func (f *file) MarshalAvroEntry(spec iceberg.PartitionSpec, schema *iceberg.Schema, version int) ([]byte, error) {
	b, err := Rebuild(f, spec)
	if err != nil {
		return nil, err
	}
	if id := f.FirstRowID(); id != nil {
		b.FirstRowID(*id)
	}
	return b.Build().(iceberg.AvroEntryMarshaler).MarshalAvroEntry(spec, schema, version)
}

// Rebuild copies a file, less its row id, into iceberg-go's own type, the only one that it can write.
func Rebuild(f iceberg.DataFile, spec iceberg.PartitionSpec) (*iceberg.DataFileBuilder, error) {
	b, err := iceberg.NewDataFileBuilder(spec, f.ContentType(), f.FilePath(), f.FileFormat(), f.Partition(), nil, nil,
		f.Count(), f.FileSizeBytes())
	if err != nil {
		return nil, err
	}
	b.ColumnSizes(f.ColumnSizes()).ValueCounts(f.ValueCounts()).NullValueCounts(f.NullValueCounts()).NaNValueCounts(f.NaNValueCounts()).
		LowerBoundValues(f.LowerBoundValues()).UpperBoundValues(f.UpperBoundValues())
	if key := f.KeyMetadata(); key != nil {
		b.KeyMetadata(key)
	}
	if offsets := f.SplitOffsets(); offsets != nil {
		b.SplitOffsets(offsets)
	}
	if id := f.SortOrderID(); id != nil {
		b.SortOrderID(*id)
	}
	if ids := f.EqualityFieldIDs(); ids != nil {
		b.EqualityFieldIDs(ids)
	}
	if path := f.ReferencedDataFile(); path != nil {
		b.ReferencedDataFile(*path)
	}
	if offset, size := f.ContentOffset(), f.ContentSizeInBytes(); offset != nil && size != nil {
		b.ContentOffset(*offset).ContentSizeInBytes(*size)
	}
	return b, nil
}
