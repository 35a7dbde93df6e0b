package catalog

import (
	"context"
	"slices"

	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/iceberg/plan"
)

// screenedScan lets iceberg-go plan a scan, from manifests that are within the limits and that it will not panic on.
type screenedScan struct {
	table.CatalogIO // nil, since its table is only scanned
	of              *table.Table
	opts            []table.ScanOption
}

// start scans a copy of t, which a later Refresh leaves alone. planner must be a table.ScanPlanner.
func (s *screenedScan) start(t *table.Table, planner table.CatalogIO, opts []table.ScanOption) *table.Scan {
	s.of, s.opts = table.New(t.Identifier(), t.Metadata(), t.MetadataLocation(), t.FS, planner, table.WithMetricsReporter(t.MetricsReporter())), opts
	return s.of.Scan(opts...)
}

func (*screenedScan) SupportsRemoteScanPlanning() bool { return true }

func (s *screenedScan) PlanFiles(ctx context.Context, request table.ScanPlanningRequest) (table.ScanPlanningResult, error) {
	local := s.local(request)
	tasks, err := local.PlanFiles(fileio.ForManifests(ctx, plan.Screen(local.Snapshot())))
	return table.ScanPlanningResult{Tasks: tasks}, err
}

// local returns the scan as iceberg-go would plan it, with what UseRowLimit and UseRef have changed since.
func (s *screenedScan) local(request table.ScanPlanningRequest) *table.Scan {
	scan := s.of.Scan(append(slices.Clip(s.opts), table.WithScanPlanningMode(table.ScanPlanningLocal))...).UseRowLimit(table.ScanNoLimit)
	if request.MinRowsRequested != nil {
		scan = scan.UseRowLimit(*request.MinRowsRequested)
	}
	if request.SnapshotID == nil {
		return scan
	}
	for name, ref := range s.of.Metadata().Refs() {
		if name != table.MainBranch && ref.SnapshotID == *request.SnapshotID && (ref.SnapshotRefType == table.TagRef) == *request.UseSnapshotSchema {
			if onRef, err := scan.UseRef(name); err == nil { // or else an option chose the snapshot
				return onRef
			}
		}
	}
	return scan
}
