package ingest

import (
	"context"
	"errors"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/retry"
	"github.com/lakedial/lakedial/internal/fileio/writelog"
	"github.com/lakedial/lakedial/internal/format/iceberg/manifest"
)

// pending is a batch between the call of Append and its outcome.
type pending struct {
	Batch
	ctx   context.Context
	after []*pending    // its writer's earlier batches that were still being written when it came
	ready chan struct{} // closed once it is waiting for a commit, or will not be

	manifest.Addition
	fs      table.FSysF
	written writelog.Log

	done   chan struct{}
	result Result
	err    error
}

// patience is how long a caller whose context has ended still waits to learn how its commit went.
const patience = 3 * time.Second

func (p *pending) outcome() (Result, error) {
	late, cancel := retry.Grace(p.ctx, patience)
	defer cancel()
	select {
	case <-p.done:
		return p.result, p.err
	case <-late.Done():
		return Result{}, errs.Unknown(errors.Join(p.ctx.Err(), errors.New("the batch's commit was still under way")))
	}
}

func (p *pending) rows() (n int64) {
	for _, file := range p.Addition.Files {
		n += file.Count()
	}
	return n
}

// fits refuses a batch whose files the table could no longer read, after a change that came while they were written.
func (p *pending) fits(meta table.Metadata, current *iceberg.Schema) error {
	for _, file := range p.Addition.Files {
		if int(file.SpecID()) != meta.DefaultPartitionSpec() && meta.PartitionSpecByID(int(file.SpecID())) == nil {
			return errs.Errorf(table.ErrCommitFailed, "partition spec %d was removed while the batch was being written; send it again",
				file.SpecID())
		}
	}
	if current.ID == p.Schema.ID {
		return nil
	}
	if field, found := newlyRequired(current.Fields(), p.Schema); found {
		name, _ := current.FindColumnName(field.ID)
		return errs.Errorf(table.ErrCommitFailed, "the column %s became required while the batch was being written; send it again", name)
	}
	return nil
}

func newlyRequired(fields []iceberg.NestedField, old *iceberg.Schema) (iceberg.NestedField, bool) {
	for _, field := range fields {
		was, existed := old.FindFieldByID(field.ID)
		if field.Required && !was.Required && (existed || field.InitialDefault == nil) {
			return field, true
		}
		if nested, ok := field.Type.(iceberg.NestedType); ok && existed {
			if inner, found := newlyRequired(nested.Fields(), old); found {
				return inner, true
			}
		}
	}
	return iceberg.NestedField{}, false
}
