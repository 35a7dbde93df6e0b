package plan

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/metrics"
	"github.com/apache/iceberg-go/table"
)

// Report describes a plan to a metrics reporter. filter is the one that the caller gave. It and projected may be nil.
func (result Result) Report(
	name table.Identifier, r Request, filter iceberg.BooleanExpression, projected *iceberg.Schema, took time.Duration,
) metrics.ScanReport {
	report := metrics.ScanReport{
		TableName: strings.Join(name, "."), SchemaID: r.Schema.ID, Metadata: iceberg.EnvironmentContext(), Metrics: result.metrics(took),
	}
	if r.Snapshot != nil {
		report.SnapshotID = r.Snapshot.SnapshotID
	}
	if filter == nil {
		filter = iceberg.AlwaysTrue{}
	}
	if withoutValues, err := iceberg.SanitizeExpression(filter); err == nil {
		report.Filter, _ = json.Marshal(withoutValues) // one that has no JSON form is left out
	}
	if projected == nil {
		return report
	}
	report.ProjectedFieldIDs = slices.Compact(slices.Sorted(slices.Values(projected.FieldIDs())))
	for _, id := range report.ProjectedFieldIDs {
		column, _ := projected.FindColumnName(id)
		report.ProjectedFieldNames = append(report.ProjectedFieldNames, column)
	}
	return report
}

func (result Result) metrics(took time.Duration) metrics.ScanMetricsResult {
	var dataBytes, deleteBytes int64
	seen := map[iceberg.DataFile]bool{}
	distinct := func(files []iceberg.DataFile) (n int) {
		for _, f := range files {
			if !seen[f] {
				seen[f] = true
				deleteBytes += deleteSize(f)
				n++
			}
		}
		return n
	}
	var positions, equalities, vectors int
	for _, task := range result.Tasks {
		dataBytes += task.Length
		positions += distinct(task.DeleteFiles)
		equalities += distinct(task.EqualityDeleteFiles)
		vectors += distinct(task.DeletionVectorFiles)
	}
	count := func(n int) *metrics.CounterResult { return metrics.NewCounterResult(metrics.UnitCount, int64(n)) }
	data, deletes := result.DataManifests, result.DeleteManifests
	return metrics.ScanMetricsResult{
		TotalPlanningDuration:      metrics.NewNanosTimerResult(1, took.Nanoseconds()),
		ResultDataFiles:            count(len(result.Tasks)),
		ResultDeleteFiles:          count(len(seen)),
		PositionalDeleteFiles:      count(positions),
		EqualityDeleteFiles:        count(equalities),
		DVs:                        count(vectors),
		TotalFileSizeInBytes:       metrics.NewCounterResult(metrics.UnitBytes, dataBytes),
		TotalDeleteFileSizeInBytes: metrics.NewCounterResult(metrics.UnitBytes, deleteBytes),
		TotalDataManifests:         count(data.Total),
		ScannedDataManifests:       count(data.Scanned),
		SkippedDataManifests:       count(data.Total - data.Scanned),
		TotalDeleteManifests:       count(deletes.Total),
		ScannedDeleteManifests:     count(deletes.Scanned),
		SkippedDeleteManifests:     count(deletes.Total - deletes.Scanned),
	}
}

// deleteSize counts a vector's own bytes, and not those of the file that it shares with others.
func deleteSize(f iceberg.DataFile) int64 {
	if size := f.ContentSizeInBytes(); size != nil {
		return *size
	}
	return f.FileSizeBytes()
}
