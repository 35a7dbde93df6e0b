package commit

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io/fs"
	"strconv"

	"github.com/apache/iceberg-go/table"
	"github.com/apache/iceberg-go/view"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/cache"
	"github.com/lakedial/lakedial/internal/base/limit"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
)

// Parsed holds the metadata that one catalog has read, so that each file is parsed only once.
type Parsed struct {
	tables parser[*metadata.Document]
	views  parser[view.Metadata]
}

// NewParsed adds its caches to a catalog's.
func NewParsed(caches *cache.Set) Parsed {
	tables := cache.Checked(caches, cache.Tables, func(p parsed[*metadata.Document]) int { return p.meta.Size() })
	views := cache.Checked(caches, cache.Views, func(p parsed[view.Metadata]) int { return metadata.ViewSize(p.meta) })
	return Parsed{parser[*metadata.Document]{metadata.DecodeTable, tables}, parser[view.Metadata]{metadata.DecodeView, views}}
}

type parser[M any] struct {
	decode func(location string, content []byte, limits limit.Limits) (M, error)
	cache  *cache.Cache[parsed[M]]
}

type parsed[M any] struct {
	meta M
	sum  string // of the file's content, if its name may be used again
}

var seed = maphash.MakeSeed()

// sumOf is empty for a file whose name is never used again.
func sumOf(location string, content []byte) string {
	if metadata.IsUnique(location) {
		return ""
	}
	return strconv.FormatUint(maphash.Bytes(seed, content), 16)
}

// ReadTable returns the metadata that p points to.
func (l *Loader) ReadTable(ctx context.Context, key backend.Key, p backend.Pointer) (*metadata.Document, error) {
	return l.Parsed.tables.read(ctx, l, l.Files, key, p)
}

// ReadIfIntact is ReadTable, but gives nil for a file that is missing or damaged.
func (l *Loader) ReadIfIntact(ctx context.Context, key backend.Key, p backend.Pointer) (*metadata.Document, error) {
	meta, err := l.ReadTable(ctx, key, p)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, table.ErrInvalidMetadata) {
		return nil, nil
	}
	return meta, err
}

// ReadView is ReadTable for a view.
func (l *Loader) ReadView(ctx context.Context, key backend.Key, p backend.Pointer) (view.Metadata, error) {
	return l.Parsed.views.read(ctx, l, l.Files, key, p)
}

// Forget drops what has been parsed of an entry.
func (l *Loader) Forget(key backend.Key) {
	l.Parsed.tables.cache.Remove(backend.CacheKey(key))
	l.Parsed.views.cache.Remove(backend.CacheKey(key))
}

// read fetches the file each time, unless p tells its content from any other.
func (r parser[M]) read(ctx context.Context, l *Loader, files *fileio.FileSystem, key backend.Key, p backend.Pointer) (meta M, err error) {
	if p.Location == "" { // Paimon makes a record first, and gives it a file with its next call
		return meta, fmt.Errorf("its record has no metadata_location: %w", fs.ErrNotExist)
	}
	if err := l.Files.Permit(p.Location); err != nil { // the cache is shared with views that are not confined
		return meta, err
	}
	var (
		content []byte
		sum     string
	)
	fetch := func() (err error) {
		content, err = files.ReadFile(ctx, p.Location)
		sum = sumOf(p.Location, content)
		return err
	}
	if p.Digest == "" && !metadata.IsUnique(p.Location) {
		if err := fetch(); err != nil {
			return meta, err
		}
	}
	slot := backend.CacheKey(key)
	found, err := r.cache.Get(ctx, slot, p.Location+p.Digest+sum, func() (parsed[M], error) {
		if sum == "" {
			if err := fetch(); err != nil {
				return parsed[M]{}, err
			}
		}
		if held, _, _ := r.cache.Peek(slot); sum != "" && held.sum == sum { // we wrote it, and had not seen its digest
			return held, nil
		}
		meta, err := r.decode(p.Location, content, files.Limits())
		return parsed[M]{meta, sum}, err
	})
	return found.meta, err
}

// keep saves reading back a file that has just been committed.
func (r parser[M]) keep(key backend.Key, written backend.Revision, meta M) {
	sum := sumOf(written.Location, written.Content)
	r.cache.Put(backend.CacheKey(key), written.Location+sum, parsed[M]{meta, sum})
}
