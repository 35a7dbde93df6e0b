package metastore

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"iter"
	"strings"

	"github.com/lakedial/lakedial/catalog/lake"
	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/fileio"
)

// Files implements backend.HiveTables.
func (s *Store) Files(ctx context.Context, key backend.Key, partition string) iter.Seq2[lake.File, error] {
	return func(yield func(lake.File, error) bool) {
		location, err := s.dataLocation(ctx, key, partition)
		if err != nil {
			yield(lake.File{}, err)
			return
		}
		empty := true
		emit := func(file fileio.Info, err error) bool {
			empty = false
			return yield(lake.File{Location: file.Path, Bytes: file.Length, Modified: file.Modified}, err) && err == nil
		}
		if s.walk(ctx, location, emit); !empty {
			return
		}
		// A location may be one file. An object of no bytes there is some tool's marker for a folder.
		if file, err := s.env.Files.Stat(ctx, location); !errors.Is(err, fs.ErrNotExist) && (err != nil || !file.Dir && file.Length > 0) {
			emit(file, err)
		}
	}
}

// walk does not enter a hidden folder, which may be another user's.
func (s *Store) walk(ctx context.Context, folder string, emit func(fileio.Info, error) bool) (more bool) {
	for file, err := range s.env.Files.List(ctx, folder, "") {
		switch {
		case err == nil && isHidden(strings.TrimPrefix(file.Path, fileio.Join(folder, ""))):
		case err == nil && file.Dir:
			if s.config.Recursive && !s.walk(ctx, file.Path, emit) {
				return false
			}
		case !emit(file, err):
			return false
		}
	}
	return true
}

// isHidden is Hive's rule, which keeps out markers, checksums and the folders of jobs under way.
func isHidden(name string) bool {
	return name == "" || name[0] == '_' || name[0] == '.' || strings.HasSuffix(name, "_$folder$")
}

func (s *Store) dataLocation(ctx context.Context, key backend.Key, partition string) (string, error) {
	t, err := s.plainFiles(ctx, key)
	if err != nil {
		return "", err
	}
	location := t.location()
	if partition != "" || len(t.PartitionKeys) > 0 {
		p, err := s.partition(ctx, t, partition)
		if err != nil {
			return "", err
		}
		location = cmp.Or(p.Storage, &Storage{}).Location
	}
	if location == "" {
		return "", errs.Errorf(errors.ErrUnsupported, "the metastore has no location for it")
	}
	return location, nil
}
