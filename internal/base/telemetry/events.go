package telemetry

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/lakedial/lakedial/internal/base/errs"
)

// Call runs and records one call to the catalog. Its error is the one that the caller gets, so its text holds no secret.
func (r *Recorder) Call(ctx context.Context, operation string, id []string, call func(context.Context) error) error {
	if ctx = r.Attach(ctx); r == nil {
		return call(ctx)
	}
	began, name := time.Now(), strings.Join(id, ".")
	ctx, span := r.start(ctx, operation, trace.SpanKindClient)
	defer span.End()
	if span.SetAttributes(operationKey.String(operation)); name != "" {
		span.SetAttributes(identifierKey.String(name))
	}
	err := call(ctx)
	took, failure := time.Since(began), errorLabels(err)
	r.calls.Record(ctx, took.Seconds(), r.with(append(failure, operationKey.String(operation))...))
	level, fields := slog.LevelDebug, []slog.Attr{slog.String("operation", operation), slog.String("identifier", name), slog.Duration("took", took)}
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
