package mirroring

import (
	"context"
	"errors"

	"github.com/apache/iceberg-go/table"
	"github.com/apache/iceberg-go/view"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
)

// Loader is what a mirror needs of the commit engine to read a catalog.
type Loader interface {
	CurrentPointer(ctx context.Context, key backend.Key) (backend.Pointer, error)
}

// Engine is what it needs to change one.
type Engine interface {
	Loader
	Labelled(ctx context.Context, key backend.Key) (backend.Pointer, error)
	ReadTable(ctx context.Context, key backend.Key, p backend.Pointer) (*metadata.Document, error)
	ReadIfIntact(ctx context.Context, key backend.Key, p backend.Pointer) (*metadata.Document, error)
	ReadView(ctx context.Context, key backend.Key, p backend.Pointer) (view.Metadata, error)
	Register(ctx context.Context, key backend.Key, next backend.Pointer, allow func(backend.Pointer) error) (*backend.Table, error)
	Apply(ctx context.Context, move backend.Move) error
	Forget(key backend.Key)
}

// Guard returns the engine's guard, which refuses a user's change to an entry that a mirror keeps.
func Guard(store backend.PointerStore) func(backend.Pointer, *metadata.Document) error {
	_, copies := store.(backend.NumberedFolder)
	return func(p backend.Pointer, meta *metadata.Document) error {
		if copies && meta != nil {
			return Parse(InCopy(meta.Text())).Refusal()
		}
		return labelledEntry(p, meta).Mark.Refusal()
	}
}

// labelledEntry reads the mark in a pointer's label. meta is nil if the source has deleted the file.
func labelledEntry(p backend.Pointer, meta *metadata.Document) Entry {
	entry := Entry{Pointer: p}
	if meta != nil {
		entry.UUID = meta.TableUUID()
	}
	entry.Mark = Parse(p.Label).Covering(entry.UUID, p.Location)
	return entry
}

// NewTarget returns the verbs of a store that the commit engine runs.
func NewTarget(engine Engine, store backend.PointerStore, env backend.Env) Target {
	pointers := pointerTarget{engine, store}
	if folders, ok := store.(backend.NumberedFolder); ok {
		return copyTarget{pointers, folders, env}
	}
	return pointers
}

// pointerTarget points to the source's own metadata files, and keeps its mark in the pointer's label.
type pointerTarget struct {
	Engine
	store backend.PointerStore
}

func (t pointerTarget) Traits() (traits Traits) {
	_, traits.MarksApart = t.store.(backend.LabelStore)
	if t.store.Features().Register {
		traits.Takes = backend.IcebergTable
	}
	return traits
}

func (t pointerTarget) Entry(ctx context.Context, key backend.Key, _ string) (Entry, error) {
	p, err := t.Labelled(ctx, key)
	if err != nil {
		return Entry{}, err
	}
	return t.entryAt(ctx, key, p)
}

// entryAt reads a file only if the entry may be a mirror's.
func (t pointerTarget) entryAt(ctx context.Context, key backend.Key, p backend.Pointer) (Entry, error) {
	if p.Format != backend.IcebergTable || p.Label == "" {
		return Entry{Pointer: p}, nil
	}
	meta, err := t.ReadIfIntact(ctx, key, p)
	return labelledEntry(p, meta), err
}

// SetPointer reads the file with this catalog's own storage, as its readers will.
func (t pointerTarget) SetPointer(ctx context.Context, key backend.Key, base Entry, next State) (_ backend.Pointer, err error) {
	revision := backend.Revision{Pointer: backend.Pointer{Format: next.Format, Location: next.Location, Label: next.Mark.String()}}
	if next.Format == backend.IcebergView {
		revision.View, err = t.ReadView(ctx, key, revision.Pointer)
	} else {
		if base.Exists() { // a record has a copy of the properties, and must lose those that the table has lost
			if before, err := t.ReadTable(ctx, key, base.Pointer); err == nil {
				revision.Replaces = before.Properties()
			}
		}
		revision.Table, err = t.ReadTable(ctx, key, revision.Pointer)
	}
	if err != nil {
		return backend.Pointer{}, err
	}
	return revision.Pointer, t.store.Swap(ctx, key, base.Pointer, revision)
}

// RegisterMarked lets a mirror overwrite only what a mirror made.
func (t pointerTarget) RegisterMarked(ctx context.Context, key backend.Key, r Registration) (*backend.Table, error) {
	return t.Register(ctx, key, backend.Pointer{Location: r.Location, Label: r.Mark.String()}, func(base backend.Pointer) error {
		if base.Exists() && !r.Overwrite {
			return backend.ErrTaken(key, base, backend.IcebergTable)
		}
		switch entry, err := t.entryAt(ctx, key, base); {
		case err != nil:
			return err
		case base.Exists() && entry.Mark == nil:
			return backend.ErrTaken(key, base, backend.IcebergTable)
		case r.Base != "" && r.Base != base.Location:
			return errs.Errorf(table.ErrCommitFailed, "the entry has changed since it was loaded")
		}
		return nil
	})
}

var errDropDeletes = errs.Errorf(errors.ErrUnsupported, "this catalog cannot drop a table without its files")

func (t pointerTarget) Unregister(ctx context.Context, key backend.Key, base Entry) error {
	defer t.Forget(key)
	if !base.Exists() { // the next entry of that name removes the mark, in its own transaction
		return nil
	}
	if _, deletes := t.store.(backend.ServiceAssigned); deletes {
		return errDropDeletes
	}
	return t.store.Drop(ctx, key, base.Pointer)
}

// NewSource returns the verbs of a catalog that is only read. Its traits say that it takes nothing.
func NewSource(loader Loader, resolver backend.Resolver) Target { return source{loader, resolver} }

type source struct {
	Loader
	resolver backend.Resolver
}

func (source) Traits() Traits { return Traits{} }

func (s source) Entry(ctx context.Context, key backend.Key, _ string) (Entry, error) {
	r, err := s.resolver.Resolve(ctx, key)
	return Entry{Pointer: r.Pointer}, err
}

func (source) SetPointer(context.Context, backend.Key, Entry, State) (backend.Pointer, error) {
	return backend.Pointer{}, errs.Refused(errs.ErrReadOnly)
}

func (source) Unregister(context.Context, backend.Key, Entry) error {
	return errs.Refused(errs.ErrReadOnly)
}
