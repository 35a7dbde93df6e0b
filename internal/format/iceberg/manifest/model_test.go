package manifest_test

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/internal/format/iceberg/manifest"
	"github.com/lakedial/lakedial/internal/format/predicate"
)

var seeds = flag.Uint64("seeds", 12, "how many histories to hold to the model")

// known is a file of the model.
type known struct {
	iceberg.DataFile
	snapshot, sequence int64
	rowID              *int64 // once it has been seen
}

func nameOf(f iceberg.DataFile) string {
	if offset := f.ContentOffset(); offset != nil {
		return fmt.Sprint(f.FilePath(), "@", *offset)
	}
	return f.FilePath()
}

func isData(f iceberg.DataFile) bool { return f.ContentType() == iceberg.EntryContentData }

// files is a snapshot of the model, by nameOf.
type files map[string]known

func (s files) names() []string { return slices.Sorted(maps.Keys(s)) }

// history makes random snapshots, and keeps what each should have.
type history struct {
	*rig
	*rand.Rand
	snapshots map[int64]files
}

// The columns' ids are also their partition fields', less 999.
const (
	text = 1 + iota
	integer
	floating
)

func TestSnapshotsAreThoseOfTheModel(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			schema := iceberg.NewSchema(0, column(text, "s", iceberg.StringType{}), column(integer, "n", iceberg.Int32Type{}),
				column(floating, "f", iceberg.Float32Type{}))
			r := rigOf(t, 1+int(seed%3), schema, specOf(0, 3),
				table.ManifestMinMergeCountKey, "3", table.ManifestTargetSizeBytesKey, []string{"100000", "9000"}[seed%2])
			h := &history{r, rand.New(rand.NewPCG(seed, 17)), map[int64]files{}}
			h.change()
			for range 60 {
				steps := []func(){h.evolve, h.rollBack, h.sweep}
				if n := h.IntN(12); n < len(steps) {
					steps[n]()
				} else {
					h.change()
				}
			}
			h.sweep()
		})
	}
}

func specOf(id, width int) iceberg.PartitionSpec {
	var fields []iceberg.PartitionField
	for i, name := range []string{"ship-mode", "2nd_leg", "größe"}[:width] {
		fields = append(fields,
			iceberg.PartitionField{SourceIDs: []int{1 + i}, FieldID: 1000 + i, Name: name, Transform: iceberg.IdentityTransform{}})
	}
	return iceberg.NewPartitionSpecID(id, fields...)
}

func (h *history) head() files {
	if s := h.meta.CurrentSnapshot(); s != nil {
		return h.snapshots[s.SnapshotID]
	}
	return files{}
}

// evolve upgrades the format, or takes a field from the spec, or widens the columns and drops those that the spec has lost.
func (h *history) evolve() {
	spec := h.meta.PartitionSpec()
	switch n := h.IntN(3); {
	case n == 0 && h.meta.Version() < 3:
		h.update(table.NewUpgradeFormatVersionUpdate(h.meta.Version() + 1))
	case n == 1 && spec.NumFields() > 0:
		next := specOf(spec.ID()+1, spec.NumFields()-1)
		h.update(table.NewAddPartitionSpecUpdate(&next, false), table.NewSetDefaultSpecUpdate(-1))
	default:
		columns := []iceberg.NestedField{column(text, "s", iceberg.StringType{}), column(integer, "n", iceberg.Int64Type{}),
			column(floating, "f", iceberg.Float64Type{})}[:max(spec.NumFields(), 1)]
		h.update(table.NewAddSchemaUpdate(iceberg.NewSchema(len(h.meta.Schemas()), columns...)), table.NewSetCurrentSchemaUpdate(-1))
	}
}

func pick[T any](h *history, choices ...T) T { return choices[h.IntN(len(choices))] }

func (h *history) rollBack() {
	h.update(table.NewSetSnapshotRefUpdate(table.MainBranch, pick(h, h.meta.Snapshots()...).SnapshotID, table.BranchRef, 0, 0, 0))
}

func (h *history) newData() iceberg.DataFile {
	spec, partition := pick(h, h.meta.PartitionSpecs()...), map[int]any{}
	values := []any{pick[any](h, nil, "", "null", "a", "é"), pick[any](h, nil, int32(-7), int32(0), int32(300)),
		pick[any](h, nil, float32(math.NaN()), float32(-1.5), float32(2))}
	for i, f := range spec.Fields() {
		partition[f.FieldID] = values[i]
	}
	return h.builder(iceberg.EntryContentData, iceberg.ParquetFile, h.newPath(), spec.ID(), partition, 1+h.Int64N(50)).
		ValueCounts(map[int]int64{text: 5, integer: 6}).LowerBoundValues(map[int][]byte{text: {}}).SplitOffsets([]int64{4, 90}).Build()
}

func (h *history) newChange() (c manifest.Change) {
	var added []iceberg.DataFile
	for range h.IntN(5) {
		added = append(added, h.newData())
	}
	c.RemoveAll = h.IntN(30) == 0
	puffin, removes := "", h.IntN(2) == 0 && !c.RemoveAll
	tasks := h.tasks()
	slices.SortFunc(tasks, func(a, b table.FileScanTask) int { return h.order(a.File) - h.order(b.File) })
	for i, task := range tasks {
		switch n := h.IntN(10); {
		case !removes:
		case n == 0:
			c.Removed = append(c.Removed, pick(h, task.File, h.head()[nameOf(task.File)].DataFile))
		case n < 3 && h.meta.Version() > 1:
			if puffin == "" && h.meta.Version() == 3 {
				puffin = h.newPath()
			}
			c.Removed = slices.Concat(c.Removed, task.DeleteFiles, task.DeletionVectorFiles)
			added = append(added, h.deleteOf(task.File, puffin, int64(4+7*i)))
		}
	}
	c.Added = []manifest.Addition{{Files: added}}
	return c
}

func (h *history) order(f iceberg.DataFile) int {
	n, err := strconv.Atoi(f.FilePath()[len(h.meta.Location()+"/data/"):])
	require.NoError(h, err)
	return n
}

func (h *history) change() {
	c, draft := h.newChange(), manifest.NewDraft(pick(h, h.recent, nil))
	if h.IntN(4) == 0 { // a rival's append gets in first
		_, err := draft.Build(h.Context(), h.table(), h.meta.CurrentSnapshot(), c)
		require.NoError(h, err)
		h.apply(manifest.NewDraft(nil), adding(h.newData()))
	}
	h.apply(draft, c)
}

func (h *history) apply(draft *manifest.Draft, c manifest.Change) {
	before, nextRowID := h.head(), h.meta.NextRowID()
	s, now := h.land(draft, c), files{}
	if !c.RemoveAll {
		now = maps.Clone(before)
	}
	for _, f := range c.Removed {
		delete(now, nameOf(f))
	}
	maps.DeleteFunc(now, func(_ string, f known) bool { return !isData(f) && now[*f.ReferencedDataFile()].DataFile == nil })
	for _, f := range c.Added[0].Files {
		now[nameOf(f)] = known{DataFile: f, snapshot: s.SnapshotID, sequence: s.SequenceNumber}
	}
	h.snapshots[s.SnapshotID] = now
	h.checkPlan(now, nextRowID)
	h.checkManifests(s, before, now)
	h.checkSummary(s, before, now)
}

// plain is the same for a partition before and after its types are widened.
func plain(f iceberg.DataFile) string {
	text := fmt.Sprint(f.SpecID())
	for id := 1000; id < 1003; id++ {
		text += fmt.Sprintf(" %t:%v", f.Partition()[id] == nil, f.Partition()[id])
	}
	return text
}

func (h *history) checkPlan(want files, firstNewRowID int64) {
	found, rowIDs := []string{}, map[int64]bool{}
	for _, task := range h.tasks() {
		f := want[nameOf(task.File)]
		require.NotNil(h, f.DataFile, task.File.FilePath())
		require.Equal(h, []any{plain(f), f.sequence, f.Count(), f.ValueCounts(), f.LowerBoundValues(), f.SplitOffsets()},
			[]any{plain(task.File), *task.DataSequenceNumber, task.File.Count(), task.File.ValueCounts(), task.File.LowerBoundValues(),
				task.File.SplitOffsets()})
		found = append(found, nameOf(f))
		for _, d := range slices.Concat(task.DeleteFiles, task.DeletionVectorFiles) {
			require.Equal(h, f.FilePath(), *d.ReferencedDataFile())
			found = append(found, nameOf(d))
		}
		if h.meta.Version() < 3 {
			continue
		}
		if f.rowID == nil {
			require.GreaterOrEqual(h, *task.FirstRowID, firstNewRowID)
			f.rowID = task.FirstRowID
			want[nameOf(f)] = f
		}
		require.Equal(h, *f.rowID, *task.FirstRowID)
		require.LessOrEqual(h, *f.rowID+f.Count(), h.meta.NextRowID())
		for i := range f.Count() {
			if rowIDs[*f.rowID+i] {
				h.Fatal("two rows have the id", *f.rowID+i)
			}
			rowIDs[*f.rowID+i] = true
		}
	}
	require.ElementsMatch(h, want.names(), found)
}

// checkManifests reads those that the snapshot wrote.
func (h *history) checkManifests(s *table.Snapshot, before, now files) {
	deleted := files{}
	for _, m := range h.list() {
		if m.SnapshotID() != s.SnapshotID {
			require.Positive(h, m.AddedDataFiles()+m.ExistingDataFiles())
			continue
		}
		var count, rows [3]int64
		oldest, entries := s.SequenceNumber, h.entries(m)
		for _, e := range entries {
			name := nameOf(e.DataFile())
			want := now[name]
			if e.Status() == iceberg.EntryStatusDELETED {
				want = before[name]
				want.snapshot, deleted[name] = s.SnapshotID, want
			} else {
				oldest = min(oldest, want.sequence)
			}
			require.Equal(h, want.snapshot, e.SnapshotID())
			require.Equal(h, before[name].DataFile == nil, e.Status() == iceberg.EntryStatusADDED)
			require.Equal(h, plain(want), plain(e.DataFile()))
			if h.meta.Version() > 1 {
				require.Equal(h, []int64{want.sequence, want.sequence}, []int64{e.SequenceNum(), *e.FileSequenceNum()})
			}
			if want.rowID != nil && e.Status() != iceberg.EntryStatusDELETED {
				require.Equal(h, want.rowID, e.DataFile().FirstRowID())
			}
			count[e.Status()]++
			rows[e.Status()] += want.Count()
		}
		require.Equal(h, count, [3]int64{int64(m.ExistingDataFiles()), int64(m.AddedDataFiles()), int64(m.DeletedDataFiles())})
		require.Equal(h, rows, [3]int64{m.ExistingRows(), m.AddedRows(), m.DeletedRows()})
		require.Equal(h, []int64{s.SequenceNumber, oldest}, []int64{m.SequenceNum(), m.MinSequenceNum()})
		h.checkPartitions(m, entries)
	}
	require.Equal(h, without(before, now).names(), deleted.names())
}

func without(all, some files) files {
	rest := maps.Clone(all)
	maps.DeleteFunc(rest, func(name string, _ known) bool { return some[name].DataFile != nil })
	return rest
}

func (h *history) checkPartitions(m iceberg.ManifestFile, entries []iceberg.ManifestEntry) {
	// Each field's values in their order, and how its bounds are printed.
	orders := [][]string{{"", "a", "null", "é"}, {"-7", "0", "300"}, {"-1.5", "2"}}
	printed := func(field int, bound []byte) string {
		v, ok := predicate.Decode([]iceberg.Type{iceberg.StringType{}, iceberg.Int64Type{}, iceberg.Float64Type{}}[field], bound)
		require.True(h, ok)
		return []string{string(v.Bytes), fmt.Sprint(v.Int), fmt.Sprint(v.Float)}[field]
	}
	require.Len(h, m.Partitions(), h.meta.PartitionSpecByID(int(m.PartitionSpecID())).NumFields())
	for i, summary := range m.Partitions() {
		has := map[string]bool{}
		for _, e := range entries {
			has[fmt.Sprint(e.DataFile().Partition()[1000+i])] = true
		}
		require.Equal(h, []bool{has["<nil>"], has["NaN"]}, []bool{summary.ContainsNull, *summary.ContainsNaN})
		values := slices.DeleteFunc(orders[i], func(v string) bool { return !has[v] })
		require.Equal(h, []bool{len(values) > 0, len(values) > 0}, []bool{summary.LowerBound != nil, summary.UpperBound != nil})
		if len(values) > 0 {
			require.Equal(h, []string{values[0], values[len(values)-1]},
				[]string{printed(i, *summary.LowerBound), printed(i, *summary.UpperBound)})
		}
	}
}

func sums(of files) map[string]int64 {
	sum := map[string]int64{}
	for _, f := range of {
		kinds, rows, size := []string{"data-files"}, "records", f.FileSizeBytes()
		if f.ContentOffset() != nil {
			kinds, rows, size = []string{"delete-files", "dvs"}, "position-deletes", *f.ContentSizeInBytes()
		} else if !isData(f) {
			kinds, rows = []string{"delete-files", "position-delete-files"}, "position-deletes"
		}
		for _, kind := range kinds {
			sum[kind]++
		}
		sum[rows] += f.Count()
		sum["files-size"] += size
	}
	return sum
}

func (h *history) checkSummary(s *table.Snapshot, before, now files) {
	want, partitions := iceberg.Properties{}, map[string]bool{}
	maps.Copy(want, iceberg.EnvironmentContext())
	for name, n := range sums(without(now, before)) {
		want["added-"+name] = fmt.Sprint(n)
	}
	for name, n := range sums(without(before, now)) {
		if name == "data-files" || name == "records" {
			want["deleted-"+name] = fmt.Sprint(n)
		} else {
			want["removed-"+name] = fmt.Sprint(n)
		}
	}
	for _, name := range []string{"data-files", "records", "delete-files", "files-size", "position-deletes", "equality-deletes"} {
		want["total-"+name] = fmt.Sprint(sums(now)[name])
	}
	for _, changed := range []files{without(now, before), without(before, now)} {
		for _, f := range changed {
			partitions[plain(f)] = true
		}
	}
	want["changed-partition-count"] = fmt.Sprint(len(partitions))
	require.Equal(h, want, s.Summary.Properties)
}

// sweep expires any snapshots but the current one. Exactly the files of the others must be left.
func (h *history) sweep() {
	var expired []int64
	for _, s := range h.meta.Snapshots() {
		if s.SnapshotID != h.meta.CurrentSnapshot().SnapshotID && h.IntN(3) > 0 {
			expired = append(expired, s.SnapshotID)
		}
	}
	require.NoError(h, h.expire(expired...))
	reached := []string{}
	for _, s := range h.meta.Snapshots() {
		for _, f := range h.snapshots[s.SnapshotID] {
			reached = append(reached, f.FilePath())
		}
		list, err := s.Manifests(h.store.FS(h.Context()))
		require.NoError(h, err)
		reached = append(reached, s.ManifestList)
		for _, m := range list {
			reached = append(reached, m.FilePath())
		}
	}
	slices.Sort(reached)
	require.Equal(h, slices.Compact(reached), h.stored(""))
}
