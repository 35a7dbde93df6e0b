package ingest

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/format/iceberg/manifest"
	"github.com/lakedial/lakedial/internal/format/iceberg/plan"
)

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
