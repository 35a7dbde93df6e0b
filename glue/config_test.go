package glue_test

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/fakes/gluetest"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

var least = map[string]string{"iceberg.catalog.type": "glue", "glue.access_key": "dummy", "glue.secret_key": "dummy",
	"test_connection": "false"}

func TestMistakeInTheBlockIsNamed(t *testing.T) {
	for _, c := range [][]string{
		{"glue.endpoint", "glue.endpoint", "ftp://localhost"},
		{"is in eu-west-1", "glue.endpoint", "https://glue.eu-west-1.amazonaws.com", "glue.region", "us-west-2"},
		{"iceberg.catalog.type=s3tables", "warehouse", "arn:aws:s3tables:us-east-1:111122223333:bucket/lake"},
		{"an absolute path", "warehouse", "lake/warehouse"},
		{"a region's code", "glue.region", "US East (Ohio)"},
		{"at most 10", "aws.glue.partition.num.segments", "11"},
		{"must be set together", "glue.secret_key", ""},
		{"glue.mirror-columns", "glue.mirror-columns", "some"},
	} {
		_, err := catalog.Validate(testkit.With(least, c[1:]...))
		require.ErrorIs(t, err, catalog.ErrInvalidConfig, c[0])
		require.ErrorContains(t, err, c[0])
	}
}

func TestIdentityIsSharedUnlessTheStorageHasItsOwn(t *testing.T) {
	r := newRig(t).withOrders()
	profiles := filepath.Join(t.TempDir(), "credentials")
	require.NoError(t, os.WriteFile(profiles, []byte("[team]\naws_access_key_id = of-profile\naws_secret_access_key = dummy\n"), 0o600))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", profiles)
	const role = "arn:aws:iam::111122223333:role/of-role"
	keys := func(prefix string, more ...string) []string {
		return append(more, prefix+".access_key", "of-"+prefix, prefix+".secret_key", "dummy")
	}
	for _, c := range []struct {
		catalog, storage string
		pairs            []string
	}{
		{"of-glue", "of-glue", keys("glue")},
		{"of-s3", "of-s3", keys("s3")},
		{"of-glue", "of-s3", keys("glue", keys("s3")...)},
		{"of-profile", "of-profile", []string{"glue.profile-name", "team"}},
		{"of-profile", "of-s3", keys("s3", "glue.profile-name", "team")},
		{"of-role+id", "of-role+id", []string{"glue.profile-name", "team", "glue.role_arn", role, "glue.external_id", "+id"}},
		{"of-role", "of-role", keys("s3", "s3.role_arn", role)},
		{"of-role", "of-role", keys("glue", "client.assume-role.arn", role)},
		{"of-glue", "of-role", keys("glue", "glue.role_arn", role)},
	} {
		testkit.Load(t, r.open(append([]string{"glue.access_key", "", "glue.secret_key", "", "s3.sts_endpoint", r.URL}, c.pairs...)...),
			orders)
		signer := func(operation string) string { return r.Calls(operation)[r.Count(operation)-1].AccessKey }
		require.Equal(t, []string{c.catalog, c.storage}, []string{signer(get), signer(http.MethodGet)}, "%v", c.pairs)
	}

	blind := r.open(keys("glue", "s3.access_key", gluetest.NoData, "s3.secret_key", "dummy")...)
	require.Equal(t, []catalog.Identifier{orders}, testkit.All(t, blind.ListTables(t.Context(), sales)))
	requireRefusal(t, second(blind.LoadTable(t.Context(), orders)), catalog.ErrPermissionDenied, "storage")
}

// canned answers every request itself, and opens no connection.
type canned func(*http.Request) (status int, body string)

func (c canned) RoundTrip(r *http.Request) (*http.Response, error) {
	status, body := c(r)
	return &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}, nil
}

func TestBothEndpointsFollowFromTheRegion(t *testing.T) {
	t.Setenv("AWS_REGION", "us-west-2")
	for _, c := range [][]string{
		{"glue.us-west-2.amazonaws.com lake.s3.us-west-2.amazonaws.com"},
		{"glue.eu-west-1.amazonaws.com lake.s3.eu-west-1.amazonaws.com", "glue.region", "eu-west-1"},
		{"glue.eu-west-1.amazonaws.com lake.s3.eu-west-1.amazonaws.com", "s3.region", "eu-west-1"},
		{"glue.eu-west-1.amazonaws.com lake.s3.eu-west-1.amazonaws.com", "glue.endpoint", "glue.eu-west-1.amazonaws.com"},
		{"glue.eu-west-1.amazonaws.com lake.s3.eu-north-1.amazonaws.com", "aws.endpoint", "https://glue.eu-west-1.amazonaws.com",
			"s3.region", "eu-north-1"},
	} {
		var hosts []string
		client := &http.Client{Transport: canned(func(r *http.Request) (int, string) {
			if hosts = append(hosts, r.URL.Host); len(hosts) > 1 {
				return http.StatusForbidden, ""
			}
			return http.StatusOK,
				`{"Table": {"Name": "orders", "Parameters": {"table_type": "ICEBERG", "metadata_location": "s3://lake/m.metadata.json"}}}`
		})}
		require.ErrorIs(t, second(testkit.Open(t, testkit.With(least, c[1:]...), catalog.WithHTTPClient(client)).LoadTable(t.Context(),
			orders)), catalog.ErrPermissionDenied)
		require.Equal(t, c[0], strings.Join(hosts, " "))
	}
}

func TestKeysOfAPrivateStoreAreNotShownToAWS(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "of-environment")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "dummy")
	block := testkit.With(testkit.S3(t, nil), "iceberg.catalog.type", "glue", "test_connection", "false")
	var signature string
	client := catalog.WithHTTPClient(&http.Client{Transport: canned(func(r *http.Request) (int, string) {
		signature = r.Header.Get("Authorization")
		return http.StatusOK, "{}"
	})})
	require.NoError(t, testkit.Open(t, block, client).Ping(t.Context()))
	require.Contains(t, signature, "Credential=of-environment/")
	require.ErrorContains(t, second(catalog.Open(testkit.With(block, "glue.credentials_provider_type", "anonymous"), client)),
		"no anonymous requests")
}
