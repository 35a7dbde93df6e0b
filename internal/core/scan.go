package core

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/metrics"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/fileio"
	icebergformat "github.com/lakedial/lakedial/internal/format/iceberg"
	"github.com/lakedial/lakedial/internal/format/predicate"
)

// Scan runs a scan that iceberg-go's options describe, on our planner and our reader. catalog.TableScan documents its methods.
type Scan struct {
	// Settings answers for the snapshot, the projection and the reporter.
	Settings *table.Scan
	table    *table.Table
	// granted is the storage of the last plan, if its server gave credentials with it.
	granted atomic.Pointer[fileio.FileSystem]
}

// NewScan scans a copy of t, which a later Refresh leaves alone.
func NewScan(t *table.Table, opts ...table.ScanOption) *Scan {
	return &Scan{Settings: configured(t, opts), table: new(*t)}
}

// With returns a scan of the same table with other settings.
func (s *Scan) With(settings *table.Scan) *Scan {
	derived := &Scan{Settings: settings, table: s.table}
	derived.granted.Store(s.granted.Load())
	return derived
}

// boundScan is a scan whose settings have been given their meaning.
type boundScan struct {
	*Scan
	scanOptions
	planning   *icebergformat.Table
	version    *icebergformat.Version
	projection *iceberg.Schema
	filter     *predicate.Expr
}

func (s *Scan) bind(ctx context.Context) (_ *boundScan, err error) {
	b := &boundScan{Scan: s}
	if b.scanOptions, err = optionsOf(s.Settings); err != nil {
		return nil, err
	}
	if b.version, err = b.chooseVersion(); err != nil {
		return nil, err
	}
	if b.projection, err = s.Settings.Projection(); err != nil {
		return nil, err
	}
	if b.filter, err = predicate.Bind(b.version.Schema, b.rowFilter, b.caseSensitive); err != nil {
		return nil, err
	}
	if b.planning, err = Planning(ctx, s.table); err != nil {
		return nil, err
	}
	if b.planningMode == table.ScanPlanningLocal {
		b.planning.Server = nil
	}
	return b, nil
}

func (b *boundScan) chooseVersion() (*icebergformat.Version, error) {
	if _, err := b.Settings.ResolveSnapshot(); err != nil { // for the errors that programs know
		return nil, err
	}
	if b.asOfTimestamp != nil {
		return icebergformat.AtTime(b.table.Metadata(), time.UnixMilli(*b.asOfTimestamp))
	}
	return icebergformat.AtHead(b.table.Metadata(), b.snapshotID, b.useSnapshotSchema != nil && *b.useSnapshotSchema)
}

// plan returns a task for the whole of each file. For filterFixed, see format.Scan.
func (b *boundScan) plan(ctx context.Context, filterFixed bool) ([]table.FileScanTask, error) {
	started, r := time.Now(), b.version.Request(b.planning.Source, b.filter)
	r.Projection, r.Concurrency, r.FilterDeletes = b.projection, b.concurrency, filterFixed
	r.KeepEmptyFiles = b.options.GetBool("include_empty_files", false)
	result, err := b.planning.Plan(ctx, r)
	if err != nil {
		return nil, err
	}
	b.granted.Store(result.Files)
	if reporter := b.Settings.Reporter(); !metrics.IsNop(reporter) && r.Snapshot != nil {
		reporter.Report(ctx, result.Report(b.table.Identifier(), r, b.rowFilter, b.projection, time.Since(started)))
	}
	return result.Tasks, nil
}

// PlanFiles cuts the tasks of large files.
func (s *Scan) PlanFiles(ctx context.Context) ([]table.FileScanTask, error) {
	b, err := s.bind(ctx)
	if err != nil {
		return nil, err
	}
	tasks, err := b.plan(ctx, false)
	return b.version.Splitter().Cut(tasks), err
}

// Batches is what iceberg-go's scan gives its rows as.
type Batches = iter.Seq2[arrow.RecordBatch, error]

// ToArrowRecords plans before it returns, and reads as the batches are asked for.
func (s *Scan) ToArrowRecords(ctx context.Context) (*arrow.Schema, Batches, error) {
	b, err := s.bind(ctx)
	if err != nil {
		return nil, nil, err
	}
	tasks, err := b.plan(ctx, true)
	if err != nil {
		return nil, nil, err
	}
	return b.read(ctx, []taskGroup{{b.filter, tasks}})
}

// ReadTasks applies both the scan's filter and each task's residual.
func (s *Scan) ReadTasks(ctx context.Context, tasks []table.FileScanTask) (*arrow.Schema, Batches, error) {
	b, err := s.bind(ctx)
	if err != nil {
		return nil, nil, err
	}
	groups, places := []taskGroup{{filter: b.filter}}, map[string]int{iceberg.AlwaysTrue{}.String(): 0}
	for i, task := range tasks {
		residual := cmp.Or[iceberg.BooleanExpression](task.Residual, iceberg.AlwaysTrue{})
		text := residual.String()
		place, seen := places[text]
		if !seen || place > 0 && !groups[place].tasks[0].Residual.Equals(residual) {
			bound, err := predicate.Bind(b.version.Schema, residual, b.caseSensitive)
			if err != nil {
				return nil, nil, fmt.Errorf("the residual of task %d: %w", i, err)
			}
			place, places[text] = len(groups), len(groups)
			groups = append(groups, taskGroup{filter: predicate.And(b.filter, bound)})
		}
		groups[place].tasks = append(groups[place].tasks, task)
	}
	return b.read(ctx, groups)
}
