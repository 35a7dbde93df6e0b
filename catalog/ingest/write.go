package ingest

import (
	"fmt"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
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

func (p *pending) write(t *table.Table) error {
	if err := checkIDs(p.Records.Schema(), p.Schema); err != nil {
		return err
	}
	var read atomic.Int64
	records := func(yield func(arrow.RecordBatch, error) bool) {
		for record, err := range array.IterFromReader(p.Records) {
			if err == nil {
				err = checkRequired(record, p.Schema)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			read.Add(record.NumRows())
			if record.NumRows() == 0 {
				continue
			}
			record.Retain() // WriteRecords releases it, and so will its reader
			if !yield(record, nil) {
				return
			}
		}
	}
	spec := t.Spec()
	draft := table.New(t.Identifier(), metadata.Heads(t.Metadata()), t.MetadataLocation(), p.written.Recording(t.FS), nil)
	for file, err := range table.WriteRecords(p.ctx, draft, p.Records.Schema(), records) {
		if err == nil {
			err = checkNulls(file, spec)
		}
		if err != nil {
			return fmt.Errorf("write the batch: %w", err)
		}
		p.Addition.Files = append(p.Addition.Files, file)
	}
	if err := p.ctx.Err(); err != nil { // iceberg-go may have stopped early
		return err
	}
	if written := p.rows(); written != read.Load() {
		return fmt.Errorf("write the batch: %d rows were read, and %d written", read.Load(), written)
	}
	return nil
}
