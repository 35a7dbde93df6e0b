package catalog

import (
	"context"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/metrics"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/core"
)

// Scan takes the options of t.Scan, and runs on the planner and the reader of [OpenTable]. Use it in place of t.Scan,
// which gives wrong rows for some tables and filters. t may have been loaded by any catalog, iceberg-go's own too.
func Scan(t *table.Table, opts ...table.ScanOption) *TableScan {
	return &TableScan{core.NewScan(t, opts...)}
}

// TableScan is a scan of an Iceberg table, with the methods of iceberg-go's. It is safe for concurrent use.
type TableScan struct{ scan *core.Scan }

// PlanFiles returns the files, or the ranges of large files, that may hold a matching row, each with its delete files.
// It plans from the catalog's manifest cache, or by its server where that offers to. A limit does not shorten the plan.
//
// A [Tx] takes the File of a task anywhere. iceberg-go can read, remove and encode it, but cannot add it to a table.
func (s *TableScan) PlanFiles(ctx context.Context) ([]table.FileScanTask, error) {
	return s.scan.PlanFiles(ctx)
}

// ReadTasks reads the rows of tasks of which both the scan's filter and the task's Residual, if it has one, are true.
// Tasks with the same residual are read together, in their order. The caller releases each batch.
func (s *TableScan) ReadTasks(ctx context.Context, tasks []table.FileScanTask) (*arrow.Schema, iter.Seq2[arrow.RecordBatch, error], error) {
	return s.scan.ReadTasks(ctx, tasks)
}

// ToArrowRecords plans the scan, and reads as its batches are asked for. The caller releases each.
func (s *TableScan) ToArrowRecords(ctx context.Context) (*arrow.Schema, iter.Seq2[arrow.RecordBatch, error], error) {
	return s.scan.ToArrowRecords(ctx)
}

// ToArrowTable reads all of the scan's rows into memory.
func (s *TableScan) ToArrowTable(ctx context.Context) (arrow.Table, error) {
	schema, batches, err := s.ToArrowRecords(ctx)
	if err != nil {
		return nil, err
	}
	var all []arrow.RecordBatch
	for batch, err := range batches {
		if err != nil {
			return nil, err
		}
		all = append(all, batch)
	}
	return array.NewTableFromRecords(schema, all), nil
}

// UseRef returns the scan of a branch or a tag. It fails if an option has chosen a snapshot.
func (s *TableScan) UseRef(name string) (*TableScan, error) {
	settings, err := s.scan.Settings.UseRef(name)
	if err != nil {
		return nil, err
	}
	return &TableScan{s.scan.With(settings)}, nil
}

// UseRowLimit returns a scan of at most n rows, or of all if n is [table.ScanNoLimit].
func (s *TableScan) UseRowLimit(n int64) *TableScan {
	return &TableScan{s.scan.With(s.scan.Settings.UseRowLimit(n))}
}

// Projection returns the schema of the rows.
func (s *TableScan) Projection() (*iceberg.Schema, error) { return s.scan.Settings.Projection() }

// Snapshot returns the one that is scanned, or nil if there is none.
func (s *TableScan) Snapshot() *table.Snapshot { return s.scan.Settings.Snapshot() }

// ResolveSnapshot is Snapshot, with the reason if the chosen one cannot be found.
func (s *TableScan) ResolveSnapshot() (*table.Snapshot, error) {
	return s.scan.Settings.ResolveSnapshot()
}

// Reporter returns what the scan's plans are reported to.
func (s *TableScan) Reporter() metrics.Reporter { return s.scan.Settings.Reporter() }

// Close does nothing, since a scan holds nothing between calls.
func (*TableScan) Close() error { return nil }
