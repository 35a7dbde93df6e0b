package backend

import (
	"context"
	"iter"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/apache/iceberg-go/view"

	"github.com/lakedial/lakedial/internal/base/errs"
)

// PointerStore is a backend that holds a pointer to each metadata file. Its verbs translate, and decide nothing.
//
// Swap, Rename and Drop send their request once, and take effect only if the entry is still as base saw it.
// They return nil, ErrConflict, or an error marked by Refused. Any other error leaves the outcome open,
// for the engine to find unless it matches errs.ErrCommitStateUnknown.
type PointerStore interface {
	Service
	Namespaces

	// NamespaceLocation is the folder for new entries of ns. It fails if none may be created there.
	NamespaceLocation(ctx context.Context, ns Namespace) (string, error)
	List(ctx context.Context, ns Namespace) iter.Seq2[Entry, error]
	// Get returns the zero Pointer if there is no such entry.
	Get(ctx context.Context, key Key) (Pointer, error)
	// Swap moves the pointer, or creates the entry if base is zero.
	Swap(ctx context.Context, key Key, base Pointer, next Revision) error
	// Rename gives ErrConflict as well if to is taken.
	Rename(ctx context.Context, from, to Key, base Pointer) error
	Drop(ctx context.Context, key Key, base Pointer) error
}

// Pointer is an entry as a Store holds it.
type Pointer struct {
	Format   Format
	Location string
	// Stamp tells apart two states with one Location, in a Store that reuses names.
	Stamp string
	// Digest, if a Store that reuses names sets it, differs for each content that Location has had.
	Digest string
	// Mirrored is a mirror's mark. A MarkStore gives it only from GetMarked.
	Mirrored string
}

// Exists reports whether there is an entry.
func (p Pointer) Exists() bool { return p.Format != AnyFormat }

// Revision is a metadata file that an entry should point to. One of Table and View is set.
type Revision struct {
	Location string
	Content  []byte // nil if the file is not ours
	Table    table.Metadata
	View     view.Metadata
	// Replaces is the properties of the revision before, if they are known.
	Replaces iceberg.Properties
	// Mirrored is the mark that the entry is to have, if any.
	Mirrored string
}

// Format is the kind of entry that the revision belongs to.
func (r Revision) Format() Format {
	if r.View != nil {
		return IcebergView
	}
	return IcebergTable
}

var (
	// ErrConflict means that the entry is not as base saw it, and that nothing changed.
	ErrConflict = errs.ErrConflict
	// ErrRefused is the mark that Refused leaves.
	ErrRefused = errs.ErrRefused
)

// Refused marks the error of a request that had no effect, and never will have.
func Refused(err error) error { return errs.Refused(err) }

// Move is the arguments of one Swap.
type Move struct {
	Key  Key
	Base Pointer
	Next Revision
}

// AtomicStore is a Store that has Features.MultiTableCommit.
type AtomicStore interface {
	// SwapAll makes every move or none. A move to its own base only checks that base.
	SwapAll(ctx context.Context, moves []Move) error
}

// MarkStore is a Store that holds a mirror's mark apart from its entry. Swap and Drop change both or neither.
type MarkStore interface {
	// GetMarked is Get with the mark, which a load has no use for.
	GetMarked(ctx context.Context, key Key) (Pointer, error)
}

// NumberedFolder is a Store with no service behind it. A table is a folder of numbered metadata files, and
// Swap creates the next of them, so every rival uses the same name. Drop removes them all.
type NumberedFolder interface {
	// TableLocation is the only place where the table can be.
	TableLocation(key Key) (string, error)
	// NextLocation names the file that follows base.
	NextLocation(key Key, base Pointer, gzip bool) (string, error)
	// Examine looks at the folder itself, trusting no hint.
	Examine(ctx context.Context, m Move) (FolderState, error)
	// Trim removes the versions up to and including last.
	Trim(ctx context.Context, key Key, last string) error
	// Tidy removes the empty folders of a purged table.
	Tidy(ctx context.Context, key Key) error
}

// FolderState is what Examine found.
type FolderState struct {
	Latest Pointer
	// InSequence means that the move's file exists, and that it cannot be one which clean-up or a purge had
	// removed and a stalled writer has made again.
	InSequence bool
}
