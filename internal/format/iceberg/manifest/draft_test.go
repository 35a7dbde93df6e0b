package manifest_test

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/internal/format/iceberg/manifest"
	"github.com/lakedial/lakedial/internal/wire/avrofile"
)

func TestPartitionOfEachTypeIsStoredWithItsBounds(t *testing.T) {
	decimal := func(n int64) any { return iceberg.DecimalLiteral{Val: decimal128.FromI64(n), Scale: 2} }
	id, long := uuid.MustParse("f79c3e09-677c-4bbd-a479-3f349cb785e7"), func(b byte) []byte { return []byte{b, 0, 0, 0, 0, 0, 0, 0} }
	for _, c := range []struct {
		of           iceberg.Type
		low, high    any
		lower, upper []byte
	}{
		{iceberg.BooleanType{}, false, true, []byte{0}, []byte{1}},
		{iceberg.Int32Type{}, int32(-1), int32(256), []byte{255, 255, 255, 255}, []byte{0, 1, 0, 0}},
		{iceberg.Int64Type{}, int64(1), int64(2), long(1), long(2)},
		{iceberg.Float32Type{}, float32(math.Copysign(0, -1)), float32(0), []byte{0, 0, 0, 128}, []byte{0, 0, 0, 0}},
		{iceberg.Float64Type{}, 0.0, 2.0, long(0), []byte{0, 0, 0, 0, 0, 0, 0, 64}},
		{iceberg.DecimalTypeOf(9, 2), decimal(-129), decimal(128), []byte{255, 127}, []byte{0, 128}},
		{iceberg.DecimalTypeOf(38, 2), decimal(-1), decimal(0), []byte{255}, []byte{0}},
		{iceberg.DateType{}, iceberg.Date(1), iceberg.Date(2), []byte{1, 0, 0, 0}, []byte{2, 0, 0, 0}},
		{iceberg.TimeType{}, iceberg.Time(1), iceberg.Time(2), long(1), long(2)},
		{iceberg.TimestampType{}, iceberg.Timestamp(1), iceberg.Timestamp(2), long(1), long(2)},
		{iceberg.TimestampTzType{}, iceberg.Timestamp(1), iceberg.Timestamp(2), long(1), long(2)},
		{iceberg.TimestampTzNsType{}, iceberg.TimestampNano(1), iceberg.TimestampNano(2), long(1), long(2)},
		{iceberg.StringType{}, "", "a", []byte{}, []byte("a")},
		{iceberg.BinaryType{}, []byte{}, []byte{200}, []byte{}, []byte{200}},
		{iceberg.FixedTypeOf(2), []byte{1, 2}, []byte{200, 0}, []byte{1, 2}, []byte{200, 0}},
		{iceberg.UUIDType{}, uuid.Nil, id, uuid.Nil[:], id[:]},
	} {
		t.Run(c.of.String(), func(t *testing.T) {
			r := newRig(t, 3, "v", c.of)
			r.commit(adding(r.data(c.high), r.data(nil), r.data(c.low), r.data(c.low)))
			r.commit(manifest.Change{Removed: []iceberg.DataFile{r.tasks()[3].File}}) // so that the others are read and written again
			for i, want := range []any{c.high, nil, c.low} {
				require.Equal(t, want, r.tasks()[i].File.Partition()[1000])
			}
			require.Len(t, r.entries(r.list()[0]), 4)
			summary := r.list()[0].Partitions()[0]
			require.True(t, summary.ContainsNull)
			require.Equal(t, []string{string(c.lower), string(c.upper)},
				[]string{string(*summary.LowerBound), string(*summary.UpperBound)})
		})
	}
}

func TestPartitionNamesAreEscaped(t *testing.T) {
	for name, want := range map[string]string{"ship-mode": "ship_x2Dmode", "2nd_leg": "_2nd_leg",
		"größe": "gr_xF6_xDFe", "a😀": "a_xD83D_xDE00"} {
		r := newRig(t, 2, name, iceberg.StringType{})
		r.commit(adding(r.data("x")))
		require.Contains(t, string(avrofile.Header(r.read(r.list()[0].FilePath()))["avro.schema"]), `"name":"`+want+`"`)
		require.Equal(t, "x", r.entries(r.list()[0])[0].DataFile().Partition()[1000])
	}
}

func TestPartitionOutlivesEverySchemaThatHadItsSource(t *testing.T) {
	r := newRig(t, 2, "v", iceberg.DateType{})
	r.commit(adding(r.data(iceberg.Date(5)), r.data(nil), r.data(iceberg.Date(9))))
	none := iceberg.NewPartitionSpecID(1)
	r.update(table.NewAddPartitionSpecUpdate(&none, false), table.NewSetDefaultSpecUpdate(-1),
		table.NewAddSchemaUpdate(iceberg.NewSchema(1, column(2, "w", iceberg.StringType{}))), table.NewSetCurrentSchemaUpdate(-1))
	r.meta = onlyCurrentSchema{r.meta}
	s, err := manifest.NewDraft(nil).Build(t.Context(), r.table(), r.meta.CurrentSnapshot(),
		manifest.Change{Removed: []iceberg.DataFile{r.tasks()[2].File}})
	require.NoError(t, err)
	r.meta = r.meta.(onlyCurrentSchema).Metadata
	r.update(manifest.Updates(r.meta, table.MainBranch, s)...)
	require.Len(t, r.tasks(), 2)
	require.Equal(t, iceberg.Date(5), r.tasks()[0].File.Partition()[1000])
}

type onlyCurrentSchema struct{ table.Metadata }

func (m onlyCurrentSchema) Schemas() []*iceberg.Schema { return []*iceberg.Schema{m.CurrentSchema()} }

func TestOnlyManifestsThatLoseAFileAreRewritten(t *testing.T) {
	r := newRig(t, 2, "v", iceberg.StringType{})
	for range 3 {
		r.commit(adding(r.data("a"), r.data("b")))
	}
	before := r.list()
	s := r.commit(manifest.Change{Removed: []iceberg.DataFile{r.tasks()[2].File},
		Properties: iceberg.Properties{"by": "me", "total-records": "1"}})
	after := r.list()
	require.Equal(t, []iceberg.ManifestFile{before[0], before[2]}, []iceberg.ManifestFile{after[0], after[2]})
	require.NotEqual(t, before[1].FilePath(), after[1].FilePath())
	require.Equal(t, []string{"delete", "me", "50"},
		[]string{string(s.Summary.Operation), s.Summary.Properties["by"], s.Summary.Properties["total-records"]})
}

func TestSharedDeleteFileGoesWithTheLastDataThatItCouldApplyTo(t *testing.T) {
	r := newRig(t, 2, "", iceberg.StringType{})
	first, second := r.data(nil), r.data(nil)
	r.commit(adding(first, second))
	r.commit(adding(r.builder(iceberg.EntryContentPosDeletes, iceberg.ParquetFile, r.newPath(), 0, nil, 2).Build(),
		r.builder(iceberg.EntryContentEqDeletes, iceberg.ParquetFile, r.newPath(), 0, nil, 5).EqualityFieldIDs([]int{1}).Build()))
	r.commit(adding(r.data(nil)))
	s := r.commit(manifest.Change{Removed: []iceberg.DataFile{first}})
	require.Equal(t, []string{"2", "5"},
		[]string{s.Summary.Properties["total-delete-files"], s.Summary.Properties["total-equality-deletes"]})
	require.Len(t, slices.Concat(r.tasks()[1].DeleteFiles, r.tasks()[1].EqualityDeleteFiles), 2)
	s = r.commit(manifest.Change{Removed: []iceberg.DataFile{second}})
	require.Equal(t, []string{"0", "1"},
		[]string{s.Summary.Properties["total-delete-files"], s.Summary.Properties["removed-equality-delete-files"]})
}

func TestChangeThatTheTableCannotHoldIsRefused(t *testing.T) {
	v1, v2, v3 := newRig(t, 1, "v", iceberg.Int32Type{}), newRig(t, 2, "v", iceberg.Int32Type{}), newRig(t, 3, "v", iceberg.Int32Type{})
	f := v3.data(int32(1))
	positions, vector := v2.deleteOf(f, "", 0), v3.deleteOf(f, "puffin", 4)
	v3.commit(adding(f, vector))
	for want, err := range map[string]error{
		"does not have it":         v3.try(manifest.Change{Removed: []iceberg.DataFile{v3.deleteOf(f, "puffin", 11)}}),
		"cannot be removed":        v2.try(manifest.Change{Removed: []iceberg.DataFile{f}}),
		"two deletion vectors":     v3.try(adding(v3.deleteOf(f, "another", 4))),
		"no delete files":          v1.try(adding(positions)),
		"the table has format 2":   v2.try(adding(vector)),
		"the table has format 3":   v3.try(adding(positions)),
		"added twice":              v2.try(adding(f, f)),
		"is nil":                   v2.try(adding(nil)),
		"an append can neither":    v3.try(manifest.Change{Operation: table.OpAppend, RemoveAll: true}),
		"string of x is not":       v2.try(adding(v2.data("x"))),
		"int64 of 4294967296 is n": v2.try(adding(v2.data(int64(1) << 32))),
	} {
		require.ErrorIs(t, err, iceberg.ErrInvalidArgument, want)
		require.ErrorContains(t, err, want)
	}
}

func TestNothingIsBuiltOnDamage(t *testing.T) {
	r := newRig(t, 2, "", iceberg.StringType{})
	s := r.commit(adding(r.data(nil), r.data(nil)))
	removal, damaged := manifest.Change{Removed: []iceberg.DataFile{r.tasks()[0].File}}, r.list()[0].FilePath()
	r.cutAfterHeader(damaged)
	for _, c := range []manifest.Change{removal, {RemoveAll: true}} {
		require.ErrorIs(t, r.try(c), table.ErrInvalidMetadata)
		require.ErrorContains(t, r.try(c), damaged)
	}
	r.cutAfterHeader(s.ManifestList)
	require.ErrorContains(t, r.try(adding(r.data(nil))), s.ManifestList)
}

// replaceList has iceberg-go write the current snapshot's list again.
func (r *rig) replaceList(manifests ...iceberg.ManifestFile) {
	var content bytes.Buffer
	s := r.meta.CurrentSnapshot()
	require.NoError(r, iceberg.WriteManifestList(r.meta.Version(), &content, s.SnapshotID, nil, &s.SequenceNumber, 0, manifests))
	require.NoError(r, r.store.WriteFile(r.Context(), s.ManifestList, content.Bytes()))
	r.recent = nil
}

func TestListWithNoCountsIsCompletedForANewerFormat(t *testing.T) {
	r := newRig(t, 1, "", iceberg.StringType{})
	s := r.commit(adding(r.data(nil), r.data(nil)))
	m := r.list()[0]
	r.replaceList(iceberg.NewManifestFile(1, m.FilePath(), m.Length(), 0, s.SnapshotID).
		AddedFiles(-1).ExistingFiles(-1).DeletedFiles(-1).AddedRows(-1).ExistingRows(-1).DeletedRows(-1).Build())
	r.update(table.NewUpgradeFormatVersionUpdate(2), table.NewUpgradeFormatVersionUpdate(3))
	s = r.commit(adding(r.data(nil)))
	require.Equal(t, []any{"30", int64(30), int64(20)},
		[]any{s.Summary.Properties["total-records"], *s.AddedRows, *r.tasks()[2].FirstRowID})
}

func TestInheritedSummaryThatHidesTheEmptyStringIsMended(t *testing.T) {
	r := newRig(t, 2, "v", iceberg.StringType{})
	s := r.commit(adding(r.data(""), r.data("a")))
	m := r.list()[0]
	r.replaceList(iceberg.NewManifestFile(2, m.FilePath(), m.Length(), 0, s.SnapshotID).AddedFiles(2).AddedRows(20).
		Partitions([]iceberg.FieldSummary{{UpperBound: new([]byte("a"))}}).Build())
	r.commit(adding(r.data("b")))
	require.NotNil(t, r.list()[1].Partitions()[0].LowerBound)
}

func TestLargeAdditionIsSplitAtTheTargetSize(t *testing.T) {
	r := newRig(t, 2, "v", iceberg.StringType{}, table.ManifestTargetSizeBytesKey, "50000")
	var added []iceberg.DataFile
	for range 5000 {
		added = append(added, r.data(uuid.NewString()))
	}
	r.commit(adding(added...))
	require.Greater(t, len(r.list()), 1)
	require.Len(t, r.tasks(), len(added))
}

func TestStreamOfUpsertsKeepsFewManifests(t *testing.T) {
	r := newRig(t, 3, "", iceberg.StringType{})
	last, most := r.data(nil), 0
	r.commit(adding(last))
	for range 300 {
		next := r.data(nil)
		r.commit(adding(next, r.deleteOf(last, r.newPath(), 4)))
		last, most = next, max(most, len(r.list()))
	}
	require.LessOrEqual(t, most, 2*(16+16+1), "two contents, in tiers of 16")
	require.Len(t, r.tasks(), 301)
}

func TestUpdatesKeepTheBranchsRetention(t *testing.T) {
	r := newRig(t, 2, "", iceberg.StringType{})
	r.update(table.NewSetSnapshotRefUpdate(table.MainBranch, r.commit(adding()).SnapshotID, table.BranchRef, 0, 5000, 7))
	s := r.commit(adding())
	for _, ref := range r.meta.Refs() {
		require.Equal(t, []int64{s.SnapshotID, 5000, 7}, []int64{ref.SnapshotID, *ref.MaxSnapshotAgeMs, int64(*ref.MinSnapshotsToKeep)})
	}
}
