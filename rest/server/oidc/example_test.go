package oidc_test

import (
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/lakedial/lakedial/rest/server/oidc"
)

func ExampleNew() {
	// This stands in for Keycloak, Okta, Entra or the like.
	public, private, _ := ed25519.GenerateKey(nil)
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"issuer": "http://%[1]s", "jwks_uri": "http://%[1]s/keys", "id_token_signing_alg_values_supported": ["EdDSA"],
			"keys": [{"kty": "OKP", "crv": "Ed25519", "x": %[2]q}]}`, r.Host, base64.RawURLEncoding.EncodeToString(public))
	}))
	defer listener.Close()
	token, _ := jwt.NewWithClaims(jwt.SigningMethodEdDSA, jwt.MapClaims{
		"iss": listener.URL, "aud": "lake", "sub": "ann", "groups": []string{"readers"}, "exp": time.Now().Add(time.Hour).Unix(),
	}).SignedString(private)

	// Pass it to server.WithIdentityProvider.
	logins, err := oidc.New(context.Background(), oidc.Config{Issuer: listener.URL, Audience: "lake", RolesClaim: "groups"})
	if err != nil {
		log.Panic(err)
	}
	caller, err := logins.Verify(context.Background(), token)
	fmt.Println(caller.Name, caller.Roles, err)
	// Output: ann [readers] <nil>
}
