package catalog

import (
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/metrics"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/iceberg/plan"
	"github.com/lakedial/lakedial/internal/format/predicate"
)

// Scan is t.Scan, planned from the catalog's manifest cache, or by its server where it offers that.
//
// iceberg-go can read, remove and encode the File of a task from the cache, but adds to a table only those of t.Scan.
func Scan(t *table.Table, opts ...table.ScanOption) *table.Scan {
	opts = slices.Concat([]table.ScanOption{table.WithScanPlanningMode(table.ScanPlanningAuto)}, opts)
	fs, _ := t.FS(context.Background())
	switch fs := fs.(type) {
	case tableFS:
		if !fs.handle.SupportsRemoteScanPlanning() {
			return (&cachedScan{handle: fs.handle}).start(t, opts)
		}
	case fileio.FS: // our storage with no catalog before it, as a table has that was loaded by its location
		return (&cachedScan{files: fs.Store()}).start(t, opts)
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
	table.CatalogIO         // nil, since its table is only scanned
	handle          *handle // nil for a table with no catalog
	files           *fileio.FileSystem
	of              *table.Table
	opts            []table.ScanOption
}

// start scans a copy of t, which a later Refresh leaves alone.
func (s *cachedScan) start(t *table.Table, opts []table.ScanOption) *table.Scan {
	s.of = table.New(t.Identifier(), t.Metadata(), t.MetadataLocation(), t.FS, s, table.WithMetricsReporter(t.MetricsReporter()))
	s.opts = opts
	return s.of.Scan(opts...)
}

func (*cachedScan) SupportsRemoteScanPlanning() bool { return true }

func (s *cachedScan) PlanFiles(ctx context.Context, request table.ScanPlanningRequest) (result table.ScanPlanningResult, err error) {
	h := s.handle
	if h == nil {
		result.Tasks, err = s.plan(ctx, &plan.Planner{}, plan.Source{Files: s.files}, request)
		return result, err
	}
	source := plan.Source{Files: h.access.Files, Scope: h.key.Cached().Scope, Owner: h.key.String() + s.of.Metadata().TableUUID().String()}
	err = h.read(ctx, operation{"PlanFiles", "plan a scan of"}, request.Identifier, func(ctx context.Context, c *client) (err error) {
		result.Tasks, err = s.plan(ctx, c.planner, source, request)
		return err
	})
	return result, err
}

func (s *cachedScan) plan(
	ctx context.Context, planner *plan.Planner, source plan.Source, request table.ScanPlanningRequest,
) ([]table.FileScanTask, error) {
	started, meta := time.Now(), s.of.Metadata()
	filter, err := predicate.Bind(request.Schema, request.RowFilter, *request.CaseSensitive)
	if err != nil {
		return nil, err
	}
	r := plan.Request{Source: source, Metadata: meta, Snapshot: meta.CurrentSnapshot(), Schema: request.Schema, Filter: filter,
		KeepEmptyFiles: s.overrides(table.WithOptions(iceberg.Properties{}))}
	if request.SnapshotID != nil {
		if r.Snapshot = meta.SnapshotByID(*request.SnapshotID); r.Snapshot == nil {
			return nil, errs.Errorf(iceberg.ErrInvalidArgument, "the table has no snapshot %d", *request.SnapshotID)
		}
	}
	if s.overrides(table.WithMaxConcurrency(fileio.Parallelism)) { // the default is for work that does not wait
		r.Concurrency = request.MaxConcurrency
	}
	result, err := planner.Plan(ctx, r)
	if scan := s.of.Scan(s.opts...); err == nil && !metrics.IsNop(scan.Reporter()) {
		projected, _ := scan.Projection()
		scan.Reporter().Report(ctx, result.Report(request.Identifier, r, request.RowFilter, projected, time.Since(started)))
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
