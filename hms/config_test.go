package hms_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/backend/metastore"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func TestMistakesInABlockAreNamed(t *testing.T) {
	block := map[string]string{"type": "hms", "hive.metastore.uris": "thrift://hms01, thrift://hms02:9084"}
	_, err := catalog.Validate(block)
	require.NoError(t, err)
	for _, c := range []struct{ want, key, value string }{
		{"hive.metastore.uris is required", "hive.metastore.uris", ""},
		{"such as thrift://host:9083", "hive.metastore.uris", "hms01:9083"},
		{"no credentials", "hive.metastore.uris", "https://etl:hunter2@hms01/metastore"},
		{"500ms", "hive.metastore.client.socket.timeout", "soon"},
		{"integrity", "hadoop.rpc.protection", "auth-int"},
	} {
		_, err := catalog.Validate(testkit.With(block, c.key, c.value))
		require.ErrorIs(t, err, catalog.ErrInvalidConfig)
		require.ErrorContains(t, err, c.want)
		require.NotContains(t, err.Error(), "hunter2")
	}
	for _, hives := range []string{"600s", "10min", "300 SEC", "0"} {
		_, err := catalog.Validate(testkit.With(block, "hive.metastore.client.socket.timeout", hives))
		require.NoError(t, err)
	}
	_, err = catalog.Validate(testkit.With(block, "hive.metastore.authentication.type", "kerberos", "hive.metastore.client.keytab",
		"/etc/etl.keytab"))
	require.ErrorContains(t, err, "needs hive.metastore.client.principal")
}

func TestSiteFilesAreReadAndTheBlockWins(t *testing.T) {
	users := make(chan string, 1)
	_, front := scripted(t, func(call testkit.ThriftCall) ([]byte, bool) {
		if call.Name == "set_ugi" {
			users <- arguments[field[string]](t, call).Value
		}
		return reply(call, []string{})
	})
	site := filepath.Join(t.TempDir(), "hive-site.xml")
	require.NoError(t, os.WriteFile(site, []byte("\ufeff<?xml version=\"1.0\"?>\r\n<configuration>\r\n"+
		"<property><name>hms.address</name><value>"+front.Address+"</value></property>\r\n"+
		"<property><name> hive.metastore.uris </name><value>\r\n thrift://${hms.address}\r\n</value><final>true</final></property>\r\n"+
		"<property><name>hadoop.username</name><value>nightly</value></property></configuration>"), 0o600))
	block := map[string]string{"type": "hms", "hive.conf.resources": site}
	testkit.Open(t, block)
	require.Equal(t, "nightly", <-users)
	testkit.Open(t, testkit.With(block, "hadoop.username", "etl"))
	require.Equal(t, "etl", <-users)

	require.NoError(t, os.WriteFile(site, []byte("hive.metastore.uris=thrift://hms01"), 0o600))
	_, err := catalog.Open(block)
	require.ErrorIs(t, err, catalog.ErrInvalidConfig)
	require.ErrorContains(t, err, site)
}

// No Hive 3 runs in the tests, so this holds the requests to its interface definition.
func TestNamedCatalogIsInEveryRequest(t *testing.T) {
	type tableRequest struct {
		Database string `thrift:"1"`
		Catalog  string `thrift:"4"`
	}
	block, front := scripted(t, func(call testkit.ThriftCall) ([]byte, bool) {
		switch call.Name {
		case "get_table_req":
			assert.Equal(t, tableRequest{"web", "spark"}, arguments[field[tableRequest]](t, call).Value)
			return reply(call, field[*metastore.Table]{eventsRecord()})
		case "get_catalog":
			assert.Equal(t, "spark", arguments[field[field[string]]](t, call).Value.Value)
			return reply(call, field[field[string]]{})
		case "create_database":
			assert.Equal(t, "spark", arguments[field[metastore.Database]](t, call).Value.Catalog)
			return reply(call, struct{}{})
		case "get_databases":
			assert.Equal(t, "@spark#*", arguments[field[string]](t, call).Value)
			return reply(call, []string{"web"})
		}
		assert.Equal(t, "@spark#web", arguments[field[string]](t, call).Value, call.Name)
		if call.Name == "get_database" {
			return reply(call, metastore.Database{Name: "web"})
		}
		return reply(call, []string{})
	}, "hive.metastore.catalog.default", "spark")
	ctx, c := t.Context(), testkit.Open(t, block)
	namespaces, err := c.ListNamespaces(ctx, nil)
	require.NoError(t, err)
	require.Equal(t, []catalog.Identifier{{"web"}}, namespaces)
	require.NoError(t, c.CreateNamespace(ctx, catalog.Identifier{"fresh"}, nil))
	require.Empty(t, testkit.All(t, c.ListEntries(ctx, events[:1])))
	require.Empty(t, testkit.All(t, c.ListPartitions(ctx, events)))
	for _, method := range []string{"create_database", "get_all_tables", "get_table_req", "get_partition_names"} {
		require.Positive(t, front.Calls(method), method)
	}

	// A name that would lead into another catalog is not sent.
	_, err = c.DescribeTable(ctx, catalog.Identifier{"@hive#web", "events"})
	require.ErrorIs(t, err, catalog.ErrNoSuchTable)
}
