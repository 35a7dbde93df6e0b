// Package backend is what a backend implements, and the registry through which importing one links it.
//
// A backend that only holds a pointer to each metadata file implements Store, and the engine package makes
// a Backend of it. One that commits on its server implements Backend itself.
package backend

import (
	"context"
	"fmt"
	"iter"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/metrics"
	"github.com/apache/iceberg-go/table"
	"github.com/apache/iceberg-go/view"

	"github.com/lakedial/lakedial/internal/base/cache"
	"github.com/lakedial/lakedial/internal/fileio"
)

// Backend is what the catalog package calls, with names already checked and translated.
// An error from a change is a definite refusal unless it matches errs.ErrCommitStateUnknown.
type Backend interface {
	Service
	Namespaces

	// List yields the entries of one format, or of every format if it is AnyFormat.
	List(ctx context.Context, ns Namespace, format Format) iter.Seq2[Entry, error]
	Exists(ctx context.Context, key Key, format Format) (bool, error)
	Rename(ctx context.Context, from, to Key, format Format) error
	Drop(ctx context.Context, key Key, format Format) error

	LoadTable(ctx context.Context, key Key) (*Table, error)
	CreateTable(ctx context.Context, key Key, def TableDefinition) (*Table, error)
	// StageTable returns the table that CreateTable would make, and records nothing.
	StageTable(ctx context.Context, key Key, def TableDefinition) (*Table, error)
	RegisterTable(ctx context.Context, key Key, metadataLocation string, overwrite bool) (*Table, error)
	CommitTable(ctx context.Context, c Commit) (*Table, error)
	// CommitTables applies all of the commits or none. The result is in their order, or nil if the backend does not say.
	CommitTables(ctx context.Context, commits []Commit) ([]*Table, error)
	PurgeTable(ctx context.Context, key Key) error

	LoadView(ctx context.Context, key Key) (*View, error)
	CreateView(ctx context.Context, key Key, def ViewDefinition) (*View, error)
	UpdateView(ctx context.Context, key Key, requirements []view.Requirement, updates []view.Update) (*View, error)
}

// Service is a backend's life cycle.
type Service interface {
	// Connect makes first contact, if that has not been made. Every verb does so by itself.
	Connect(ctx context.Context) error
	// Features does not wait. Until first contact, it is what the properties suggest.
	Features() Features
	// Ping makes a request, every time.
	Ping(ctx context.Context) error
	Close() error
}

// Features is what a backend can do beyond the verbs that all of them have.
type Features struct {
	NestedNamespaces, NamespaceProperties bool
	Views                                 bool
	Rename, Register, Drop, Purge         bool
	StagedCreate, MultiTableCommit        bool
	// MayFoldCase means that two names which differ only in case may be one. So may they wherever namespaces have one level.
	MayFoldCase bool
	// ReadOnly means that the backend takes no change at all.
	ReadOnly bool
	// ViewsAdvice says how to turn views on, where they are off and that is possible.
	ViewsAdvice string
}

// Namespaces reports a missing, existing or occupied namespace with iceberg-go's errors.
type Namespaces interface {
	// ListNamespaces returns the last level of each child of parent, which is empty for the top level.
	ListNamespaces(ctx context.Context, parent Namespace) ([]string, error)
	LoadNamespace(ctx context.Context, ns Namespace) (iceberg.Properties, error)
	CreateNamespace(ctx context.Context, ns Namespace, props iceberg.Properties) error
	// UpdateNamespace returns those of removals that were set.
	UpdateNamespace(ctx context.Context, ns Namespace, removals []string, updates iceberg.Properties) (removed []string, err error)
	DropNamespace(ctx context.Context, ns Namespace) error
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

func (k Key) String() string { return Namespace(k.Levels()).String() }

// Cached is the key of an entry's value in a cache. It is shared by names that differ only in case.
func (k Key) Cached() cache.Key { return cache.Key{Scope: cache.ScopeOf(k.Levels())} }

// Format is the kind of an entry.
type Format string

// The formats that backends hold.
const (
	AnyFormat    Format = ""
	IcebergTable Format = "iceberg"
	IcebergView  Format = "view"
)

// ErrMissing is the error for an entry of this format that does not exist.
func (f Format) ErrMissing() error {
	if f == IcebergView {
		return ice.ErrNoSuchView
	}
	return ice.ErrNoSuchTable
}

// ErrOther is ErrMissing for an entry that has another format.
func (f Format) ErrOther(found Format) error {
	return fmt.Errorf("%w: the entry's format is %s; DescribeTable reads any format", f.ErrMissing(), found)
}

// ErrExists is the error for an entry of this format that exists.
func (f Format) ErrExists() error {
	if f == IcebergView {
		return ice.ErrViewAlreadyExists
	}
	return ice.ErrTableAlreadyExists
}

// Entry is one name in a namespace.
type Entry struct {
	Name   string
	Format Format
	// MayPublish is set for a Paimon table, unless asking a Publisher about it would be in vain.
	MayPublish bool
	// Pointer is zero unless the listing has it at no cost.
	Pointer Pointer
	// Stored is the backend's own name, once the catalog's rules have given Name.
	Stored string
}

// Table is one state of a table.
type Table struct {
	Metadata table.Metadata
	Location string // of the metadata file; empty for a staged table
	// Access is not set in the result of a commit.
	Access
}

// Access is how a table's data is reached.
type Access struct {
	Files *fileio.FileSystem
	// Planner is nil unless the backend plans this table's scans.
	Planner func(context.Context, table.ScanPlanningRequest) (table.ScanPlanningResult, error)
	// Reporter is nil unless the backend takes reports of scans.
	Reporter metrics.Reporter
}

// View is one state of a view.
type View struct {
	Metadata view.Metadata
	Location string
}

// TableDefinition describes a table to create.
type TableDefinition struct {
	Schema     *iceberg.Schema
	Spec       *iceberg.PartitionSpec
	Order      table.SortOrder
	Location   string // empty for the backend's default
	Properties iceberg.Properties
}

// ViewDefinition describes a view to create.
type ViewDefinition struct {
	Version    *view.Version
	Schema     *iceberg.Schema
	Location   string
	Properties iceberg.Properties
}

// Commit is a change to one table.
type Commit struct {
	Key          Key
	Requirements []table.Requirement
	Updates      []table.Update
	Precondition
	// From is the metadata at Pin.Base, if that is known.
	From table.Metadata
}

// Precondition is what Iceberg's requirements cannot say. It can travel among them, from a server to its catalog.
type Precondition struct {
	// MetadataLocation, if set, is the metadata file that must still be current, where the backend can tell.
	MetadataLocation string
	// CommitToken, if set, is 12 hexadecimal digits for the new file's name, by which its sender can recognise it.
	CommitToken string
}

// Validate implements table.Requirement. The catalog takes a Pin out before requirements are checked.
func (Precondition) Validate(table.Metadata) error { return nil }

// GetType implements table.Requirement.
func (Precondition) GetType() string { return "pin" }
