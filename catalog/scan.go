package catalog

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/metrics"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/files"
	"github.com/lakedial/lakedial/internal/plan"
)

// Scan is t.Scan, planned from the catalog's manifest cache, or by its server where it offers that.
// It gives the same files. A snapshot that has delete files is planned by iceberg-go, without the cache.
//
// iceberg-go can read, remove and encode the File of a task from the cache, but adds to a table only those of t.Scan.
func Scan(t *table.Table, opts ...table.ScanOption) *table.Scan {
	opts = slices.Concat([]table.ScanOption{table.WithScanPlanningMode(table.ScanPlanningAuto)}, opts)
	h := handleOf(context.Background(), t)
	if h == nil || h.access.Planner != nil {
		return t.Scan(opts...)
	}
	planner := &cachedScan{handle: h, opts: opts}
	// A copy, which a later Refresh of t leaves alone.
	planner.of = table.New(t.Identifier(), t.Metadata(), t.MetadataLocation(), h.fs, planner, table.WithMetricsReporter(t.MetricsReporter()))
	return planner.of.Scan(opts...)
}

var _ table.ScanPlanner = (*handle)(nil)

func (h *handle) SupportsRemoteScanPlanning() bool { return h.access.Planner != nil }

func (h *handle) PlanFiles(ctx context.Context, request table.ScanPlanningRequest) (result table.ScanPlanningResult, _ error) {
	err := h.read(ctx, operation{"PlanFiles", "plan a scan of"}, request.Identifier, func(ctx context.Context, _ *client) (err error) {
		result, err = h.access.Planner(ctx, request)
		return err
	})
	return result, err
}

// cachedScan plans one scan, and those that are derived from it.
type cachedScan struct {
	*handle
	of   *table.Table
	opts []table.ScanOption
}

func (*cachedScan) SupportsRemoteScanPlanning() bool { return true }

func (s *cachedScan) PlanFiles(ctx context.Context, request table.ScanPlanningRequest) (result table.ScanPlanningResult, _ error) {
	err := s.read(ctx, operation{"PlanFiles", "plan a scan of"}, request.Identifier, func(ctx context.Context, c *client) (err error) {
		if result.Tasks, err = s.plan(ctx, c.planner, request); errors.Is(err, plan.ErrDeclined) {
			local := s.local(request)
			result.Tasks, err = local.PlanFiles(files.ForManifests(ctx, plan.Screen(local.Snapshot())))
		}
		return err
	})
	return result, err
}

func (s *cachedScan) plan(ctx context.Context, planner *plan.Planner, request table.ScanPlanningRequest) ([]table.FileScanTask, error) {
	started, meta := time.Now(), s.of.Metadata()
	r := plan.Request{ScanPlanningRequest: request, Files: s.access.Files, Scope: s.key.Cached().Scope, Owner: s.key.String() + meta.TableUUID().String(),
		MayWantEmptyFiles: s.overrides(table.WithOptions(iceberg.Properties{}))}
	if request.SnapshotID == nil {
		r.Snapshot = meta.CurrentSnapshot()
	} else {
		r.Snapshot = meta.SnapshotByID(*request.SnapshotID)
	}
	if r.Snapshot == nil {
		return nil, plan.ErrDeclined
	}
	if !s.overrides(table.WithMaxConcurrency(files.Parallelism)) { // the default is for work that does not wait
		r.MaxConcurrency = max(r.MaxConcurrency, files.Parallelism)
	}
	result, err := planner.Plan(ctx, r)
	if local := s.local(request); err == nil && !metrics.IsNop(local.Reporter()) {
		projected, _ := local.Projection()
		local.Reporter().Report(ctx, result.Report(r, projected, time.Since(started)))
	}
	return result.Tasks, err
}

// overrides reports whether the caller's options change what probe sets. A planner is not told.
func (s *cachedScan) overrides(probe table.ScanOption) bool {
	var given table.Scan
	probe(&given)
	for _, opt := range s.opts {
		opt(&given)
	}
	reset := given
	probe(&reset)
	return !reflect.DeepEqual(&given, &reset)
}

// local returns the scan as iceberg-go would plan it, with what UseRowLimit and UseRef have changed since.
func (s *cachedScan) local(request table.ScanPlanningRequest) *table.Scan {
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
