package dlf_test

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

var keysOnly = map[string]string{"iceberg.catalog.type": "dlf", "dlf.access_key": "dummy-access", "dlf.secret_key": "dummy-secret"}

// recorder answers in place of the network.
type recorder struct{ url string }

func (r *recorder) RoundTrip(req *http.Request) (*http.Response, error) {
	r.url = req.URL.Scheme + "://" + req.URL.Host + " " + req.URL.Query().Get("CatalogId")
	return &http.Response{StatusCode: http.StatusOK,
		Body: io.NopCloser(strings.NewReader(`{"Success":true,"Databases":[{"Name":"a"}]}`))}, nil
}

func TestEndpointAndCatalogAreDerived(t *testing.T) {
	for want, pairs := range map[string][]string{
		"https://dlf-vpc.cn-beijing.aliyuncs.com 12": {"dlf.region", "cn-beijing", "dlf.uid", "12"},
		"https://dlf.cn-beijing.aliyuncs.com lake": {"dlf.region", "cn-beijing", "dlf.access.public", "true", "dlf.uid", "12",
			"dlf.catalog_id", "lake"},
		"https://datalake.cn-hangzhou.aliyuncs.com ": {"dlf.endpoint", "datalake.cn-hangzhou.aliyuncs.com"},
	} {
		var asked recorder
		testkit.Open(t, testkit.With(keysOnly, pairs...), catalog.WithHTTPClient(&http.Client{Transport: &asked}))
		require.Equal(t, want, asked.url)
	}
}

func TestBadBlockNamesItsKey(t *testing.T) {
	block := testkit.With(keysOnly, "dlf.region", "cn-beijing")
	for _, bad := range [][]string{{"dlf.region", ""}, {"dlf.region", "example.com/"}, {"dlf.secret_key", ""},
		{"dlf.session_token", "dummy\ntoken"}, {"dlf.catalog.pageSize", "0"}} {
		_, err := catalog.Validate(testkit.With(block, bad...))
		require.ErrorIs(t, err, catalog.ErrInvalidConfig)
		require.ErrorContains(t, err, bad[0])
		require.NotContains(t, err.Error(), "dummy")
	}
	require.ErrorIs(t, second(catalog.Validate(testkit.With(block, "dlf.proxy.mode", "METASTORE_ONLY"))), errors.ErrUnsupported)
}
