package integration

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	restserver "github.com/lakedial/lakedial/rest/server"
	"github.com/lakedial/lakedial/rest/server/sts"
)

// Neither administers a catalog, so neither may say where files lie.
var writerAndReader = testkit.Grants{
	"writer": {testkit.Grant("*", restserver.PrivilegeCreate, restserver.PrivilegeWrite, restserver.PrivilegeDrop)},
	"reader": {testkit.Grant("*/sales", restserver.PrivilegeRead)},
}

func throughPyIceberg(t *testing.T, gateway map[string]string, s3Endpoint string, catalogs ...string) string {
	return python(t, "gateway.py",
		append([]string{gateway["uri"], "writer:" + testkit.Secret("writer"), "reader:" + testkit.Secret("reader"), s3Endpoint},
			catalogs...)...)
}

func (m runningMetastore) checkGateway(t *testing.T) {
	ctx, r, far := t.Context(), testkit.Registry(t), testkit.SQLite(t)
	remote := testkit.Gateway(t, restserver.Single(testkit.Open(t, far)),
		testkit.Grants{"gateway": {testkit.Grant("*", restserver.PrivilegeAdmin)}})
	direct := map[string]catalog.Catalog{}
	for name, block := range map[string]map[string]string{"hms": m.block(t), "jdbc": testkit.SQLite(t),
		"rest": testkit.As(testkit.Listen(t, remote), "gateway", "far")} {
		require.NoError(t, r.Create(ctx, name, block))
		direct[name] = testkit.Open(t, block)
		testkit.NewTable(t, direct[name], orders)
		requireAppend(t, direct[name], 1)
	}
	gateway := testkit.Listen(t, testkit.Gateway(t, r, writerAndReader, restserver.WithCatalogLocations("rest", far["warehouse"])))

	const did = " [1, 2] [3] [4] [('sales',)] ForbiddenError\n"
	require.Equal(t, "hms"+did+"jdbc"+did+"rest"+did, throughPyIceberg(t, gateway, "", "hms", "jdbc", "rest"))
	for name, c := range direct {
		made := catalog.Identifier{"python", "made"}
		requireRows(t, c, 2)
		require.Equal(t, []catalog.Identifier{made}, testkit.All(t, c.ListTables(ctx, made[:1])), name)
		require.Equal(t, []int64{3}, testkit.Rows(t, testkit.Load(t, c, made)), name)
	}
}

// checkGatewayVending has the server's own STS issue the keys, and the server itself enforce their policy.
func (s s3Server) checkGatewayVending(t *testing.T) {
	const warehouse = "gateway/"
	ctx, r := t.Context(), testkit.Registry(t)
	block := testkit.With(s.keys, "type", "sql", "uri", testkit.SQLite(t)["uri"], "warehouse", "s3://lake/"+warehouse)
	require.NoError(t, r.Create(ctx, "lake", block))
	direct := testkit.Open(t, block)
	testkit.NewTable(t, direct, orders)
	requireAppend(t, direct, 1)
	vendor, err := sts.New(sts.Config{Properties: testkit.With(s.keys, "s3.role_arn", "arn:aws:iam::000000000000:role/rig")})
	require.NoError(t, err)
	var log testkit.Log
	gateway := testkit.Listen(t, testkit.Gateway(t, r, writerAndReader, restserver.WithVendor(vendor), restserver.WithLogger(log.Logger())))

	require.Equal(t, "lake [1, 2] [3] [4] [('sales',)] OSError\n", throughPyIceberg(t, gateway, s.keys["s3.endpoint"], "lake"),
		log.String())
	writer := testkit.Open(t, testkit.With(testkit.As(gateway, "writer", "lake"), "iceberg.rest.vended-credentials-enabled", "true"))
	requireAppend(t, writer, 3)

	// can says what the keys that a principal is given for a table can do in a folder.
	can := func(principal, name, folder string) (did []string) {
		config := vendedTo(t, gateway["uri"], principal, name)
		client := s3.New(s.sdk.Options(), func(o *s3.Options) {
			o.Credentials = credentials.NewStaticCredentialsProvider(config["s3.access-key-id"], config["s3.secret-access-key"],
				config["s3.session-token"])
		})
		bucket, key := aws.String("lake"), aws.String(folder+"/probe")
		require.NoError(t, second(s.sdk.PutObject(ctx, &s3.PutObjectInput{Bucket: bucket, Key: key, Body: strings.NewReader("x")})))
		try := func(verb string, err error) {
			if err == nil {
				did = append(did, verb)
			} else {
				require.ErrorContains(t, err, "StatusCode: 403")
			}
		}
		try("get", second(client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: bucket, Key: key})))
		try("list", second(client.ListObjectsV2(ctx, &s3.ListObjectsV2Input{Bucket: bucket, Prefix: aws.String(folder + "/")})))
		try("put", second(client.PutObject(ctx, &s3.PutObjectInput{Bucket: bucket, Key: key, Body: strings.NewReader("y")})))
		try("delete", second(client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: bucket, Key: key})))
		return did
	}
	folderOf := func(name string) string {
		return strings.TrimPrefix(testkit.Load(t, direct, catalog.Identifier{"sales", name}).Location(), "s3://lake/")
	}
	own, everything := folderOf("orders"), []string{"get", "list", "put", "delete"}
	require.Equal(t, everything, can("writer", "orders", own))
	require.Equal(t, everything[:2], can("reader", "orders", own))
	for _, other := range []string{own + "2", warehouse + "sales", "elsewhere"} {
		require.Empty(t, can("writer", "orders", other), other)
	}
	for _, name := range []string{"*", "order?", "${aws:username}"} {
		require.NoError(t, second(writer.CreateTable(ctx, catalog.Identifier{"sales", name}, testkit.Schema())))
		require.Equal(t, everything, can("writer", name, folderOf(name)), name)
		require.Empty(t, can("writer", name, own), name)
	}
	require.NoError(t, second(direct.CreateTable(ctx, catalog.Identifier{"sales", "starred"}, testkit.Schema(),
		catalog.WithLocation("s3://lake/"+warehouse+"sales/*"))))
	require.Empty(t, vendedTo(t, gateway["uri"], "writer", "starred"))
}

// vendedTo returns the config that comes with a table in lake.sales.
func vendedTo(t *testing.T, uri, principal, name string) map[string]string {
	login := clientcredentials.Config{ClientID: principal, ClientSecret: testkit.Secret(principal), TokenURL: uri + "/v1/oauth/tokens"}
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet,
		uri+"/v1/lake/namespaces/sales/tables/"+url.PathEscape(name), nil)
	require.NoError(t, err)
	request.Header.Set("X-Iceberg-Access-Delegation", "vended-credentials")
	reply, err := login.Client(t.Context()).Do(request)
	require.NoError(t, err)
	defer reply.Body.Close()
	require.Equal(t, http.StatusOK, reply.StatusCode)
	var loaded struct{ Config map[string]string }
	require.NoError(t, json.NewDecoder(reply.Body).Decode(&loaded))
	require.NotContains(t, fmt.Sprint(loaded), "admin-secret")
	return loaded.Config
}
