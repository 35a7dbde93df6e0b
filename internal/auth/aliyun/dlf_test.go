package aliyun

import (
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// The first DLF4 signature is the vector of Paimon's own test. The others are what its Python client gives.
func TestSignaturesAreThoseOfPaimon(t *testing.T) {
	now := time.Date(2023, 12, 3, 12, 12, 12, 0, time.UTC)
	for _, c := range []struct{ method, path, query, body, token, v4, openAPI string }{
		{"POST", "/v1/paimon/databases", "k2=v2&k1=v1", `{"name":"database","options":{"a":"b"}}`, "securityToken",
			"c72caf1d40b55b1905d891ee3e3de48a2f8bebefa7e39e4f277acc93c269c5e3", "CPbgpuNmYX5pIYsFIbVIJSTvRsE="},
		{"GET", "/v1/p/databases/d/tables/" + Escape("t$branch_b") + "/tags", "pageToken=" + Escape("a/b~*"), "", "",
			"ff1f16dc44710f3da6b0da01f96243f2f4478f47565d2628a006008ba7c6cfa2", "UtSrTfOlNI61+d820O0aGtvZ0MQ="},
	} {
		keys := Keys{ID: "access-key-id", Secret: "access-key-secret", Token: c.token}
		r := httptest.NewRequestWithContext(t.Context(), c.method, c.path+"?"+c.query, nil)
		SignDLFV4(r, c.path, []byte(c.body), keys, "cn-hangzhou", now)
		require.Equal(t, "DLF4-HMAC-SHA256 Credential=access-key-id/20231203/cn-hangzhou/DlfNext/aliyun_v4_request,Signature="+c.v4,
			r.Header.Get("Authorization"))

		r = httptest.NewRequestWithContext(t.Context(), c.method, c.path+"?"+c.query, nil)
		SignDLFOpenAPI(r, c.path, []byte(c.body), keys, "nonce", now)
		require.Equal(t, "acs access-key-id:"+c.openAPI, r.Header.Get("Authorization"))
	}
}
