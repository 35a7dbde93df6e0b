// Package manifest writes the manifests of an append, keeps their number down, and removes those of expired snapshots.
//
// iceberg-go's own append is not used. It rewrites all of a table's small manifests at each merge, so that a commit
// grows slower with the table, and in format v3 it adds no file that has not been given a row id.
package manifest

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/apache/iceberg-go"
	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
)

// Addition is data files, and the schema that they were written with.
type Addition struct {
	Files  []iceberg.DataFile
	Schema *iceberg.Schema
}

// Recent is the contents of a writer's last manifest list, and of the small manifests in it that are of its own making.
// It saves reading them back.
type Recent map[string][]byte

// Draft is an append that may have to be built several times, each on a newer state of the table.
type Draft struct {
	id     int64
	name   uuid.UUID
	recent Recent
	// stored has the manifests that earlier builds wrote, by what went into them.
	stored  map[string]iceberg.ManifestFile
	written []string
	last    *build
}

// NewDraft may be given nil.
func NewDraft(recent Recent) *Draft {
	id := 1 + rand.Int64N(math.MaxInt64) //nolint:gosec // it only has to differ
	d := &Draft{id: id, name: uuid.New(), recent: Recent{}, stored: map[string]iceberg.ManifestFile{}}
	maps.Copy(d.recent, recent)
	return d
}

// build is one snapshot of a draft.
type build struct {
	*Draft
	table.Snapshot
	// skipped is why manifests were not merged, if they should have been.
	skipped error

	meta      table.Metadata
	fs        icebergio.WriteFileIO
	locations table.LocationProvider
	manifests []iceberg.ManifestFile
	made      map[string]iceberg.ManifestFile
	unstored  Recent
}

// Build writes the files of a snapshot that follows parent, which may be nil.
func (d *Draft) Build(ctx context.Context, t *table.Table, parent *table.Snapshot, additions []Addition, props iceberg.Properties,
) (_ *table.Snapshot, err error) {
	b := &build{Draft: d, meta: t.Metadata(), made: map[string]iceberg.ManifestFile{}, unstored: Recent{}}
	fs, err := metadata.ForManifests(t.FS)(ctx)
	if err != nil {
		return nil, err
	}
	var writable bool
	if b.fs, writable = fs.(icebergio.WriteFileIO); !writable {
		return nil, table.ErrWriteIORequired
	}
	if b.locations, err = t.LocationProvider(); err != nil {
		return nil, err
	}
	b.Snapshot = table.Snapshot{SnapshotID: d.id, SchemaID: new(t.Schema().ID), Summary: summary(parent, additions, props)}
	if b.manifests, err = b.add(additions); err != nil {
		return nil, err
	}
	if parent != nil {
		b.ParentSnapshotID = &parent.SnapshotID
		inherited, err := b.listOf(parent)
		if err != nil {
			return nil, err
		}
		b.manifests = append(b.manifests, b.merge(inherited)...)
	}
	if err := b.list(); err != nil {
		return nil, fmt.Errorf("write the manifest list: %w", err)
	}
	if err := b.store(); err != nil {
		return nil, err
	}
	// Time travel goes by these, so one must not come before the last, whatever the clocks say.
	b.TimestampMs, d.last = max(time.Now().UnixMilli(), b.meta.LastUpdatedMillis()), b
	return &b.Snapshot, nil
}

func (b *build) listOf(parent *table.Snapshot) (_ []iceberg.ManifestFile, err error) {
	defer errs.RefuseOnPanic(&err)
	if content, ok := b.recent[parent.ManifestList]; ok {
		return iceberg.ReadManifestList(bytes.NewReader(content))
	}
	return parent.Manifests(b.fs)
}

func (b *build) list() (err error) {
	var (
		content bytes.Buffer
		w       *iceberg.ManifestListWriter
	)
	switch b.meta.Version() {
	case 1:
		w, err = iceberg.NewManifestListWriterV1(&content, b.id, b.ParentSnapshotID)
	case 2:
		b.SequenceNumber = b.meta.LastSequenceNumber() + 1
		w, err = iceberg.NewManifestListWriterV2(&content, b.id, b.SequenceNumber, b.ParentSnapshotID)
	default:
		b.SequenceNumber, b.FirstRowID = b.meta.LastSequenceNumber()+1, new(b.meta.NextRowID())
		w, err = iceberg.NewManifestListWriterV3(&content, b.id, b.SequenceNumber, *b.FirstRowID, b.ParentSnapshotID)
	}
	if err != nil {
		return err
	}
	if err := w.AddManifests(b.manifests); err != nil {
		return err
	}
	if err := w.Close(); err != nil {
		return err
	}
	if b.FirstRowID != nil {
		b.AddedRows = new(*w.NextRowID() - *b.FirstRowID)
	}
	b.ManifestList = b.locations.NewMetadataLocation(fmt.Sprintf("snap-%d-%d-%s.avro", b.id, len(b.written), b.name))
	b.unstored[b.ManifestList] = content.Bytes()
	return nil
}

// store writes the build's files side by side. Nothing refers to them until the snapshot is committed.
func (b *build) store() error {
	const small = 32 << 10
	var group errgroup.Group
	group.SetLimit(fileio.Parallelism)
	for name, content := range b.unstored {
		group.Go(func() error { return b.fs.WriteFile(name, content) })
		b.written = append(b.written, name)
		if len(content) <= small || name == b.ManifestList {
			b.recent[name] = content
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	maps.Copy(b.stored, b.made)
	b.unstored = nil
	return nil
}

func (b *build) uses(name string) bool {
	return name == b.ManifestList || slices.ContainsFunc(b.manifests, func(m iceberg.ManifestFile) bool { return m.FilePath() == name })
}

// Abandoned returns every file that the draft has written.
func (d *Draft) Abandoned() []string { return d.written }

// Committed returns the files that the last build does not use, what to give the next draft, and why
// manifests were not merged if they should have been.
func (d *Draft) Committed() (unused []string, recent Recent, skipped error) {
	maps.DeleteFunc(d.recent, func(name string, _ []byte) bool { return !d.last.uses(name) })
	return slices.DeleteFunc(slices.Clone(d.written), d.last.uses), d.recent, d.last.skipped
}

func summary(parent *table.Snapshot, additions []Addition, given iceberg.Properties) *table.Summary {
	added, partitions := map[string]int64{}, map[string]bool{}
	for _, a := range additions {
		for _, f := range a.Files {
			added["data-files"]++
			added["records"] += f.Count()
			added["files-size"] += f.FileSizeBytes()
			partitions[fmt.Sprint(f.SpecID(), f.Partition())] = true
		}
	}
	props := iceberg.Properties{}
	maps.Copy(props, iceberg.EnvironmentContext())
	maps.Copy(props, given)
	props["changed-partition-count"] = strconv.Itoa(len(partitions))
	for _, name := range []string{"data-files", "records", "files-size", "delete-files", "position-deletes", "equality-deletes"} {
		delete(props, "added-"+name)
		delete(props, "total-"+name)
		if added[name] > 0 {
			props["added-"+name] = strconv.FormatInt(added[name], 10)
		}
		if before := total(parent, name); before >= 0 { // engines answer count(*) from these, so a guess is worse than none
			props["total-"+name] = strconv.FormatInt(before+added[name], 10)
		}
	}
	return &table.Summary{Operation: table.OpAppend, Properties: props}
}

// total is negative if it is not known.
func total(s *table.Snapshot, name string) int64 {
	switch {
	case s == nil:
		return 0
	case s.Summary == nil:
		return -1
	}
	return s.Summary.Properties.GetInt64("total-"+name, -1)
}
