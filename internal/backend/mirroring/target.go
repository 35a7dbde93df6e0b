package mirroring

import (
	"context"
	"errors"

	"github.com/google/uuid"

	"github.com/lakedial/lakedial/catalog/lake"
	"github.com/lakedial/lakedial/internal/backend"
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
