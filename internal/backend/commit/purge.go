package commit

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
)

// PurgeTable implements backend.Backend. It deletes only what the metadata reaches: after a rename, another
// table may live in the same folder.
func (e *Engine) PurgeTable(ctx context.Context, key backend.Key) error {
	defer e.forget(key)
	if e.managed != nil {
		return e.purgeManaged(ctx, key)
	}
	var stages [][]string
	err := retrying(ctx, func() error {
		base, meta, err := e.loadOwn(ctx, key)
		if err != nil {
			return err
		}
		// Before the drop, so that a manifest which cannot be read costs nothing.
		if stages, err = e.purgeStages(ctx, base, meta); err != nil {
			return err
		}
		if err := fileio.Permit(ctx, slices.Concat(stages...)...); err != nil {
			return err
		}
		return e.drop(ctx, key, base)
	})
	if err != nil {
		return err
	}
	for _, stage := range stages {
		if _, err := e.files.RemoveAll(ctx, stage); err != nil {
			return filesLeft{err}
		}
	}
	if e.folders != nil {
		if err := e.folders.Tidy(ctx, key); err != nil {
			e.log.WarnContext(ctx, "empty folders were left behind", "table", key.String(), "error", err)
		}
	}
	return nil
}

// filesLeft has no Unwrap: the identities of its cause, such as ErrUnavailable, would say that nothing had changed.
type filesLeft struct{ cause error }

func (f filesLeft) Error() string { return errs.ErrFilesLeft.Error() + ": " + f.cause.Error() }

func (f filesLeft) Is(target error) bool {
	return target == errs.ErrFilesLeft || (target == context.Canceled || target == context.DeadlineExceeded) && errors.Is(f.cause, target)
}

func (f filesLeft) As(target any) bool { return errors.As(f.cause, target) }

// keepsData reads gc.enabled as Java does: any value but true turns it off.
func keepsData(meta table.Metadata) bool {
	gc, set := meta.Properties()[table.GCEnabledKey]
	return set && !strings.EqualFold(gc, "true")
}

// purgeStages lists the files to delete, each before the files that refer to it, so that a purge which is
// cut off leaves the rest reachable.
func (e *Engine) purgeStages(ctx context.Context, base backend.Pointer, meta table.Metadata) ([][]string, error) {
	reached, err := metadata.Reach(ctx, e.files.IO, meta.Snapshots(), func(iceberg.ManifestFile) bool { return true })
	if err != nil {
		return nil, err
	}
	if keepsData(meta) {
		reached.Data = nil
	}
	var others []string
	for s := range meta.Statistics() {
		others = append(others, s.StatisticsPath)
	}
	for s := range meta.PartitionStatistics() {
		others = append(others, s.StatisticsPath)
	}
	stages := [][]string{reached.Data, reached.Manifests, reached.ManifestLists, others}
	if e.folders != nil { // its Drop has removed the versions, and by now a new table may have their names
		return stages, nil
	}
	var versions []string
	for entry := range meta.PreviousFiles() {
		versions = append(versions, entry.MetadataFile)
	}
	return append(stages, versions, []string{base.Location}), nil
}
