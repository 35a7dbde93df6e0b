package fileio

import (
	"context"
	"errors"
	"sync"

	icebergio "github.com/apache/iceberg-go/io"

	"github.com/lakedial/lakedial/internal/base/limit"
	"github.com/lakedial/lakedial/internal/fileio/settings"
)

// Behind returns the storage that a table's file system is a view of. For one that is not ours, such as that of
// a table which iceberg-go's own catalog loaded, it returns an adapter that can only open files and read them.
func Behind(ctx context.Context, open func(context.Context) (icebergio.IO, error)) (*FileSystem, error) {
	files, err := open(ctx)
	if err != nil {
		return nil, err
	}
	if ours, ok := files.(AvroOpener); ok {
		return ours.behind(), nil
	}
	return &FileSystem{resolver: foreign{open: open}, limits: limit.Default}, nil
}

// foreign is a resolver, and its one bucket, whose keys are whole locations.
type foreign struct {
	Bucket // nil, since a scan calls no other verb
	open   func(context.Context) (icebergio.IO, error)
}

func (f foreign) resolve(_ context.Context, location string) (Bucket, string, error) {
	return f, location, nil
}

func (foreign) root(string) (string, error)      { return "", errors.ErrUnsupported }
func (f foreign) vend(settings.Vending) resolver { return f }
func (foreign) close() error                     { return nil }

func (f foreign) Open(ctx context.Context, location string) (File, error) {
	files, err := f.open(ctx)
	if err != nil {
		return nil, err
	}
	file, err := files.Open(location)
	if err != nil {
		return nil, err
	}
	return &foreignFile{File: file}, nil
}

func (f foreign) ReadFile(ctx context.Context, location string, most limit.Size) ([]byte, error) {
	file, err := f.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ReadAll(file, most)
}

// foreignFile makes one read at a time, since not every implementation can take more.
type foreignFile struct {
	icebergio.File
	mu sync.Mutex
}

func (f *foreignFile) ReadAt(p []byte, offset int64) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.File.ReadAt(p, offset)
}
