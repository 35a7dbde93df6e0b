package integration

import (
	"crypto/rand"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/internal/testing/conformance"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	_ "github.com/lakedial/lakedial/storage/hdfs"
)

// startHDFS returns the storage keys of an HDFS in which every user can write under /warehouse.
// They are alice's under Kerberos, and root's if k is nil.
func startHDFS(t *testing.T, k *kdc) map[string]string {
	return startProtectedHDFS(t, k, "authentication")
}

func startProtectedHDFS(t *testing.T, k *kdc, level string) map[string]string {
	t.Helper()
	s := newServer(t)
	keys := map[string]string{"fs.defaultFS": "hdfs://" + s.address(), "hadoop.username": "root"}
	var env []string
	if k != nil {
		env = []string{"HDFS_KDC_DIR=" + k.state, "HDFS_QOP=" + level}
		keys = k.hdfsClient(keys["fs.defaultFS"])
	}
	store := testkit.Storage(t, testkit.With(keys, "fs.permissions.umask-mode", "000"))
	s.start(t, "hdfs", func() error {
		if err := s.listening(t); err != nil {
			return err
		}
		return store.WriteFile(t.Context(), "/warehouse/.ready", []byte("x"))
	}, env...)
	require.NoError(t, store.Remove(t.Context(), "/warehouse/.ready"))
	require.NoError(t, store.Close())
	return keys
}

// hdfsKeys is the storage keys of a running HDFS.
type hdfsKeys map[string]string

func (keys hdfsKeys) folder() string { return keys["fs.defaultFS"] + "/warehouse/" + rand.Text() }

func (keys hdfsKeys) hadoop(*testing.T) map[string]string {
	return testkit.With(keys, "type", "iceberg", "iceberg.catalog.type", "hadoop", "warehouse", keys.folder())
}

func TestHDFS(t *testing.T) {
	t.Parallel()
	keys := hdfsKeys(startHDFS(t, nil))
	t.Run("Storage", func(t *testing.T) { testkit.CheckStorage(t, keys, keys.folder()) })
	t.Run("ManyBlocks", keys.checkManyBlocks)
	t.Run("Folders", keys.checkFolders)
	t.Run("OneRivalWinsAndIsSeenWhole", keys.checkRivalWriters)
	t.Run("ReplacedFileIsReadWhole", keys.checkReplacedFileIsReadWhole)
	t.Run("LostRename", keys.checkLostRename)
	t.Run("InterruptedStreams", keys.checkInterruptedStreams)
	t.Run("NameServiceWithADeadNamenode", keys.checkNameService)
	t.Run("OtherUser", keys.checkOtherUser)
	t.Run("KerberosClient", keys.checkKerberosClient)
	t.Run("QuickStart", func(t *testing.T) { requireQuickStart(t, keys.hadoop(t)) })
	t.Run("Conformance", func(t *testing.T) { conformance.Run(t, conformance.Target{Block: keys.hadoop, Appends: 1}) })
}
