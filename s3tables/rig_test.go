package s3tables_test

import (
	"net/http"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3tables"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/testing/conformance"
	"github.com/lakedial/lakedial/internal/testing/fakes/s3tablestest"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	_ "github.com/lakedial/lakedial/s3tables"
)

func TestMain(m *testing.M) { conformance.Main(m) }

func TestConformance(t *testing.T) {
	conformance.Run(t, conformance.Target{Appends: 1, Kills: 2, Managed: true, Block: func(t *testing.T) map[string]string {
		return s3tablestest.InMemory(t).Block(s3tablestest.ARN)
	}})
}

const (
	get  = "GetTableMetadataLocation"
	swap = "UpdateTableMetadataLocation"
)

var (
	sales   = catalog.Identifier{"sales"}
	orders  = catalog.Identifier{"sales", "orders"}
	refunds = catalog.Identifier{"sales", "refunds"}
)

func second[T any](_ T, err error) error { return err }

// rig is a table bucket that has the namespace sales.
type rig struct {
	*s3tablestest.Server
	t     *testing.T
	block map[string]string
	c     catalog.Catalog
	log   testkit.Log
	api   *sdk.Client // another tool's
}

func newRig(t *testing.T) *rig {
	r := &rig{Server: s3tablestest.InMemory(t), t: t}
	r.block = testkit.With(r.Block(s3tablestest.ARN), backend.StatusTimeoutKey, "300")
	r.c = testkit.Open(t, r.block, r.log.Option())
	r.api = sdk.New(sdk.Options{BaseEndpoint: &r.URL, Region: s3tablestest.Region,
		Credentials: credentials.NewStaticCredentialsProvider("other", "other", "")})
	require.NoError(t, r.c.CreateNamespace(t.Context(), sales, nil))
	return r
}

// as opens the catalog with another access key.
func (r *rig) as(accessKey string) catalog.Catalog {
	return testkit.Open(r.t, testkit.With(r.block, "s3.access_key", accessKey, "test_connection", "false"))
}

func (r *rig) create(c catalog.Catalog, id catalog.Identifier, pairs ...string) error {
	return second(c.CreateTable(r.t.Context(), id, testkit.Schema(), catalog.WithProperties(testkit.With(nil, pairs...))))
}

func (r *rig) rows(id catalog.Identifier) []int64 {
	return testkit.Rows(r.t, testkit.Load(r.t, r.c, id))
}

// reserve leaves an entry with no metadata, and returns its location.
func (r *rig) reserve(id catalog.Identifier) string {
	require.NoError(r.t, second(r.api.CreateTable(r.t.Context(),
		&sdk.CreateTableInput{TableBucketARN: new(s3tablestest.ARN), Namespace: &id[0], Name: &id[1], Format: "ICEBERG"})))
	return *r.entry(id).WarehouseLocation
}

// entry returns nil if the service has none.
func (r *rig) entry(id catalog.Identifier) *sdk.GetTableMetadataLocationOutput {
	out, err := r.api.GetTableMetadataLocation(r.t.Context(),
		&sdk.GetTableMetadataLocationInput{TableBucketARN: new(s3tablestest.ARN), Namespace: &id[0], Name: &id[1]})
	if err != nil {
		require.ErrorContains(r.t, err, "NotFoundException")
	}
	return out
}

func loseReply(_ http.ResponseWriter, r *http.Request, service http.Handler) {
	testkit.LoseReply(r, service)
}

func loseRequest(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }

func fail(status int, code, message string) s3tablestest.Trap {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		s3tablestest.Fail(w, status, code, message)
	}
}

var throttle = fail(http.StatusTooManyRequests, "TooManyRequestsException", "Too many requests.")

// after holds a request back until first has run.
func after(first func()) s3tablestest.Trap {
	return func(w http.ResponseWriter, r *http.Request, service http.Handler) {
		first()
		service.ServeHTTP(w, r)
	}
}
