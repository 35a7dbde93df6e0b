package plan

import (
	"fmt"
	"maps"
	"slices"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/format/predicate"
)

// pruner is a scan's filter, in each of the forms that prune. It is safe for concurrent use.
type pruner struct {
	filter   *predicate.Expr
	fieldIDs []int
	specs    map[int64]*specPruner
}

// specPruner is what the filter says of the partitions of one spec.
type specPruner struct {
	spec *iceberg.PartitionSpec
	// some is true of a partition that may have a row that matches, and notAll of one that may have a row that does not.
	some, notAll *predicate.Expr
	positions    map[int]int // of the spec's fields, by their ids
	identities   map[int]int // the ids of the identity fields, by those of their sources in the filter
}

func newPruner(filter *predicate.Expr, specs []iceberg.PartitionSpec) *pruner {
	p := &pruner{filter: filter, fieldIDs: filter.FieldIDs(), specs: map[int64]*specPruner{}}
	complement := filter.Complement()
	for i := range specs {
		spec := &specs[i]
		s := &specPruner{spec, filter.Project(spec), complement.Project(spec), map[int]int{}, identitiesOf(spec)}
		maps.DeleteFunc(s.identities, func(source, _ int) bool { return !slices.Contains(p.fieldIDs, source) })
		for position, field := range spec.Fields() {
			s.positions[field.FieldID] = position
		}
		p.specs[int64(spec.ID())] = s
	}
	return p
}

func identitiesOf(spec *iceberg.PartitionSpec) map[int]int {
	bySource := map[int]int{}
	for _, field := range spec.Fields() {
		if field.Transform.Equals(iceberg.IdentityTransform{}) {
			bySource[field.SourceID()] = field.FieldID
		}
	}
	return bySource
}

func (p *pruner) specOf(m *manifest) (*specPruner, error) {
	s, ok := p.specs[int64(m.specID)]
	if !ok {
		return nil, damaged("manifest", m.path, fmt.Errorf("it has the partition spec %d, which the table lacks", m.specID))
	}
	return s, nil
}

// mayMatch judges a manifest by its list's summaries. Missing bounds are not taken to mean that there are only nulls,
// since iceberg-go writes the empty string as a missing bound. Nor is a count of no files believed, as no checksum guards it.
func (p *pruner) mayMatch(m *listedManifest) bool {
	if p.filter.IsFalse() {
		return false
	}
	s := p.specs[m.specID]
	if s == nil || len(m.summaries) != s.spec.NumFields() {
		return true
	}
	return s.some.MayMatch(func(leaf *predicate.Leaf) predicate.Facts {
		summary := m.summaries[s.positions[leaf.FieldID]]
		facts := predicate.Facts{NoNulls: summary.noNulls, NoNaNs: summary.noNaNs}
		setBounds(&facts, leaf.Type, summary.lower, summary.upper)
		return facts
	})
}

// fileFacts gives the facts of the filter's columns in one file of a manifest after another.
type fileFacts struct {
	fieldIDs []int
	columns  []*column
	file     int
}

func (p *pruner) factsOf(m *manifest) *fileFacts {
	f := &fileFacts{fieldIDs: p.fieldIDs, columns: make([]*column, len(p.fieldIDs))}
	for i, id := range p.fieldIDs {
		f.columns[i] = m.column(id)
	}
	return f
}

func (f *fileFacts) of(leaf *predicate.Leaf) predicate.Facts {
	i, _ := slices.BinarySearch(f.fieldIDs, leaf.FieldID)
	return f.columns[i].facts(f.file, leaf.Type, leaf.Nested)
}

// keptFile is a data file that may hold a matching row.
type keptFile struct {
	index int32 // in its manifest
	whole bool  // every row is proven to match
	// sequence is a copy for the task to point to, since what is cached must stay out of a caller's reach.
	sequence int64
}

// selection is what the filter leaves of one data manifest.
type selection struct {
	manifest   *manifest
	files      []keptFile
	partitions []partitionVerdict // for each of the manifest's
}

type partitionVerdict struct {
	mayMatch, mustMatch bool
	// residual is nil unless the partition's own values settle a part of the filter.
	residual iceberg.BooleanExpression
}

func (p *pruner) choose(m *manifest, keepEmpty bool) (selection, error) {
	s, err := p.specOf(m)
	if err != nil {
		return selection{}, err
	}
	kept := selection{manifest: m, partitions: make([]partitionVerdict, len(m.partitions))}
	for i, values := range m.partitions {
		kept.partitions[i] = s.judge(p.filter, values)
	}
	if !slices.ContainsFunc(kept.partitions, func(v partitionVerdict) bool { return v.mayMatch }) {
		return kept, nil
	}
	if p.filter.IsTrue() {
		kept.files = make([]keptFile, 0, len(m.files))
	}
	facts := p.factsOf(m)
	for i := range m.files {
		f := &m.files[i]
		facts.file = i
		verdict := &kept.partitions[f.partition]
		if !verdict.mayMatch || f.rows == 0 && !keepEmpty || !verdict.mustMatch && !p.filter.MayMatch(facts.of) {
			continue
		}
		whole := verdict.mustMatch || p.filter.MustMatch(facts.of)
		kept.files = append(kept.files, keptFile{int32(i), whole, f.sequence})
	}
	return kept, nil
}

// mayMatch takes a filter that has been projected onto the partition's spec.
func (p *partition) mayMatch(projected *predicate.Expr) bool {
	return projected.MayMatch(func(leaf *predicate.Leaf) predicate.Facts { return p.facts(leaf.FieldID, leaf) })
}

func (s *specPruner) judge(filter *predicate.Expr, values *partition) partitionVerdict {
	if !values.mayMatch(s.some) {
		return partitionVerdict{}
	}
	if !values.mayMatch(s.notAll) {
		return partitionVerdict{mayMatch: true, mustMatch: true}
	}
	if len(s.identities) == 0 {
		return partitionVerdict{mayMatch: true}
	}
	left := filter.Residual(func(leaf *predicate.Leaf) predicate.Facts {
		if fieldID, ok := s.identities[leaf.FieldID]; ok {
			return values.facts(fieldID, leaf)
		}
		return predicate.Facts{}
	})
	return partitionVerdict{mayMatch: true, residual: left.Unbound()}
}
