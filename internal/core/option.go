// Package core holds what a catalog.Option sets, so that a driver can offer options of its own.
package core

import (
	"context"
	"log/slog"

	ice "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/fileio"
)

// Settings is every option. The catalog package and the drivers document them.
type Settings struct {
	Name    string
	Logger  *slog.Logger
	Traces  trace.TracerProvider
	Meters  metric.MeterProvider
	Storage *fileio.FileSystem
	Hooks   []func(context.Context, Event)
	backend.Options

	// Borrow, if set, lends the catalog through which a table that this one loaded is to work now. A registry replaces its catalogs.
	Borrow func(context.Context) (_ ice.Catalog, release func(), _ error)
	// Inspect, if set, sees the block once every key has been bound, and may refuse it.
	Inspect func(*config.Properties) error
}

// Event is catalog.CommitEvent.
type Event struct {
	Identifier       table.Identifier
	Err              error
	Metadata         table.Metadata
	MetadataLocation string
}
