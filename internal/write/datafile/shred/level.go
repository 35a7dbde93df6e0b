package shred

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/parquet/compress"
)

const (
	// quickLevel takes about half the time of zstd's default. It makes numbers and random text no larger, and prose larger.
	quickLevel = 1
	// trialBytes is about a page, and is how much of a column is packed at both levels.
	trialBytes = 128 << 10
)

// isQuick reports whether a column with no dictionary is to have quickLevel. The first rows that are enough settle it for all files.
func (o *Options) isQuick(parts []*Rows, column int) bool {
	if o.Codec != compress.Codecs.Zstd || o.Level != compress.DefaultCompressionLevel {
		return false
	}
	size := 0
	for _, part := range parts {
		size += len(content(&part.columns[column].Values))
	}
	if size < trialBytes {
		return false
	}
	c := &o.Columns[column]
	c.trial.Do(func() { c.quick = quickIsAsSmall(plainSample(parts, column)) })
	return c.quick
}

func plainSample(parts []*Rows, column int) []byte {
	sample := make([]byte, 0, 2*trialBytes)
	for _, part := range parts {
		c := &part.columns[column]
		for i := 0; i < c.N && len(sample) < trialBytes; i++ {
			v := c.At(i)
			if c.Width == 0 {
				sample = binary.LittleEndian.AppendUint32(sample, uint32(len(v))) //nolint:gosec // offsets are of 32 bits
			}
			sample = append(sample, v[:min(len(v), trialBytes)]...)
		}
	}
	return sample
}

func quickIsAsSmall(sample []byte) bool {
	zstd, err := compress.GetCodec(compress.Codecs.Zstd)
	if err != nil {
		return false
	}
	usual := zstd.EncodeLevel(nil, sample, compress.DefaultCompressionLevel)
	size := len(usual)
	return len(zstd.EncodeLevel(usual, sample, quickLevel)) <= size
}
