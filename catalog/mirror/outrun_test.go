package mirror_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/mirror"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func (r *rig) numberUpTo(last int) {
	for n := 1; n <= last; n++ {
		require.NoError(r, number(r.ctx, r.source, refunds, n))
	}
}

// pass leaves out the rig's check that the source keeps all its files.
func (r *rig) pass(m *mirror.Mirror) {
	status, err := m.Sync(r.ctx)
	require.NoError(r, err)
	require.NoError(r, byName(status.Targets[0])["sales.refunds"].Err)
}

func TestEntryThatLagsPastItsFileStillLoads(t *testing.T) {
	eachKind(t, func(r *rig) {
		first := testkit.NewTable(r, r.source, refunds, table.MetadataPreviousVersionsMaxKey, "2").MetadataLocation()
		m := r.mirror()
		r.pass(m)
		r.numberUpTo(6)
		require.NoFileExists(r, first)
		reader := testkit.Open(r, r.targetBlock)
		want := map[bool]int{false: 5, true: 0}[r.kind == "hadoop"] // whose copy is whole, however old
		require.Equal(r, want, numberOf(r.ctx, reader, refunds))
		require.ErrorIs(r, number(r.ctx, reader, refunds, 99), catalog.ErrReadOnly)
		r.pass(m)
		require.Equal(r, 6, numberOf(r.ctx, reader, refunds))
	}, "other-rest") // which reads the file for itself
}

func TestLaggingEntryShowsNoStateThatTheSourceNeverHad(t *testing.T) {
	for _, source := range []block{testkit.SQLite(t), testkit.Hadoop(t)} {
		r := &rig{T: t, ctx: t.Context(), source: testkit.Open(t, source), targetBlock: testkit.SQLite(t)}
		r.target = testkit.Open(t, r.targetBlock)
		testkit.NewTable(r, r.source, refunds, table.MetadataPreviousVersionsMaxKey, "2")
		r.pass(r.mirror())
		r.numberUpTo(6)
		now := testkit.Load(r, r.source, refunds)
		text, err := os.ReadFile(now.MetadataLocation())
		require.NoError(t, err)
		const id = "0b9d6c52-3f7a-4e18-a5d3-8c2e9f4b7a61"
		for name, content := range map[string]string{
			"00007-": strings.Replace(string(text), `"n":"6"`, `"n":"77"`, 1),                   // of a commit that was refused
			"00008-": string(text[:len(text)/2]),                                                // being written
			"00009-": strings.Replace(string(text), now.Metadata().TableUUID().String(), id, 1), // of a dropped table
		} {
			require.NotEqual(t, string(text), content)
			location := filepath.Join(filepath.Dir(now.MetadataLocation()), name+id+".metadata.json")
			require.NoError(t, os.WriteFile(location, []byte(content), 0o600))
		}
		require.Equal(t, 5, numberOf(r.ctx, testkit.Open(t, r.targetBlock), refunds))
	}
}

func TestTableOfNoMirrorWhoseFileIsGoneIsAnError(t *testing.T) {
	r := newRig(t, testkit.SQLite(t))
	first := testkit.NewTable(r, r.source, refunds, table.MetadataPreviousVersionsMaxKey, "2").MetadataLocation()
	require.NoError(t, r.target.CreateNamespace(r.ctx, sales, nil))
	require.NoError(t, second(r.target.RegisterTable(r.ctx, refunds, first)))
	r.numberUpTo(6)
	require.ErrorIs(t, second(testkit.Open(t, r.targetBlock).LoadTable(r.ctx, refunds)), os.ErrNotExist)
}

func TestTableThatSoonDeletesItsFilesIsLookedAtAgainBeforeThePass(t *testing.T) {
	r := newRig(t, testkit.SQLite(t))
	testkit.NewTable(r, r.source, refunds, table.MetadataPreviousVersionsMaxKey, "2")
	r.numberUpTo(3)
	source := &hooked{Catalog: r.source}
	looked := make(chan struct{})
	source.afterLoad(func() { source.afterLoad(func() { close(looked) }) })
	run(t, newMirror(t, source, r.target, noPolling, mirror.WithTables(".*refunds")))
	eventually(t, "a second look", func() bool {
		select {
		case <-looked:
			return true
		default:
			return false
		}
	})
}
