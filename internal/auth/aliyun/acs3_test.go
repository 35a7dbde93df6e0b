package aliyun

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// The signature is the one that Aliyun's openapi-util gives for this request, which is never sent.
func TestSignatureIsTheTestVectors(t *testing.T) {
	r, err := http.NewRequestWithContext(t.Context(), http.MethodGet,
		"https://dlf.cn-beijing.aliyuncs.com/api/metastore/catalogs/databases/tables?TableName=t+1&CatalogId=c1&DatabaseName=db", nil)
	require.NoError(t, err)
	r.Header = http.Header{"X-Acs-Action": {"GetTable"}, "X-Acs-Version": {"2020-07-10"}, "Metastore-Lock-Id": {"7"}}
	inBeijing := time.Date(2024, 1, 2, 11, 4, 5, 0, time.FixedZone("", 8*60*60))

	Keys{ID: "example-ak", Secret: "example-sk"}.Sign(r, nil, inBeijing, "nonce-1")

	require.Equal(t, "ACS3-HMAC-SHA256 Credential=example-ak,"+
		"SignedHeaders=host;x-acs-action;x-acs-content-sha256;x-acs-date;x-acs-signature-nonce;x-acs-version,"+
		"Signature=e9e67bf64b6217380fe3f7d899e321c2afcd2d35bb5a353291900bfe2abaa847", r.Header.Get("Authorization"))
	require.Equal(t, "CatalogId=c1&DatabaseName=db&TableName=t%201", r.URL.RawQuery)
}
