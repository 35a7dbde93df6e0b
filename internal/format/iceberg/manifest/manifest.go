package manifest

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/apache/iceberg-go"
	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"
	"golang.org/x/sync/errgroup"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/fileio"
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
func (b *build) manifest(inputs []string, spec iceberg.PartitionSpec, schema *iceberg.Schema, fill func(*iceberg.ManifestWriter) error,
) (iceberg.ManifestFile, error) {
	key := fmt.Sprintf("%d %q", b.meta.Version(), inputs)
	if m, ok := b.stored[key]; ok {
		return m, nil
	}
	name := b.locations.NewMetadataLocation(fmt.Sprintf("%s-m%d.avro", b.name, len(b.written)+len(b.unstored)))
	m, content, err := encode(name, b.meta.Version(), spec, schema, b.id, fill)
	if err != nil {
		return nil, err
	}
	b.made[key], b.unstored[name] = m, content
	return m, nil
}

func encode(name string, version int, spec iceberg.PartitionSpec, schema *iceberg.Schema, snapshotID int64,
	fill func(*iceberg.ManifestWriter) error,
) (iceberg.ManifestFile, []byte, error) {
	var content bytes.Buffer
	w, err := iceberg.NewManifestWriter(version, &content, spec, schema, snapshotID)
	if err != nil {
		return nil, nil, err
	}
	if err := fill(w); err != nil {
		return nil, nil, err
	}
	if err := w.Close(); err != nil {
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

// fanIn is how many manifests of about one size are merged, unless the table says otherwise.
const fanIn = 16

// merge joins small manifests, which it sorts into tiers by the number of their files. A file is rewritten once
// for each tier, so the work for a commit and the number of manifests both grow only with the logarithm of the table.
func (b *build) merge(inherited []iceberg.ManifestFile) []iceberg.ManifestFile {
	props := b.meta.Properties()
	if !props.GetBool(table.ManifestMergeEnabledKey, true) {
		return inherited
	}
	bin := fullTier(inherited, b.meta.DefaultPartitionSpec(), max(props.GetInt(table.ManifestMinMergeCountKey, fanIn), 2),
		props.GetInt64(table.ManifestTargetSizeBytesKey, table.ManifestTargetSizeBytesDefault))
	if len(bin) < 2 {
		return inherited
	}
	var inputs []string
	for _, m := range bin {
		// After an upgrade to v3, a rival's commit may give a manifest its row ids between two builds.
		inputs = append(inputs, fmt.Sprint(m.FilePath(), " ", *cmp.Or(m.FirstRowID(), new(int64(-1)))))
	}
	fill := func(w *iceberg.ManifestWriter) error { return b.copyEntries(w, bin) }
	merged, err := b.manifest(inputs, b.meta.PartitionSpec(), b.meta.CurrentSchema(), fill)
	if err != nil {
		b.skipped = err
		return inherited
	}
	at := slices.Index(inherited, bin[0])
	return slices.Insert(slices.DeleteFunc(inherited, func(m iceberg.ManifestFile) bool { return slices.Contains(bin, m) }), at, merged)
}

// fullTier returns the oldest manifests of the lowest tier that has enough. Those of an older spec are left alone:
// their number does not grow, and their partition values may be of a column that is gone.
func fullTier(all []iceberg.ManifestFile, spec, enough int, target int64) []iceberg.ManifestFile {
	const mostAtOnce = 64 // so that a backlog is spread over several commits
	var tiers [32][]iceberg.ManifestFile
	for _, m := range slices.Backward(all) {
		live := int(m.AddedDataFiles()) + int(m.ExistingDataFiles())
		if m.ManifestContent() != iceberg.ManifestContentData || int(m.PartitionSpecID()) != spec || m.Length() > target/2 ||
			m.KeyMetadata() != nil || live <= 0 || m.AddedDataFiles() < 0 || m.ExistingDataFiles() < 0 {
			continue
		}
		tier := 0
		for ; live >= enough; live /= enough {
			tier++
		}
		tiers[tier] = append(tiers[tier], m)
	}
	for _, tier := range tiers {
		if len(tier) < enough {
			continue
		}
		n := 0
		for room := target; n < min(len(tier), max(enough, mostAtOnce)) && tier[n].Length() <= room; n++ {
			room -= tier[n].Length()
		}
		slices.Reverse(tier[:n])
		return tier[:n]
	}
	return nil
}

func (b *build) copyEntries(w *iceberg.ManifestWriter, from []iceberg.ManifestFile) (err error) {
	defer errs.RefuseOnPanic(&err)
	contents := make([][]byte, len(from))
	var group errgroup.Group
	group.SetLimit(fileio.Parallelism)
	for i, m := range from {
		if contents[i] = b.recent[m.FilePath()]; contents[i] == nil {
			group.Go(func() (err error) {
				contents[i], err = readFile(b.fs, m.FilePath())
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, m := range from {
		entries, err := iceberg.ReadManifest(m, bytes.NewReader(contents[i]), true)
		if listed := int(m.AddedDataFiles() + m.ExistingDataFiles()); err == nil && len(entries) != listed {
			err = fmt.Errorf("it has %d files, and its list says %d", len(entries), listed) // a file cut at the end of a block reads well
		}
		for j := 0; err == nil && j < len(entries); j++ {
			err = w.Existing(entries[j])
		}
		if err != nil {
			return fmt.Errorf("%s: %w", m.FilePath(), err)
		}
	}
	return nil
}

func readFile(fs icebergio.IO, name string) ([]byte, error) {
	f, err := fs.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(f)
}
