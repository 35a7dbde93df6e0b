package rest

import (
	"context"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/apache/iceberg-go/metrics"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
	"github.com/lakedial/lakedial/internal/wire/icebergrest"
)

const (
	// maxReports is how many may be on their way. Any more are dropped: a report must never slow the work.
	maxReports    = 16
	reportTimeout = 2 * time.Second
)

// reports counts those that are on their way.
type reports struct {
	mu      sync.Mutex
	running int
	closed  bool
	group   sync.WaitGroup
}

func (r *reports) start(send func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed || r.running == maxReports {
		return
	}
	r.running++
	r.group.Go(func() {
		send()
		r.mu.Lock()
		defer r.mu.Unlock()
		r.running--
	})
}

func (r *reports) drain() {
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()
	r.group.Wait()
}

func (c *client) takesReports() bool {
	s := c.session.Load()
	given, set := c.negotiable[metricsKey.Name]
	return s.routes[icebergrest.ReportMetrics] && (!set || given == "true") && !strings.EqualFold(s.settings[metricsKey.Name], "false")
}

// report sends an event once, in the background.
func report(ctx context.Context, r remote, event metrics.MetricsReport) {
	r.reports.start(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), reportTimeout)
		defer cancel()
		request, err := r.withToken(newPost(ctx, r.client, icebergrest.ReportMetrics, target{Key: r.key}, metrics.NewReportMetricsRequest(event)))
		if err == nil {
			err = r.sendOnce(ctx, request)
		}
		if err != nil {
			r.env.Logger.DebugContext(ctx, "a metrics report was not delivered", "table", r.key.String(), "error", err)
		}
	})
}

// scanReporter passes over iceberg-go's reports of commits, which it makes only for those that it sends itself.
// It is a function because a table holds it, and fmt would print a remote's settings, which may have its keys.
type scanReporter func(context.Context, metrics.MetricsReport)

func (r remote) reporter() metrics.Reporter {
	if !r.takesReports() {
		return nil
	}
	return scanReporter(func(ctx context.Context, event metrics.MetricsReport) { report(ctx, r, event) })
}

func (s scanReporter) Report(ctx context.Context, event metrics.MetricsReport) {
	switch event.(type) {
	case metrics.ScanReport, *metrics.ScanReport:
		s(ctx, event)
	}
}

func (scanReporter) Close() error { return nil }

func (c *client) reportCommit(ctx context.Context, commit backend.Commit, token *bearer, took time.Duration) {
	for _, s := range metadata.AddedSnapshots(commit.Updates) {
		if s.Summary == nil || !c.takesReports() {
			continue
		}
		counter := func(key string, unit metrics.Unit) *metrics.CounterResult {
			if n, err := strconv.ParseInt(s.Summary.Properties[key], 10, 64); err == nil {
				return metrics.NewCounterResult(unit, n)
			}
			return nil
		}
		count := func(key string) *metrics.CounterResult { return counter(key, metrics.UnitCount) }
		size := func(key string) *metrics.CounterResult { return counter(key, metrics.UnitBytes) }
		report(ctx, remote{client: c, key: commit.Key, bearer: token}, metrics.CommitReport{
			TableName: commit.Key.String(), SnapshotID: s.SnapshotID, SequenceNumber: s.SequenceNumber, Operation: string(s.Summary.Operation),
			Metrics: metrics.CommitMetricsResult{
				TotalDuration:  metrics.NewNanosTimerResult(1, took.Nanoseconds()),
				AddedDataFiles: count("added-data-files"), RemovedDataFiles: count("deleted-data-files"), TotalDataFiles: count("total-data-files"),
				AddedDeleteFiles: count("added-delete-files"), RemovedDeleteFiles: count("removed-delete-files"), TotalDeleteFiles: count("total-delete-files"),
				AddedRecords: count("added-records"), RemovedRecords: count("deleted-records"), TotalRecords: count("total-records"),
				AddedFilesSizeBytes: size("added-files-size"), RemovedFilesSizeBytes: size("removed-files-size"), TotalFilesSizeBytes: size("total-files-size"),
			},
		})
	}
}
