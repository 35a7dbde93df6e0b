package ingest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/retry"
	"github.com/lakedial/lakedial/internal/core"
	"github.com/lakedial/lakedial/internal/fileio/writelog"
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

// target is the table and how it is to be written.
type target struct {
	settings
	catalog catalog.Catalog
	id      catalog.Identifier
	uuid    uuid.UUID
}

func (t *target) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("ingest into %s: %w", backend.Namespace(t.id), err)
}

// load always asks the catalog.
func (t *target) load(ctx context.Context) (*table.Table, error) {
	loaded, err := core.LoadCurrent(ctx, t.catalog, t.id)
	if err != nil {
		return nil, err
	}
	return loaded, t.recognise(loaded)
}

// recognise refuses another table of the same name, which would have none of the writers' checkpoints, and one that is not ours to change.
func (t *target) recognise(loaded *table.Table) error {
	if t.uuid != uuid.Nil && loaded.Metadata().TableUUID() != t.uuid {
		return errs.Errorf(catalog.ErrNoSuchTable,
			"the table has been replaced by another of the same name; make a new appender, and ask it where to go on from")
	}
	return metadata.CheckOwn(loaded.Metadata())
}

// head returns the branch, or nil if it does not exist yet.
func (t *target) head(meta table.Metadata) (*table.SnapshotRef, error) {
	for name, ref := range meta.Refs() {
		switch {
		case name != t.branch:
		case ref.SnapshotRefType != table.BranchRef:
			return nil, fmt.Errorf("%w: %q is a tag, and only a branch can be appended to", iceberg.ErrInvalidArgument, name)
		default:
			return &ref, nil
		}
	}
	return nil, nil
}

// transact gives fn the table as it is before the transaction.
func (t *target) transact(
	ctx context.Context, fn func(*catalog.Tx, *table.Table) error, opts ...catalog.TransactOption,
) (*table.Table, error) {
	return catalog.Transact(ctx, t.catalog, t.id, func(_ context.Context, tx *catalog.Tx) error {
		now, err := tx.StagedTable()
		if err != nil {
			return err
		}
		if err := t.recognise(now.Table); err != nil {
			return err
		}
		return fn(tx, now.Table)
	}, append(opts, catalog.WithBranch(t.branch))...)
}

// remove deletes files that nothing refers to, even if ctx has ended. Failing to is not the caller's failure.
func (t *target) remove(ctx context.Context, open table.FSysF, names []string) {
	if len(names) == 0 {
		return
	}
	ctx, cancel := retry.CleanUp(ctx)
	defer cancel()
	t.warn(ctx, "unused files were left behind", writelog.Remove(ctx, open, names))
}

func (t *target) warn(ctx context.Context, message string, err error) {
	if err != nil {
		t.log.WarnContext(ctx, message, "table", backend.Namespace(t.id).String(), "error", err)
	}
}
