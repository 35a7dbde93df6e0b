package plan

import (
	"fmt"
	"unsafe"

	"github.com/apache/iceberg-go"
)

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
