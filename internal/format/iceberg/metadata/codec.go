// Package metadata reads, writes and names Iceberg's metadata files, and answers questions about what they hold.
package metadata

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/limit"
	"github.com/lakedial/lakedial/internal/fileio"
)

// ReadTable loads a table's metadata file.
func ReadTable(ctx context.Context, store *fileio.FileSystem, location string) (*Document, error) {
	content, err := store.ReadFile(ctx, location)
	if err != nil {
		return nil, err
	}
	return DecodeTable(location, content, store.Limits())
}

// DecodeTable parses the content of a table's metadata file.
func DecodeTable(location string, content []byte, limits limit.Limits) (*Document, error) {
	return decode(location, content, limits, table.ErrInvalidMetadata, parseTableWithin)
}

func decode[M any](location string, content []byte, limits limit.Limits, invalid error, parse func([]byte, limit.Depth) (M, error)) (meta M, err error) {
	text, err := inflate(content, limits.File)
	if err == nil {
		meta, err = parse(text, limits.Depth)
	}
	if errors.Is(err, limit.ErrExceeded) {
		return meta, fmt.Errorf("the metadata file %s is not read: %w", location, err)
	}
	if err != nil {
		return meta, errs.Errorf(invalid, "the metadata file %s cannot be used (restore it, or go back to the file before it): %w", location, err)
	}
	return meta, nil
}

// inflate returns the document that a file holds. It goes by the first bytes, since writers do not agree on how to name a compressed file.
func inflate(content []byte, most limit.Size) ([]byte, error) {
	switch {
	case bytes.HasPrefix(content, []byte{0x1f, 0x8b}):
		return most.Unpack(func(to io.Writer) error {
			gz, err := gzip.NewReader(bytes.NewReader(content))
			if err == nil {
				_, err = io.Copy(to, struct{ io.Reader }{gz})
			}
			return err
		})
	case bytes.HasPrefix(content, []byte{0x28, 0xb5, 0x2f, 0xfd}):
		return most.Unpack(func(to io.Writer) error {
			const largestWindow = 128 << 20 // as in zstd's own decoder; a frame's claim is allocated at once
			zs, err := zstd.NewReader(bytes.NewReader(content), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(largestWindow))
			if err != nil {
				return err
			}
			defer zs.Close()
			_, err = io.Copy(to, zs)
			return err
		})
	}
	return bytes.TrimPrefix(content, []byte("\ufeff")), nil
}

// CheckLoadable refuses a document that is about to be written, if it would be refused when it is read.
// Only a schema can make one nest more deeply.
func CheckLoadable(text []byte, hasNewSchema bool, limits limit.Limits) error {
	err := limits.File.Check(int64(len(text)))
	if err == nil && hasNewSchema {
		err = limits.Depth.CheckJSON(text)
	}
	if err != nil {
		return errs.Errorf(iceberg.ErrInvalidArgument, "the metadata could not be loaded after this change: %w", err)
	}
	return nil
}

// WantsGzip reads write.metadata.compression-codec. zstd, which only iceberg-go can read, is written plain.
func WantsGzip(props iceberg.Properties, byDefault bool) (bool, error) {
	switch codec := props[table.MetadataCompressionKey]; strings.ToLower(codec) {
	case "":
		return byDefault, nil
	case table.MetadataCompressionCodecGzip:
		return true, nil
	case table.MetadataCompressionCodecNone, table.MetadataCompressionCodecZstd:
		return false, nil
	default:
		return false, fmt.Errorf("%w: %s=%q: it accepts none or gzip", iceberg.ErrInvalidArgument, table.MetadataCompressionKey, codec)
	}
}

// Pack returns the content of a file that holds text.
func Pack(text []byte, compress bool) ([]byte, error) {
	if !compress {
		return text, nil
	}
	var packed bytes.Buffer
	gz := gzip.NewWriter(&packed)
	if _, err := gz.Write(text); err != nil {
		return nil, err
	}
	err := gz.Close()
	return packed.Bytes(), err
}
