package manifest

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/iceberg-go"
)

// add makes a manifest for each spec, and for each schema since it gives the partition values their types.
func (b *build) add(additions []Addition) (manifests []iceberg.ManifestFile, _ error) {
	type shape struct{ spec, schema int }
	grouped := map[shape]Addition{}
	for _, a := range additions {
		for _, f := range a.Files {
			s := shape{int(f.SpecID()), a.Schema.ID}
			grouped[s] = Addition{append(grouped[s].Files, f), a.Schema}
		}
	}
	for _, s := range slices.SortedFunc(maps.Keys(grouped), func(a, b shape) int { return cmp.Or(a.spec-b.spec, a.schema-b.schema) }) {
		var paths []string
		for _, f := range grouped[s].Files {
			paths = append(paths, f.FilePath())
		}
		m, err := b.manifest(paths, *b.meta.PartitionSpecByID(s.spec), grouped[s].Schema, adding(grouped[s].Files))
		if err != nil {
			return nil, err
		}
		manifests = append(manifests, m)
	}
	return manifests, nil
}

func adding(files []iceberg.DataFile) func(*iceberg.ManifestWriter) error {
	return func(w *iceberg.ManifestWriter) error {
		for _, f := range files {
			if err := w.Add(iceberg.NewManifestEntry(iceberg.EntryStatusADDED, nil, nil, nil, f)); err != nil {
				return fmt.Errorf("%s: %w", f.FilePath(), err)
			}
		}
		return nil
	}
}

// Check fails unless a manifest can hold the files, which all have the given spec.
func Check(version int, spec iceberg.PartitionSpec, a Addition) error {
	_, _, err := encode("", version, spec, a.Schema, 1, adding(a.Files))
	return err
}

// manifest makes one, unless an earlier build has made it from the same inputs.
func (b *build) manifest(inputs []string, spec iceberg.PartitionSpec, schema *iceberg.Schema, fill func(*iceberg.ManifestWriter) error) (iceberg.ManifestFile, error) {
	key := fmt.Sprintf("%d %q", b.meta.Version(), inputs)
	if m, ok := b.stored[key]; ok {
		return m, nil
	}
	name := b.locations.NewMetadataLocation(fmt.Sprintf("%s-m%d.avro", b.name, len(b.written)+len(b.unstored)))
	m, content, err := encode(name, b.meta.Version(), spec, schema, b.id, fill)
	if err == nil {
		b.made[key], b.unstored[name] = m, content
	}
	return m, err
}

func encode(name string, version int, spec iceberg.PartitionSpec, schema *iceberg.Schema, snapshotID int64, fill func(*iceberg.ManifestWriter) error) (iceberg.ManifestFile, []byte, error) {
	var content bytes.Buffer
	w, err := iceberg.NewManifestWriter(version, &content, spec, schema, snapshotID)
	if err == nil {
		err = fill(w)
	}
	if err == nil {
		err = w.Close()
	}
	if err != nil {
		return nil, nil, err
	}
	m, err := w.ToManifestFile(name, int64(content.Len()))
	if err != nil {
		return nil, nil, err
	}
	return withEmptyBounds(m), content.Bytes(), nil
}

// withEmptyBounds keeps a bound that is the empty string from being written as a missing one, which would have
// every engine pass over the manifest's files.
func withEmptyBounds(m iceberg.ManifestFile) iceberg.ManifestFile {
	summaries := m.Partitions()
	for _, s := range summaries {
		for _, bound := range []*[]byte{s.LowerBound, s.UpperBound} {
			if bound != nil && *bound == nil {
				*bound = []byte{}
			}
		}
	}
	return iceberg.NewManifestFile(m.Version(), m.FilePath(), m.Length(), m.PartitionSpecID(), m.SnapshotID()).
		SequenceNum(m.SequenceNum(), m.MinSequenceNum()).Partitions(summaries).
		AddedFiles(m.AddedDataFiles()).AddedRows(m.AddedRows()).ExistingFiles(m.ExistingDataFiles()).ExistingRows(m.ExistingRows()).Build()
}
