package engine

import (
	"context"
	"errors"
	"io/fs"

	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"github.com/lakedial/lakedial/internal/driver"
	"github.com/lakedial/lakedial/internal/fault"
	"github.com/lakedial/lakedial/internal/files"
	"github.com/lakedial/lakedial/internal/metadata"
	"github.com/lakedial/lakedial/internal/mirrored"
	"github.com/lakedial/lakedial/internal/versions"
)

var _ mirrored.Holder = (*Engine)(nil)

// marked is Get with the entry's mark, for a caller that may change the entry.
func (e *Engine) marked(ctx context.Context, key driver.Key) (driver.Pointer, error) {
	if apart, ok := e.store.(driver.MarkStore); ok {
		return apart.GetMarked(ctx, key)
	}
	return e.store.Get(ctx, key)
}

// markOf returns nil unless a mirror made the entry that points to meta.
func (e *Engine) markOf(p driver.Pointer, meta *metadata.Document) *mirrored.Mark {
	if e.folders != nil {
		return mirrored.Parse(mirrored.InCopy(meta.Text()))
	}
	return mirrored.Parse(p.Mirrored).Covering(meta.TableUUID(), p.Location)
}

// entryOf reads a file only if the entry may be a mirror's. The source may have deleted that file since.
func (e *Engine) entryOf(ctx context.Context, key driver.Key, p driver.Pointer) (mirrored.Entry, error) {
	entry := mirrored.Entry{Pointer: p}
	if p.Format != driver.IcebergTable || p.Mirrored == "" && e.folders == nil {
		return entry, nil
	}
	switch meta, err := e.tables.read(ctx, e.files, key, p); {
	case err == nil:
		entry.UUID, entry.Mark = meta.TableUUID(), e.markOf(p, meta)
	case e.folders == nil && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, table.ErrInvalidMetadata)):
		entry.Mark = mirrored.Parse(p.Mirrored).Covering(uuid.Nil, p.Location)
	default:
		return entry, err
	}
	return entry, nil
}

// checkUnmarked refuses a change to a mirror's entry.
func (e *Engine) checkUnmarked(ctx context.Context, key driver.Key, p driver.Pointer) error {
	entry, err := e.entryOf(ctx, key, p)
	if err != nil {
		return err
	}
	return entry.Mark.Refusal()
}

// checkOverwrite lets a mirror overwrite only what a mirror made, and others only the rest.
func (e *Engine) checkOverwrite(ctx context.Context, key driver.Key, base driver.Pointer, by mirrored.Registration) error {
	err := e.checkUnmarked(ctx, key, base)
	switch {
	case by.Mark == nil, err != nil && !errors.Is(err, mirrored.ErrMarked):
		return err
	case err == nil && base.Exists():
		return taken(key, base, driver.IcebergTable)
	case by.Base != "" && by.Base != base.Location:
		return fault.Errorf(table.ErrCommitFailed, "the entry has changed since it was loaded")
	}
	return nil
}

// Traits implements mirrored.Holder.
func (e *Engine) Traits() mirrored.Traits {
	_, apart := e.store.(driver.MarkStore)
	traits := mirrored.Traits{Copies: e.folders != nil, Folders: e.folders != nil, MarksApart: apart}
	if traits.Copies || e.Features().Register {
		traits.Takes = driver.IcebergTable
	}
	return traits
}

// Point implements mirrored.Holder.
func (e *Engine) Point(ctx context.Context, key driver.Key) (driver.Pointer, error) {
	p, err := e.store.Get(ctx, key)
	if err == nil && p.Format == driver.Paimon {
		if published, _, err := e.publisher.Published(ctx, key); !errors.Is(err, driver.IcebergTable.ErrMissing()) {
			return published, err
		}
	}
	return p, err
}

// Look implements mirrored.Holder.
func (e *Engine) Look(ctx context.Context, key driver.Key, _ string) (mirrored.Entry, error) {
	p, err := e.marked(ctx, key)
	if err != nil {
		return mirrored.Entry{}, err
	}
	return e.entryOf(ctx, key, p)
}

// Publish implements mirrored.Holder. It reads the file with this catalog's own storage, as its readers will.
func (e *Engine) Publish(ctx context.Context, key driver.Key, base mirrored.Entry, next mirrored.State) (driver.Pointer, error) {
	if e.folders != nil {
		return e.publishCopy(ctx, key, base, next)
	}
	var err error
	p := driver.Pointer{Format: next.Format, Location: next.Location, Mirrored: next.Mark.String()}
	revision := driver.Revision{Location: p.Location, Mirrored: p.Mirrored}
	if p.Format == driver.IcebergView {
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
		return driver.Pointer{}, err
	}
	return p, e.store.Swap(ctx, key, base.Pointer, revision)
}

// keptCopies is how many stay behind the newest, for a reader that has just read the hint.
const keptCopies = 10

func (e *Engine) publishCopy(ctx context.Context, key driver.Key, base mirrored.Entry, next mirrored.State) (none driver.Pointer, _ error) {
	folder, err := e.folders.TableLocation(key)
	if err != nil {
		return none, err
	}
	if files.Same(folder, next.Table.Location()) {
		return none, fault.Errorf(fault.ErrInvalidConfig, "the copy would lie in the table's own folder, %s; give this catalog another warehouse", folder)
	}
	if !base.Exists() {
		if _, err := e.store.NamespaceLocation(ctx, key.Namespace); err != nil {
			return none, err
		}
	}
	c := change{Move: driver.Move{Key: key, Base: base.Pointer, Next: driver.Revision{Table: next.Table, Content: mirrored.Copy(next.Table.Text(), next.Mark)}}}
	if c.Next.Location, err = e.folders.NextLocation(key, base.Pointer, false); err != nil {
		return none, err
	}
	if err := e.apply(ctx, c); err != nil {
		return none, err
	}
	if written, _ := versions.Parse(files.Info{Path: c.Next.Location}); written.Number%keptCopies == 0 {
		if err := e.folders.Trim(ctx, key, versions.Name(written.Number-keptCopies, metadata.Suffix(false))); err != nil {
			e.log.WarnContext(ctx, "old copies of a metadata file were left behind", "table", key.String(), "error", err)
		}
	}
	if now, err := e.Mend(ctx, key, c.Next.Location); err != nil || now.Location == c.Next.Location {
		return now, err
	}
	return none, nil
}

// Mend implements mirrored.Mender.
func (e *Engine) Mend(ctx context.Context, key driver.Key, ours string) (driver.Pointer, error) {
	folder, err := e.folders.TableLocation(key)
	if err != nil {
		return driver.Pointer{}, err
	}
	newest, err := versions.Of(e.files, folder).MendHint(ctx, ours)
	return newest.Pointer(), err
}

// Release implements mirrored.Holder.
func (e *Engine) Release(ctx context.Context, key driver.Key, base mirrored.Entry) error {
	defer e.forget(key)
	if !base.Exists() { // the next entry of that name removes the mark, in its own transaction
		return nil
	}
	if e.managed != nil || e.folders != nil && base.Mark == nil {
		return fault.Errorf(errors.ErrUnsupported, "this catalog cannot drop a table without its files")
	}
	err := e.store.Drop(ctx, key, base.Pointer)
	if err == nil && e.folders != nil {
		err = e.folders.Tidy(ctx, key)
	}
	return err
}
