package storage_test

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"log"
	"math/rand/v2"
	"os"
	"testing"
	"testing/iotest"

	icebergio "github.com/apache/iceberg-go/io"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	"github.com/lakedial/lakedial/storage"
	_ "github.com/lakedial/lakedial/storage/s3"
)

func TestMain(m *testing.M) {
	testkit.Isolate()
	os.Exit(m.Run())
}

func TestEveryStoreBehavesAlike(t *testing.T) {
	for name, root := range map[string]string{"path": t.TempDir(), "file": "file://" + t.TempDir(), "mem": "mem://lake/w",
		"s3": "s3a://lake/w"} {
		t.Run(name, func(t *testing.T) { testkit.CheckStorage(t, testkit.S3(t, nil), root) })
	}
}

func TestCancelledUploadPublishesNothing(t *testing.T) {
	store := testkit.Storage(t, testkit.S3(t, nil))
	for _, size := range []int{10, 9 << 20} {
		ctx, cancel := context.WithCancel(t.Context())
		w, err := store.Create(ctx, "s3://lake/half")
		require.NoError(t, err)
		_, err = w.Write(make([]byte, size))
		require.NoError(t, err)
		cancel()
		require.ErrorIs(t, w.Close(), context.Canceled)
		_, err = store.Stat(t.Context(), "s3://lake/half")
		require.ErrorIs(t, err, fs.ErrNotExist)
	}
}

func TestReadsAndSeeksAgreeWithTheBytes(t *testing.T) {
	store, content := testkit.Storage(t, nil), make([]byte, 300<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	for _, size := range []int{0, 1, 256 << 10, 256<<10 + 9} {
		require.NoError(t, store.WriteFile(t.Context(), "mem://b/f", content[:size]))
		f, err := store.Open(t.Context(), "mem://b/f")
		require.NoError(t, err)
		require.NoError(t, iotest.TestReader(struct {
			io.ReadSeeker
		}{f}, content[:size]), size)
	}
}

func TestClosedStoreRefuses(t *testing.T) {
	store := testkit.Storage(t, nil)
	require.NoError(t, store.Close())
	require.ErrorIs(t, store.WriteFile(t.Context(), t.TempDir()+"/f", nil), storage.ErrClosed)
	require.ErrorIs(t, store.WriteNew(t.Context(), t.TempDir()+"/f", nil), fileio.ErrNotWritten)
}

func ExampleOpen() {
	ctx := context.Background()
	store, err := storage.Open(ctx, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer store.Close()

	fsys, _ := store.FS(ctx)
	_ = fsys.(icebergio.WriteFileIO).WriteFile("mem://lake/hello.txt", []byte("hello"))
	text, err := fsys.(icebergio.ReadFileIO).ReadFile("mem://lake/hello.txt")
	fmt.Println(string(text), err)
	// Output: hello <nil>
}
