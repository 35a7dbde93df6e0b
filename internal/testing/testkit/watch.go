package testkit

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	metricsdk "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	tracesdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/lakedial/lakedial/catalog"
)

// Watch takes in a catalog's logs, spans and metrics, through OpenTelemetry's own SDK.
type Watch struct {
	Log
	Traces *tracesdk.TracerProvider
	Meters *metricsdk.MeterProvider

	t      testing.TB
	spans  *tracetest.SpanRecorder
	reader *metricsdk.ManualReader
}

// NewWatch returns one that has seen nothing.
func NewWatch(t testing.TB) *Watch {
	w := &Watch{t: t, spans: tracetest.NewSpanRecorder(), reader: metricsdk.NewManualReader()}
	w.Traces, w.Meters = tracesdk.NewTracerProvider(tracesdk.WithSpanProcessor(w.spans)),
		metricsdk.NewMeterProvider(metricsdk.WithReader(w.reader))
	return w
}

// Options sends a catalog's records here.
func (w *Watch) Options() []catalog.Option {
	return []catalog.Option{w.Option(), catalog.WithTracerProvider(w.Traces), catalog.WithMeterProvider(w.Meters)}
}

// Spans returns those that have ended.
func (w *Watch) Spans() tracetest.SpanStubs {
	return tracetest.SpanStubsFromReadOnlySpans(w.spans.Ended())
}

// point is a sum, or how many values a histogram has.
type point struct {
	metric string
	labels attribute.Set
	value  int64
}

func (w *Watch) points() (all []point) {
	var data metricdata.ResourceMetrics
	require.NoError(w.t, w.reader.Collect(context.Background(), &data))
	for _, scope := range data.ScopeMetrics {
		for _, m := range scope.Metrics {
			switch d := m.Data.(type) {
			case metricdata.Sum[int64]:
				for _, p := range d.DataPoints {
					all = append(all, point{m.Name, p.Attributes, p.Value})
				}
			case metricdata.Histogram[float64]:
				for _, p := range d.DataPoints {
					all = append(all, point{m.Name, p.Attributes, int64(p.Count)})
				}
			default:
				require.Failf(w.t, "a metric of an unknown kind", "%s is %T", m.Name, d)
			}
		}
	}
	return all
}

// Count adds up a metric wherever it has the labels, which are given as names and values.
func (w *Watch) Count(metric string, labels ...string) (total int64) {
	for _, p := range w.points() {
		matches := p.metric == metric
		for pair := range slices.Chunk(labels, 2) {
			value, _ := p.labels.Value(attribute.Key(pair[0]))
			matches = matches && value.AsString() == pair[1]
		}
		if matches {
			total += p.value
		}
	}
	return total
}

// Print adds values to the log, in each way that a program might write them.
func (w *Watch) Print(values ...any) {
	for _, v := range values {
		fmt.Fprintf(&w.Log, "%v\n%+[1]v\n%#[1]v\n%[1]s\n", v) // with a verb that does not fit, fmt follows one more pointer
		w.Logger().Info("printed", "value", v)
	}
}

// Text is everything that it has seen.
func (w *Watch) Text() string {
	text := []byte(w.String())
	for _, s := range w.Spans() {
		text = fmt.Appendln(text, s.Name, s.Status, s.Attributes, s.Events)
	}
	for _, p := range w.points() {
		text = fmt.Appendln(text, p.metric, p.labels.Encoded(attribute.DefaultEncoder()))
	}
	return string(text)
}
