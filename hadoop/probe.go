package hadoop

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/retry"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/iceberg/versionhint"
)

// checkConditionalWrites makes sure, before the first write, that the storage refuses to replace a file
// when told to. It tries in the table's own folder, which may be the only one that we can write to.
func (s *store) checkConditionalWrites(ctx context.Context, dir versionhint.Dir) error {
	if s.enforces.Load() {
		return nil
	}
	probe := fileio.Join(dir.Path, ".probe-"+rand.Text())
	defer func() {
		ctx, cancel := retry.CleanUp(ctx)
		defer cancel()
		if err := s.files.Remove(ctx, probe); err != nil {
			s.env.Logger.WarnContext(ctx, "a small test file was left behind", "error", err)
		}
	}()
	if err := s.files.WriteFile(ctx, probe, []byte("first")); err != nil {
		return err
	}
	switch err := s.files.WriteNew(ctx, probe, []byte("second")); {
	case errors.Is(err, fs.ErrExist):
		s.enforces.Store(true)
		return nil
	case err == nil, errors.Is(err, errors.ErrUnsupported):
		return errs.Errorf(errors.ErrUnsupported, "the storage does not enforce conditional writes (If-None-Match), so two writers "+
			"could overwrite each other's commits; the hadoop catalog can only read there, so write through a catalog such as jdbc")
	default:
		return err
	}
}
