package fileio

import (
	"context"
	"io"

	"github.com/lakedial/lakedial/internal/base/errs"
)

// ReadOnly returns a view of the store that refuses every change. Closing either closes both.
func (s *FileSystem) ReadOnly() *FileSystem {
	return s.through(readOnlyResolver{s.resolver})
}

type readOnlyResolver struct{ resolver }

func (r readOnlyResolver) resolve(ctx context.Context, location string) (Bucket, string, error) {
	bucket, key, err := r.resolver.resolve(ctx, location)
	return readOnlyBucket{bucket}, key, err
}

type readOnlyBucket struct{ Bucket }

var errReadOnly = errs.Tag(ErrNotWritten, errs.Errorf(errs.ErrReadOnly, "the table was opened read-only"))

func (readOnlyBucket) Create(context.Context, string) (io.WriteCloser, error) {
	return nil, errReadOnly
}
func (readOnlyBucket) WriteFile(context.Context, string, []byte) error { return errReadOnly }
func (readOnlyBucket) WriteNew(context.Context, string, []byte) error  { return errReadOnly }
func (readOnlyBucket) Remove(context.Context, string) error            { return errReadOnly }
func (readOnlyBucket) MakeDir(context.Context, string) error           { return errReadOnly }
func (readOnlyBucket) RemoveDir(context.Context, string) error         { return errReadOnly }
