package driver

import (
	"context"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/apache/iceberg-go/view"

	"github.com/lakedial/lakedial/catalog/lake"
	"github.com/lakedial/lakedial/internal/base/errs"
)

// PointerStore is a catalog that holds a pointer to each table's current metadata file. It only translates: lakedial writes
// the files, checks the requirements, retries after a conflict and finds out what became of a lost reply.
// It must be safe for concurrent use.
type PointerStore interface {
	Namespaces
	Pointers
	// List returns the pointer of each entry of ns, by name.
	List(ctx context.Context, ns Namespace) (map[string]Pointer, error)
	// Ping makes a request, to show that the service answers and accepts the credentials.
	Ping(ctx context.Context) error
	// Close is called once, after the last change has ended.
	Close() error
}

// Pointers is the compare-and-swap on which every commit rests.
//
// Swap, Rename and Drop send their request once, with the client's retries off. They take effect only if the entry is still
// as base saw it, and the service must check that in the same step as it makes the change. Each returns:
//
//   - nil, if the change applied;
//   - [ErrConflict], if the entry was not as base saw it;
//   - an error that [Refused] has marked, if the request had no effect and never will have;
//   - any other error, if the outcome is not known. When in doubt, return the error as it is.
type Pointers interface {
	// Get returns the zero Pointer if there is no such entry. It must see every change that has been acknowledged.
	Get(ctx context.Context, key Key) (Pointer, error)
	// Swap moves the pointer, or creates the entry if base is zero.
	Swap(ctx context.Context, key Key, base Pointer, next Revision) error
	// Rename also gives ErrConflict if to is taken.
	Rename(ctx context.Context, from, to Key, base Pointer) error
	// Drop removes the entry, and no file.
	Drop(ctx context.Context, key Key, base Pointer) error
}

// Namespaces reports a missing, existing or occupied namespace with the errors of package catalog:
// ErrNoSuchNamespace, ErrNamespaceAlreadyExists and ErrNamespaceNotEmpty.
type Namespaces interface {
	// ListNamespaces returns the last level of each child of parent, which is empty for the top level.
	ListNamespaces(ctx context.Context, parent Namespace) ([]string, error)
	// LoadNamespace returns its properties, which the caller may change.
	LoadNamespace(ctx context.Context, ns Namespace) (iceberg.Properties, error)
	// CreateNamespace may be given nil for no properties. Where namespaces nest, each one that holds ns exists from then on.
	CreateNamespace(ctx context.Context, ns Namespace, props iceberg.Properties) error
	// UpdateNamespace returns those of removals that were set.
	UpdateNamespace(ctx context.Context, ns Namespace, removals []string, updates iceberg.Properties) (removed []string, err error)
	// DropNamespace refuses one that holds an entry or a namespace.
	DropNamespace(ctx context.Context, ns Namespace) error
}

// ErrConflict means that the entry is not as base saw it, and that nothing changed.
var ErrConflict = errs.ErrConflict

// Refused marks the error of a request that had no effect, and never will have. lakedial then deletes the files that it wrote
// for the change, so a request that may still arrive must not be marked.
func Refused(err error) error { return errs.Refused(err) }

// Pointer is what a store holds for one table or view. The zero Pointer stands for no entry.
// A store must keep Format, Location and Label, and give them back unchanged.
type Pointer struct {
	// Format is lake.FormatIceberg or lake.FormatView.
	Format lake.Format
	// Location is the current metadata file.
	Location string
	// Label is text of lakedial's own, usually empty and under 1 KB. A mirror marks its entries with it.
	Label string
	// Stamp is optional, and the store's own: a revision or an ETag that Get gives, and that Swap finds again in its base.
	// It must never come back, even after the entry has been dropped and made again.
	Stamp string
	// Digest is only for a store whose files are rewritten under one name. It differs for each content that Location has had.
	Digest string
}

// Exists reports whether there is an entry.
func (p Pointer) Exists() bool { return p.Format != "" }

// Revision is the state that an entry is to move to. Most stores need only its Pointer.
type Revision struct {
	Pointer
	// Content is the metadata file, or nil if it was not written for this change.
	Content []byte
	// Table or View is the metadata, for a store that copies a schema or properties into its own records.
	Table table.Metadata
	View  view.Metadata
	// Replaces is the properties of the revision before, if they are known.
	Replaces iceberg.Properties
}

// Namespace is a list of levels.
type Namespace []string

// String joins the levels with dots, quoting any that would be ambiguous.
func (ns Namespace) String() string {
	levels := make([]string, len(ns))
	for i, level := range ns {
		levels[i] = level
		if quoted := strconv.Quote(level); level == "" || strings.ContainsAny(level, ". ") || len(quoted) != len(level)+2 {
			levels[i] = quoted
		}
	}
	return strings.Join(levels, ".")
}

// Key names a table or a view.
type Key struct {
	Namespace Namespace
	Name      string
}

// Levels returns the namespace's levels and the name, in a new slice.
func (k Key) Levels() []string {
	return append(k.Namespace[:len(k.Namespace):len(k.Namespace)], k.Name)
}

// String joins the levels as a namespace does.
func (k Key) String() string { return Namespace(k.Levels()).String() }
