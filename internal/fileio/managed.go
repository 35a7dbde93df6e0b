package fileio

import (
	"context"
	"errors"
	"iter"

	"github.com/lakedial/lakedial/internal/base/errs"
)

// Managed returns a view of the store for files that a service cleans up. It sends no listing and no deletion.
// A removal succeeds, and leaves the file to the service: iceberg-go would report its failure even after a
// commit that applied. Closing either store closes both.
func (s *FileSystem) Managed() *FileSystem { return s.through(managedResolver{s.resolver}) }

type managedResolver struct{ resolver }

func (r managedResolver) resolve(ctx context.Context, location string) (Bucket, string, error) {
	bucket, key, err := r.resolver.resolve(ctx, location)
	return managedBucket{bucket}, key, err
}

type managedBucket struct{ Bucket }

var errManaged = errs.Errorf(errors.ErrUnsupported, "the catalog's service manages these files: it removes the unused ones, and they cannot be listed")

func (managedBucket) Remove(context.Context, string) error         { return nil }
func (managedBucket) RemoveDir(context.Context, string) error      { return nil }
func (managedBucket) MakeDir(context.Context, string) error        { return errManaged }
func (managedBucket) IsDir(context.Context, string) (bool, error)  { return false, errManaged }
func (managedBucket) Find(context.Context, []string) (Info, error) { return Info{}, errManaged }
func (managedBucket) List(context.Context, string, bool) iter.Seq2[Info, error] {
	return func(yield func(Info, error) bool) { yield(Info{}, errManaged) }
}
