package shred

import (
	"context"
	"io"
	"math"
	"sync"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/lakedial/lakedial/internal/read/column"
)

// Options say how files are encoded. Several may be written with one at once.
type Options struct {
	Codec                                compress.Compression
	Level                                int
	PageVersion                          parquet.DataPageVersion
	PageBytes, PageRows, DictionaryBytes int
	BloomBytes                           int
	// Columns has an entry for each leaf.
	Columns []ColumnOptions
}

// ColumnOptions say how a leaf is encoded.
type ColumnOptions struct {
	// Dictionary allows one, where it pays.
	Dictionary bool
	Bloom      bool
	// A bloom filter is sized for a rate of false positives among some distinct values, or if that is 0, among those of a row group.
	BloomRate     float64
	BloomDistinct int

	trial sync.Once
	quick bool
}

// File encodes one Parquet file. It holds a page and a dictionary at a time, and never closes what it writes to.
type File struct {
	layout  *Layout
	options *Options
	to      io.Writer
	writer  *file.Writer // nil until the first row group, by which encodings are chosen
	stats   []column.Stats
	pages   pages
}

// Summary describes a finished file.
type Summary struct {
	Rows, Size int64
	// Offsets are where the row groups start.
	Offsets []int64
	// Stats has an entry for each leaf. Of a repeated one it knows only the size.
	Stats []column.Stats
}

// NewFile writes nothing yet.
func (l *Layout) NewFile(to io.Writer, options *Options) *File {
	return &File{layout: l, options: options, to: struct{ io.Writer }{to},
		stats: make([]column.Stats, len(l.Leaves)), pages: pages{Options: options}}
}

// Size is how many bytes have been written.
func (f *File) Size() int64 {
	if f.writer == nil {
		return 0
	}
	return f.writer.TotalBytesWritten()
}

// Full reports whether the file has all the row groups that Parquet can number.
func (f *File) Full() bool { return f.writer != nil && f.writer.NumRowGroups() == math.MaxInt16 }

// WriteGroup writes rows, of which there are some, as one row group.
func (f *File) WriteGroup(ctx context.Context, parts []*Rows) (err error) {
	if f.writer == nil {
		f.writer, err = file.NewParquetWriterWithError(f.to, f.layout.schema.Root(), file.WithWriterProps(f.properties(parts)))
		if err != nil {
			return err
		}
	}
	group, err := f.writer.AppendRowGroupChecked()
	if err != nil {
		return err
	}
	for i := range f.layout.Leaves {
		if err := ctx.Err(); err != nil {
			return err
		}
		w, err := group.NextColumn()
		if err != nil {
			return err
		}
		if err := f.pages.write(w, parts, i); err != nil {
			return err
		}
	}
	for _, part := range parts {
		part.Measure(f.stats)
	}
	return group.Close()
}

func (f *File) properties(first []*Rows) *parquet.WriterProperties {
	o := f.options
	list := []parquet.WriterProperty{
		parquet.WithCompression(o.Codec), parquet.WithCompressionLevel(o.Level), parquet.WithDataPageVersion(o.PageVersion),
		parquet.WithDataPageSize(int64(o.PageBytes)), parquet.WithDictionaryPageSizeLimit(int64(o.DictionaryBytes)),
		parquet.WithPageIndexEnabled(true), parquet.WithMaxBloomFilterBytes(int64(o.BloomBytes)), parquet.WithDictionaryDefault(false),
	}
	for i := range o.Columns {
		c, stored := &o.Columns[i], f.layout.schema.Column(i)
		if stored.SortOrder() == schema.SortUNKNOWN { // arrow-go would count no nulls in its pages of version 2
			list = append(list, parquet.WithDataPageVersion(parquet.DataPageV1))
		}
		if stored.PhysicalType() == parquet.Types.Boolean {
			continue
		}
		path := stored.Path()
		if c.Dictionary && dictionaryPays(first, i) {
			list = append(list, parquet.WithDictionaryFor(path, true), parquet.WithDictionaryCostFallbackFor(path, false))
		} else if o.isQuick(first, i) {
			list = append(list, parquet.WithCompressionLevelFor(path, quickLevel))
		}
		if !c.Bloom {
			continue
		}
		distinct := c.BloomDistinct
		for p := 0; p < len(first) && c.BloomDistinct == 0; p++ {
			distinct += max(first[p].n, first[p].columns[i].N)
		}
		list = append(list, parquet.WithBloomFilterEnabledFor(path, true), parquet.WithBloomFilterFPPFor(path, c.BloomRate),
			parquet.WithBloomFilterNDVFor(path, int64(distinct)))
	}
	return parquet.NewWriterProperties(list...)
}

// Close ends a file that has a row group.
func (f *File) Close() (Summary, error) {
	if err := f.writer.Close(); err != nil {
		return Summary{}, err
	}
	footer, err := f.writer.FileMetadata()
	if err != nil {
		return Summary{}, err
	}
	s := Summary{Rows: footer.NumRows, Size: f.Size(), Stats: f.stats}
	for _, group := range footer.RowGroups {
		s.Offsets = append(s.Offsets, group.GetFileOffset())
		for i, c := range group.Columns {
			s.Stats[i].Size += c.MetaData.TotalCompressedSize
		}
	}
	return s, nil
}
