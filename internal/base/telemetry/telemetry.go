// Package telemetry records what a catalog does as OpenTelemetry spans and metrics, and as slog records.
// A call puts its catalog's Recorder in its context, where the layers below find it.
package telemetry

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	metricnoop "go.opentelemetry.io/otel/metric/noop"
	"go.opentelemetry.io/otel/trace"
	tracenoop "go.opentelemetry.io/otel/trace/noop"

	"github.com/lakedial/lakedial/internal/base/cache"
	"github.com/lakedial/lakedial/internal/base/errs"
)

const scope = "github.com/lakedial/lakedial"

// Sinks is where records go. Each may be nil. The global providers are never used.
type Sinks struct {
	Logger *slog.Logger
	Traces trace.TracerProvider
	Meters metric.MeterProvider
}

// Recorder is one catalog's. A nil one records nothing, at no cost.
type Recorder struct {
	log    *slog.Logger
	tracer trace.Tracer
	labels []attribute.KeyValue

	calls                              metric.Float64Histogram
	commits, checks, retries, renewals metric.Int64Counter
	caches                             metric.Registration
}

// New returns nil if there is no sink.
func New(to Sinks, catalog, backend string, caches *cache.Set) (*Recorder, error) {
	if to.Logger == nil && to.Traces == nil && to.Meters == nil {
		return nil, nil
	}
	if to.Traces == nil {
		to.Traces = tracenoop.NewTracerProvider()
	}
	if to.Meters == nil {
		to.Meters = metricnoop.NewMeterProvider()
	}
	r := &Recorder{log: cmp.Or(to.Logger, slog.New(slog.DiscardHandler)).With("catalog", catalog), tracer: to.Traces.Tracer(scope),
		labels: []attribute.KeyValue{catalogKey.String(catalog), backendKey.String(backend)}}
	meter := to.Meters.Meter(scope)
	var err error
	r.calls, err = meter.Float64Histogram("lakedial.call.duration", metric.WithUnit("s"), metric.WithDescription("Calls to a catalog."),
		metric.WithExplicitBucketBoundaries(.0001, .0005, .001, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30))
	counter := func(name, unit, description string) metric.Int64Counter {
		c, failed := meter.Int64Counter(name, metric.WithUnit(unit), metric.WithDescription(description))
		err = errors.Join(err, failed)
		return c
	}
	r.commits = counter("lakedial.commits", "{commit}", "Attempts to create, register or commit to a table.")
	r.checks = counter("lakedial.status_checks", "{check}", "Changes whose reply was lost.")
	r.retries = counter("lakedial.retries", "{retry}", "Work that is tried again.")
	r.renewals = counter("lakedial.credential.renewals", "{renewal}", "Tokens, keys and tickets that were fetched.")
	if err != nil {
		return nil, err
	}
	return r, r.observe(meter, caches)
}

func (r *Recorder) observe(meter metric.Meter, caches *cache.Set) error {
	lookups, lookupsErr := meter.Int64ObservableCounter("lakedial.cache.lookups",
		metric.WithUnit("{lookup}"), metric.WithDescription("Hits and misses."))
	usage, usageErr := meter.Int64ObservableUpDownCounter("lakedial.cache.usage", metric.WithUnit("By"),
		metric.WithDescription("The memory that a cache is reckoned to take."))
	err := errors.Join(lookupsErr, usageErr)
	if err != nil {
		return err
	}
	r.caches, err = meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		for _, s := range caches.Stats() {
			name := cacheKey.String(s.Name)
			o.ObserveInt64(lookups, s.Hits, r.with(name, outcomeKey.String("hit")))
			o.ObserveInt64(lookups, s.Misses, r.with(name, outcomeKey.String("miss")))
			o.ObserveInt64(usage, s.Bytes, r.with(name))
		}
		return nil
	}, lookups, usage)
	return err
}

// Close lets the meter provider forget the catalog.
func (r *Recorder) Close() error {
	if r == nil {
		return nil
	}
	return r.caches.Unregister()
}

func (r *Recorder) with(more ...attribute.KeyValue) metric.MeasurementOption {
	return metric.WithAttributes(slices.Concat(r.labels, more)...)
}

type recorderKey struct{}

// Attach returns a context under which the layers below record here.
func (r *Recorder) Attach(ctx context.Context) context.Context {
	if r == from(ctx) {
		return ctx
	}
	return context.WithValue(ctx, recorderKey{}, r)
}

func from(ctx context.Context) *Recorder {
	r, _ := ctx.Value(recorderKey{}).(*Recorder)
	return r
}

// Call runs and records one call to the catalog. Its error is the one that the caller gets, so its text holds no secret.
func (r *Recorder) Call(ctx context.Context, operation string, id []string, call func(context.Context) error) error {
	ctx = r.Attach(ctx)
	if r == nil {
		return call(ctx)
	}
	began, name := time.Now(), strings.Join(id, ".")
	ctx, span := r.start(ctx, operation, trace.SpanKindClient)
	defer span.End()
	span.SetAttributes(operationKey.String(operation))
	if name != "" {
		span.SetAttributes(identifierKey.String(name))
	}
	err := call(ctx)
	took, failure := time.Since(began), errorLabels(err)
	r.calls.Record(ctx, took.Seconds(), r.with(append(failure, operationKey.String(operation))...))
	level, fields := slog.LevelDebug, []slog.Attr{slog.String("operation", operation),
		slog.String("identifier", name), slog.Duration("took", took)}
	if err != nil {
		span.SetAttributes(failure...)
		span.SetStatus(codes.Error, err.Error())
		fields = append(fields, slog.String("error", err.Error()))
	}
	if errors.Is(err, errs.ErrCommitStateUnknown) {
		level = slog.LevelWarn
	}
	r.log.LogAttrs(ctx, level, "a call ended", fields...)
	return err
}

func (r *Recorder) start(ctx context.Context, name string, kind trace.SpanKind) (context.Context, trace.Span) {
	return r.tracer.Start(ctx, "lakedial."+name, trace.WithSpanKind(kind), trace.WithAttributes(r.labels...))
}

// Commit counts an attempt to change one table.
func (r *Recorder) Commit(ctx context.Context, err error) {
	if r != nil {
		r.commits.Add(ctx, 1, r.with(append(errorLabels(err), outcomeLabel(err))...))
	}
}

// Retry records that something is being tried again.
func Retry(ctx context.Context, why Reason) {
	if r := from(ctx); r != nil {
		reason := reasonKey.String(string(why))
		r.retries.Add(ctx, 1, r.with(reason))
		trace.SpanFromContext(ctx).AddEvent("lakedial.retry", trace.WithAttributes(reason))
		r.log.DebugContext(ctx, "trying again", "reason", why)
	}
}

// StatusCheck runs and records the search for what became of a change whose reply was lost.
func StatusCheck(ctx context.Context, check func(context.Context) error) error {
	r := from(ctx)
	if r == nil {
		return check(ctx)
	}
	ctx, span := r.start(ctx, "StatusCheck", trace.SpanKindInternal)
	defer span.End()
	err := check(ctx)
	outcome := outcomeLabel(err)
	span.SetAttributes(outcome)
	r.checks.Add(ctx, 1, r.with(outcome))
	r.log.InfoContext(ctx, "a change had no clear reply, and was looked up", "outcome", outcome.Value.AsString())
	return err
}

// Renewal runs and records the fetching of a credential. An error's text is left out, since it may not have been scrubbed yet.
func Renewal[T any](ctx context.Context, fetch func(context.Context) (T, error)) (T, error) {
	r := from(ctx)
	if r == nil {
		return fetch(ctx)
	}
	ctx, span := r.start(ctx, "RenewCredential", trace.SpanKindClient)
	defer span.End()
	credential, err := fetch(ctx)
	var failure []attribute.KeyValue
	if err == nil {
		r.log.DebugContext(ctx, "a credential was fetched")
	} else {
		failure = errorLabels(err)
		span.SetAttributes(failure...)
		span.SetStatus(codes.Error, "")
		r.log.WarnContext(ctx, "a credential could not be fetched", string(errorKey), errorType(err))
	}
	r.renewals.Add(ctx, 1, r.with(failure...))
	return credential, err
}

const (
	catalogKey    attribute.Key = "lakedial.catalog"
	backendKey    attribute.Key = "lakedial.backend"
	operationKey  attribute.Key = "lakedial.operation"
	identifierKey attribute.Key = "lakedial.identifier" // on spans only, since it has no bound
	outcomeKey    attribute.Key = "lakedial.outcome"
	reasonKey     attribute.Key = "lakedial.reason"
	cacheKey      attribute.Key = "lakedial.cache"
	errorKey      attribute.Key = "error.type"
)

// errorTypes is in order of precedence.
var errorTypes = []struct {
	name  string
	kinds []error
}{
	{"commit_state_unknown", []error{errs.ErrCommitStateUnknown}},
	{"commit_failed", []error{table.ErrCommitFailed}},
	{"canceled", []error{context.Canceled}},
	{"deadline_exceeded", []error{context.DeadlineExceeded}},
	{"not_found", []error{ice.ErrNoSuchTable, ice.ErrNoSuchView, ice.ErrNoSuchNamespace, errs.ErrNoSuchPartition}},
	{"already_exists", []error{ice.ErrTableAlreadyExists, ice.ErrViewAlreadyExists, ice.ErrNamespaceAlreadyExists}},
	{"not_empty", []error{ice.ErrNamespaceNotEmpty}},
	{"unauthenticated", []error{errs.ErrUnauthenticated}},
	{"permission_denied", []error{errs.ErrPermissionDenied}},
	{"unavailable", []error{errs.ErrUnavailable}},
	{"read_only", []error{errs.ErrReadOnly}},
	{"closed", []error{errs.ErrClosed}},
	{"unsupported", []error{errors.ErrUnsupported}},
	{"invalid", []error{errs.ErrInvalidConfig, ice.ErrInvalidIdentifier, iceberg.ErrInvalidArgument}},
}

// errorLabels is empty for nil.
func errorLabels(err error) []attribute.KeyValue {
	if err == nil {
		return nil
	}
	return []attribute.KeyValue{errorKey.String(errorType(err))}
}

func errorType(err error) string {
	for _, t := range errorTypes {
		for _, kind := range t.kinds {
			if errors.Is(err, kind) {
				return t.name
			}
		}
	}
	return "_OTHER" // as OpenTelemetry's conventions spell it
}

// outcomeLabel says which of its three ends a change came to.
func outcomeLabel(err error) attribute.KeyValue {
	switch {
	case err == nil:
		return outcomeKey.String("applied")
	case errors.Is(err, errs.ErrCommitStateUnknown):
		return outcomeKey.String("unknown")
	}
	return outcomeKey.String("refused")
}

// Reason is why something is tried again.
type Reason string

// The reasons.
const (
	// Conflict is a rival's change that got in first.
	Conflict Reason = "conflict"
	// Lock is a lock that a rival holds.
	Lock Reason = "lock"
	// Request is one to a catalog that failed or was throttled, and Storage one to a store.
	Request Reason = "request"
	Storage Reason = "storage"
)
