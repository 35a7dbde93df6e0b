package integration

import (
	"maps"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"
	icerest "github.com/apache/iceberg-go/catalog/rest"
	"github.com/apache/iceberg-go/view"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3tables"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	restserver "github.com/lakedial/lakedial/rest/server"
)

// serveSQLite returns a catalog, and the address at which our server offers it to the token "sesame".
func serveSQLite(t *testing.T) (catalog.Catalog, string) {
	backend := testkit.Open(t, testkit.SQLite(t))
	handler, err := restserver.New(restserver.Single(backend), restserver.WithTokens("sesame"))
	require.NoError(t, err)
	return backend, testkit.Listen(t, handler)["uri"]
}

func TestPyIcebergUsesOurServer(t *testing.T) {
	t.Parallel()
	backend, uri := serveSQLite(t)
	require.Equal(t, `[('sales', 'e u')]
conflict
[{'id': 1, 'note': None}, {'id': 2, 'note': 'new'}]
False
[{'id': 3}]
[('sales', 'orders')] []
`, python(t, "rest_catalog.py", uri, "sesame"))
	require.Equal(t, []int64{1, 2}, testkit.Rows(t, testkit.Load(t, backend, orders)))
}

func TestIcebergGoUsesOurServer(t *testing.T) {
	t.Parallel()
	backend, uri := serveSQLite(t)
	ctx := t.Context()
	theirs, err := icerest.NewCatalog(ctx, "theirs", uri, icerest.WithOAuthToken("sesame"), icerest.WithWarehouseLocation("s3://a/b"))
	require.NoError(t, err)
	require.NoError(t, theirs.CreateNamespace(ctx, orders[:1], nil))
	created, err := theirs.CreateTable(ctx, orders, testkit.Schema(), ice.WithProperties(iceberg.Properties{"format-version": "3"}))
	require.NoError(t, err)
	appended, err := created.Append(ctx, testkit.Reader(1), nil)
	require.NoError(t, err)

	tx := appended.NewTransaction()
	require.NoError(t, tx.UpdateSchema(true, false).AddColumn([]string{"note"}, iceberg.PrimitiveTypes.String, "", false, nil).Commit())
	require.NoError(t, second(tx.Commit(ctx)))
	require.NoError(t, second(created.Append(ctx, testkit.Reader(2), nil)), "after a conflict")

	loaded, err := theirs.LoadTable(ctx, orders)
	require.NoError(t, err)
	require.Equal(t, 2, loaded.Schema().NumFields())
	require.Equal(t, []int64{1, 2}, testkit.Rows(t, loaded))
	require.Equal(t, []catalog.Identifier{orders}, testkit.All(t, theirs.ListTables(ctx, orders[:1])))
	require.Equal(t, loaded.MetadataLocation(), testkit.Load(t, backend, orders).MetadataLocation())

	query, err := view.NewVersionFromSQL(1, 0, "SELECT 1", orders[:1])
	require.NoError(t, err)
	require.NoError(t, second(theirs.CreateView(ctx, catalog.Identifier{"sales", "v"}, query, testkit.Schema())))
	require.NoError(t, theirs.DropView(ctx, catalog.Identifier{"sales", "v"}))
	require.ErrorIs(t, second(theirs.LoadView(ctx, catalog.Identifier{"sales", "v"})), catalog.ErrNoSuchView)
}

var admin = credentials.NewStaticCredentialsProvider("admin", "admin-secret", "")

// checkRESTCatalog has one writer, since that server loses concurrent commits.
func (s s3Server) checkRESTCatalog(t *testing.T) {
	ctx := t.Context()
	tables := s3tables.New(s3tables.Options{BaseEndpoint: aws.String("http://" + s.address()), Region: "us-east-1", Credentials: admin})
	require.NoError(t, second(tables.CreateTableBucket(ctx, &s3tables.CreateTableBucketInput{Name: aws.String("tables-1")})))
	block := testkit.With(s.keys, "type", "iceberg", "iceberg.catalog.type", "rest", "iceberg.rest.uri",
		"http://"+server{port: s.port + 1}.address(),
		"iceberg.rest.prefix", "tables-1", "iceberg.rest.sigv4-enabled", "true", "iceberg.rest.signing-region", "us-east-1")

	c := testkit.Open(t, block)
	testkit.NewTable(t, c, orders)
	require.NoError(t, testkit.Append(ctx, c, orders, 1))
	tx := testkit.Load(t, c, orders).NewTransaction()
	require.NoError(t, tx.UpdateSchema(true, false).AddColumn([]string{"note"}, iceberg.PrimitiveTypes.String, "", false, nil).Commit())
	require.NoError(t, second(tx.Commit(ctx)))
	require.NoError(t, testkit.Append(ctx, c, orders, 2))

	c = testkit.Open(t, testkit.With(block, "iceberg.rest.signing-name", "s3tables"))
	loaded := testkit.Load(t, c, orders)
	require.Equal(t, 2, loaded.Schema().NumFields())
	require.Equal(t, []int64{1, 2}, testkit.Rows(t, loaded))
	require.Equal(t, []catalog.Identifier{orders}, testkit.All(t, c.ListTables(ctx, orders[:1])))
	require.ErrorIs(t, second(c.LoadTable(ctx, catalog.Identifier{"sales", "absent"})), catalog.ErrNoSuchTable)

	_, err := catalog.Open(testkit.With(block, "s3.secret_key", "wrong-hunter2"))
	require.ErrorIs(t, err, catalog.ErrUnauthenticated)
	require.NotContains(t, err.Error(), "hunter2")
}

// checkQuickStartOnVendedKeys runs the real program with a block that has no storage keys. The front vends
// temporary keys from the server's own STS.
func (s s3Server) checkQuickStartOnVendedKeys(t *testing.T) {
	endpoint := s.keys["s3.endpoint"]
	issuer := sts.New(sts.Options{BaseEndpoint: &endpoint, Region: "us-east-1", Credentials: admin})
	authority := &testkit.Authority{Life: time.Hour, Settings: map[string]string{"s3.endpoint": endpoint, "client.region": "us-east-1"},
		Keys: func() map[string]string {
			role, err := issuer.AssumeRole(t.Context(),
				&sts.AssumeRoleInput{RoleArn: aws.String("arn:aws:iam::000000000000:role/rig"), RoleSessionName: aws.String("vended")})
			if !assert.NoError(t, err) {
				panic(http.ErrAbortHandler)
			}
			keys := role.Credentials
			return map[string]string{"s3.access-key-id": *keys.AccessKeyId, "s3.secret-access-key": *keys.SecretAccessKey,
				"s3.session-token": *keys.SessionToken}
		}}
	backend := testkit.Open(t, testkit.With(s.keys, "type", "sql", "uri", testkit.SQLite(t)["uri"], "warehouse", "s3://lake/vended"))
	block := testkit.With(testkit.Listen(t, testkit.Behind(testkit.Server(t, backend), authority.Front)), testkit.AuthorityKeys...)
	require.False(t, slices.ContainsFunc(slices.Collect(maps.Keys(block)), func(key string) bool { return strings.HasPrefix(key, "s3.") }))
	requireQuickStart(t, block)
}

func requireQuickStart(t *testing.T, block map[string]string) {
	t.Helper()
	program := exec.CommandContext(t.Context(), "go", "run", "./examples/quickstart", testkit.StatementFile(t, block))
	program.Dir, program.Stderr = "../..", t.Output()
	printed, err := program.Output()
	require.NoError(t, err)
	require.Contains(t, string(printed), "\nus 184320.50\neu 91200.00\n")
}
