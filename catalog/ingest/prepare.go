package ingest

import (
	"fmt"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/write/datafile"
)

// prepare gets a batch's files ready, on the table as it is now. It returns a result if there is nothing to commit.
// Whatever is wrong with a batch has to show here, where it fails no other.
func (p *pending) prepare(t *target) (*Result, error) {
	now, last, err := t.last(p.ctx, p.Writer)
	if err != nil {
		return nil, err
	}
	if p.Writer != "" && p.Sequence <= last.Sequence {
		return &Result{Repeat: true, Checkpoint: last}, nil
	}
	p.Schema, p.fs = now.Schema(), now.FS
	if p.Records != nil {
		err = p.write(now)
	} else {
		err = errs.Tag(iceberg.ErrInvalidArgument, p.adopt(now.Metadata()))
	}
	if err == nil && p.Writer == "" && len(p.Addition.Files) == 0 {
		return &Result{}, nil
	}
	return nil, err
}

func (p *pending) write(t *table.Table) (err error) {
	target := datafile.Target{Metadata: t.Metadata(), FS: p.written.Recording(t.FS)}
	if p.Addition.Files, err = datafile.Write(p.ctx, target, datafile.Conform(p.Records, p.Schema)); err != nil {
		return fmt.Errorf("write the batch: %w", err)
	}
	return nil
}
