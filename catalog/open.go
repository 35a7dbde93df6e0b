package catalog

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/lakedial/lakedial/internal/backend/mirroring"
	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/core"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/wire/dorissql"
	"github.com/lakedial/lakedial/storage"
)

const openTimeout = 30 * time.Second

// Open is [OpenContext] with a time-out of 30 seconds.
func Open(props map[string]string, opts ...Option) (Catalog, error) {
	ctx, cancel := context.WithTimeout(context.Background(), openTimeout)
	defer cancel()
	return OpenContext(ctx, props, opts...)
}

// OpenContext checks a property block and opens its catalog. Unless test_connection is false, it pings the
// backend and the storage. ctx bounds only the opening. An unknown key is logged, and is not an error.
func OpenContext(ctx context.Context, props map[string]string, opts ...Option) (Catalog, error) {
	in, err := core.Open(ctx, props, core.SettingsOf(opts))
	if err != nil {
		return nil, err
	}
	return core.New(in), nil
}

// Validate makes every check that Open makes before its first request. It touches no network and no file.
func Validate(props map[string]string, opts ...Option) (Summary, error) {
	summary, _, err := core.Validate(props, core.SettingsOf(opts))
	return summary, err
}

// Option configures Open, OpenContext and Validate.
type Option func(*core.Settings)

// WithName names the catalog in errors and logs. Nothing that is stored depends on it.
func WithName(name string) Option {
	return func(o *core.Settings) { o.Name = name }
}

// WithLogger receives warnings, such as unknown keys and failed clean-ups, and at the debug level each call. By default nothing is logged.
func WithLogger(logger *slog.Logger) Option {
	return func(o *core.Settings) { o.Logger = logger }
}

// WithTracerProvider receives a span for each call, status check and renewal of a credential. By default there are none.
func WithTracerProvider(provider trace.TracerProvider) Option {
	return func(o *core.Settings) { o.Traces = provider }
}

// WithMeterProvider receives metrics of calls, commits, retries, caches and credentials. By default there are none.
func WithMeterProvider(provider metric.MeterProvider) Option {
	return func(o *core.Settings) { o.Meters = provider }
}

// WithHTTPClient sends the catalog's and its storage's HTTP requests through client.
// Its transport must not resend a request by itself.
func WithHTTPClient(client *http.Client) Option {
	return func(o *core.Settings) { o.HTTPClient = client }
}

// WithStorage uses s in place of the storage that the properties describe. The caller closes s, after the catalog.
func WithStorage(s *storage.Store) Option {
	return func(o *core.Settings) { o.Storage = (*fileio.FileSystem)(s) }
}

// WithCommitHook calls hook after each attempt to create, register or commit to a table, however it ended.
// It runs on the committing goroutine, before that call returns. Hooks run in the order given.
func WithCommitHook(hook func(context.Context, CommitEvent)) Option {
	return func(o *core.Settings) {
		if hook != nil {
			o.Hooks = append(o.Hooks, hook)
		}
	}
}

// CreateTableOpt is iceberg-go's option type, so its options work here too.
type CreateTableOpt = ice.CreateTableOpt

// WithLocation puts a new table in this folder, in place of its namespace's.
func WithLocation(location string) CreateTableOpt { return ice.WithLocation(location) }

// WithPartitionSpec partitions a new table.
func WithPartitionSpec(spec *iceberg.PartitionSpec) CreateTableOpt {
	return ice.WithPartitionSpec(spec)
}

// WithSortOrder gives a new table a sort order.
func WithSortOrder(order table.SortOrder) CreateTableOpt { return ice.WithSortOrder(order) }

// WithProperties sets a new table's properties.
func WithProperties(props iceberg.Properties) CreateTableOpt { return ice.WithProperties(props) }

// CreateViewOpt is iceberg-go's option type, so its options work here too.
type CreateViewOpt = ice.CreateViewOpt

// WithViewLocation puts a new view's metadata in this folder, in place of its namespace's.
func WithViewLocation(location string) CreateViewOpt { return ice.WithViewLocation(location) }

// WithViewProperties sets a new view's properties.
func WithViewProperties(props iceberg.Properties) CreateViewOpt { return ice.WithViewProperties(props) }

// RegisterOption configures RegisterTable.
type RegisterOption = core.RegisterOption

// WithOverwrite points a table that already exists at the given file. The files that it pointed to stay.
func WithOverwrite() RegisterOption {
	return func(r *mirroring.Registration) { r.Overwrite = true }
}

// PartitionOption configures ListPartitions.
type PartitionOption = core.PartitionOption

// WithPartitionFilter leaves out the partitions that cannot hold a row that matches filter.
func WithPartitionFilter(filter iceberg.BooleanExpression) PartitionOption {
	return func(q *core.PartitionQuery) { q.Filter = filter }
}

// Statement is a parsed CREATE CATALOG: its Name, Comment, IfNotExists and Properties. Those hold secrets as they were written,
// which it hides when it is printed or logged.
type Statement = dorissql.Create

// ParseStatement reads Apache Doris's
//
//	CREATE CATALOG [IF NOT EXISTS] name [COMMENT 'text'] PROPERTIES ('key' = 'value', ...)
//
// It takes a file's contents as they are: with a byte-order mark, any line ends, any letter case, comments,
// either kind of quote and a trailing comma. An error matches [ErrInvalidConfig], and gives the line and
// column but no value.
func ParseStatement(sql string) (Statement, error) {
	parsed, err := dorissql.Parse(sql)
	if err != nil {
		return Statement{}, config.Invalid("parse CREATE CATALOG: %w", err)
	}
	return parsed, nil
}
