package hdfs

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	"github.com/lakedial/lakedial/storage"
)

func block(t *testing.T, given map[string]string) *config.Properties {
	b, err := config.NewProperties(given)
	require.NoError(t, err)
	return b
}

func nameService(first, second string) map[string]string {
	return map[string]string{"dfs.nameservices": "lake", "dfs.ha.namenodes.lake": "a, b",
		"dfs.namenode.rpc-address.lake.a": first, "dfs.namenode.rpc-address.lake.b": second}
}

func TestBlocksOfDorisDeclareHDFSOrDoNot(t *testing.T) {
	text, err := os.ReadFile(testkit.Shared(t, "corpus/doris-blocks.json"))
	require.NoError(t, err)
	var blocks []struct {
		Name, Storage string
		Props         map[string]string
	}
	require.NoError(t, json.Unmarshal(text, &blocks))
	declared := 0
	for _, b := range blocks {
		config, err := fileio.Configure(block(t, b.Props), b.Props["warehouse"])
		if b.Storage != "hdfs" && b.Storage != "viewfs" {
			require.NotContains(t, config.Stores(), "hdfs", b.Name)
			continue
		}
		require.NoError(t, err, b.Name)
		require.Equal(t, []string{"hdfs"}, config.Stores(), b.Name)
		declared++
	}
	require.GreaterOrEqual(t, declared, 6)
}

func TestAuthorityLeadsToNamenodes(t *testing.T) {
	given := testkit.With(nameService("one:9000", "two"), "dfs.nameservices", "lake,old", "dfs.namenode.rpc-address.old", "three:1",
		"fs.defaultFS", "hdfs://lake/")
	pair := []string{"one:9000", "two:8020"}
	for authority, want := range map[string][]string{"": pair, "lake": pair, "lake:8020": pair, "old": {"three:1"}, "host": {"host:8020"},
		"[::1]:9": {"[::1]:9"}} {
		got, err := namenodes(block(t, given), authority)
		require.NoError(t, err)
		require.Equal(t, want, got, authority)
	}
	_, err := namenodes(block(t, testkit.With(given, "fs.defaultFS", "")), "")
	require.ErrorContains(t, err, "set fs.defaultFS", "either name service could be meant")
}

func TestMistakesAreNamedWithoutARequest(t *testing.T) {
	for want, change := range map[string][]string{
		"dfs.ha.namenodes.lake":           {"dfs.ha.namenodes.lake", ""},
		"dfs.namenode.rpc-address.lake.a": {"dfs.namenode.rpc-address.lake.a", ""},
		"dfs.namenode.rpc-address.lake.b": {"dfs.namenode.rpc-address.lake.b", "two:99999"},
		"dfs.data.transfer.protection":    {"dfs.data.transfer.protection", "secret"},
		"dfs.blocksize":                   {"dfs.blocksize", "1000"},
		"fs.permissions.umask-mode":       {"fs.permissions.umask-mode", "1777"},
		"hadoop.kerberos.keytab needs":    {"hadoop.security.authentication", "kerberos", "hadoop.kerberos.keytab", "/k"},
	} {
		_, err := storage.Open(t.Context(), testkit.With(nameService("one", "two"), change...))
		require.ErrorIs(t, err, storage.ErrInvalidConfig, want)
		require.ErrorContains(t, err, want)
	}
}

func TestResourcesAreReadOnFirstUse(t *testing.T) {
	site := filepath.Join(t.TempDir(), "core-site.xml")
	store := testkit.Storage(t, map[string]string{"hadoop.config.resources": site})
	_, err := store.Stat(t.Context(), "/a")
	require.ErrorIs(t, err, storage.ErrInvalidConfig)
	require.ErrorContains(t, err, site)

	active := startNamenode(t, answer)
	require.NoError(t, os.WriteFile(site,
		[]byte("<configuration><property><name>fs.defaultFS</name><value>hdfs://"+active.address+"</value></property></configuration>"),
		0o600))
	isDir, err := store.IsDir(t.Context(), "/absent-from-the-local-disk")
	require.NoError(t, err)
	require.True(t, isDir)
}

func TestMissingLocalFileIsNotAMissingTable(t *testing.T) {
	absent, empty := filepath.Join(t.TempDir(), "absent"), filepath.Join(t.TempDir(), "krb5.conf")
	require.NoError(t, os.WriteFile(empty, nil, 0o600))
	given := map[string]string{"fs.defaultFS": "hdfs://" + startNamenode(t, answer).address, "java.security.krb5.conf": empty,
		"hadoop.security.authentication": "kerberos", "hadoop.kerberos.principal": "alice", "hadoop.kerberos.keytab": absent}
	for _, key := range []string{"hadoop.config.resources", "java.security.krb5.conf", "hadoop.kerberos.keytab"} {
		err := testkit.Storage(t, testkit.With(given, key, absent)).Remove(t.Context(), "/a")
		require.ErrorIs(t, err, storage.ErrInvalidConfig, key)
		require.ErrorContains(t, err, key)
	}
}

func TestViewFSValidatesAndIsUnsupported(t *testing.T) {
	store := testkit.Storage(t, map[string]string{"fs.defaultFS": "viewfs://cluster"})
	root, err := store.Root("/warehouse")
	require.NoError(t, err)
	require.ErrorIs(t, store.Probe(t.Context(), root), errors.ErrUnsupported)
}

func TestNameThatHDFSCannotHoldIsRefused(t *testing.T) {
	store := testkit.Storage(t, map[string]string{"fs.defaultFS": "hdfs://" + startNamenode(t, answer).address})
	for _, name := range []string{"/a/../b", "/a/./b", "/a:b"} {
		require.ErrorIs(t, store.MakeDir(t.Context(), name), iceberg.ErrInvalidArgument, name)
	}
}
