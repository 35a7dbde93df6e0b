package hadoop

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"

	"github.com/lakedial/lakedial/internal/fault"
	"github.com/lakedial/lakedial/internal/files"
	"github.com/lakedial/lakedial/internal/versions"
	"github.com/lakedial/lakedial/internal/wait"
)

// checkConditionalWrites makes sure, before the first write, that the storage refuses to replace a file
// when told to. It tries in the table's own folder, which may be the only one that we can write to.
func (s *store) checkConditionalWrites(ctx context.Context, dir versions.Dir) error {
	if s.enforces.Load() {
		return nil
	}
	probe := files.Join(dir.Path, ".probe-"+rand.Text())
	defer func() {
		ctx, cancel := wait.CleanUp(ctx)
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
		return fault.Errorf(errors.ErrUnsupported, "the storage does not enforce conditional writes (If-None-Match), so two writers "+
			"could overwrite each other's commits; the hadoop catalog can only read there, so write through a catalog such as jdbc")
	default:
		return err
	}
}
