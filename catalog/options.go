package catalog

import (
	"context"
	"log/slog"
	"net/http"

	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/lakedial/lakedial/internal/core"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/storage"
)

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
			o.Hooks = append(o.Hooks, func(ctx context.Context, e core.Event) { hook(ctx, CommitEvent(e)) })
		}
	}
}
