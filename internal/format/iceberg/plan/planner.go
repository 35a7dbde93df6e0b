package plan

import (
	"context"

	"iter"
	"slices"
	"strconv"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/base/cache"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/predicate"
)

// Planner plans the scans of one catalog. The zero Planner has no cache.
type Planner struct{ cache *cache.Cache[decodedFile] }

// decodedFile has one of the two.
type decodedFile struct {
	list     *list
	manifest *manifest
}

// New returns a planner that keeps what it reads among caches.
func New(caches *cache.Set) *Planner {
	return &Planner{cache.Checked(caches, cache.Manifests, func(d decodedFile) int {
		if d.list != nil {
			return d.list.size
		}
		return d.manifest.size
	})}
}

// Source is how a table's manifests are reached.
type Source struct {
	// Files reads with the table's own credentials. What it reads is kept for the same Scope and Owner only,
	// so that a table which names another's manifests gains nothing from the cache.
	Files *fileio.FileSystem
	Scope cache.Scope
	Owner string
}

// Request is a scan to plan.
type Request struct {
	Source
	Metadata table.Metadata
	// Snapshot is nil for a table that has none, and so no files.
	Snapshot *table.Snapshot
	// Filter was bound to Schema. It may be nil.
	Schema *iceberg.Schema
	Filter *predicate.Expr
	// Concurrency is how many manifests are read at a time. The default is fileio.Parallelism.
	Concurrency int
	// FilterDeletes leaves out the equality deletes that can only remove rows of which Filter is not true. It is for tasks that
	// will be read under that filter alone: under another, or in a rewrite of their files, those rows would be back.
	FilterDeletes bool
	// KeepEmptyFiles keeps the data files that have no rows.
	KeepEmptyFiles bool
	// NoPruning plans as if there were no filter and no statistics of columns. Tests compare the rows with and without it.
	NoPruning bool
}

// Result is a planned scan.
type Result struct {
	Tasks                          []table.FileScanTask
	DataManifests, DeleteManifests ManifestCount
}

// ManifestCount counts the manifests of a snapshot, and those of them that pruning left.
type ManifestCount struct{ Total, Scanned int }

// Plan returns all that Tasks yields.
func (p *Planner) Plan(ctx context.Context, r Request) (Result, error) {
	s, err := p.start(ctx, r)
	if err != nil {
		return Result{}, err
	}
	selections, total := make([]selection, 0, len(s.data)), 0
	for kept, err := range s.selections(ctx) {
		if err != nil {
			return Result{}, err
		}
		selections = append(selections, kept)
		total += len(kept.files)
	}
	result := s.counts
	result.Tasks = make([]table.FileScanTask, total)
	rest := result.Tasks
	for _, kept := range selections {
		if err := s.fill(ctx, rest, kept); err != nil {
			return Result{}, err
		}
		rest = rest[len(kept.files):]
	}
	return result, nil
}

// Tasks yields a task for the whole of each data file that may hold a matching row, as the manifests are read.
// An error is the last thing that it yields.
//
// A task's Residual is AlwaysTrue if there is a filter and it is proven true of every row of the file. If it is nil,
// the whole filter remains. Tasks share their lists of delete files, which must not be changed.
func (p *Planner) Tasks(ctx context.Context, r Request) iter.Seq2[table.FileScanTask, error] {
	return func(yield func(table.FileScanTask, error) bool) {
		if err := p.stream(ctx, r, func(task table.FileScanTask) bool { return yield(task, nil) }); err != nil {
			yield(table.FileScanTask{}, err)
		}
	}
}

func (p *Planner) stream(ctx context.Context, r Request, yield func(table.FileScanTask) bool) error {
	s, err := p.start(ctx, r)
	if err != nil {
		return err
	}
	var tasks []table.FileScanTask
	for kept, err := range s.selections(ctx) {
		if err != nil {
			return err
		}
		tasks = slices.Grow(tasks[:0], len(kept.files))[:len(kept.files)]
		if err := s.fill(ctx, tasks, kept); err != nil {
			return err
		}
		for _, task := range tasks {
			if err := ctx.Err(); err != nil || !yield(task) {
				return err
			}
		}
	}
	return nil
}

// scan is a plan that is under way.
type scan struct {
	Request
	planner *Planner
	pruner  *pruner
	layouts layouts
	data    []*listedManifest // those that pruning left
	deletes *deleteIndex
	counts  Result
}

// start takes the steps that come before the first data manifest.
func (p *Planner) start(ctx context.Context, r Request) (*scan, error) {
	if r.Filter == nil || r.NoPruning {
		r.Filter = predicate.And()
	}
	if r.NoPruning {
		r.Schema = nil
	}
	if r.Concurrency <= 0 {
		r.Concurrency = fileio.Parallelism
	}
	s := &scan{Request: r, planner: p, pruner: newPruner(r.Filter, r.Metadata.PartitionSpecs()), deletes: newDeleteIndex(r.Schema)}
	all, err := s.manifests(ctx)
	if err != nil {
		return nil, err
	}
	var deletes []*listedManifest
	for i := range all {
		kept, count := &s.data, &s.counts.DataManifests
		if all[i].holdsDeletes() {
			kept, count = &deletes, &s.counts.DeleteManifests
		}
		if s.pruner.mayMatch(&all[i]) {
			*kept = append(*kept, &all[i])
			count.Scanned++
		}
		count.Total++
	}
	if len(s.data) == 0 {
		s.counts.DeleteManifests.Scanned = 0
		return s, ctx.Err()
	}
	return s, s.indexDeletes(ctx, deletes)
}

func (s *scan) manifests(ctx context.Context) ([]listedManifest, error) {
	if s.Snapshot == nil {
		return nil, nil
	}
	if s.Snapshot.ManifestList == "" {
		return s.unlistedManifests(ctx)
	}
	found, err := s.cached(ctx, s.Snapshot.ManifestList, strconv.FormatInt(s.Snapshot.SnapshotID, 10), func() (decodedFile, error) {
		l, err := readList(ctx, s.Files, s.Metadata, s.Snapshot)
		return decodedFile{list: l}, err
	})
	if err != nil {
		return nil, err
	}
	return found.list.manifests, nil
}

// unlistedManifests is for a snapshot of format 1 that names its manifests itself. Nothing records their counts or sizes,
// so they are read here, to be held to the summary's total together.
func (s *scan) unlistedManifests(ctx context.Context) ([]listedManifest, error) {
	locations := s.Snapshot.ManifestLocations
	if locations == nil {
		return nil, errs.Errorf(table.ErrInvalidMetadata, "the snapshot %d has neither a manifest list nor manifests", s.Snapshot.SnapshotID)
	}
	all, each := make([]listedManifest, len(locations)), make([]*listedManifest, len(locations))
	for i, location := range locations {
		all[i], each[i] = unlisted(location), &all[i]
	}
	var files int64
	for m, err := range inOrder(ctx, each, s.Concurrency, s.manifest) {
		if err != nil {
			return nil, err
		}
		files += int64(len(m.files))
	}
	if want := summarized(s.Snapshot, "data-files"); files < want {
		for _, location := range locations {
			s.planner.forget(cache.Key{Scope: s.Scope, Item: location})
		}
		return nil, errs.Errorf(table.ErrInvalidMetadata, "one of the manifests %v is cut short: they have %d of the snapshot's %d files",
			locations, files, want)
	}
	return all, nil
}

func (p *Planner) forget(key cache.Key) {
	if p.cache != nil {
		p.cache.Remove(key)
	}
}

func (s *scan) cached(ctx context.Context, location, version string, read func() (decodedFile, error)) (decodedFile, error) {
	if err := fileio.Permit(ctx, location); err != nil {
		return decodedFile{}, err
	}
	if s.planner.cache == nil {
		return read()
	}
	return s.planner.cache.Get(ctx, cache.Key{Scope: s.Scope, Item: location}, version+"\x00"+s.Owner, read)
}

func (s *scan) manifest(ctx context.Context, listed *listedManifest) (*manifest, error) {
	found, err := s.cached(ctx, listed.path, listed.version, func() (decodedFile, error) {
		m, err := readManifest(ctx, s.Files, listed, &s.layouts)
		return decodedFile{manifest: m}, err
	})
	return found.manifest, err
}

func (s *scan) indexDeletes(ctx context.Context, manifests []*listedManifest) error {
	for m, err := range inOrder(ctx, manifests, s.Concurrency, s.manifest) {
		if err != nil {
			return err
		}
		if err := s.deletes.add(m, s.pruner, s.FilterDeletes); err != nil {
			return err
		}
	}
	return nil
}

func (s *scan) selections(ctx context.Context) iter.Seq2[selection, error] {
	return inOrder(ctx, s.data, s.Concurrency, func(ctx context.Context, listed *listedManifest) (selection, error) {
		m, err := s.manifest(ctx, listed)
		if err != nil {
			return selection{}, err
		}
		return s.pruner.choose(m, s.KeepEmptyFiles)
	})
}

// fill writes the tasks of a selection to the start of tasks.
func (s *scan) fill(ctx context.Context, tasks []table.FileScanTask, kept selection) error {
	filtered := !s.Filter.IsTrue()
	for i := range kept.files {
		k, task := &kept.files[i], &tasks[i]
		f := &kept.manifest.files[k.index]
		*task = table.FileScanTask{File: f, Length: f.size, FirstRowID: f.FirstRowID(), Residual: kept.partitions[f.partition].residual}
		if k.whole && filtered {
			task.Residual = iceberg.AlwaysTrue{}
		}
		if k.sequence >= 0 {
			task.DataSequenceNumber = &k.sequence
		}
		if err := s.deletes.attach(task, kept.manifest, int(k.index)); err != nil {
			return err
		}
	}
	return ctx.Err()
}
