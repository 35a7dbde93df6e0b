package oidc_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http/httptest"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/rest/server/oidc"
)

func ExampleNew() {
	standIn := &provider{} // for Keycloak, Okta, Entra or the like
	listener := httptest.NewServer(standIn)
	standIn.url = listener.URL

	// Pass it to server.WithIdentityProvider.
	logins, err := oidc.New(context.Background(), oidc.Config{Issuer: listener.URL, Audience: "lake", RolesClaim: "realm_access.roles"})
	if err != nil {
		log.Fatal(err)
	}
	_, err = logins.Verify(context.Background(), "a-guess")
	fmt.Println(errors.Is(err, catalog.ErrUnauthenticated))
	listener.Close()
	// Output: true
}
