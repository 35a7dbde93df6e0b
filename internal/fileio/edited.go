package fileio

import (
	"context"

	"github.com/lakedial/lakedial/internal/base/limit"
)

// Edit returns what to read in place of a file that has just been opened. It owns the file, unless it fails.
type Edit func(key string, f File) (File, error)

// Edited returns a view of the store whose files are read through edit.
func (s *FileSystem) Edited(edit Edit) *FileSystem {
	return s.through(editedResolver{s.resolver, edit})
}

type editedResolver struct {
	resolver
	edit Edit
}

func (r editedResolver) resolve(ctx context.Context, location string) (Bucket, string, error) {
	bucket, key, err := r.resolver.resolve(ctx, location)
	return editedBucket{bucket, r.edit}, key, err
}

type editedBucket struct {
	Bucket
	edit Edit
}

func (b editedBucket) ReadFile(ctx context.Context, key string, most limit.Size) ([]byte, error) {
	f, err := b.Open(ctx, key)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return ReadAll(f, most)
}

func (b editedBucket) Open(ctx context.Context, key string) (File, error) {
	stored, err := b.Bucket.Open(ctx, key)
	if err != nil {
		return nil, err
	}
	edited, err := b.edit(key, stored)
	if err != nil {
		_ = stored.Close() // it was only read
	}
	return edited, err
}
