package iceberg

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/format/iceberg/plan"
)

// Table is a table's metadata, and the ways to plan a scan of it.
type Table struct {
	Metadata         table.Metadata
	MetadataLocation string
	plan.Source
	// Server is nil unless one plans the table's scans.
	Server plan.Server
	// Run calls work as one operation of the table's catalog, with that catalog's planner. It is nil if there is no catalog.
	Run func(ctx context.Context, work func(context.Context, *plan.Planner) error) error
}

func (t *Table) run(ctx context.Context, work func(context.Context, *plan.Planner) error) error {
	if t.Run == nil {
		return work(ctx, &plan.Planner{})
	}
	return t.Run(ctx, work)
}

// asksServer reports whether a request goes to the server. Only manifests have the sequence numbers that row lineage needs.
func (t *Table) asksServer(r plan.Request) bool {
	return t.Server != nil && r.Snapshot != nil && (t.Server.Required() || !needsSequence(r))
}

func needsSequence(r plan.Request) bool {
	const id = iceberg.LastUpdatedSequenceNumberFieldID
	if r.Filter != nil && slices.Contains(r.Filter.FieldIDs(), id) {
		return true
	}
	return r.Projection != nil && slices.ContainsFunc(r.Projection.Fields(), func(f iceberg.NestedField) bool { return f.ID == id })
}

// Plan returns a task for the whole of each file that a scan must read.
func (t *Table) Plan(ctx context.Context, r plan.Request) (result plan.Result, _ error) {
	err := t.run(ctx, func(ctx context.Context, planner *plan.Planner) (err error) {
		result, err = t.planWith(ctx, planner, r)
		return err
	})
	return result, err
}

func (t *Table) planWith(ctx context.Context, planner *plan.Planner, r plan.Request) (plan.Result, error) {
	if !t.asksServer(r) {
		return planner.Plan(ctx, r)
	}
	if needsSequence(r) {
		return plan.Result{}, errs.Errorf(errors.ErrUnsupported, "%s cannot be read where the server must plan scans: its plans lack it",
			iceberg.LastUpdatedSequenceNumberColumnName)
	}
	result, err := t.Server.Plan(ctx, r)
	// A server may be unable to read manifests that its client can.
	if !t.Server.Required() && (errors.Is(err, errs.ErrPermissionDenied) || errors.Is(err, errors.ErrUnsupported)) {
		return planner.Plan(ctx, r)
	}
	return result, err
}

// Parts is that of the table's own planner.
func (t *Table) Parts(ctx context.Context, r plan.Request, files int64) (parts []plan.Part, _ error) {
	err := t.run(ctx, func(ctx context.Context, planner *plan.Planner) (err error) {
		parts, err = planner.Parts(ctx, r, files)
		return err
	})
	return parts, err
}

// tasks yields those of the table's own planner, as it reads the manifests.
func (t *Table) tasks(ctx context.Context, r plan.Request) iter.Seq2[table.FileScanTask, error] {
	return func(yield func(table.FileScanTask, error) bool) {
		err := t.run(ctx, func(ctx context.Context, planner *plan.Planner) error {
			for task, err := range planner.Tasks(ctx, r) {
				if err != nil || !yield(task, nil) {
					return err
				}
			}
			return nil
		})
		if err != nil {
			yield(table.FileScanTask{}, err)
		}
	}
}
