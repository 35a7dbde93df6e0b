package integration

import (
	"crypto/rand"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/conformance"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	"github.com/lakedial/lakedial/storage"
)

type s3Server struct {
	server
	keys map[string]string
	sdk  *s3.Client
}

// startS3 runs seaweed or moto, with the bucket "lake".
func startS3(t *testing.T, script string) s3Server {
	s := s3Server{server: newServer(t)}
	endpoint := "http://" + s.address()
	s.keys = map[string]string{"s3.endpoint": endpoint, "s3.region": "us-east-1", "s3.access_key": "admin", "s3.secret_key": "admin-secret"}
	s.sdk = s3.New(s3.Options{BaseEndpoint: &endpoint, Region: "us-east-1", UsePathStyle: true, Retryer: aws.NopRetryer{},
		Credentials: credentials.NewStaticCredentialsProvider("admin", "admin-secret", "")})
	store := testkit.Storage(t, s.keys)
	s.start(t, script, func() error {
		_ = s.createBucket(t, "lake") // the write shows whether it is there
		return store.WriteFile(t.Context(), "s3://lake/ready", []byte(strings.Repeat("x", 4096)))
	})
	return s
}

func (s s3Server) createBucket(t *testing.T, name string) error {
	return second(s.sdk.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &name}))
}

func (s s3Server) hadoop(*testing.T) map[string]string {
	return testkit.With(s.keys, "type", "iceberg", "iceberg.catalog.type", "hadoop", "warehouse", "s3://lake/"+rand.Text())
}

func TestMoto(t *testing.T) {
	t.Parallel()
	s := startS3(t, "moto")
	t.Run("Storage", func(t *testing.T) { testkit.CheckStorage(t, s.keys, "s3://lake/storage") })
	t.Run("Conformance", func(t *testing.T) { conformance.Run(t, conformance.Target{Block: s.hadoop, Appends: 1}) })
}

func TestSeaweedFS(t *testing.T) {
	t.Parallel()
	s := startS3(t, "seaweed")
	t.Run("Storage", func(t *testing.T) { testkit.CheckStorage(t, s.keys, "s3://lake/storage") })
	t.Run("Conformance", func(t *testing.T) { conformance.Run(t, conformance.Target{Block: s.hadoop, Appends: 1}) })
	t.Run("Identities", s.checkIdentities)
	t.Run("SparksTableScans", s.checkSparksTable)
	t.Run("RESTCatalog", s.checkRESTCatalog)
	t.Run("QuickStartOnVendedKeys", s.checkQuickStartOnVendedKeys)
	t.Run("GatewayVending", s.checkGatewayVending)
}

func (s s3Server) checkIdentities(t *testing.T) {
	block := s.hadoop(t)
	withRole := testkit.Open(t, testkit.With(block, "s3.role_arn", "arn:aws:iam::000000000000:role/rig"))
	testkit.NewTable(t, withRole, orders)
	require.NoError(t, testkit.Append(t.Context(), withRole, orders, 1))

	reader := testkit.Open(t, testkit.With(block, "s3.access_key", "reader", "s3.secret_key", "reader-secret"))
	require.ErrorIs(t, testkit.Append(t.Context(), reader, orders, 2), catalog.ErrPermissionDenied)
	require.Equal(t, []int64{1}, testkit.Rows(t, testkit.Load(t, reader, orders)))

	for want, change := range map[error][]string{
		catalog.ErrUnauthenticated:  {"s3.secret_key", "wrong-hunter2"},
		catalog.ErrPermissionDenied: {"s3.access_key", "", "s3.secret_key", "", "s3.credentials_provider_type", "anonymous"},
		catalog.ErrInvalidConfig:    {"warehouse", "s3://absent/w"},
	} {
		_, err := catalog.Open(testkit.With(block, change...))
		require.ErrorIs(t, err, want)
		require.NotRegexp(t, "hunter2|admin-secret", err.Error())
	}
}

// sparkBucket is the one that the files of the corpus's table name.
const sparkBucket = "hyperparam-iceberg"

func (s s3Server) copySparksTable(t *testing.T) *storage.Store {
	source, store := os.DirFS(testkit.Shared(t, "corpus/tables/iceberg-s3a/"+sparkBucket)), testkit.Storage(t, s.keys)
	require.NoError(t, s.createBucket(t, sparkBucket))
	require.NoError(t, fs.WalkDir(source, ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		content, err := fs.ReadFile(source, name)
		require.NoError(t, err)
		return store.WriteFile(t.Context(), "s3://"+sparkBucket+"/"+name, content)
	}))
	return (*storage.Store)(store)
}

func (s s3Server) checkSparksTable(t *testing.T) {
	s.copySparksTable(t)
	c := testkit.Open(t, testkit.With(s.hadoop(t), "warehouse", "s3a://"+sparkBucket))
	_, batches, err := catalog.Scan(testkit.Load(t, c, catalog.Identifier{"spark", "rename_column"})).ToArrowRecords(t.Context())
	require.NoError(t, err)
	var rows []string
	for _, batch := range testkit.All(t, batches) {
		require.Equal(t, "event_date", batch.ColumnName(2), "the files call it date")
		for i := range int(batch.NumRows()) {
			rows = append(rows, batch.Column(0).ValueStr(i)+" "+batch.Column(2).ValueStr(i)+" "+batch.Column(3).ValueStr(i))
		}
	}
	// As PyArrow reads them from the Parquet files.
	require.ElementsMatch(t, []string{"1 2022-01-01 9.99", "2 2022-01-01 -5", "3 (null) 0", "4 2022-01-02 99999999.99"}, rows)
}
