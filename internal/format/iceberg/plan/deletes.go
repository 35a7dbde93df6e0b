package plan

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/format/predicate"
)

// deleteFile is what the scope rules need of a delete file.
type deleteFile struct {
	*file
	// target is the one data file that a vector or a file of positions names, if it is known to name only one.
	target string
	// The paths that a file of positions names lie between these. One that is empty is not known.
	lowerPath, upperPath string
	// fieldIDs are the columns that an equality delete compares.
	fieldIDs []int
}

func (d *deleteFile) isEquality() bool { return d.content == iceberg.EntryContentEqDeletes }
func (d *deleteFile) isVector() bool   { return !d.isEquality() && d.format == iceberg.PuffinFile }

func (d *deleteFile) mayName(path string) bool {
	return d.lowerPath <= path && (d.upperPath == "" || path <= d.upperPath)
}

func (m *manifest) describeDeletes() error {
	m.deletes = make([]deleteFile, len(m.files))
	for i := range m.files {
		d := &m.deletes[i]
		d.file = &m.files[i]
		if err := d.describe(); err != nil {
			return fmt.Errorf("the delete file %s %w", d.path, err)
		}
		m.size += int(unsafe.Sizeof(*d)) + len(d.target) + len(d.lowerPath) + len(d.upperPath) + 8*cap(d.fieldIDs)
	}
	return nil
}

// pathColumn is the id of file_path in a file of positions.
const pathColumn = 2147483546

// SoleTarget returns the data file of a planned vector or file of positions, or "" if it is not known to name only one.
func SoleTarget(f iceberg.DataFile) string {
	planned, ok := f.(*file)
	if !ok {
		return ""
	}
	d := deleteFile{file: planned}
	if d.describe() != nil {
		return ""
	}
	return d.target
}

func (d *deleteFile) describe() error {
	if d.sequence < 0 {
		return errors.New("has no sequence number")
	}
	if d.isEquality() {
		d.fieldIDs = d.EqualityFieldIDs()
		if len(d.fieldIDs) == 0 {
			return errors.New("names no columns to compare")
		}
		return nil
	}
	d.target = string(d.manifest.bytesAt(d.at[referencedFile]))
	if d.isVector() && (d.target == "" || d.at[contentOffset] == 0 || d.at[contentSize] == 0) {
		return errors.New("is a deletion vector with no data file, offset or size")
	}
	if d.target != "" {
		return nil
	}
	lower, upper := d.manifest.bytesAt(d.bound(lowerBounds, pathColumn)), d.manifest.bytesAt(d.bound(upperBounds, pathColumn))
	switch order := bytes.Compare(lower, upper); {
	case order == 0:
		d.target = string(lower)
	case order < 0:
		d.lowerPath, d.upperPath = string(lower), string(upper)
	}
	return nil
}

// deleteIndex finds the delete files of a data file, by the scope rules of Iceberg's spec:
//
//   - A vector, or a file of positions, applies to data that is no newer than it is. If it names one data file it applies
//     to that, and else to those of its own spec and partition. Where a vector applies, no file of positions does.
//   - An equality delete applies to data that is older than it is: of its own spec and partition, or, if its spec
//     is unpartitioned, of any.
//
// Once it is sorted it does not change, and is safe for concurrent use.
type deleteIndex struct {
	byTarget    map[string][]*deleteFile
	byPartition map[string]*scope
	global      scope
	count       int

	// keys has each column that an equality delete compares, and that statistics may be used for.
	keys   map[int]*keyColumn
	schema *iceberg.Schema // nil if none may
}

// scope has the delete files of one partition, or of all.
type scope struct{ positions, equalities run }

// run is delete files in the order of their sequence numbers, so that those which are new enough for a data file are its tail.
type run struct {
	members []member
	files   []iceberg.DataFile // the same, for tasks to share
}

type member struct {
	*deleteFile
	keys []keyFacts
}

// keyFacts is what an equality delete's statistics say of one column that it compares.
type keyFacts struct {
	column *keyColumn
	facts  predicate.Facts
}

type keyColumn struct {
	leaf  *predicate.Leaf
	index int // in candidate.keys
}

// candidate is one data file of a manifest after another. It keeps the facts of its keys, which many delete files are compared with.
type candidate struct {
	manifest *manifest
	file     int
	keys     []candidateKey
}

type candidateKey struct {
	statistics *column
	file       int // whose facts these are, plus one
	facts      predicate.Facts
}

func newDeleteIndex(schema *iceberg.Schema) *deleteIndex {
	return &deleteIndex{byTarget: map[string][]*deleteFile{}, byPartition: map[string]*scope{}, keys: map[int]*keyColumn{}, schema: schema}
}

// add takes the files of a delete manifest, less those of partitions that are not scanned. For byRows, see Request.FilterDeletes.
func (x *deleteIndex) add(m *manifest, p *pruner, byRows bool) error {
	s, err := p.specOf(m)
	if err != nil {
		return err
	}
	global := s.spec.IsUnpartitioned()
	for i := range m.deletes {
		d := &m.deletes[i]
		values := m.partitions[d.partition]
		switch {
		case d.target != "":
			x.byTarget[d.target] = append(x.byTarget[d.target], d)
		case !values.mayMatch(s.some):
			continue
		case !d.isEquality():
			x.scopeOf(values, false).positions.add(member{deleteFile: d})
		default:
			keyed := member{d, x.keysOf(m, i)}
			if byRows && !keyed.mayDelete(p.filter) {
				continue
			}
			x.scopeOf(values, global).equalities.add(keyed)
		}
		x.count++
	}
	return nil
}

func (x *deleteIndex) scopeOf(values *partition, global bool) *scope {
	if global {
		return &x.global
	}
	if x.byPartition[values.key] == nil {
		x.byPartition[values.key] = &scope{}
	}
	return x.byPartition[values.key]
}

func (x *deleteIndex) keysOf(m *manifest, i int) (keys []keyFacts) {
	for _, id := range m.deletes[i].fieldIDs {
		if key := x.key(id); key != nil {
			keys = append(keys, keyFacts{key, m.column(id).facts(i, key.leaf.Type, key.leaf.Nested)})
		}
	}
	return keys
}

// key returns nil for a column that the scan's schema lacks.
func (x *deleteIndex) key(id int) *keyColumn {
	key, seen := x.keys[id]
	if seen || x.schema == nil {
		return key
	}
	if leaf, ok := predicate.Column(x.schema, id); ok {
		key = &keyColumn{leaf, len(x.keys)}
	}
	x.keys[id] = key
	return key
}

// mayDelete reports whether an equality delete may remove a row of which filter is true. Only the columns that it compares
// count: it may carry others, whose values need not be those of the rows that it removes.
func (d member) mayDelete(filter *predicate.Expr) bool {
	return filter.MayMatch(func(leaf *predicate.Leaf) predicate.Facts {
		for _, key := range d.keys {
			if key.column.leaf.FieldID == leaf.FieldID {
				return key.facts
			}
		}
		return predicate.Facts{}
	})
}

// mayReach reports whether the statistics allow the delete file to remove a row of a data file.
func (d *member) mayReach(c *candidate) bool {
	for k := range d.keys {
		key := &d.keys[k]
		if !key.facts.MayShare(c.factsOf(key.column), key.column.leaf.Kind) {
			return false
		}
	}
	return d.mayName(c.manifest.files[c.file].path)
}

func (c *candidate) factsOf(key *keyColumn) *predicate.Facts {
	k := &c.keys[key.index]
	if k.file == 0 {
		k.statistics = c.manifest.column(key.leaf.FieldID)
	}
	if k.file != c.file+1 {
		k.file, k.facts = c.file+1, k.statistics.facts(c.file, key.leaf.Type, key.leaf.Nested)
	}
	return &k.facts
}

func (r *run) add(d member) { r.members = append(r.members, d) }

// since returns the files, from a sequence number on, that may reach a data file.
func (r *run) since(sequence int64, c *candidate) []iceberg.DataFile {
	if len(r.members) == 0 {
		return nil
	}
	first, _ := slices.BinarySearchFunc(r.members, sequence, func(d member, n int64) int { return cmp.Compare(d.sequence, n) })
	end := first
	for end < len(r.members) && r.members[end].mayReach(c) {
		end++
	}
	var found []iceberg.DataFile
	if end > first {
		found = r.files[first:end:end] // shared until one has to be left out
	}
	for next := end + 1; next < len(r.members); next++ {
		if r.members[next].mayReach(c) {
			found = append(found, r.files[next])
		}
	}
	return found
}

func (r *run) sort() {
	slices.SortStableFunc(r.members, func(a, b member) int { return cmp.Compare(a.sequence, b.sequence) })
	r.files = make([]iceberg.DataFile, len(r.members))
	for i, d := range r.members {
		r.files[i] = d.file
	}
}

// sort follows the last add.
func (x *deleteIndex) sort() {
	x.global.equalities.sort()
	for _, s := range x.byPartition {
		s.positions.sort()
		s.equalities.sort()
	}
}

// attach gives the task of a data file its delete files.
func (x *deleteIndex) attach(task *table.FileScanTask, c *candidate) error {
	if x.count == 0 {
		return nil
	}
	m, f := c.manifest, &c.manifest.files[c.file]
	if f.sequence < 0 {
		return damaged("manifest", m.path, fmt.Errorf("%s has no sequence number, so its deletes are not known", f.path))
	}
	if err := x.attachTargeted(task, f); err != nil {
		return err
	}
	task.EqualityDeleteFiles = x.global.equalities.since(f.sequence+1, c)
	if local := x.byPartition[m.partitions[f.partition].key]; local != nil {
		task.EqualityDeleteFiles = joined(task.EqualityDeleteFiles, local.equalities.since(f.sequence+1, c))
		task.DeleteFiles = joined(task.DeleteFiles, local.positions.since(f.sequence, c))
	}
	if task.DeletionVectorFiles != nil {
		task.DeleteFiles = nil
	}
	return nil
}

func (x *deleteIndex) attachTargeted(task *table.FileScanTask, f *file) error {
	for _, d := range x.byTarget[f.path] {
		switch {
		case d.sequence < f.sequence:
		case !d.isVector():
			task.DeleteFiles = append(task.DeleteFiles, d.file)
		case task.DeletionVectorFiles == nil:
			task.DeletionVectorFiles = []iceberg.DataFile{d.file}
		default:
			other := task.DeletionVectorFiles[0].FilePath()
			return damaged("manifest", d.manifest.path, fmt.Errorf("%s has two deletion vectors, in %s and in %s", f.path, other, d.path))
		}
	}
	return nil
}

func joined(a, b []iceberg.DataFile) []iceberg.DataFile {
	if len(a) == 0 {
		return b
	}
	return append(a, b...)
}
