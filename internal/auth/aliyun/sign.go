// Package aliyun signs requests to Aliyun: ACS3-HMAC-SHA256 for its OpenAPI services, and both signatures of DLF's Paimon REST catalog.
package aliyun

import (
	"cmp"
	"crypto/hmac"
	"crypto/md5"  //nolint:gosec // the protocol's
	"crypto/sha1" //nolint:gosec // likewise
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"hash"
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

// Escape form-encodes text as Java does, which is what the service signs.
func Escape(text string) string {
	return strings.NewReplacer("~", "%7E", "%2A", "*").Replace(url.QueryEscape(text))
}

// SignDLFV4 adds the signature DLF4-HMAC-SHA256. path is the request's escaped path from /v1 on.
func SignDLFV4(r *http.Request, path string, body []byte, keys Keys, region string, now time.Time) {
	const algorithm, unsigned = "DLF4-HMAC-SHA256", "UNSIGNED-PAYLOAD"
	stamp := now.UTC().Format("20060102T150405Z")
	signed := map[string]string{"x-dlf-date": stamp, "x-dlf-version": "v1",
		"x-dlf-content-sha256": unsigned, "x-dlf-security-token": keys.Token}
	if len(body) > 0 {
		signed["content-md5"], signed["content-type"] = digest(body), "application/json"
	}
	canonical := sha256.Sum256([]byte(r.Method + "\n" + path + "\n" + query(r, Escape) + "\n" + setHeaders(r, signed) + unsigned))
	scope, key := []string{stamp[:8], region, "DlfNext", "aliyun_v4_request"}, []byte("aliyun_v4"+keys.Secret)
	for _, part := range scope {
		key = mac(sha256.New, key, part)
	}
	signature := mac(sha256.New, key, algorithm+"\n"+stamp+"\n"+strings.Join(scope, "/")+"\n"+hex.EncodeToString(canonical[:]))
	r.Header.Set("Authorization", algorithm+" Credential="+keys.ID+"/"+strings.Join(scope, "/")+",Signature="+hex.EncodeToString(signature))
}

// SignDLFOpenAPI adds the signature of Aliyun's ROA style. The service accepts each nonce once.
func SignDLFOpenAPI(r *http.Request, path string, body []byte, keys Keys, nonce string, now time.Time) {
	r.Header.Set("Date", now.UTC().Format(http.TimeFormat))
	r.Header.Set("Accept", "application/json")
	if len(body) > 0 {
		setHeaders(r, map[string]string{"content-md5": digest(body), "content-type": "application/json"})
	}
	text := r.Method + "\n"
	for _, name := range []string{"Accept", "Content-Md5", "Content-Type", "Date"} {
		text += r.Header.Get(name) + "\n"
	}
	resource, _ := url.QueryUnescape(path) // Escape made it
	text += setHeaders(r, map[string]string{"x-acs-signature-method": "HMAC-SHA1", "x-acs-signature-version": "1.0",
		"x-acs-signature-nonce": nonce, "x-acs-version": "2026-01-18", "x-acs-security-token": keys.Token}) + resource
	if plain := query(r, func(value string) string { return value }); plain != "" {
		text += "?" + plain
	}
	r.Header.Set("Authorization", "acs "+keys.ID+":"+base64.StdEncoding.EncodeToString(mac(sha1.New, []byte(keys.Secret), text)))
}

// setHeaders sets those that have a value, and returns a line for each, in order.
func setHeaders(r *http.Request, headers map[string]string) (lines string) {
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		if value := headers[name]; value != "" {
			r.Header.Set(name, value)
			lines += name + ":" + value + "\n"
		}
	}
	return lines
}

func query(r *http.Request, spell func(string) string) string {
	values := r.URL.Query()
	pairs := slices.Sorted(maps.Keys(values))
	for i, name := range pairs {
		if value := values.Get(name); value != "" {
			pairs[i] += "=" + spell(value)
		}
	}
	return strings.Join(pairs, "&")
}

func digest(body []byte) string {
	sum := md5.Sum(body) //nolint:gosec // the protocol's
	return base64.StdEncoding.EncodeToString(sum[:])
}

func mac(kind func() hash.Hash, key []byte, text string) []byte {
	h := hmac.New(kind, key)
	h.Write([]byte(text))
	return h.Sum(nil)
}
