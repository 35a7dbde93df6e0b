package plan

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"sync"
	"unsafe"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/limit"
	"github.com/lakedial/lakedial/internal/wire/avrofile"
)

// manifest is the live data files of one manifest. Their statistics stay in Avro's encoding, which takes
// an eighth of the memory of maps.
type manifest struct {
	data       []byte
	files      []file
	specID     int32
	layout     partitionLayout
	partitions []tuple // each one once
	size       int
	// hasEmptyValue counts the partitions of deleted entries too, as the manifest's summary does.
	hasEmptyValue bool

	// columns has the statistics of each column that a filter has named, for each file.
	columns sync.Map
}

// layouts remembers each layout for the length of one plan. Most manifests of a table have the same.
type layouts struct{ sync.Map }

func (l *layouts) of(header map[string][]byte) (*layout, error) {
	key := [2]string{string(header["avro.schema"]), string(header["partition-spec"])}
	once, _ := l.LoadOrStore(key, sync.OnceValues(func() (*layout, error) { return newLayout(key[0], key[1]) }))
	return once.(func() (*layout, error))()
}

// decodeManifest refuses the damage that iceberg-go would pass over or crash on, and declines any other.
func decodeManifest(content []byte, listed *listedManifest, known *layouts, most limit.Size) (*manifest, error) {
	c, err := avrofile.Unpack(content, most)
	if errors.Is(err, limit.ErrExceeded) {
		return nil, fmt.Errorf("the manifest %s is not read: %w", listed.path, err)
	}
	if err != nil || !holdsData(c.Header, listed.formatVersion) {
		return nil, ErrDeclined
	}
	l, err := known.of(c.Header)
	if err != nil {
		return nil, fmt.Errorf("the manifest %s cannot be used: %w", listed.path, err)
	}
	m := decodeEntries(c, l, listed)
	if m == nil {
		return nil, ErrDeclined
	}
	if int64(len(m.files)) < listed.files && int64(len(content)) < listed.length {
		return nil, errs.Errorf(table.ErrInvalidMetadata, "the manifest %s is cut short: it has %d of its %d files", listed.path,
			len(m.files), listed.files)
	}
	return m, nil
}

func decodeEntries(c avrofile.File, l *layout, listed *listedManifest) *manifest {
	const smallestEntry = 32
	var (
		m = &manifest{data: c.Data, specID: listed.specID, layout: l.partition,
			files: make([]file, 0, min(c.Records, int64(len(c.Data)/smallestEntry)))}
		r          = &reader{data: c.Data}
		e          = &entry{}
		partitions = map[string]int32{}
		nextRowID  = listed.firstRowID
	)
	for range c.Records {
		*e = entry{file: file{manifest: m, sequence: unassigned, inheritedRowID: unassigned}}
		for _, read := range l.steps {
			read(r, e)
		}
		if r.broken || e.content != int64(iceberg.EntryContentData) || e.status < 0 || e.status > int64(iceberg.EntryStatusDELETED) {
			return nil
		} else if e.status == int64(iceberg.EntryStatusDELETED) {
			m.hasEmptyValue = m.hasEmptyValue || m.layout.decode(e.partition).hasEmptyValue()
			continue
		}
		if e.sequence == unassigned && (e.status == int64(iceberg.EntryStatusADDED) || listed.sequence == 0) {
			e.sequence = listed.sequence
		}
		if nextRowID != unassigned && e.at[firstRowID] == 0 {
			if e.rows < 0 || e.rows > math.MaxInt64-nextRowID {
				return nil
			}
			e.inheritedRowID, nextRowID = nextRowID, nextRowID+e.rows
		}
		m.add(e, partitions)
	}
	m.size += cap(m.data) + cap(m.files)*int(unsafe.Sizeof(file{})) + 1024
	if r.at < len(r.data) {
		return nil
	}
	return m
}

func holdsData(header map[string][]byte, listVersion int) bool {
	version, content := 1, string(header["content"])
	if given := string(header["format-version"]); given != "" {
		version, _ = strconv.Atoi(given)
	}
	return version >= 1 && version <= listVersion && (content == "data" || content == "" && version == 1)
}

func (m *manifest) add(e *entry, partitions map[string]int32) {
	const perValue, rounding = 48, 16
	index, seen := partitions[string(e.partition)]
	if !seen {
		index = int32(len(m.partitions)) //nolint:gosec // a file's limit is at most 2GB
		partitions[string(e.partition)], m.partitions = index, append(m.partitions, m.layout.decode(e.partition))
		m.hasEmptyValue = m.hasEmptyValue || m.partitions[index].hasEmptyValue()
		m.size += len(e.partition) + perValue*(1+len(m.layout))
	}
	e.file.partition = index
	m.files = append(m.files, e.file)
	// The columns are counted in advance, since a cached value's size cannot change.
	m.size += len(e.path) + rounding + e.columns*int(unsafe.Sizeof(statistics{}))
}

// statistics is what one file says of one column.
type statistics struct {
	claims
	lower, upper uint32 // where each is in the manifest's data, or 0
}

// column returns nil if no file says anything of it.
func (m *manifest) column(id int) []statistics {
	found, ok := m.columns.Load(id)
	if !ok {
		all, said := make([]statistics, len(m.files)), false
		for i := range m.files {
			all[i] = m.files[i].statistics(int64(id))
			said = said || all[i].claims&^noNullListed != 0 || all[i].lower != 0 || all[i].upper != 0
		}
		if !said {
			all = nil
		}
		found, _ = m.columns.LoadOrStore(id, all)
	}
	return found.([]statistics)
}

func (f *file) statistics(id int64) (s statistics) {
	values, hasValues := f.count(valueCounts, id)
	nulls, hasNulls := f.count(nullCounts, id)
	nans, hasNaNs := f.count(nanCounts, id)
	onlyNulls, onlyNaNs := hasValues && hasNulls && nulls == values, hasValues && hasNaNs && nans == values
	s.claims = allNull.when(onlyNulls) | allNaN.when(onlyNaNs) | noValue.when(onlyNulls || onlyNaNs) |
		noNull.when(hasNulls && nulls == 0) | noNaN.when(hasNaNs && nans == 0 || onlyNulls) | noNullListed.when(f.at[nullCounts] != 0 &&
		!hasNulls)
	s.lower, s.upper = f.bound(lowerBounds, id), f.bound(upperBounds, id)
	return s
}

func (f *file) count(field optional, id int64) (count int64, found bool) {
	if r, ok := f.open(field); ok {
		for range r.items {
			if key, value := r.long(), r.long(); key == id {
				count, found = value, true
			}
		}
	}
	return count, found
}

func (f *file) bound(field optional, id int64) (at uint32) {
	if r, ok := f.open(field); ok {
		for range r.items {
			if r.long() == id {
				at = uint32(r.at) //nolint:gosec // a file's limit is at most 2GB
			}
			r.bytes()
		}
	}
	return at
}

func (m *manifest) facts(s statistics) facts {
	return facts{s.claims, m.bytesAt(s.lower), m.bytesAt(s.upper)}
}

func (m *manifest) bytesAt(at uint32) []byte {
	if at == 0 {
		return nil
	}
	r := reader{data: m.data, at: int(at)}
	return r.bytes()
}

// list is a snapshot's manifest list.
type list struct {
	manifests  []listedManifest // those that have live data files
	total      int
	hasDeletes bool
	size       int
}

type listedManifest struct {
	path                 string
	formatVersion        int
	specID               int32
	sequence, firstRowID int64
	rows                 int64 // negative if it is not known
	files, length        int64
	summaries            []iceberg.FieldSummary
	// version has all that the manifest's files inherit from the list, and whose they are.
	version string
}

func decodeList(content []byte, owner string) (*list, error) {
	all, err := readList(content)
	if err != nil {
		return nil, ErrDeclined
	}
	l := &list{total: len(all), manifests: make([]listedManifest, 0, len(all)), size: len(all) * int(unsafe.Sizeof(listedManifest{}))}
	for _, m := range all {
		if !m.HasAddedFiles() && !m.HasExistingFiles() {
			continue
		} else if m.ManifestContent() != iceberg.ManifestContentData {
			return &list{hasDeletes: true}, nil
		}
		listed := listedManifest{path: m.FilePath(), formatVersion: m.Version(), specID: m.PartitionSpecID(), sequence: m.SequenceNum(),
			firstRowID: unassigned, rows: m.AddedRows() + m.ExistingRows(), summaries: m.Partitions(),
			files: int64(m.AddedDataFiles()) + int64(m.ExistingDataFiles()), length: m.Length()}
		if m.AddedRows() < 0 || m.ExistingRows() < 0 {
			listed.rows = -1
		}
		if id := m.FirstRowID(); id != nil {
			listed.firstRowID = *id
			if *id < 0 {
				return nil, ErrDeclined
			}
		}
		listed.version = fmt.Sprint(m.Length(), m.SnapshotID(), listed.specID, listed.sequence, listed.firstRowID, " ", owner)
		l.manifests = append(l.manifests, listed)

		const perSummary, rounding = 128, 32
		l.size += len(listed.path) + len(listed.version) + rounding
		for _, s := range listed.summaries {
			f := summaryFacts(s, nil)
			l.size += perSummary + len(f.lower) + len(f.upper)
		}
	}
	return l, nil
}

// summaryFacts reads what a list says of one partition field of a manifest.
func summaryFacts(s iceberg.FieldSummary, of iceberg.Type) (f facts) {
	hasNaN, lacksNaN := s.ContainsNaN != nil && *s.ContainsNaN, s.ContainsNaN != nil && !*s.ContainsNaN
	floating := of == iceberg.Type(iceberg.Float32Type{}) || of == iceberg.Type(iceberg.Float64Type{})
	none := s.LowerBound == nil
	f.claims = noValue.when(none) | allNull.when(none && s.ContainsNull && (!floating || lacksNaN)) | allNaN.when(none && hasNaN &&
		!s.ContainsNull) |
		(noNull | noNullListed).when(!s.ContainsNull) | noNaN.when(lacksNaN)
	if s.LowerBound != nil {
		f.lower = *s.LowerBound
	}
	if s.UpperBound != nil {
		f.upper = *s.UpperBound
	}
	return f
}
