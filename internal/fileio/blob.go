package fileio

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"

	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/limit"
)

// ContentType is given to every object, so that no store guesses one.
const ContentType = "application/octet-stream"

// Blob is Objects on any gocloud bucket.
type Blob struct {
	Bucket *blob.Bucket
	// Classify, if set, replaces the mapping of gocloud's error codes, which is too coarse for some stores.
	Classify func(error) error
	// StoredKey, if set, recovers a listed key that the gocloud driver has unescaped.
	StoredKey func(*blob.ListObject) string
	// Before, if set, gives gocloud's hook for a read, a stream or a listing of a key.
	Before func(key string) func(as func(any) bool) error
}

func (b Blob) before(key string) func(func(any) bool) error {
	if b.Before == nil {
		return nil
	}
	return b.Before(key)
}

// ReadRange implements Objects.
func (b Blob) ReadRange(ctx context.Context, key string, offset, length int64) (io.ReadCloser, Info, error) {
	r, err := b.Bucket.NewRangeReader(ctx, key, offset, length, &blob.ReaderOptions{BeforeRead: b.before(key)})
	if err != nil {
		return nil, Info{}, b.classify(err)
	}
	return r, Info{Path: key, Length: r.Size(), Modified: r.ModTime()}, nil
}

// Stat implements Objects.
func (b Blob) Stat(ctx context.Context, key string) (Info, error) {
	attrs, err := b.Bucket.Attributes(ctx, key)
	if err != nil {
		return Info{}, b.classify(err)
	}
	return Info{Path: key, Length: attrs.Size, Modified: attrs.ModTime}, nil
}

// Stream implements Objects.
func (b Blob) Stream(ctx context.Context, key string) (io.WriteCloser, error) {
	w, err := b.Bucket.NewWriter(ctx, key, &blob.WriterOptions{ContentType: ContentType, BeforeWrite: b.before(key)})
	if err != nil {
		return nil, b.classify(err)
	}
	return blobWriter{w, b}, nil
}

type blobWriter struct {
	w    *blob.Writer
	blob Blob
}

func (w blobWriter) Write(p []byte) (int, error) {
	n, err := w.w.Write(p)
	return n, w.blob.classify(err)
}

func (w blobWriter) Close() error { return w.blob.classify(w.w.Close()) }

// WriteFile implements Objects.
func (b Blob) WriteFile(ctx context.Context, key string, data []byte) error {
	return b.classify(b.Bucket.WriteAll(ctx, key, data, &blob.WriterOptions{ContentType: ContentType}))
}

// WriteNew implements Objects. The bucket's client may have retried, and been refused because of its
// own first try, so a refusal is believed only if the file holds something else.
func (b Blob) WriteNew(ctx context.Context, key string, data []byte) error {
	err := b.Bucket.WriteAll(ctx, key, data, &blob.WriterOptions{ContentType: ContentType, IfNotExist: true})
	switch gcerrors.Code(err) {
	case gcerrors.FailedPrecondition, gcerrors.AlreadyExists:
		stored, readErr := objectBucket{b}.ReadFile(ctx, key, limit.Size{Bytes: int64(len(data)) + 1})
		if readErr != nil && !errors.Is(readErr, limit.ErrExceeded) {
			return err
		}
		if readErr == nil && string(stored) == string(data) {
			return nil
		}
		return errs.Tag(fs.ErrExist, err)
	default:
		return b.classify(err)
	}
}

// Remove implements Objects.
func (b Blob) Remove(ctx context.Context, key string) error {
	if err := b.classify(b.Bucket.Delete(ctx, key)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// ListKeys implements Objects.
func (b Blob) ListKeys(ctx context.Context, prefix string, deep bool) iter.Seq2[Info, error] {
	return func(yield func(Info, error) bool) {
		opts := &blob.ListOptions{Prefix: prefix, Delimiter: "/", BeforeList: b.before(prefix)}
		if deep {
			opts.Delimiter = ""
		}
		for list := b.Bucket.List(opts); ; {
			object, err := list.Next(ctx)
			if err == io.EOF { //nolint:errorlint // a wrapped EOF is a dropped connection, not the end
				return
			}
			if err != nil {
				yield(Info{}, b.classify(err))
				return
			}
			info := Info{Path: object.Key, Length: object.Size, Modified: object.ModTime, Digest: string(object.MD5)}
			if b.StoredKey != nil {
				info.Path = b.StoredKey(object)
			}
			if !yield(info, nil) {
				return
			}
		}
	}
}

func (b Blob) classify(err error) error {
	if err != nil && b.Classify != nil {
		return b.Classify(err)
	}
	switch gcerrors.Code(err) {
	case gcerrors.NotFound:
		return errs.Tag(fs.ErrNotExist, err)
	case gcerrors.PermissionDenied:
		return errs.Tag(errs.ErrPermissionDenied, err)
	case gcerrors.ResourceExhausted:
		return errs.Tag(errs.ErrUnavailable, err)
	default:
		return err
	}
}
