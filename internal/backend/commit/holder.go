package commit

import (
	"context"
	"errors"
	"io/fs"

	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/backend/mirroring"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
	"github.com/lakedial/lakedial/internal/format/iceberg/versionhint"
)

var _ mirroring.Target = (*Engine)(nil)

// marked is Get with the entry's mark, for a caller that may change the entry.
func (e *Engine) marked(ctx context.Context, key backend.Key) (backend.Pointer, error) {
	if apart, ok := e.store.(backend.MarkStore); ok {
		return apart.GetMarked(ctx, key)
	}
	return e.store.Get(ctx, key)
}

// markOf returns nil unless a mirror made the entry that points to meta.
func (e *Engine) markOf(p backend.Pointer, meta *metadata.Document) *mirroring.Mark {
	if e.folders != nil {
		return mirroring.Parse(mirroring.InCopy(meta.Text()))
	}
	return mirroring.Parse(p.Mirrored).Covering(meta.TableUUID(), p.Location)
}

// entryOf reads a file only if the entry may be a mirror's. The source may have deleted that file since.
func (e *Engine) entryOf(ctx context.Context, key backend.Key, p backend.Pointer) (mirroring.Entry, error) {
	entry := mirroring.Entry{Pointer: p}
	if p.Format != backend.IcebergTable || p.Mirrored == "" && e.folders == nil {
		return entry, nil
	}
	switch meta, err := e.tables.read(ctx, e.files, key, p); {
	case err == nil:
		entry.UUID, entry.Mark = meta.TableUUID(), e.markOf(p, meta)
	case e.folders == nil && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, table.ErrInvalidMetadata)):
		entry.Mark = mirroring.Parse(p.Mirrored).Covering(uuid.Nil, p.Location)
	default:
		return entry, err
	}
	return entry, nil
}

// checkUnmarked refuses a change to a mirror's entry.
func (e *Engine) checkUnmarked(ctx context.Context, key backend.Key, p backend.Pointer) error {
	entry, err := e.entryOf(ctx, key, p)
	if err != nil {
		return err
	}
	return entry.Mark.Refusal()
}

// checkOverwrite lets a mirror overwrite only what a mirror made, and others only the rest.
func (e *Engine) checkOverwrite(ctx context.Context, key backend.Key, base backend.Pointer, by mirroring.Registration) error {
	err := e.checkUnmarked(ctx, key, base)
	switch {
	case by.Mark == nil, err != nil && !errors.Is(err, mirroring.ErrMarked):
		return err
	case err == nil && base.Exists():
		return taken(key, base, backend.IcebergTable)
	case by.Base != "" && by.Base != base.Location:
		return errs.Errorf(table.ErrCommitFailed, "the entry has changed since it was loaded")
	}
	return nil
}

// Traits implements mirroring.Target.
func (e *Engine) Traits() mirroring.Traits {
	_, apart := e.store.(backend.MarkStore)
	traits := mirroring.Traits{Copies: e.folders != nil, Folders: e.folders != nil, MarksApart: apart}
	if traits.Copies || e.Features().Register {
		traits.Takes = backend.IcebergTable
	}
	return traits
}

// CurrentPointer implements mirroring.Target.
func (e *Engine) CurrentPointer(ctx context.Context, key backend.Key) (backend.Pointer, error) {
	p, err := e.store.Get(ctx, key)
	if err == nil && p.Format == backend.Paimon {
		if published, _, err := e.publisher.Published(ctx, key); !errors.Is(err, backend.IcebergTable.ErrMissing()) {
			return published, err
		}
	}
	return p, err
}

// Entry implements mirroring.Target.
func (e *Engine) Entry(ctx context.Context, key backend.Key, _ string) (mirroring.Entry, error) {
	p, err := e.marked(ctx, key)
	if err != nil {
		return mirroring.Entry{}, err
	}
	return e.entryOf(ctx, key, p)
}

// SetPointer implements mirroring.Target. It reads the file with this catalog's own storage, as its readers will.
func (e *Engine) SetPointer(ctx context.Context, key backend.Key, base mirroring.Entry, next mirroring.State) (backend.Pointer, error) {
	if e.folders != nil {
		return e.publishCopy(ctx, key, base, next)
	}
	var err error
	p := backend.Pointer{Format: next.Format, Location: next.Location, Mirrored: next.Mark.String()}
	revision := backend.Revision{Location: p.Location, Mirrored: p.Mirrored}
	if p.Format == backend.IcebergView {
		revision.View, err = e.views.read(ctx, e.files, key, p)
	} else {
		if base.Exists() { // a record has a copy of the properties, and must lose those that the table has lost
			if before, err := e.tables.read(ctx, e.files, key, base.Pointer); err == nil {
				revision.Replaces = before.Properties()
			}
		}
		revision.Table, err = e.tables.read(ctx, e.files, key, p)
	}
	if err != nil {
		return backend.Pointer{}, err
	}
	return p, e.store.Swap(ctx, key, base.Pointer, revision)
}

// keptCopies is how many stay behind the newest, for a reader that has just read the hint.
const keptCopies = 10

func (e *Engine) publishCopy(ctx context.Context, key backend.Key, base mirroring.Entry, next mirroring.State) (none backend.Pointer, _ error) {
	folder, err := e.folders.TableLocation(key)
	if err != nil {
		return none, err
	}
	if fileio.Same(folder, next.Table.Location()) {
		return none, errs.Errorf(errs.ErrInvalidConfig, "the copy would lie in the table's own folder, %s; give this catalog another warehouse", folder)
	}
	if !base.Exists() {
		if _, err := e.store.NamespaceLocation(ctx, key.Namespace); err != nil {
			return none, err
		}
	}
	c := change{Move: backend.Move{Key: key, Base: base.Pointer, Next: backend.Revision{Table: next.Table, Content: mirroring.Copy(next.Table.Text(), next.Mark)}}}
	if c.Next.Location, err = e.folders.NextLocation(key, base.Pointer, false); err != nil {
		return none, err
	}
	if err := e.apply(ctx, c); err != nil {
		return none, err
	}
	if written, _ := versionhint.Parse(fileio.Info{Path: c.Next.Location}); written.Number%keptCopies == 0 {
		if err := e.folders.Trim(ctx, key, versionhint.Name(written.Number-keptCopies, metadata.Suffix(false))); err != nil {
			e.log.WarnContext(ctx, "old copies of a metadata file were left behind", "table", key.String(), "error", err)
		}
	}
	if now, err := e.RepairVersionHint(ctx, key, c.Next.Location); err != nil || now.Location == c.Next.Location {
		return now, err
	}
	return none, nil
}

// RepairVersionHint implements mirroring.HintRepairer.
func (e *Engine) RepairVersionHint(ctx context.Context, key backend.Key, ours string) (backend.Pointer, error) {
	folder, err := e.folders.TableLocation(key)
	if err != nil {
		return backend.Pointer{}, err
	}
	newest, err := versionhint.Of(e.files, folder).MendHint(ctx, ours)
	return newest.Pointer(), err
}

// Unregister implements mirroring.Target.
func (e *Engine) Unregister(ctx context.Context, key backend.Key, base mirroring.Entry) error {
	defer e.forget(key)
	if !base.Exists() { // the next entry of that name removes the mark, in its own transaction
		return nil
	}
	if e.managed != nil || e.folders != nil && base.Mark == nil {
		return errs.Errorf(errors.ErrUnsupported, "this catalog cannot drop a table without its files")
	}
	err := e.store.Drop(ctx, key, base.Pointer)
	if err == nil && e.folders != nil {
		err = e.folders.Tidy(ctx, key)
	}
	return err
}
