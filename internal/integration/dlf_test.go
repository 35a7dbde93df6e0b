package integration

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	openapi "github.com/alibabacloud-go/openapi-util/service"
	"github.com/alibabacloud-go/tea/tea"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/internal/auth/aliyun"
	"github.com/lakedial/lakedial/internal/testing/fakes/dlftest"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func TestQuickStartOnDLF(t *testing.T) {
	t.Parallel()
	for _, locking := range dlftest.Lockings {
		s := dlftest.New(t, locking)
		requireQuickStart(t, testkit.With(s.Block(t), "warehouse", "oss://lake/w", "oss.endpoint", testkit.S3(t, nil)["s3.endpoint"]))
		require.Zero(t, s.Locks())
	}
}

// None of these requests is sent.
func TestACS3AgreesWithAliyunsSigner(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(5, 3))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	text := func() (s string) {
		for range random.IntN(8) {
			s += pick(append(strings.Split(`aZ09 +*~-_.%&=?#/:;,'"\@!$()é订😀`, ""), "%7E", "%20")...)
		}
		return s
	}
	for range 5000 {
		keys, body, nonce := aliyun.Keys{ID: "id" + pick("", ".1"), Secret: text(), Token: pick("", "CAIS+/=")}, []byte(pick("", text())),
			fmt.Sprint(random.Uint64())
		now, bodyHash := time.Unix(random.Int64N(1<<32), random.Int64N(1e9)), fmt.Sprintf("%x", sha256.Sum256(body))
		query, parameters := url.Values{}, map[string]*string{}
		for range random.IntN(5) {
			name, value := pick("Name", "NamePattern", "Name.1", "name", "CatalogId", "NextPageToken"), text()
			query[name], parameters[name] = []string{value}, &value
		}
		path := pick("", "/", "/api/metastore/catalogs", "/a/"+text())
		ours := &http.Request{Method: pick("GET", "PUT", "POST", "DELETE"), Header: http.Header{},
			URL: &url.URL{Host: pick("dlf.cn-beijing.aliyuncs.com", "127.0.0.1:8080"), Path: path, RawQuery: query.Encode()}}
		headers := map[string]*string{"host": &ours.URL.Host, "x-acs-date": new(now.UTC().Format("2006-01-02T15:04:05Z")),
			"x-acs-signature-nonce": &nonce, "x-acs-content-sha256": &bodyHash}
		if keys.Token != "" {
			headers["x-acs-security-token"], headers["x-acs-accesskey-id"] = &keys.Token, &keys.ID
		}
		for range random.IntN(6) {
			name, value := pick("x-acs-action", "x-acs-version", "content-type", "accept", "metastore-lock-id", "x-acsx"), text()
			ours.Header.Set(name, value)
			headers[name] = &value
		}
		theirs := &tea.Request{Method: &ours.Method, Pathname: openapi.GetEncodePath(&path), Query: parameters, Headers: headers}

		keys.Sign(ours, body, now, nonce)

		require.Equal(t, *openapi.GetAuthorization(theirs, new("ACS3-HMAC-SHA256"), &bodyHash, &keys.ID, &keys.Secret),
			ours.Header.Get("Authorization"), "%s %v", ours.URL, ours.Header)
	}
}
