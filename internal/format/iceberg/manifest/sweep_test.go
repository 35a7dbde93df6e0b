package manifest_test

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/iceberg/manifest"
)

func removing(files ...iceberg.DataFile) manifest.Change { return manifest.Change{Removed: files} }

func TestPuffinFileStaysUntilItsLastVectorGoes(t *testing.T) {
	r := newRig(t, 3, "", iceberg.StringType{})
	a, b, puffin := r.data(nil), r.data(nil), r.newPath()
	first := r.commit(adding(a, b, r.deleteOf(a, puffin, 4), r.deleteOf(b, puffin, 11)))
	second := r.commit(removing(a))
	require.NoError(t, r.expire(first.SnapshotID))
	require.Equal(t, []string{b.FilePath(), puffin}, r.stored("data"))
	r.commit(removing(b))
	require.NoError(t, r.expire(second.SnapshotID))
	require.Empty(t, r.stored("data"))
}

func TestFileThatARetainedSnapshotAddedAgainStays(t *testing.T) {
	r := newRig(t, 2, "", iceberg.StringType{})
	f := r.data(nil)
	first := r.commit(adding(f))
	r.commit(removing(f))
	again := r.builder(iceberg.EntryContentData, iceberg.ParquetFile, strings.Replace(f.FilePath(), "mem:", "mema:", 1), 0, nil, 10).Build()
	r.commit(adding(again))
	r.commit(removing(again))
	require.NoError(t, r.expire(first.SnapshotID))
	require.Equal(t, []string{f.FilePath()}, r.stored("data"))
}

func TestNothingIsSweptUnlessItIsProvenFree(t *testing.T) {
	for name, doubt := range map[string]func(*rig){
		"a retained manifest is cut off": func(r *rig) { r.cutAfterHeader(r.list()[0].FilePath()) },
		"a retained list is cut off":     func(r *rig) { r.cutAfterHeader(r.meta.CurrentSnapshot().ManifestList) },
		"a retained manifest is missing": func(r *rig) { require.NoError(r, r.store.Remove(r.Context(), r.list()[0].FilePath())) },
		"collection is off": func(r *rig) {
			r.update(table.NewSetPropertiesUpdate(iceberg.Properties{table.GCEnabledKey: "false"}))
		},
	} {
		r := newRig(t, 2, "", iceberg.StringType{})
		f := r.data(nil)
		first := r.commit(adding(f, r.data(nil)))
		r.commit(removing(f))
		doubt(r)
		before := r.stored("")
		require.Equal(t, name == "collection is off", r.expire(first.SnapshotID) == nil, name)
		require.Equal(t, before, r.stored(""), name)
	}
}

func TestSweepOfUpsertsReadsNoManifestOfData(t *testing.T) {
	r := newRig(t, 3, "", iceberg.StringType{})
	r.commit(adding(r.data(nil)))
	data := r.list()[0].FilePath()
	var expired []int64
	for range 10 {
		task := r.tasks()[0]
		expired = append(expired, r.meta.CurrentSnapshot().SnapshotID)
		r.commit(manifest.Change{Added: adding(r.deleteOf(task.File, r.newPath(), 4)).Added, Removed: task.DeletionVectorFiles})
	}
	var reads atomic.Int64
	r.store = r.store.Edited(func(key string, f fileio.File) (fileio.File, error) {
		if strings.HasSuffix(data, key) {
			reads.Add(1)
		}
		return f, nil
	})
	require.NoError(t, r.expire(expired...))
	require.Zero(t, reads.Load())
	require.Len(t, r.stored("data"), 2)
	require.Len(t, r.tasks(), 1)
	require.Positive(t, reads.Load(), "a plan's read is counted")
}
