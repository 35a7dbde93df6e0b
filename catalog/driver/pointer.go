package driver

import (
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/apache/iceberg-go/view"

	"github.com/lakedial/lakedial/catalog/lake"
)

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
