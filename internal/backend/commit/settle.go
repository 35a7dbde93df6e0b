package commit

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
)

// settle finds out what became of a swap. The changes applied together or not at all, so any one can tell.
func (e *Engine) settle(ctx context.Context, changes []change, cause error) error {
	examine := e.examinePointer
	if e.folders != nil {
		examine = e.examineFolder
	}
	timeout := backend.StatusTimeout(changes[0].Next.Table, e.statusTimeout)
	return backend.CheckCommitStatus(ctx, timeout, cause, func(ctx context.Context) (backend.CommitStatus, error) {
		result := backend.Undecidable
		for _, c := range changes {
			if !c.moves() {
				continue
			}
			verdict, err := examine(ctx, c)
			if err != nil || verdict == backend.Applied || verdict == backend.NotApplied {
				return verdict, err
			}
			if verdict == backend.Pending {
				result = verdict
			}
		}
		return result, nil
	})
}

// examinePointer judges a change whose file has a name of its own.
func (e *Engine) examinePointer(ctx context.Context, c change) (backend.CommitStatus, error) {
	now, err := e.store.Get(ctx, c.Key)
	switch {
	case err != nil:
		return backend.Pending, err
	case now.Location == c.Next.Location:
		return backend.Applied, nil
	case now.Location == c.Base.Location:
		return backend.Pending, nil
	case now.Format != c.Next.Format():
		return backend.Undecidable, nil
	case now.Format == backend.IcebergView:
		return e.examineView(ctx, c, now)
	}
	meta, err := e.tables.read(ctx, e.files, c.Key, now)
	if err != nil {
		return backend.Pending, err
	}
	// Under another UUID, ours may have applied to a table that was then renamed.
	if meta.TableUUID() != c.Next.Table.TableUUID() {
		return backend.Undecidable, nil
	}
	return c.judge(meta, now.Location, func(table.MetadataLogEntry) backend.CommitStatus { return backend.Applied }), nil
}

// judge places the change in the history of meta, a later state of the same table.
// ifNamed decides when that history has a file with the change's name.
func (c change) judge(meta table.Metadata, location string, ifNamed func(table.MetadataLogEntry) backend.CommitStatus) backend.CommitStatus {
	if metadata.HoldsAny(meta, c.added) {
		return backend.Applied
	}
	if metadata.Displaced(meta, c.added) {
		return backend.NotApplied
	}
	history := append(slices.Collect(meta.PreviousFiles()), table.MetadataLogEntry{MetadataFile: location, TimestampMs: meta.LastUpdatedMillis()})
	// Engines spell one folder in several ways, so only names are compared.
	find := func(location string) int {
		return slices.IndexFunc(history, func(e table.MetadataLogEntry) bool { return path.Base(e.MetadataFile) == path.Base(location) })
	}
	if i := find(c.Next.Location); i >= 0 {
		return ifNamed(history[i])
	}
	// A registered file need not follow its base, so its absence from the log proves nothing.
	if c.Base.Exists() && c.Next.Content != nil && find(c.Base.Location) >= 0 {
		return backend.NotApplied
	}
	return backend.Undecidable
}

// examineView has only the files' numbers to go by: view metadata keeps no log of its files.
func (e *Engine) examineView(ctx context.Context, c change, now backend.Pointer) (backend.CommitStatus, error) {
	meta, err := e.views.read(ctx, e.files, c.Key, now)
	switch {
	case err != nil:
		return backend.Pending, err
	case meta.ViewUUID() != c.Next.View.ViewUUID():
		return backend.Undecidable, nil
	case !c.Base.Exists():
		return backend.Applied, nil
	case metadata.Number(now.Location) == metadata.Number(c.Next.Location):
		return backend.NotApplied, nil
	}
	return backend.Undecidable, nil
}

// examineFolder judges a change whose file has the name that every rival uses, so contents are compared.
// The file is read before the folder is listed: if the log still names it afterwards, clean-up had not
// removed it, and what was read is the original.
func (e *Engine) examineFolder(ctx context.Context, c change) (backend.CommitStatus, error) {
	stored, err := e.files.ReadFile(ctx, c.Next.Location)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return backend.Pending, err
	}
	found, ours := err == nil, bytes.Equal(stored, c.Next.Content)

	standing, err := e.folders.Examine(ctx, c.Move)
	latest := standing.Latest
	switch {
	case err != nil:
		return backend.Pending, err
	case ours && standing.InSequence:
		return backend.Applied, nil
	case found && standing.InSequence:
		return backend.NotApplied, nil
	case !found && (standing.InSequence || latest == c.Base):
		return backend.Pending, nil
	case ours && latest.Location == c.Next.Location:
		return backend.Undecidable, e.setAside(ctx, c)
	case !latest.Exists():
		return backend.Undecidable, nil
	}

	meta, err := e.tables.read(ctx, e.files, c.Key, latest)
	if err != nil {
		return backend.Pending, err
	}
	verdict := backend.Undecidable
	if meta.TableUUID() == c.Next.Table.TableUUID() {
		verdict = c.judge(meta, latest.Location, func(entry table.MetadataLogEntry) backend.CommitStatus {
			switch {
			case !found:
				return backend.Pending // it was written after the read above
			case ours && entry.TimestampMs == c.Next.Table.LastUpdatedMillis():
				return backend.Applied
			}
			return backend.NotApplied
		})
	} else if ours { // the purge that made way for this other table would have removed a file that had applied
		verdict = backend.NotApplied
	}
	if verdict == backend.NotApplied && ours {
		e.discard(ctx, []string{c.Next.Location})
	}
	return verdict, nil
}

// setAside renames a newest version that does not follow from its base. Left in place, it would bring a
// purged table back, or take over a new one.
func (e *Engine) setAside(ctx context.Context, c change) error {
	aside := strings.TrimSuffix(c.Next.Location, path.Base(c.Next.Location)) + "set-aside-" + rand.Text()
	if err := e.files.WriteFile(ctx, aside, c.Next.Content); err != nil {
		return err
	}
	e.log.WarnContext(ctx, "a version was set aside, because the one before it was removed or has a rival", "version", c.Next.Location, "copy", aside)
	return e.files.Remove(ctx, c.Next.Location)
}
