package manifest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/format/iceberg/plan"
	"github.com/lakedial/lakedial/internal/wire/avrofile"
)

// kind is what all the files of one manifest have in common.
type kind struct {
	spec    int64
	deletes bool
}

func kindOf(f iceberg.DataFile) kind {
	return kind{int64(f.SpecID()), f.ContentType() != iceberg.EntryContentData}
}

func (k kind) content() iceberg.ManifestContent {
	if k.deletes {
		return iceberg.ManifestContentDeletes
	}
	return iceberg.ManifestContentData
}

// byKind groups items, in the order in which the kinds first come.
func byKind[T any](items []T, of func(T) kind) (groups [][]T) {
	places := map[kind]int{}
	for _, item := range items {
		k := of(item)
		if _, seen := places[k]; !seen {
			places[k], groups = len(groups), append(groups, nil)
		}
		groups[places[k]] = append(groups[places[k]], item)
	}
	return groups
}

// write makes manifests of the entries, each of about the table's target size at most. It counts the added and the deleted ones.
func (b *build) write(entries []entry) (out output, err error) {
	for _, group := range byKind(entries, func(e entry) kind { return kindOf(e.File) }) {
		p, err := b.partitioning(kindOf(group[0].File).spec, group)
		if err != nil {
			return output{}, err
		}
		// Some readers count deleted rows as they give out row ids. At the end they can shift none.
		gone := func(e entry) bool { return e.status == iceberg.EntryStatusDELETED }
		group = append(slices.DeleteFunc(slices.Clone(group), gone), slices.DeleteFunc(group, func(e entry) bool { return !gone(e) })...)
		for len(group) > 0 {
			w, err := newWriter(b.meta.Version(), p, kindOf(group[0].File))
			if err != nil {
				return output{}, err
			}
			for first := true; len(group) > 0 && (first || w.file.Size() < b.targetSize); first, group = false, group[1:] {
				if err := w.add(group[0], &out.changes); err != nil {
					return output{}, err
				}
			}
			out.manifests = append(out.manifests, b.finish(w))
		}
	}
	return out, nil
}

func (b *build) partitioning(specID int64, entries []entry) (*partitioning, error) {
	spec := b.meta.PartitionSpecByID(int(specID))
	if spec == nil {
		return nil, errs.Errorf(table.ErrInvalidMetadata, "a manifest has the partition spec %d, which the table lacks", specID)
	}
	schemas := []*iceberg.Schema{b.schema}
	if !hasSources(b.schema, *spec) {
		older := slices.Concat(b.meta.Schemas(), b.addedSchemas)
		slices.SortStableFunc(older, func(x, y *iceberg.Schema) int { return y.ID - x.ID })
		schemas = append(schemas, older...)
	}
	return newPartitioning(*spec, schemas, entries)
}

func (b *build) finish(w *writer) listed {
	content := w.file.Finish()
	m := w.listed
	m.Path = b.newFile(func(n int) string { return fmt.Sprintf("%s-m%d.avro", b.name, n) }, content)
	m.Length, m.SnapshotID, m.Summaries = int64(len(content)), b.id, summariesOf(w.extents)
	return m
}

// writer makes one manifest.
type writer struct {
	*partitioning
	listed  listed
	file    *avrofile.Writer
	encoder encoder
	extents []extent
}

func newWriter(version int, p *partitioning, k kind) (*writer, error) {
	schema, err := json.Marshal(p.schema)
	if err != nil {
		return nil, err
	}
	fields := []iceberg.PartitionField{}
	for _, f := range p.spec.Fields() {
		fields = append(fields, f)
	}
	spec, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	header := map[string]string{
		"avro.schema": entrySchema(version, p.avroFields()), "schema": string(schema), "schema-id": strconv.Itoa(p.schema.ID),
		"partition-spec": string(spec), "partition-spec-id": fmt.Sprint(k.spec), "format-version": strconv.Itoa(version),
		"content": k.content().String(),
	}
	m := plan.Manifest{SpecID: k.spec, Deletes: k.deletes,
		Sequence: plan.Unassigned, MinSequence: plan.Unassigned, FirstRowID: plan.Unassigned}
	return &writer{p, listed{Manifest: m, fresh: true}, avrofile.NewWriter(header),
		encoder{version: version}, make([]extent, len(p.fields))}, nil
}

func (w *writer) add(e entry, counted *changes) error {
	partition, err := w.tupleOf(e.File)
	if err != nil {
		return err
	}
	if e.status != iceberg.EntryStatusADDED && e.Sequence < 0 {
		return errs.Errorf(table.ErrInvalidMetadata, "the manifest %s has no sequence number for %s",
			plan.ManifestOf(e.File), e.File.FilePath())
	}
	for i := range partition {
		w.extents[i].add(&partition[i])
	}
	w.file.Add(w.encoder.entry(e, partition))
	w.listed.count(e)
	counted.add(e, partition)
	return nil
}

// Check fails unless a manifest can hold the files, which all have the given spec.
func Check(version int, spec iceberg.PartitionSpec, a Addition) error {
	entries := addedEntries(0, []Addition{a})
	p, err := newPartitioning(spec, []*iceberg.Schema{a.Schema}, entries)
	if err != nil {
		return err
	}
	for _, f := range a.Files {
		if err := checkAdded(version, f); err != nil {
			return err
		}
		if _, err := p.tupleOf(f); err != nil {
			return err
		}
	}
	return nil
}

// output is the manifests that one step of a build made, and what they add and remove.
type output struct {
	manifests []listed
	changes   changes
}

// once makes manifests, unless an earlier build of the draft has made them from the same inputs.
func (b *build) once(inputs []string, entries func() ([]entry, error)) (output, error) {
	key := fmt.Sprintf("%d %q", b.meta.Version(), inputs)
	if out, ok := b.stored[key]; ok {
		return out, nil
	}
	all, err := entries()
	if err != nil {
		return output{}, err
	}
	out, err := b.write(all)
	if err != nil {
		return output{}, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.made[key] = out
	return out, nil
}
