package rest_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"golang.org/x/oauth2"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/rest"
)

// catalog.Open takes the same block. Validate needs no server.
func Example() {
	summary, err := catalog.Validate(map[string]string{
		"type":       "rest",
		"uri":        "https://polaris.example.com/api/catalog",
		"warehouse":  "lake",
		"credential": "client-id:client-secret",
		"scope":      "PRINCIPAL_ROLE:ALL",
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(summary.Family, summary.Backend, summary.Unused)
	// Output: iceberg rest []
}

func ExampleWithTokenSource() {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/config" {
			fmt.Println(r.Header.Get("Authorization"))
		}
		fmt.Fprint(w, `{"defaults": {}, "overrides": {}, "namespaces": []}`)
	}))
	source := oauth2.StaticTokenSource(&oauth2.Token{AccessToken: "my-token"}) // or google.DefaultTokenSource
	c, err := catalog.Open(map[string]string{"type": "rest", "uri": service.URL}, rest.WithTokenSource(source))
	if err != nil {
		log.Fatal(err)
	}
	_ = c.Close()
	service.Close()
	// Output: Bearer my-token
}
