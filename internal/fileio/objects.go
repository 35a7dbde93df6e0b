package fileio

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"slices"
	"strings"

	"github.com/lakedial/lakedial/internal/base/limit"
)

// Objects is the few verbs of an object store. NewObjectBucket builds the rest of a Bucket on them.
type Objects interface {
	// ReadRange reads length bytes from offset, or all the rest if length is negative.
	// The Info describes the whole object.
	ReadRange(ctx context.Context, key string, offset, length int64) (io.ReadCloser, Info, error)
	Stat(ctx context.Context, key string) (Info, error)
	// Stream uploads an object of unknown size. Cancelling ctx before Close abandons it.
	Stream(ctx context.Context, key string) (io.WriteCloser, error)
	WriteFile(ctx context.Context, key string, data []byte) error
	WriteNew(ctx context.Context, key string, data []byte) error
	Remove(ctx context.Context, key string) error
	// ListKeys yields keys as stored: a folder's, or its marker's, ends in "/".
	ListKeys(ctx context.Context, prefix string, deep bool) iter.Seq2[Info, error]
}

type objectBucket struct{ Objects }

// NewObjectBucket makes a Bucket of an object store. An empty folder is an empty object whose key
// ends in "/", as Hadoop writes it.
func NewObjectBucket(o Objects) Bucket { return objectBucket{o} }

func (b objectBucket) Open(ctx context.Context, key string) (File, error) {
	return openObject(ctx, b.Objects, key)
}

func (b objectBucket) ReadFile(ctx context.Context, key string, most limit.Size) (data []byte, err error) {
	for range readAttempts {
		var (
			body io.ReadCloser
			info Info
		)
		if body, info, err = b.ReadRange(ctx, key, 0, -1); err != nil {
			return nil, err
		}
		data, err = most.ReadAll(body, info.Length)
		_ = body.Close()
		if err == nil || errors.Is(err, limit.ErrExceeded) {
			return data, err
		}
	}
	return nil, cutShort(err)
}

func (b objectBucket) Create(ctx context.Context, key string) (io.WriteCloser, error) {
	return &upload{ctx: ctx, objects: b.Objects, key: key}, nil
}

func (b objectBucket) List(ctx context.Context, prefix string, deep bool) iter.Seq2[Info, error] {
	return func(yield func(Info, error) bool) {
		for info, err := range b.ListKeys(ctx, prefix, deep) {
			if err != nil {
				yield(Info{}, err)
				return
			}
			key, isDir := strings.CutSuffix(info.Path, "/")
			if isDir && (deep || info.Path == prefix) {
				continue
			}
			info.Path, info.Dir = key, isDir
			if !yield(info, nil) {
				return
			}
		}
	}
}

// Find makes one listing, where asking for each key would take a request each.
func (b objectBucket) Find(ctx context.Context, keys []string) (Info, error) {
	prefix := keys[0]
	for _, key := range keys {
		for !strings.HasPrefix(key, prefix) {
			prefix = prefix[:len(prefix)-1]
		}
	}
	found, rank := Info{}, len(keys)
	for info, err := range b.ListKeys(ctx, prefix, false) {
		if err != nil {
			return Info{}, err
		}
		if i := slices.Index(keys, info.Path); i >= 0 && i < rank {
			found, rank = info, i
		}
	}
	if rank == len(keys) {
		return Info{}, fs.ErrNotExist
	}
	return found, nil
}

func (b objectBucket) MakeDir(ctx context.Context, key string) error {
	exists, err := b.IsDir(ctx, key)
	if err != nil {
		return err
	}
	if exists {
		return fs.ErrExist
	}
	return b.WriteFile(ctx, key+"/", nil)
}

func (b objectBucket) IsDir(ctx context.Context, key string) (bool, error) {
	for _, err := range b.ListKeys(ctx, key+"/", false) {
		return err == nil, err
	}
	// Stores that keep real folders leave a folder's own marker out of its listing.
	_, err := b.Stat(ctx, key+"/")
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

func (b objectBucket) RemoveDir(ctx context.Context, key string) error {
	for _, err := range b.List(ctx, key+"/", false) {
		if err != nil {
			return err
		}
		return ErrNotEmpty
	}
	return b.Remove(ctx, key+"/")
}
