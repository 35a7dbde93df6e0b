package integration

import (
	"bytes"
	"crypto/rand"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3tables"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/conformance"
	"github.com/lakedial/lakedial/internal/testing/fakes/s3tablestest"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	_ "github.com/lakedial/lakedial/s3tables"
)

// tableBuckets is moto behind the strict layer.
type tableBuckets struct {
	*s3tablestest.Server
	moto *s3tables.Client
}

// block makes an empty table bucket.
func (b tableBuckets) block(t *testing.T) map[string]string {
	made, err := b.moto.CreateTableBucket(t.Context(), &s3tables.CreateTableBucketInput{Name: new(strings.ToLower(rand.Text()))})
	require.NoError(t, err)
	return b.Block(*made.Arn)
}

var bareNamespace = regexp.MustCompile(`"namespace": ("\w+")`)

// listTheNamespace mends moto's reply to a commit, which the SDK cannot decode. Every commit would
// otherwise pass only as one whose reply was lost.
func listTheNamespace(reply *http.Response) error {
	if !strings.HasSuffix(reply.Request.URL.Path, "/metadata-location") {
		return nil
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	body = bareNamespace.ReplaceAll(body, []byte(`"namespace": [$1]`))
	reply.Body, reply.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	reply.Header.Set("Content-Length", strconv.Itoa(len(body)))
	return err
}

func TestS3TablesOnMoto(t *testing.T) {
	t.Parallel()
	moto := &url.URL{Scheme: "http", Host: startS3(t, "moto").address()}
	proxy := httputil.NewSingleHostReverseProxy(moto)
	proxy.ErrorLog, proxy.ModifyResponse = log.New(io.Discard, "", 0), listTheNamespace
	b := tableBuckets{s3tablestest.Strict(t, proxy),
		s3tables.New(s3tables.Options{BaseEndpoint: new(moto.String()), Region: s3tablestest.Region,
			Credentials: credentials.NewStaticCredentialsProvider("dummy", "dummy", "")})}

	t.Run("LostReply", b.checkLostReply)
	t.Run("Paging", b.checkPaging)
	t.Run("Role", func(t *testing.T) {
		// The strict layer refuses these keys, so only the role's can get through.
		c := testkit.Open(t, testkit.With(b.block(t), "s3.access_key", s3tablestest.Denied,
			"s3.role_arn", "arn:aws:iam::123456789012:role/lake", "s3.sts_endpoint", moto.String()))
		testkit.NewTable(t, c, orders)
	})
	t.Run("QuickStart", func(t *testing.T) { requireQuickStart(t, b.block(t)) })
	t.Run("Conformance", func(t *testing.T) {
		throttled := b.Throttle(50)
		conformance.Run(t, conformance.Target{Block: b.block, Appends: 1, Managed: true})
		require.Positive(t, throttled())
	})
}

func (b tableBuckets) checkLostReply(t *testing.T) {
	const commit = "UpdateTableMetadataLocation"
	c := testkit.Open(t, b.block(t))
	testkit.NewTable(t, c, orders)
	before := b.Count(commit)
	b.On(commit, func(_ http.ResponseWriter, r *http.Request, service http.Handler) { testkit.LoseReply(r, service) })
	require.NoError(t, testkit.Append(t.Context(), c, orders, 1))
	require.Equal(t, before+1, b.Count(commit))
	require.Equal(t, []int64{1}, testkit.Rows(t, testkit.Load(t, c, orders)))
}

func (b tableBuckets) checkPaging(t *testing.T) {
	c := testkit.Open(t, b.block(t))
	var namespaces, tables []catalog.Identifier
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		namespaces, tables = append(namespaces, catalog.Identifier{name}), append(tables, catalog.Identifier{"a", name})
		require.NoError(t, c.CreateNamespace(t.Context(), catalog.Identifier{name}, nil))
		require.NoError(t, second(c.CreateTable(t.Context(), catalog.Identifier{"a", name}, testkit.Schema())))
	}
	before := b.Count("ListNamespaces") + b.Count("ListTables")
	found, err := c.ListNamespaces(t.Context(), nil)
	require.NoError(t, err)
	require.Equal(t, namespaces, found)
	require.Equal(t, tables, testkit.All(t, c.ListTables(t.Context(), namespaces[0])))
	require.Equal(t, before+3+3, b.Count("ListNamespaces")+b.Count("ListTables"))
}
