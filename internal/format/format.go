// Package format is the contract between the core and a table format. A format knows no catalog: it is told where a table's
// files are, and opens a snapshot of the table from them.
//
// To add a format, write a package in this folder that has a Format, and list it in internal/core/formats.go.
// Its rows are refused until it lists a Reader there too.
package format

import (
	"context"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/catalog/lake"
	"github.com/lakedial/lakedial/internal/fileio"
)

// Format opens the table whose files are at a source.
type Format func(ctx context.Context, source Source) (Snapshot, error)

// Source is where a table's files are.
type Source struct {
	Location string
	Files    *fileio.FileSystem
	// Identifier is the catalog's own name for the table, if there is a catalog.
	Identifier []string
}

// Snapshot is a table as it was when it was opened.
type Snapshot interface {
	// Describe leaves the identifier and the file system for the caller to set.
	Describe(ctx context.Context) (*lake.TableInfo, error)
	// Partitions returns, in the order of their names, those that may hold a row that matches filter, which may be nil.
	Partitions(ctx context.Context, filter iceberg.BooleanExpression) ([]lake.Partition, error)
}
