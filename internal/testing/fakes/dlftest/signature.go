package dlftest

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
)

var authorization = regexp.MustCompile(`^ACS3-HMAC-SHA256 Credential=([^,]+),SignedHeaders=([^,]+),Signature=([0-9a-f]{64})$`)

func (s *Server) authenticate(r *http.Request, body []byte) *failure {
	parts := authorization.FindStringSubmatch(r.Header.Get("Authorization"))
	if parts == nil {
		return invalid("IncompleteSignature", "The request signature does not conform to Aliyun standards.")
	}
	key, token, nonce := parts[1], r.Header.Get("X-Acs-Security-Token"), r.Header.Get("X-Acs-Signature-Nonce")
	signedAt, err := time.Parse("2006-01-02T15:04:05Z", r.Header.Get("X-Acs-Date"))
	names, canonical := canonicalRequest(r, body)
	mac := hmac.New(sha256.New, []byte(SecretKey))
	fmt.Fprintf(mac, "ACS3-HMAC-SHA256\n%x", sha256.Sum256([]byte(canonical)))
	switch {
	case key != AccessKey && key != TemporaryKey:
		return &failure{http.StatusNotFound, "InvalidAccessKeyId.NotFound", "Specified access key is not found."}
	case key == TemporaryKey && token == "":
		return invalid("MissingSecurityToken", "SecurityToken is mandatory for this action.")
	case token == ExpiredToken:
		return invalid("InvalidSecurityToken.Expired", "Specified SecurityToken is expired.")
	case token != "" && (token != Token || key != TemporaryKey):
		return invalid("InvalidSecurityToken.MismatchWithAccessKey", "Specified SecurityToken mismatch with the AccessKey.")
	case err != nil || time.Since(signedAt).Abs() > 15*time.Minute:
		return invalid("InvalidTimeStamp.Expired", "Specified time stamp or date value is expired.")
	case parts[2] != names || parts[3] != fmt.Sprintf("%x", mac.Sum(nil)) ||
		r.Header.Get("X-Acs-Content-Sha256") != fmt.Sprintf("%x", sha256.Sum256(body)):
		return invalid("SignatureDoesNotMatch",
			"Specified signature does not match our calculation. server CanonicalRequest is ["+canonical+"]")
	case nonce == "" || s.nonces[nonce]:
		return invalid("SignatureNonceUsed", "Specified signature nonce was used already.")
	}
	s.nonces[nonce] = true
	return nil
}

func canonicalRequest(r *http.Request, body []byte) (names, canonical string) {
	var query []string
	for key, values := range r.URL.Query() {
		query = append(query, key+"="+percentEncode(values[0]))
	}
	slices.Sort(query)
	signed := []string{"host"}
	for header := range r.Header {
		if header == "Content-Type" || strings.HasPrefix(header, "X-Acs-") {
			signed = append(signed, strings.ToLower(header))
		}
	}
	slices.Sort(signed)
	canonical = r.Method + "\n" + r.URL.Path + "\n" + strings.Join(query, "&") + "\n"
	for _, header := range signed {
		value := r.Header.Get(header)
		if header == "host" {
			value = r.Host
		}
		canonical += header + ":" + value + "\n"
	}
	names = strings.Join(signed, ";")
	return names, fmt.Sprintf("%s\n%s\n%x", canonical, names, sha256.Sum256(body))
}

var reserved = regexp.MustCompile(`[^\w.~-]+`)

func percentEncode(text string) string {
	return reserved.ReplaceAllStringFunc(text, func(run string) string {
		return "%" + strings.ReplaceAll(fmt.Sprintf("% X", run), " ", "%")
	})
}
