package server_test

import (
	"encoding/base64"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	"github.com/lakedial/lakedial/rest/server"
)

var (
	ourKey, otherKey = []byte(testkit.SigningKey), []byte(strings.ToUpper(testkit.SigningKey))
	annReads         = testkit.Grants{"ann": {testkit.Grant("lake", mayRead)}, "bob": nil}
)

// replica has no catalog, so a request that is admitted and allowed gets 404.
func replica(t *testing.T, policy *server.Policy, audience string, keys ...[]byte) http.Handler {
	s, err := server.New(named{}, server.WithAuthorizer(policy), server.WithOAuth2(policy, server.Signing{Keys: keys, Audience: audience}))
	require.NoError(t, err)
	return s
}

func statusWith(t *testing.T, h http.Handler, token string) int {
	return ask(t, h, "GET "+lakeOrders, "", "Authorization", "Bearer "+token).Code
}

func TestOnlyOurOwnUnalteredTokensAreAccepted(t *testing.T) {
	policy := annReads.Policy(t)
	h := replica(t, policy, "", ourKey)
	good, claims := tokenOf(t, h, "ann"), jwt.MapClaims{}
	_, _, err := jwt.NewParser().ParseUnverified(good, claims)
	require.NoError(t, err)
	sign := func(method jwt.SigningMethod, key any, without string) string {
		kept := maps.Clone(claims)
		delete(kept, without)
		token, err := jwt.NewWithClaims(method, kept).SignedString(key)
		require.NoError(t, err)
		return token
	}
	require.Equal(t, http.StatusNotFound, statusWith(t, h, sign(jwt.SigningMethodHS256, ourKey, "")),
		"the forgeries differ from this in one thing each")

	parts, bobs := strings.Split(good, "."), strings.Split(tokenOf(t, h, "bob"), ".")
	for name, token := range map[string]string{
		"unsigned":          sign(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, ""),
		"signature cut":     parts[0] + "." + parts[1] + ".",
		"another's claims":  bobs[0] + "." + parts[1] + "." + bobs[2],
		"another key":       sign(jwt.SigningMethodHS256, otherKey, ""),
		"another algorithm": sign(jwt.SigningMethodHS512, ourKey, ""),
		"another audience":  tokenOf(t, replica(t, policy, "staging", ourKey), "ann"),
		"no audience":       sign(jwt.SigningMethodHS256, ourKey, "aud"),
		"no expiry":         sign(jwt.SigningMethodHS256, ourKey, "exp"),
		"no issuer":         sign(jwt.SigningMethodHS256, ourKey, "iss"),
		"the secret":        testkit.Secret("ann"),
	} {
		require.Equal(t, http.StatusUnauthorized, statusWith(t, h, token), name)
	}
	for i := range good {
		altered := []byte(good)
		altered[i] ^= 1
		require.Equal(t, http.StatusUnauthorized, statusWith(t, h, string(altered)), "byte %d", i)
	}
}

func TestTokenExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := replica(t, annReads.Policy(t), "", ourKey)
		got := read[issued](t, login(t, h, credentials("ann")))
		require.Equal(t, 3600, got.Life)
		time.Sleep(time.Hour - time.Second)
		require.Equal(t, http.StatusNotFound, statusWith(t, h, got.Token))
		time.Sleep(time.Second)
		require.Equal(t, http.StatusUnauthorized, statusWith(t, h, got.Token))
	})
}

func TestReplicasAcceptATokenUntilItsKeyOrSecretIsRetired(t *testing.T) {
	policy := annReads.Policy(t)
	token := tokenOf(t, replica(t, policy, "", ourKey), "ann")
	require.Equal(t, http.StatusNotFound, statusWith(t, replica(t, policy, "", otherKey, ourKey), token))
	require.Equal(t, http.StatusUnauthorized, statusWith(t, replica(t, policy, "", otherKey), token))
	require.Equal(t, http.StatusUnauthorized, statusWith(t, replica(t, annReads.Policy(t), "", ourKey), token), "ann has a new hash")
	require.Equal(t, http.StatusUnauthorized, statusWith(t, replica(t, testkit.Grants{}.Policy(t), "", ourKey), token), "ann is gone")
}

func TestLogins(t *testing.T) {
	const secret, exchange = "a+b%2F/c:d", "urn:ietf:params:oauth:grant-type:token-exchange"
	long := strings.Repeat("x", 72)
	hash, err := server.HashSecret(secret)
	require.NoError(t, err)
	policy, err := server.NewPolicy([]server.Principal{{Name: "odd", SecretHash: hash}, {Name: "long", SecretHash: testkit.Hash(long)},
		{Name: "ann", SecretHash: testkit.Hash(testkit.Secret("ann"))}, {Name: "outsider"}}, nil)
	require.NoError(t, err)
	h := replica(t, policy, "", ourKey)
	anns := tokenOf(t, h, "ann")
	basic := func(pair string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(pair)) }
	for name, tc := range map[string]struct {
		form                []string
		authorization, want string
	}{
		"basic":                   {nil, basic("odd:" + secret), ""},
		"basic, escaped":          {nil, basic("odd:" + url.QueryEscape(secret)), ""},
		"Iceberg's default scope": {credentials("ann", "scope", "catalog"), "", ""},
		"Java's renewal":          {[]string{"grant_type", exchange, "subject_token", anns}, basic("ann:" + testkit.Secret("ann")), ""},
		"renewal by token alone":  {[]string{"grant_type", exchange, "subject_token", anns}, "Bearer " + anns, "invalid_client"},
		"renewal of another's":    {[]string{"grant_type", exchange, "subject_token", anns}, basic("long:" + long), "invalid_grant"},
		"wrong secret":            {[]string{"client_id", "ann", "client_secret", "guess"}, "", "invalid_client"},
		"unknown client":          {credentials("eve"), "", "invalid_client"},
		"client without a hash":   {credentials("outsider"), "", "invalid_client"},
		"secret and more":         {nil, basic("long:" + long + "y"), "invalid_client"},
		"another's role":          {credentials("ann", "scope", "PRINCIPAL_ROLE:admin"), "", "invalid_scope"},
		"password":                {credentials("ann", "grant_type", "password"), "", "unsupported_grant_type"},
		"huge":                    {credentials("ann", "padding", strings.Repeat("x", 1<<17)), "", "invalid_request"},
	} {
		reply := login(t, h, tc.form, "Authorization", tc.authorization)
		got := read[issued](t, reply)
		require.Equal(t, tc.want, got.Error, name)
		require.Equal(t, tc.want == "", got.Token != "" && reply.Code == http.StatusOK, name)
		require.Equal(t, tc.want == "invalid_client", reply.Code == http.StatusUnauthorized, name)
	}
	require.ErrorIs(t, second(server.HashSecret(long+"y")), catalog.ErrInvalidConfig)
}

func TestLoginUnderAnotherPathIsToldOfItsURI(t *testing.T) {
	h := replica(t, annReads.Policy(t), "", ourKey)
	for _, base := range []string{"/v1", "/api/catalog"} {
		reply := ask(t, h, "POST "+base+"/v1/oauth/tokens", "")
		requireStatus(t, http.StatusBadRequest, reply)
		require.Contains(t, reply.Body.String(), "the client's uri")
	}
	requireStatus(t, http.StatusUnauthorized, ask(t, h, "POST "+lakeTables+"/v1%2Foauth%2Ftokens", "{}"))
}

func TestScopeLimitsATokenToSomeRoles(t *testing.T) {
	policy, err := server.NewPolicy([]server.Principal{{Name: "ann", SecretHash: testkit.Hash(testkit.Secret("ann")),
		Roles: []string{"reader", "idle"}}},
		[]server.Role{{Name: "reader", Grants: annReads["ann"]}, {Name: "idle"}})
	require.NoError(t, err)
	h := replica(t, policy, "", ourKey)
	for role, want := range map[string]int{"ALL": http.StatusNotFound, "reader": http.StatusNotFound, "idle": http.StatusForbidden} {
		require.Equal(t, want, statusWith(t, h, tokenOf(t, h, "ann", "scope", "PRINCIPAL_ROLE:"+role)), role)
	}
}

func TestLoginsNeedAnAuthorizerAndAStrongKey(t *testing.T) {
	policy := annReads.Policy(t)
	require.ErrorContains(t, second(server.New(named{}, server.WithOAuth2(policy, server.Signing{Keys: [][]byte{ourKey}}))),
		"pass WithAuthorizer")
	_, err := server.New(named{}, server.WithAuthorizer(policy),
		server.WithOAuth2(policy, server.Signing{Keys: [][]byte{[]byte("hunter2")}}))
	require.ErrorContains(t, err, "at least 32 bytes")
	require.NotRegexp(t, "hunter2|no authentication", err)
}
