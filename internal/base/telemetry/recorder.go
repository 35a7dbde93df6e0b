// Package telemetry records what a catalog does as OpenTelemetry spans and metrics, and as slog records.
// A call puts its catalog's Recorder in its context, where the layers below find it.
package telemetry

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	metricnoop "go.opentelemetry.io/otel/metric/noop"
	"go.opentelemetry.io/otel/trace"
	tracenoop "go.opentelemetry.io/otel/trace/noop"

	"github.com/lakedial/lakedial/internal/base/cache"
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
	var errs [5]error
	r.calls, errs[0] = meter.Float64Histogram("lakedial.call.duration", metric.WithUnit("s"), metric.WithDescription("Calls to a catalog."),
		metric.WithExplicitBucketBoundaries(.0001, .0005, .001, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30))
	r.commits, errs[1] = meter.Int64Counter("lakedial.commits", metric.WithUnit("{commit}"), metric.WithDescription("Attempts to create, register or commit to a table."))
	r.checks, errs[2] = meter.Int64Counter("lakedial.status_checks", metric.WithUnit("{check}"), metric.WithDescription("Changes whose reply was lost."))
	r.retries, errs[3] = meter.Int64Counter("lakedial.retries", metric.WithUnit("{retry}"), metric.WithDescription("Work that is tried again."))
	r.renewals, errs[4] = meter.Int64Counter("lakedial.credential.renewals", metric.WithUnit("{renewal}"), metric.WithDescription("Tokens, keys and tickets that were fetched."))
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	return r, r.observe(meter, caches)
}

func (r *Recorder) observe(meter metric.Meter, caches *cache.Set) error {
	lookups, lookupsErr := meter.Int64ObservableCounter("lakedial.cache.lookups", metric.WithUnit("{lookup}"), metric.WithDescription("Hits and misses."))
	usage, usageErr := meter.Int64ObservableUpDownCounter("lakedial.cache.usage", metric.WithUnit("By"), metric.WithDescription("The memory that a cache is reckoned to take."))
	err := errors.Join(lookupsErr, usageErr)
	if err == nil {
		r.caches, err = meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
			for _, s := range caches.Stats() {
				name := cacheKey.String(s.Name)
				o.ObserveInt64(lookups, s.Hits, r.with(name, outcomeKey.String("hit")))
				o.ObserveInt64(lookups, s.Misses, r.with(name, outcomeKey.String("miss")))
				o.ObserveInt64(usage, s.Bytes, r.with(name))
			}
			return nil
		}, lookups, usage)
	}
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
