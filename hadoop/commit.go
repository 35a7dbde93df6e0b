package hadoop

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/lakedial/lakedial/internal/driver"
	"github.com/lakedial/lakedial/internal/fault"
	"github.com/lakedial/lakedial/internal/files"
	"github.com/lakedial/lakedial/internal/metadata"
	"github.com/lakedial/lakedial/internal/versions"
	"github.com/lakedial/lakedial/internal/wait"
)

// Get implements driver.Store.
func (s *store) Get(ctx context.Context, key driver.Key) (driver.Pointer, error) {
	dir, err := s.metadataDir(key)
	if err != nil {
		return driver.Pointer{}, err
	}
	current, err := dir.Current(ctx)
	return current.Pointer(), err
}

// NextLocation implements driver.FolderStore.
func (s *store) NextLocation(key driver.Key, base driver.Pointer, gzip bool) (string, error) {
	dir, err := s.metadataDir(key)
	if err != nil {
		return "", err
	}
	if !base.Exists() { // rivals that differ in their codec must still collide
		return files.Join(dir.Path, versions.Name(1, metadata.Suffix(false))), nil
	}
	current, numbered := versions.Parse(files.Info{Path: base.Location})
	if !numbered {
		return "", errForeign
	}
	return files.Join(dir.Path, versions.Name(current.Number+1, metadata.Suffix(gzip))), nil
}

var errForeign = fault.Errorf(fault.ErrReadOnly, "the table's metadata files were named by another catalog; change it through that one")

// Swap implements driver.Store. Creating the file is not proof enough: clean-up may have removed a version
// of that number while this writer was stalled. Unless the folder shows otherwise, the outcome is left open.
func (s *store) Swap(ctx context.Context, key driver.Key, base driver.Pointer, next driver.Revision) error {
	dir, err := s.metadataDir(key)
	if err == nil && !base.Exists() {
		err = s.checkVacant(ctx, key, dir)
	}
	if err == nil {
		err = s.checkConditionalWrites(ctx, dir)
	}
	if err != nil {
		return driver.Refused(err)
	}
	ctx, cancel := wait.InFlight(ctx)
	defer cancel()
	switch err := s.files.WriteNew(ctx, next.Location, next.Content); {
	case errors.Is(err, fs.ErrExist): // perhaps because a gateway delivered our request twice
		if stored, err := s.files.ReadFile(ctx, next.Location); err != nil || !bytes.Equal(stored, next.Content) {
			return cmp.Or(err, driver.ErrConflict)
		}
	case errors.Is(err, files.ErrNotWritten):
		return driver.Refused(err)
	case err != nil:
		return err
	}
	standing, err := s.Examine(ctx, driver.Move{Key: key, Base: base, Next: next})
	if err == nil && !standing.InLine {
		return errors.New("the version was written, but the folder had changed in the meantime")
	}
	return err
}

// Examine implements driver.FolderStore. It brings the hint up to date, unless the newest version is in doubt.
func (s *store) Examine(ctx context.Context, m driver.Move) (driver.Standing, error) {
	dir, err := s.metadataDir(m.Key)
	if err != nil {
		return driver.Standing{}, err
	}
	all, err := dir.List(ctx)
	if err != nil {
		return driver.Standing{}, err
	}
	ours, _ := versions.Parse(files.Info{Path: m.Next.Location})
	var present, hasTwin bool
	for _, v := range all {
		present = present || v.Path == ours.Path
		hasTwin = hasTwin || v.Number == ours.Number && v.Path != ours.Path
	}
	latest := versions.Newest(all)
	baseIntact := !m.Base.Exists() || slices.ContainsFunc(all, func(v versions.File) bool { return v.Pointer() == m.Base })
	// Clean-up keeps at least the two newest versions, so it cannot yet have reached one of those.
	inLine := present && !hasTwin && baseIntact && latest.Number <= ours.Number+1
	if inLine || latest.Number > ours.Number {
		if err := dir.WriteHint(ctx, latest.Number); err != nil {
			s.env.Logger.WarnContext(ctx, "the version hint was not updated, which only slows readers", "table", m.Key.String(), "error", err)
		}
	}
	return driver.Standing{Latest: latest.Pointer(), InLine: inLine}, nil
}

// Rename implements driver.Store.
func (s *store) Rename(context.Context, driver.Key, driver.Key, driver.Pointer) error {
	return driver.Refused(errors.ErrUnsupported)
}

// Drop implements driver.Store. It removes the oldest version first, so that one which is cut off leaves the
// table as it was, less some history.
func (s *store) Drop(ctx context.Context, key driver.Key, base driver.Pointer) error {
	dir, err := s.metadataDir(key)
	if _, numbered := versions.Parse(files.Info{Path: base.Location}); err == nil && !numbered {
		err = errForeign
	}
	if err != nil {
		return driver.Refused(err)
	}
	all, err := dir.List(ctx)
	if err != nil {
		return driver.Refused(err)
	}
	if latest := versions.Newest(all); latest.Pointer() != base {
		if latest.Number > 0 { // the hint may be what misled us
			_ = dir.WriteHint(ctx, latest.Number)
		}
		return driver.ErrConflict
	}
	if err := s.files.Remove(ctx, files.Join(dir.Path, versions.HintName)); err != nil {
		return driver.Refused(err)
	}
	last := all[max(len(all)-2, 0):]
	for _, v := range all[:len(all)-len(last)] {
		if err := s.files.Remove(ctx, v.Path); err != nil {
			return driver.Refused(fmt.Errorf("the table is still there, without some of its old metadata files: %w", err))
		}
	}
	if len(last) < len(all) { // that took time
		if left, err := dir.List(ctx); err != nil {
			return driver.Refused(err)
		} else if versions.Newest(left).Pointer() != base {
			return driver.ErrConflict
		}
	}
	return s.dropLast(ctx, dir, last)
}

// dropLast removes the two newest versions. No failure here is a refusal: a writer that finds the version
// before its own gone sets its own aside, which ends the table.
func (s *store) dropLast(ctx context.Context, dir versions.Dir, last []versions.File) error {
	ctx, cancel := wait.InFlight(ctx)
	defer cancel()
	for _, v := range last {
		if err := s.files.Remove(ctx, v.Path); err != nil {
			return err
		}
	}
	left, err := dir.List(ctx)
	if err == nil && versions.Newest(left).Number > versions.Newest(last).Number {
		return errors.New("a commit arrived during the purge, so no data file was deleted, and the table may or may not be there")
	}
	return err
}
