package ingest

import (
	"context"
	"errors"
	"time"

	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/retry"
	"github.com/lakedial/lakedial/internal/fileio/writelog"
	"github.com/lakedial/lakedial/internal/format/iceberg/manifest"
	"github.com/lakedial/lakedial/internal/write/keys"
)

// pending is a batch between the call of Append and its outcome.
type pending struct {
	Batch
	ctx   context.Context
	after []*pending    // its writer's earlier batches that were still being written when it came
	ready chan struct{} // closed once it is waiting for a commit, or will not be

	manifest.Addition
	changes *keys.Batch // nil unless it has rows that go by key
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
