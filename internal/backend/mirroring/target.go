package mirroring

import (
	"context"
	"errors"

	"github.com/apache/iceberg-go/table"
	"github.com/apache/iceberg-go/view"
	"github.com/google/uuid"

	"github.com/lakedial/lakedial/catalog/lake"
	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
)

// Target is a backend as mirrors and migrations reach it. No verb deletes a table's file. A change gives
// errs.ErrConflict if the entry is not as base saw it, as far as the backend can tell. An outcome that is left
// open is not looked into: the caller looks at the entry again.
type Target interface {
	// Traits is valid once the backend has connected.
	Traits() Traits
	// CurrentPointer asks as little as will show that an entry has not changed. It may leave the mark out.
	// For a Paimon table it gives the Iceberg file that the table publishes, if there is one.
	CurrentPointer(ctx context.Context, key backend.Key) (backend.Pointer, error)
	// Entry returns the zero Pointer if there is no entry. known is a mark that its namespace lately held, or "".
	Entry(ctx context.Context, key backend.Key, known string) (Entry, error)
	// SetPointer makes or moves an entry. It returns what CurrentPointer would now, or the zero Pointer if it cannot say.
	SetPointer(ctx context.Context, key backend.Key, base Entry, next State) (backend.Pointer, error)
	// Unregister removes an entry and its mark, or a mark that has no entry.
	Unregister(ctx context.Context, key backend.Key, base Entry) error
}

// Notifier is a Target that can also send Polaris's notifications, in place of its own changes.
type Notifier interface {
	Notifying() Target
}

// HintRepairer is a Target with Traits.Folders.
type HintRepairer interface {
	// RepairVersionHint corrects the hint of a copy, which a crash or a rival can leave behind, and which some readers trust.
	// It writes nothing unless the newest file is ours, and returns what CurrentPointer would.
	RepairVersionHint(ctx context.Context, key backend.Key, ours string) (backend.Pointer, error)
}

// Traits is what sets a Target apart.
type Traits struct {
	// Takes is the format of the tables that SetPointer takes, if any.
	Takes backend.Format
	// Copies means that an entry is a copy of the source's, and that only Entry shows its mark.
	Copies bool
	// Folders means that a table and a namespace cannot share a name.
	Folders bool
	// MarksApart means that marks are properties of the namespace.
	MarksApart bool
}

// Entry is what a Target holds under one name.
type Entry struct {
	backend.Pointer
	// Mark is nil unless a mirror made the entry.
	Mark *Mark
	// UUID is that of the table that a marked entry shows, unless its file cannot be read.
	UUID uuid.UUID
}

// State is what an entry is to show.
type State struct {
	// Mark is nil for a migration.
	Mark   *Mark
	Format backend.Format
	// Location is the metadata file of an Iceberg table or view.
	Location string
	Table    *metadata.Document
	Delta    *lake.TableInfo
}

// Registrar is a Target that takes a mirror's request to register a table, which our own server passes on.
type Registrar interface {
	RegisterMarked(ctx context.Context, key backend.Key, r Registration) (*backend.Table, error)
}

// Registration is a request to register a table.
type Registration struct {
	Location  string
	Overwrite bool
	// Mark is nil unless a mirror is asking.
	Mark *Mark
	// Base, if a mirror sets it, is the metadata file that must still be current.
	Base string
}

// Parked ends the name under which a backend with no conditional drop holds an entry while it checks the pointer.
const Parked = "_lakedial_parked"

// ErrAstray marks the error of an Unregister that took an entry from its name, and could not give it back.
var ErrAstray = errors.New("the entry is not under its name")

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

// Mirrored returns the tables that the mark in a pointer's label has in the pointer's folder.
func Mirrored(p backend.Pointer) (tables []uuid.UUID) {
	mark := Parse(p.Label)
	if mark == nil {
		return nil
	}
	for _, t := range mark.Tables {
		if covers(uuid.Nil, p.Location)(t) {
			tables = append(tables, t.UUID)
		}
	}
	return tables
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
		case entry.Exists() && entry.UUID == uuid.Nil: // a load shows another file in place of one that is gone; any that is there is newer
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
