package ingest

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/format/iceberg/manifest"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
	"github.com/lakedial/lakedial/internal/format/iceberg/plan"
)

// prepare gets a batch's files ready, on the table as it is now. It returns a result if there is nothing to commit.
// Whatever is wrong with a batch has to show here, where it fails no other.
func (p *pending) prepare(t *target) (*Result, error) {
	now, err := t.load(p.ctx)
	if err != nil {
		return nil, err
	}
	last, err := readMarker(now.Properties(), t.branch, p.Writer)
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

// adopt copies the descriptions of the caller's files, less any row ids, which the commit gives out.
func (p *pending) adopt(meta table.Metadata) error {
	bySpec, seen := map[int32][]iceberg.DataFile{}, map[string]bool{}
	for i, given := range p.Batch.Files {
		if given == nil {
			return fmt.Errorf("file %d of the batch is nil", i)
		}
		file, err := copyFile(given, meta.PartitionSpecByID(int(given.SpecID())))
		if err == nil && seen[given.FilePath()] {
			err = errors.New("it is in the batch twice")
		}
		if err != nil {
			return fmt.Errorf("the file %q: %w", given.FilePath(), err)
		}
		seen[file.FilePath()] = true
		bySpec[file.SpecID()] = append(bySpec[file.SpecID()], file)
		p.Addition.Files = append(p.Addition.Files, file)
	}
	for id, files := range bySpec {
		spec := *meta.PartitionSpecByID(int(id))
		if err := manifest.Check(meta.Version(), spec, manifest.Addition{Files: files, Schema: p.Schema}); err != nil {
			return fmt.Errorf("the batch's files do not fit partition spec %d: %w", id, err)
		}
	}
	return nil
}

func copyFile(given iceberg.DataFile, spec *iceberg.PartitionSpec) (iceberg.DataFile, error) {
	if given.ContentType() != iceberg.EntryContentData {
		return nil, errors.New("it is a delete file")
	}
	if spec == nil {
		return nil, fmt.Errorf("the table has no partition spec %d", given.SpecID())
	}
	var want []int
	for _, field := range spec.Fields() {
		want = append(want, field.FieldID)
	}
	slices.Sort(want)
	if !slices.Equal(slices.Sorted(maps.Keys(given.Partition())), want) {
		return nil, fmt.Errorf("it needs a value, which may be nil, for each of the partition fields %v and for no other", want)
	}
	b, err := plan.Rebuild(given, *spec)
	if err != nil {
		return nil, err
	}
	return b.Build(), nil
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
