package commit

import (
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"io/fs"
	"strconv"

	"github.com/google/uuid"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/backend/mirroring"
	"github.com/lakedial/lakedial/internal/base/cache"
	"github.com/lakedial/lakedial/internal/base/limit"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
)

// reader reads the metadata files of one format, and parses each only once.
type reader[M any] struct {
	format backend.Format
	decode func(location string, content []byte, limits limit.Limits) (M, error)
	parsed *cache.Cache[parsed[M]]
}

type parsed[M any] struct {
	meta M
	sum  string // of the file's content, if its name may be used again
}

func newReader[M any](caches *cache.Set, kind cache.Kind, format backend.Format, decode func(string, []byte, limit.Limits) (M, error), size func(M) int) reader[M] {
	return reader[M]{format, decode, cache.Checked(caches, kind, func(p parsed[M]) int { return size(p.meta) })}
}

var seed = maphash.MakeSeed()

func sumOf(content []byte) string { return strconv.FormatUint(maphash.Bytes(seed, content), 16) }

// load reads an entry's pointer and its file.
func (r reader[M]) load(ctx context.Context, e *Engine, key backend.Key) (backend.Pointer, M, error) {
	return r.follow(ctx, e, key, e.store.Get)
}

func (r reader[M]) follow(ctx context.Context, e *Engine, key backend.Key, get getter) (backend.Pointer, M, error) {
	return metadata.Follow(ctx, func() (backend.Pointer, error) { return e.pointer(ctx, key, r.format, get) },
		func(p backend.Pointer) (M, error) { return r.read(ctx, e.files, key, p) })
}

// loadOwn is load for a table that is to be changed. It refuses one whose files are another's.
func (e *Engine) loadOwn(ctx context.Context, key backend.Key) (backend.Pointer, *metadata.Document, error) {
	p, meta, err := e.tables.follow(ctx, e, key, e.marked)
	if err != nil { // a mirror's pointer may dangle, and the advice to restore the file would mislead
		return p, nil, cmp.Or(mirroring.Parse(p.Mirrored).Covering(uuid.Nil, p.Location).Refusal(), err)
	}
	return p, meta, cmp.Or(e.markOf(p, meta).Refusal(), metadata.CheckOwn(meta), e.checkHome(key, meta))
}

// read returns what p points to. Unless p tells this content from any other, it reads the file each time.
func (r reader[M]) read(ctx context.Context, store *fileio.FileSystem, key backend.Key, p backend.Pointer) (meta M, err error) {
	if p.Location == "" { // Paimon makes a record first, and gives it a file with its next call
		return meta, fmt.Errorf("its record has no metadata_location: %w", fs.ErrNotExist)
	}
	if err := fileio.Permit(ctx, p.Location); err != nil {
		return meta, err
	}
	var (
		slot, unique = key.Cached(), metadata.IsUnique(p.Location)
		content      []byte
		sum          string
	)
	fetch := func() (err error) {
		if content, err = store.ReadFile(ctx, p.Location); err == nil && !unique {
			sum = sumOf(content)
		}
		return err
	}
	if !unique && p.Digest == "" {
		if err := fetch(); err != nil {
			return meta, err
		}
	}
	found, err := r.parsed.Get(ctx, slot, p.Location+p.Digest+sum, func() (found parsed[M], err error) {
		if sum == "" {
			if err := fetch(); err != nil {
				return found, err
			}
		}
		if held, _, _ := r.parsed.Peek(slot); sum != "" && held.sum == sum { // we wrote it, and had not seen its digest
			return held, nil
		}
		found.meta, err = r.decode(p.Location, content, store.Limits())
		found.sum = sum
		return found, err
	})
	return found.meta, err
}

// keep saves reading back a file that has just been committed.
func (r reader[M]) keep(key backend.Key, written backend.Revision, meta M) {
	p := parsed[M]{meta: meta}
	if !metadata.IsUnique(written.Location) {
		p.sum = sumOf(written.Content)
	}
	r.parsed.Put(key.Cached(), written.Location+p.sum, p)
}

func (e *Engine) forget(key backend.Key) {
	e.tables.parsed.Remove(key.Cached())
	e.views.parsed.Remove(key.Cached())
}
