package hadoop

import (
	"context"
	"errors"
	"net/url"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/iceberg/versionhint"
)

// escaped is the location under which iceberg-go writes the data files and manifests of a table at location.
func escaped(location string) string {
	l, err := fileio.Parse(location)
	if err != nil {
		return location
	}
	u, err := url.Parse("//host/" + l.Key)
	if err != nil {
		return location
	}
	return location[:len(location)-len(l.Key)] + u.EscapedPath()[1:]
}

// Trim implements backend.NumberedFolder. It goes oldest first and leaves no gap, which would make the version
// below it look like the newest. A long backlog is spread over several commits.
func (s *store) Trim(ctx context.Context, key backend.Key, last string) error {
	const most = 100
	dir, err := s.metadataDir(key)
	limit, numbered := versionhint.Parse(fileio.Info{Path: last})
	if err != nil || !numbered {
		return err
	}
	all, err := dir.List(ctx)
	for i := 0; err == nil && i < min(len(all)-2, most) && all[i].Number <= limit.Number; i++ {
		err = s.files.Remove(ctx, all[i].Path)
	}
	return err
}

// Tidy implements backend.NumberedFolder. A folder that was left would be listed as a namespace.
func (s *store) Tidy(ctx context.Context, key backend.Key) error {
	folder, err := s.TableLocation(key)
	if err != nil {
		return err
	}
	// A commit that raced the purge may have written the hint again.
	dir := versionhint.Of(s.files, folder)
	if all, err := dir.List(ctx); err != nil || len(all) > 0 {
		return err
	}
	err = errors.Join(s.files.Remove(ctx, fileio.Join(dir.Path, versionhint.HintName)), s.prune(ctx, folder))
	if twin := escaped(folder); twin != folder {
		err = errors.Join(err, s.prune(ctx, twin))
	}
	return err
}

// prune removes the folders that hold no file, from the bottom up.
func (s *store) prune(ctx context.Context, folder string) error {
	var inner []string
	for file, err := range s.files.List(ctx, folder, "") {
		if err != nil {
			return err
		}
		if file.Dir {
			inner = append(inner, file.Path)
		}
	}
	for _, path := range inner {
		if err := s.prune(ctx, path); err != nil {
			return err
		}
	}
	if err := s.files.RemoveDir(ctx, folder); !errors.Is(err, fileio.ErrNotEmpty) {
		return err
	}
	return nil
}
