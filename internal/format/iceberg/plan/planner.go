package plan

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/metrics"
	"github.com/apache/iceberg-go/table"
	"golang.org/x/sync/errgroup"

	"github.com/lakedial/lakedial/internal/base/cache"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/wire/avrofile"
)

// ErrDeclined leaves a scan to iceberg-go's planner.
var ErrDeclined = errors.New("the scan is left to iceberg-go")

// Planner plans the scans of one catalog.
type Planner struct{ cache *cache.Cache[decodedFile] }

// decodedFile has one of the two.
type decodedFile struct {
	list     *list
	manifest *manifest
}

// New returns a planner.
func New(caches *cache.Set) *Planner {
	return &Planner{cache.Checked(caches, cache.Manifests, func(d decodedFile) int {
		if d.list != nil {
			return d.list.size
		}
		return d.manifest.size
	})}
}

// Request is a scan to plan.
type Request struct {
	table.ScanPlanningRequest
	Snapshot *table.Snapshot
	// Files reads with the table's own credentials. What it reads is kept for the same Scope and Owner only,
	// so that a table which names another's manifests gains nothing from the cache.
	Files *fileio.FileSystem
	Scope cache.Scope
	Owner string
	// MayWantEmptyFiles declines a scan that meets a file with no rows, which is otherwise left out.
	MayWantEmptyFiles bool
}

// Result is a planned scan.
type Result struct {
	Tasks              []table.FileScanTask
	Manifests, Scanned int
}

// Plan may return ErrDeclined.
func (p *Planner) Plan(ctx context.Context, r Request) (Result, error) {
	f, err := newFilter(r.ScanPlanningRequest)
	if err != nil || r.Snapshot.ManifestList == "" {
		return Result{}, ErrDeclined
	}
	found, err := p.read(ctx, r, r.Snapshot.ManifestList, fmt.Sprint(r.Snapshot.SnapshotID, " ", r.Owner),
		func(content []byte) (d decodedFile, err error) {
			if err := avrofile.Check(content, r.Files.Limits()); err != nil {
				return d, fmt.Errorf("the manifest list %s is not read: %w", r.Snapshot.ManifestList, err)
			}
			d.list, err = decodeList(content, r.Owner)
			return d, err
		})
	if err != nil {
		return Result{}, err
	} else if found.list.hasDeletes {
		return Result{}, ErrDeclined
	}
	wanted, err := f.candidates(found.list)
	if err != nil {
		return Result{}, ErrDeclined
	}
	result := Result{Manifests: found.list.total, Scanned: len(wanted)}
	if r.MinRowsRequested != nil && *r.MinRowsRequested > 0 && f.isEmpty() {
		wanted = enoughFor(*r.MinRowsRequested, wanted)
	}
	kept, err := p.siftAll(ctx, r, f, wanted)
	if err == nil {
		result.Tasks, err = tasksOf(kept, r.MayWantEmptyFiles)
	}
	return result, err
}

func (p *Planner) read(
	ctx context.Context, r Request, location, version string, decode func([]byte) (decodedFile, error),
) (decodedFile, error) {
	if err := r.Files.Permit(location); err != nil {
		return decodedFile{}, err
	}
	return p.cache.Get(ctx, cache.Key{Scope: r.Scope, Item: location}, version, func() (decodedFile, error) {
		content, err := r.Files.ReadFile(ctx, location)
		if err != nil {
			return decodedFile{}, err
		}
		return decode(content)
	})
}

func enoughFor(rows int64, manifests []candidate) []candidate {
	for i, m := range manifests {
		if m.rows < 0 {
			break
		}
		rows -= m.rows
		if rows <= 0 {
			return manifests[:i+1]
		}
	}
	return manifests
}

func (p *Planner) siftAll(ctx context.Context, r Request, f *filter, wanted []candidate) ([]sifted, error) {
	var (
		kept  = make([]sifted, len(wanted))
		next  atomic.Int64
		known layouts
	)
	group, ctx := errgroup.WithContext(ctx)
	for range min(r.MaxConcurrency, len(wanted)) {
		group.Go(func() error {
			for i := next.Add(1) - 1; i < int64(len(wanted)); i = next.Add(1) - 1 {
				found, err := p.read(ctx, r, wanted[i].path, wanted[i].version, func(content []byte) (d decodedFile, err error) {
					d.manifest, err = decodeManifest(content, wanted[i].listedManifest, &known, r.Files.Limits().File)
					return d, err
				})
				if err != nil {
					return err
				}
				if kept[i], err = f.sift(wanted[i], found.manifest); err != nil {
					return ErrDeclined
				}
			}
			return nil
		})
	}
	return kept, group.Wait()
}

func tasksOf(kept []sifted, mayWantEmpty bool) ([]table.FileScanTask, error) {
	total := 0
	for _, some := range kept {
		total += len(some.files)
	}
	tasks, sequences := make([]table.FileScanTask, total), make([]int64, total)
	n := 0
	for _, some := range kept {
		for _, f := range some.files {
			if f.rows == 0 {
				if mayWantEmpty {
					return nil, ErrDeclined
				}
				continue
			}
			task := &tasks[n]
			task.File, task.Length, task.FirstRowID = f, f.size, f.FirstRowID()
			if some.residuals != nil {
				task.Residual = some.residuals[f.partition]
			}
			sequences[n] = f.sequence
			if f.sequence >= 0 {
				task.DataSequenceNumber = &sequences[n]
			}
			n++
		}
	}
	return tasks[:n], nil
}

// Report is the one that iceberg-go makes only of the scans that it plans itself. projected may be nil.
func (result Result) Report(r Request, projected *iceberg.Schema, took time.Duration) metrics.ScanReport {
	var bytes int64
	for _, task := range result.Tasks {
		bytes += task.Length
	}
	count := func(n int) *metrics.CounterResult { return metrics.NewCounterResult(metrics.UnitCount, int64(n)) }
	report := metrics.ScanReport{
		TableName: strings.Join(r.Identifier, "."), SnapshotID: r.Snapshot.SnapshotID, SchemaID: r.Schema.ID,
		Metadata: iceberg.EnvironmentContext(),
		Metrics: metrics.ScanMetricsResult{
			TotalPlanningDuration: metrics.NewNanosTimerResult(1, took.Nanoseconds()),
			ResultDataFiles:       count(len(result.Tasks)), ResultDeleteFiles: count(0),
			TotalFileSizeInBytes: metrics.NewCounterResult(metrics.UnitBytes, bytes),
			TotalDataManifests:   count(result.Manifests), ScannedDataManifests: count(result.Scanned),
			SkippedDataManifests: count(result.Manifests - result.Scanned),
		},
	}
	if withoutValues, err := iceberg.SanitizeExpression(r.RowFilter); err == nil {
		report.Filter, _ = json.Marshal(withoutValues) // one that has no JSON form is left out
	}
	if projected != nil {
		for _, id := range slices.Compact(slices.Sorted(slices.Values(projected.FieldIDs()))) {
			name, _ := projected.FindColumnName(id)
			report.ProjectedFieldIDs, report.ProjectedFieldNames = append(report.ProjectedFieldIDs, id),
				append(report.ProjectedFieldNames, name)
		}
	}
	return report
}
