package fileio

import (
	"bytes"
	"context"
	"io/fs"

	"github.com/lakedial/lakedial/internal/base/limit"
	"github.com/lakedial/lakedial/internal/wire/avrofile"
)

// Limits are those on what is read from the store.
func (s *FileSystem) Limits() limit.Limits { return s.limits }

// Limited returns a view of the store that has other limits. Closing either closes both.
func (s *FileSystem) Limited(limits limit.Limits) *FileSystem { return &FileSystem{s.resolver, limits} }

// ReadAll reads an open file, unless it is too large.
func ReadAll(f File, most limit.Size) ([]byte, error) {
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	return most.ReadAll(f, info.Size())
}

// ReadAvro is ReadFile for a file that the Avro library will unpack.
func (s *FileSystem) ReadAvro(ctx context.Context, location string) ([]byte, error) {
	content, err := s.ReadFile(ctx, location)
	if err != nil {
		return nil, err
	}
	return content, pathError("read", location, avrofile.Check(content, s.limits))
}

type manifestsKey struct{}

// ForManifests returns a context under which an FS holds each file that it opens to the limits. iceberg-go opens
// manifests as it does data files, which may be of any size, so only the caller can tell them apart.
func ForManifests(ctx context.Context) context.Context {
	return context.WithValue(ctx, manifestsKey{}, true)
}

type heldFile struct {
	*bytes.Reader
	name string
}

func (f heldFile) Stat() (fs.FileInfo, error) { return Info{Path: f.name, Length: f.Size()}, nil }
func (heldFile) Close() error                 { return nil }
