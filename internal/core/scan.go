package core

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/metrics"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
	"github.com/lakedial/lakedial/internal/format/iceberg/plan"
)

// Scan is t.Scan, planned from the catalog's manifest cache, or by its server where it offers that.
// It gives the same files. A snapshot that has delete files is planned by iceberg-go, without the cache.
//
// iceberg-go can read, remove and encode the File of a task from the cache, but adds to a table only those of t.Scan.
func Scan(t *table.Table, opts ...table.ScanOption) *table.Scan {
	opts = slices.Concat([]table.ScanOption{table.WithScanPlanningMode(table.ScanPlanningAuto)}, opts)
	fs, _ := t.FS(context.Background())
	switch fs := fs.(type) {
	case tableFS:
		if !fs.handle.SupportsRemoteScanPlanning() {
			planner := &cachedScan{Handle: fs.handle}
			return planner.screened.start(t, planner, opts)
		}
	case fileio.FS: // our storage with no catalog before it, as a table has that was loaded by its location
		planner := &screenedScan{}
		return planner.start(t, planner, opts)
	}
	return t.Scan(opts...)
}

var _ table.ScanPlanner = (*Handle)(nil)

// SupportsRemoteScanPlanning implements table.ScanPlanner.
func (h *Handle) SupportsRemoteScanPlanning() bool { return h.access.Planner != nil }

// PlanFiles implements table.ScanPlanner.
func (h *Handle) PlanFiles(ctx context.Context, request table.ScanPlanningRequest) (result table.ScanPlanningResult, _ error) {
	err := h.catalog.do(ctx, reads("PlanFiles", "plan a scan of"), request.Identifier, func(ctx context.Context, _ *Instance) (err error) {
		result, err = h.access.Planner(ctx, request)
		return err
	})
	return result, err
}

// cachedScan plans one scan, and those that are derived from it.
type cachedScan struct {
	*Handle
	screened screenedScan
}

func (*cachedScan) SupportsRemoteScanPlanning() bool { return true }

func (s *cachedScan) PlanFiles(ctx context.Context, request table.ScanPlanningRequest) (result table.ScanPlanningResult, _ error) {
	err := s.catalog.do(ctx, reads("PlanFiles", "plan a scan of"), request.Identifier, func(ctx context.Context, in *Instance) (err error) {
		if result.Tasks, err = s.plan(ctx, in.planner, request); errors.Is(err, plan.ErrDeclined) {
			result, err = s.screened.PlanFiles(ctx, request)
		}
		return err
	})
	return result, err
}

func (s *cachedScan) plan(ctx context.Context, planner *plan.Planner, request table.ScanPlanningRequest) ([]table.FileScanTask, error) {
	started, meta := time.Now(), s.screened.of.Metadata()
	r := plan.Request{ScanPlanningRequest: request, Files: s.access.Files, Scope: backend.CacheKey(s.key).Scope,
		Owner:             s.key.String() + meta.TableUUID().String(),
		MayWantEmptyFiles: s.overrides(table.WithOptions(iceberg.Properties{}))}
	if request.SnapshotID == nil {
		r.Snapshot = meta.CurrentSnapshot()
	} else {
		r.Snapshot = meta.SnapshotByID(*request.SnapshotID)
	}
	if r.Snapshot == nil {
		return nil, plan.ErrDeclined
	}
	if !s.overrides(table.WithMaxConcurrency(fileio.Parallelism)) { // the default is for work that does not wait
		r.MaxConcurrency = max(r.MaxConcurrency, fileio.Parallelism)
	}
	result, err := planner.Plan(ctx, r)
	if local := s.screened.local(request); err == nil && !metrics.IsNop(local.Reporter()) {
		projected, _ := local.Projection()
		local.Reporter().Report(ctx, result.Report(r, projected, time.Since(started)))
	}
	return result.Tasks, err
}

// overrides reports whether the caller's options change what probe sets. A planner is not told.
func (s *cachedScan) overrides(probe table.ScanOption) bool {
	var given table.Scan
	probe(&given)
	for _, opt := range s.screened.opts {
		opt(&given)
	}
	reset := given
	probe(&reset)
	return !reflect.DeepEqual(&given, &reset)
}

// screenedScan lets iceberg-go plan a scan, from manifests that are within the limits and that it will not panic on.
type screenedScan struct {
	table.CatalogIO // nil, since its table is only scanned
	of              *table.Table
	opts            []table.ScanOption
}

// start scans a copy of t, which a later Refresh leaves alone. planner must be a table.ScanPlanner.
func (s *screenedScan) start(t *table.Table, planner table.CatalogIO, opts []table.ScanOption) *table.Scan {
	s.of, s.opts = table.New(t.Identifier(), t.Metadata(), t.MetadataLocation(), t.FS, planner,
		table.WithMetricsReporter(t.MetricsReporter())), opts
	return s.of.Scan(opts...)
}

func (*screenedScan) SupportsRemoteScanPlanning() bool { return true }

func (s *screenedScan) PlanFiles(ctx context.Context, request table.ScanPlanningRequest) (table.ScanPlanningResult, error) {
	t, screened := s.of, *s
	screened.of = table.New(t.Identifier(), t.Metadata(), t.MetadataLocation(),
		metadata.ForManifests(t.FS, plan.Screen(s.local(request).Snapshot())), nil,
		table.WithMetricsReporter(t.MetricsReporter()))
	tasks, err := screened.local(request).PlanFiles(ctx)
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
		if name != table.MainBranch && ref.SnapshotID == *request.SnapshotID &&
			(ref.SnapshotRefType == table.TagRef) == *request.UseSnapshotSchema {
			if onRef, err := scan.UseRef(name); err == nil { // or else an option chose the snapshot
				return onRef
			}
		}
	}
	return scan
}
