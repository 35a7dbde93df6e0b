package integration

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func (keys hdfsKeys) address() string { return strings.TrimPrefix(keys["fs.defaultFS"], "hdfs://") }

func (keys hdfsKeys) behindProxy(t *testing.T) (hdfsKeys, *testkit.Proxy) {
	proxy := testkit.NewProxy(t, keys.address())
	return testkit.With(keys, "fs.defaultFS", "hdfs://"+proxy.Address), proxy
}

func (keys hdfsKeys) checkRivalWriters(t *testing.T) {
	store, dir := testkit.Storage(t, keys), keys.folder()
	const rounds, size = 5, 100 << 10
	for round := range rounds {
		name := fmt.Sprint(dir, "/", round)
		var group sync.WaitGroup
		var winners, winner atomic.Int64
		for rival := range 8 {
			group.Go(func() {
				if err := store.WriteNew(t.Context(), name, bytes.Repeat([]byte{byte(rival)}, size)); err != nil {
					assert.ErrorIs(t, err, fs.ErrExist)
					return
				}
				winners.Add(1)
				winner.Store(int64(rival))
			})
		}
		var firstSeen []byte
		assert.Eventually(t, func() bool {
			var err error
			firstSeen, err = store.ReadFile(t.Context(), name)
			return err == nil
		}, time.Minute, time.Millisecond)
		group.Wait()
		require.EqualValues(t, 1, winners.Load())
		require.True(t, bytes.Equal(bytes.Repeat([]byte{byte(winner.Load())}, size), firstSeen))
	}
	require.Len(t, testkit.All(t, store.Walk(t.Context(), dir)), rounds, "the losers leave nothing")
}

func (keys hdfsKeys) checkReplacedFileIsReadWhole(t *testing.T) {
	store, name := testkit.Storage(t, keys), keys.folder()+"/hint"
	contents := []string{"9", strings.Repeat("10", 1000)}
	require.NoError(t, store.WriteFile(t.Context(), name, []byte(contents[0])))
	var done atomic.Bool
	var group sync.WaitGroup
	defer group.Wait()
	group.Go(func() {
		defer done.Store(true)
		for i := range 40 {
			assert.NoError(t, store.WriteFile(t.Context(), name, []byte(contents[i%2])))
		}
	})
	for !done.Load() {
		content, err := store.ReadFile(t.Context(), name)
		require.NoError(t, err)
		require.Contains(t, contents, string(content))
	}
}

func (keys hdfsKeys) checkLostRename(t *testing.T) {
	keys, proxy := keys.behindProxy(t)
	store, dir := testkit.Storage(t, keys), keys.folder()
	for name, lose := range map[string]func(string){"applied": proxy.LoseReplyTo, "dropped": proxy.LoseRequest} {
		lose("rename2")
		err := store.WriteNew(t.Context(), dir+"/"+name, []byte("x"))
		require.ErrorIs(t, err, catalog.ErrUnavailable)
		require.NotErrorIs(t, err, fileio.ErrNotWritten)
		require.NotErrorIs(t, err, fs.ErrExist)
	}
	left := testkit.All(t, store.Walk(t.Context(), dir))
	require.Len(t, left, 1, "a rename is not sent again")
	require.Equal(t, dir+"/applied", left[0].Path)

	proxy.LoseReplyTo("complete")
	require.NoError(t, store.WriteNew(t.Context(), dir+"/again", []byte("x")), "what comes before it is")
	require.True(t, proxy.Struck())

	c := testkit.Open(t, keys.hadoop(t))
	testkit.NewTable(t, c, orders)
	proxy.LoseReplyTo("v2.metadata.json\x18\x00") // the end of a rename that does not overwrite
	require.NoError(t, testkit.Append(t.Context(), c, orders, 1))
	require.True(t, proxy.Struck())
	require.Equal(t, []int64{1}, testkit.Rows(t, testkit.Load(t, c, orders)))
}

func (keys hdfsKeys) checkInterruptedStreams(t *testing.T) {
	keys, proxy := keys.behindProxy(t)
	store, dir := testkit.Storage(t, keys), keys.folder()
	content := make([]byte, 16<<20)
	content[len(content)-1] = 1
	require.NoError(t, store.WriteFile(t.Context(), dir+"/kept", content))
	f, err := store.Open(t.Context(), dir+"/kept")
	require.NoError(t, err)
	defer f.Close()
	require.NoError(t, second(io.CopyN(io.Discard, f, 10)))
	proxy.CutAll()
	time.Sleep(1500 * time.Millisecond) // the client notices when it next renews its lease
	rest, err := io.ReadAll(f)
	require.NoError(t, err)
	require.True(t, bytes.Equal(content[10:], rest))

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	w, err := store.Create(ctx, dir+"/cancelled")
	require.NoError(t, err)
	require.NoError(t, second(w.Write(content[:1<<20])))
	cancel()
	require.ErrorIs(t, w.Close(), context.Canceled)
	require.Len(t, testkit.All(t, store.Walk(t.Context(), dir)), 1)
}

func (keys hdfsKeys) checkNameService(t *testing.T) {
	site := "<configuration>"
	for name, value := range map[string]string{"fs.defaultFS": "hdfs://lake", "dfs.nameservices": "lake", "dfs.ha.namenodes.lake": "a,b",
		"dfs.namenode.rpc-address.lake.a": newServer(t).address(), "dfs.namenode.rpc-address.lake.b": keys.address()} {
		site += "<property><name>" + name + "</name><value>" + value + "</value></property>"
	}
	file := filepath.Join(t.TempDir(), "hdfs-site.xml")
	require.NoError(t, os.WriteFile(file, []byte(site+"</configuration>"), 0o600))
	requireHDFSAppend(t,
		testkit.With(keys.hadoop(t), "fs.defaultFS", "", "hadoop.config.resources", file, "warehouse", "hdfs:///warehouse/ha"))
	require.NoError(t, second(testkit.Storage(t, keys).Stat(t.Context(), "/warehouse/ha/sales/orders/metadata/v2.metadata.json")))
}

func (keys hdfsKeys) checkOtherUser(t *testing.T) {
	block := testkit.With(keys.hadoop(t), "hadoop.username", "alice")
	requireHDFSAppend(t, block)
	reader := testkit.Open(t, testkit.With(block, "hadoop.username", "bob"))
	require.ErrorIs(t, testkit.Append(t.Context(), reader, orders, 2), catalog.ErrPermissionDenied)
	require.Equal(t, []int64{1}, testkit.Rows(t, testkit.Load(t, reader, orders)))
}

func (keys hdfsKeys) checkFolders(t *testing.T) {
	store, dir := testkit.Storage(t, keys), keys.folder()
	require.NoError(t, store.MakeDir(t.Context(), dir))
	require.ErrorIs(t, store.MakeDir(t.Context(), dir), fs.ErrExist)
	require.NoError(t, store.WriteFile(t.Context(), dir+"/f", nil))
	require.ErrorIs(t, store.RemoveDir(t.Context(), dir), fileio.ErrNotEmpty)
	require.ErrorIs(t, store.RemoveDir(t.Context(), dir+"/f"), fileio.ErrNotEmpty)
	require.ErrorIs(t, second(store.Stat(t.Context(), dir+"/f/below")), fs.ErrNotExist)
	err := store.WriteNew(t.Context(), dir+"/f/below", nil)
	require.ErrorIs(t, err, fileio.ErrNotWritten)
	require.NotErrorIs(t, err, fs.ErrExist)

	found, err := store.Find(t.Context(), dir, []string{"e", "f"})
	require.NoError(t, err)
	require.Equal(t, found.Stamp(), testkit.All(t, store.List(t.Context(), dir, ""))[0].Stamp())
}

func (keys hdfsKeys) checkManyBlocks(t *testing.T) {
	store, name := testkit.Storage(t, testkit.With(keys, "dfs.blocksize", "1m")), keys.folder()
	for _, size := range []int{1 << 20, 40 << 20, 40<<20 + 1} {
		content := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(content)
		w, err := store.Create(t.Context(), name)
		require.NoError(t, err)
		for part := range slices.Chunk(content, 256<<10) {
			require.NoError(t, second(w.Write(part)))
		}
		require.NoError(t, w.Close())
		stored, err := store.ReadFile(t.Context(), name)
		require.NoError(t, err)
		require.True(t, bytes.Equal(content, stored), size)
	}
}

func requireHDFSAppend(t *testing.T, block map[string]string) {
	t.Helper()
	c := testkit.Open(t, block)
	testkit.NewTable(t, c, orders)
	require.NoError(t, testkit.Append(t.Context(), c, orders, 1))
	require.Equal(t, []int64{1}, testkit.Rows(t, testkit.Load(t, c, orders)))
}
