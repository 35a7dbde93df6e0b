// Package metadata reads, writes and names Iceberg's metadata files, and answers questions about what they hold.
package metadata

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/lakedial/lakedial/internal/fault"
	"github.com/lakedial/lakedial/internal/files"
)

// maxInflated bounds what a compressed file may unpack to. The largest real metadata files are a few hundred megabytes.
const maxInflated = 1 << 30

// ReadTable loads a table's metadata file.
func ReadTable(ctx context.Context, store *files.Store, location string) (*Document, error) {
	content, err := store.ReadFile(ctx, location)
	if err != nil {
		return nil, err
	}
	return DecodeTable(location, content)
}

// DecodeTable parses the content of a table's metadata file.
func DecodeTable(location string, content []byte) (*Document, error) {
	return decode(location, content, table.ErrInvalidMetadata, ParseTable)
}

// RefuseOnPanic is deferred to keep a damaged document, such as one with a null where a schema belongs, from ending the program.
func RefuseOnPanic(err *error) {
	if r := recover(); r != nil {
		*err = fmt.Errorf("malformed document: %v", r)
	}
}

func decode[M any](location string, content []byte, invalid error, parse func([]byte) (M, error)) (meta M, err error) {
	text, err := inflate(content)
	if err == nil {
		meta, err = parse(text)
	}
	if err != nil {
		return meta, fault.Errorf(invalid, "the metadata file %s cannot be used (restore it, or go back to the file before it): %w", location, err)
	}
	return meta, nil
}

// inflate returns the document that a file holds. It goes by the first bytes, since writers do not agree on how to name a compressed file.
func inflate(content []byte) ([]byte, error) {
	var r io.Reader
	switch {
	case bytes.HasPrefix(content, []byte{0x1f, 0x8b}):
		gz, err := gzip.NewReader(bytes.NewReader(content))
		if err != nil {
			return nil, err
		}
		r = gz
	case bytes.HasPrefix(content, []byte{0x28, 0xb5, 0x2f, 0xfd}):
		zs, err := zstd.NewReader(bytes.NewReader(content), zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		defer zs.Close()
		r = zs
	default:
		return bytes.TrimPrefix(content, []byte("\ufeff")), nil
	}
	text, err := io.ReadAll(io.LimitReader(r, maxInflated+1))
	if len(text) > maxInflated {
		return nil, fmt.Errorf("it unpacks to more than %d bytes", maxInflated)
	}
	return text, err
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
