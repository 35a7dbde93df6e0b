// Package metadata reads, writes and names Iceberg's metadata files, and answers questions about what they hold.
package metadata

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/limit"
	"github.com/lakedial/lakedial/internal/base/retry"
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

func decode[M any](location string, content []byte, limits limit.Limits, invalid error, parse func([]byte, limit.Depth) (M, error),
) (meta M, err error) {
	text, err := inflate(content, limits.File)
	if err == nil {
		meta, err = parse(text, limits.Depth)
	}
	if errors.Is(err, limit.ErrExceeded) {
		return meta, fmt.Errorf("the metadata file %s is not read: %w", location, err)
	}
	if err != nil {
		return meta, errs.Errorf(invalid, "the metadata file %s cannot be used (restore it, or go back to the file before it): %w",
			location, err)
	}
	return meta, nil
}

// inflate returns the document that a file holds. It goes by the first bytes, since writers do not agree on how to name a compressed file.
func inflate(content []byte, most limit.Size) ([]byte, error) {
	switch {
	case bytes.HasPrefix(content, []byte{0x1f, 0x8b}):
		return most.Unpack(func(to io.Writer) error {
			gz, err := gzip.NewReader(bytes.NewReader(content))
			if err != nil {
				return err
			}
			_, err = io.Copy(to, struct{ io.Reader }{gz})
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

// Suffix is how a metadata file's name ends.
func Suffix(gzip bool) string {
	if gzip {
		return ".gz.metadata.json"
	}
	return ".metadata.json"
}

// NextLocation names the file that follows base, which is empty for the first. It joins text:
// iceberg-go's own naming would treat the location as a URL and escape it. mark ends the
// name's UUID, the rest of which stays random: a request that arrives twice must not write one file twice.
func NextLocation(tableLocation string, props iceberg.Properties, base, mark string, gzip bool) string {
	id := uuid.NewString()
	return fileio.Join(Folder(tableLocation, props), fmt.Sprintf("%05d-%s%s%s", Number(base)+1, id[:len(id)-len(mark)], mark, Suffix(gzip)))
}

// Folder is where a table's new metadata files and manifests go.
func Folder(tableLocation string, props iceberg.Properties) string {
	if dir := props[table.WriteMetadataPathKey]; dir != "" {
		return dir
	}
	return fileio.Join(tableLocation, "metadata")
}

// IsUnique reports whether a file's name has a UUID in it, so that no other content is ever given that name.
// The files of hadoop and Paimon tables are only numbered, and any catalog can be pointed at one.
func IsUnique(location string) bool {
	name := path.Base(location)
	stem, _, _ := strings.Cut(name, ".")
	at := len(stem) - len(uuid.Nil.String())
	return at >= 0 && uuid.Validate(stem[at:]) == nil
}

// Number is the count that a file's name starts with, or -1. As in Java, counting restarts after such a name.
func Number(location string) int {
	digits, rest, _ := strings.Cut(path.Base(location), "-")
	n, err := strconv.ParseUint(digits, 10, 31)
	if err != nil || len(rest) < len(uuid.Nil.String()) { // the digits may be the start of a bare UUID
		return -1
	}
	return int(n)
}

// AwaitRewrite pauses before look n+1 at a numbered file that may be in the middle of being replaced.
// It returns false once about a third of a second has been spent, or ctx has ended.
func AwaitRewrite(ctx context.Context, n int) bool {
	return n <= 7 && retry.Sleep(ctx, retry.Visibility.Delay(n)) == nil
}
