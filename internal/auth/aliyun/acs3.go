// Package aliyun signs requests to Aliyun: ACS3-HMAC-SHA256 for its OpenAPI services, and both signatures of DLF's Paimon REST catalog.
package aliyun

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

const algorithm = "ACS3-HMAC-SHA256"

// Keys is an identity. Token is set only for the temporary keys that STS gives.
type Keys struct{ ID, Secret, Token string }

// Sign adds the signature and the headers that it needs, and respells the URL as it was signed. The caller
// has set x-acs-action, x-acs-version and any content type. The service accepts each nonce once.
func (k Keys) Sign(r *http.Request, body []byte, now time.Time, nonce string) {
	bodyHash := hexHash(body)
	r.Header.Set("X-Acs-Date", now.UTC().Format(time.RFC3339))
	r.Header.Set("X-Acs-Signature-Nonce", nonce)
	r.Header.Set("X-Acs-Content-Sha256", bodyHash)
	if k.Token != "" {
		r.Header.Set("X-Acs-Security-Token", k.Token)
		r.Header.Set("X-Acs-Accesskey-Id", k.ID)
	}
	r.URL.RawPath, r.URL.RawQuery = canonicalPath(r.URL), spaces(r.URL.Query().Encode())
	names, headers := canonicalHeaders(r)
	canonical := strings.Join([]string{r.Method, r.URL.RawPath, r.URL.RawQuery, headers, names, bodyHash}, "\n")

	mac := hmac.New(sha256.New, []byte(k.Secret))
	mac.Write([]byte(algorithm + "\n" + hexHash([]byte(canonical))))
	r.Header.Set("Authorization", algorithm+" Credential="+k.ID+",SignedHeaders="+names+",Signature="+hex.EncodeToString(mac.Sum(nil)))
}

func hexHash(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// spaces makes RFC 3986's encoding of a form's.
func spaces(encoded string) string { return strings.ReplaceAll(encoded, "+", "%20") }

func canonicalPath(u *url.URL) string {
	segments := strings.Split(cmp.Or(u.EscapedPath(), "/"), "/")
	for i, segment := range segments {
		plain, _ := url.PathUnescape(segment) // EscapedPath is well formed
		segments[i] = spaces(url.QueryEscape(plain))
	}
	return strings.Join(segments, "/")
}

func canonicalHeaders(r *http.Request) (names, block string) {
	signed := map[string][]string{"host": {cmp.Or(r.Host, r.URL.Host)}}
	for name, values := range r.Header {
		if name = strings.ToLower(name); name == "content-type" || strings.HasPrefix(name, "x-acs-") {
			for _, value := range values {
				signed[name] = append(signed[name], strings.TrimSpace(value))
			}
		}
	}
	sorted := slices.Sorted(maps.Keys(signed))
	for _, name := range sorted {
		slices.Sort(signed[name])
		block += name + ":" + strings.Join(signed[name], ",") + "\n"
	}
	return strings.Join(sorted, ";"), block
}
