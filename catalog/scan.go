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

	"github.com/lakedial/lakedial/internal/fileio"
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
			planner := &cachedScan{handle: fs.handle}
			return planner.screened.start(t, planner, opts)
		}
	case fileio.FS: // our storage with no catalog before it, as a table has that was loaded by its location
		planner := &screenedScan{}
		return planner.start(t, planner, opts)
	}
	return t.Scan(opts...)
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
	screened screenedScan
}

func (*cachedScan) SupportsRemoteScanPlanning() bool { return true }

func (s *cachedScan) PlanFiles(ctx context.Context, request table.ScanPlanningRequest) (result table.ScanPlanningResult, _ error) {
	err := s.read(ctx, operation{"PlanFiles", "plan a scan of"}, request.Identifier, func(ctx context.Context, c *client) (err error) {
		if result.Tasks, err = s.plan(ctx, c.planner, request); errors.Is(err, plan.ErrDeclined) {
			result, err = s.screened.PlanFiles(ctx, request)
		}
		return err
	})
	return result, err
}

func (s *cachedScan) plan(ctx context.Context, planner *plan.Planner, request table.ScanPlanningRequest) ([]table.FileScanTask, error) {
	started, meta := time.Now(), s.screened.of.Metadata()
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
