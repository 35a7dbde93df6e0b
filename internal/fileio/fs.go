package fileio

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"

	icebergio "github.com/apache/iceberg-go/io"

	"github.com/lakedial/lakedial/internal/base/limit"
)

// FS is a Store as iceberg-go uses it. Its methods take no context, so each FS carries one and is
// made anew for each operation.
type FS struct {
	ctx   context.Context
	store *FileSystem
}

var _ interface {
	icebergio.ReadFileIO
	icebergio.WriteFileIO
	icebergio.ListableIO
	icebergio.BulkRemovableIO
	icebergio.StatIO
} = FS{}

// FS binds the store to ctx.
func (s *FileSystem) FS(ctx context.Context) FS { return FS{ctx, s} }

// IO is FS as a table.FSysF.
func (s *FileSystem) IO(ctx context.Context) (icebergio.IO, error) { return s.FS(ctx), nil }

// Open implements icebergio.IO.
func (f FS) Open(name string) (icebergio.File, error) { return f.store.Open(f.ctx, name) }

// Remove implements icebergio.IO. A missing file is not an error.
func (f FS) Remove(name string) error { return f.store.Remove(f.ctx, name) }

// ReadFile implements icebergio.ReadFileIO. It has no limit, since the file may be one of data.
func (f FS) ReadFile(name string) ([]byte, error) { return f.store.readFile(f.ctx, name, limit.Size{}) }

// WriteFile implements icebergio.WriteFileIO.
func (f FS) WriteFile(name string, p []byte) error { return f.store.WriteFile(f.ctx, name, p) }

// Stat implements icebergio.StatIO.
func (f FS) Stat(name string) (fs.FileInfo, error) {
	info, err := f.store.Stat(f.ctx, name)
	if err != nil {
		return nil, err
	}
	return info, nil
}

// DeleteFiles implements icebergio.BulkRemovableIO.
func (f FS) DeleteFiles(ctx context.Context, paths []string) ([]string, error) {
	return f.store.RemoveAll(ctx, paths)
}

// Create implements icebergio.WriteFileIO.
func (f FS) Create(name string) (icebergio.FileWriter, error) {
	w, err := f.store.Create(f.ctx, name)
	if err != nil {
		return nil, err
	}
	return &fileWriter{w: w, name: name}, nil
}

// fileWriter may be closed twice, as Parquet and iceberg-go each close it.
type fileWriter struct {
	w      io.WriteCloser
	name   string
	closed bool
	result error
}

func (w *fileWriter) Write(p []byte) (int, error) {
	n, err := w.w.Write(p)
	return n, pathError("write", w.name, err)
}

func (w *fileWriter) ReadFrom(r io.Reader) (int64, error) {
	return io.Copy(struct{ io.Writer }{w}, r)
}

func (w *fileWriter) Close() error {
	if !w.closed {
		w.closed, w.result = true, pathError("write", w.name, w.w.Close())
	}
	return w.result
}

// WalkDir implements icebergio.ListableIO. It visits root and the files below it, in any order, but no other folder.
func (f FS) WalkDir(root string, fn fs.WalkDirFunc) error {
	err := fn(root, fs.FileInfoToDirEntry(Info{Path: root, Dir: true}), nil)
	if err == nil {
		err = f.walkFiles(root, fn)
	}
	if errors.Is(err, fs.SkipDir) || errors.Is(err, fs.SkipAll) {
		return nil
	}
	return err
}

func (f FS) walkFiles(root string, fn fs.WalkDirFunc) error {
	skipped := ""
	for info, err := range f.store.Walk(f.ctx, root) {
		if err != nil {
			return fn(root, nil, err)
		}
		if skipped != "" && strings.HasPrefix(info.Path, skipped) {
			continue
		}
		if err := fn(info.Path, fs.FileInfoToDirEntry(info), nil); errors.Is(err, fs.SkipDir) {
			skipped = strings.TrimSuffix(info.Path, info.Name())
		} else if err != nil {
			return err
		}
	}
	return nil
}
