package testkit

import (
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Authority is a front that issues OAuth2 tokens to the client "id:secret", and vends storage keys.
// No REST server that can be run here does either.
type Authority struct {
	// Life is how long a token or a key lasts. Unstated keeps that from the client.
	Life     time.Duration
	Unstated bool
	// Settings go into each table's config. Keys, if set, replaces the keys that S3Front accepts.
	Settings map[string]string
	Keys     func() map[string]string
	// Grant, if set, makes the credentials of another store than S3 from a key that Accepts knows.
	Grant func(key string, expires time.Time) (prefix string, config map[string]string)

	// Tokens and Renewals count the requests for a token, and those on the route for credentials.
	Tokens, Renewals atomic.Int32
	// Refusals counts the requests that came with a token or a key that had expired.
	Refusals atomic.Int32

	expiry sync.Map
}

// AuthorityKeys are the keys that log in to an Authority, and ask it for storage keys.
var AuthorityKeys = []string{"iceberg.rest.security.type", "oauth2", "iceberg.rest.oauth2.credential", "id:secret",
	"iceberg.rest.vended-credentials-enabled", "true"}

func (a *Authority) issue(kind string) (string, time.Time) {
	id, expires := kind+"-"+rand.Text(), time.Now().Add(a.Life)
	a.expiry.Store(id, expires)
	return id, expires
}

// Revoke ends every token and key that has been issued.
func (a *Authority) Revoke() { a.expiry.Clear() }

// Accepts reports whether a token or a key is in force.
func (a *Authority) Accepts(id string) bool {
	expires, known := a.expiry.Load(id)
	if known && time.Now().Before(expires.(time.Time)) {
		return true
	}
	a.Refusals.Add(1)
	return false
}

func (a *Authority) credentials() []object {
	key, expires := a.issue("key")
	if a.Grant != nil {
		prefix, config := a.Grant(key, expires)
		return []object{{"prefix": prefix, "config": config}}
	}
	config := map[string]string{"s3.access-key-id": key, "s3.secret-access-key": "vended-secret", "s3.session-token": "vended-token"}
	if a.Keys != nil {
		maps.Copy(config, a.Keys())
	}
	if !a.Unstated {
		config["s3.session-token-expires-at-ms"] = strconv.FormatInt(expires.UnixMilli(), 10)
	}
	return []object{{"prefix": "s3://lake/", "config": config}}
}

var yieldsTable = regexp.MustCompile(`^(GET .*/tables/[^/]+|POST .*/(tables|register))$`)

// Front stands before a REST server.
func (a *Authority) Front(w http.ResponseWriter, r *http.Request, next http.Handler) {
	switch path := r.URL.Path; {
	case strings.HasSuffix(path, "/oauth/tokens"):
		a.login(w, r)
	case !a.Accepts(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")):
		Refuse(w, http.StatusUnauthorized, "NotAuthorizedException", "bad token")
	case strings.HasSuffix(path, "/config"):
		Rewrite(w, r, next, func(config object) {
			config["endpoints"] = append(config["endpoints"].([]any), "GET /v1/{prefix}/namespaces/{namespace}/tables/{table}/credentials")
		})
	case strings.HasSuffix(path, "/credentials"):
		a.Renewals.Add(1)
		Reply(w, http.StatusOK, object{"storage-credentials": a.credentials()})
	case yieldsTable.MatchString(r.Method+" "+path) && strings.Contains(r.Header.Get("X-Iceberg-Access-Delegation"), "vended-credentials"):
		Rewrite(w, r, next, func(loaded object) {
			loaded["config"], loaded["storage-credentials"] = With(a.Settings), a.credentials()
		})
	default:
		next.ServeHTTP(w, r)
	}
}

func (a *Authority) login(w http.ResponseWriter, r *http.Request) {
	a.Tokens.Add(1)
	if r.PostFormValue("grant_type") != "client_credentials" {
		Reply(w, http.StatusBadRequest, object{"error": "unsupported_grant_type"})
		return
	}
	if r.PostFormValue("client_id") != "id" || r.PostFormValue("client_secret") != "secret" {
		Reply(w, http.StatusUnauthorized, object{"error": "invalid_client", "error_description": "not " + r.PostFormValue("client_secret")})
		return
	}
	token, _ := a.issue("token")
	reply := object{"access_token": token, "token_type": "bearer"}
	if !a.Unstated {
		reply["expires_in"] = int(a.Life.Seconds())
	}
	Reply(w, http.StatusOK, reply)
}

// AccessKey returns the id of the key that signed a request.
func AccessKey(r *http.Request) string {
	key, _, _ := strings.Cut(strings.TrimPrefix(r.Header.Get("Authorization"), "AWS4-HMAC-SHA256 Credential="), "/")
	return key
}

// S3Front stands before the S3 emulator. It admits the emulator's own key, and vended ones until they expire.
func (a *Authority) S3Front(w http.ResponseWriter, r *http.Request, s3 http.Handler) {
	if key := AccessKey(r); key != "dummy-access" && !a.Accepts(key) {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, "<Error><Code>ExpiredToken</Code><Message>vended-token</Message></Error>")
		return
	}
	s3.ServeHTTP(w, r)
}
