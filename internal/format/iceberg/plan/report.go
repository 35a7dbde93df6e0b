package plan

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/metrics"
)

// Report is the one that iceberg-go makes only of the scans that it plans itself. projected may be nil.
func (result Result) Report(r Request, projected *iceberg.Schema, took time.Duration) metrics.ScanReport {
	var bytes int64
	for _, task := range result.Tasks {
		bytes += task.Length
	}
	count := func(n int) *metrics.CounterResult { return metrics.NewCounterResult(metrics.UnitCount, int64(n)) }
	report := metrics.ScanReport{
		TableName: strings.Join(r.Identifier, "."), SnapshotID: r.Snapshot.SnapshotID, SchemaID: r.Schema.ID,
		Metadata: iceberg.EnvironmentContext(),
		Metrics: metrics.ScanMetricsResult{
			TotalPlanningDuration: metrics.NewNanosTimerResult(1, took.Nanoseconds()),
			ResultDataFiles:       count(len(result.Tasks)), ResultDeleteFiles: count(0),
			TotalFileSizeInBytes: metrics.NewCounterResult(metrics.UnitBytes, bytes),
			TotalDataManifests:   count(result.Manifests), ScannedDataManifests: count(result.Scanned),
			SkippedDataManifests: count(result.Manifests - result.Scanned),
		},
	}
	if withoutValues, err := iceberg.SanitizeExpression(r.RowFilter); err == nil {
		report.Filter, _ = json.Marshal(withoutValues) // one that has no JSON form is left out
	}
	if projected != nil {
		for _, id := range slices.Compact(slices.Sorted(slices.Values(projected.FieldIDs()))) {
			name, _ := projected.FindColumnName(id)
			report.ProjectedFieldIDs, report.ProjectedFieldNames = append(report.ProjectedFieldIDs, id),
				append(report.ProjectedFieldNames, name)
		}
	}
	return report
}
