package rest_test

import (
	"fmt"
	"log"

	"github.com/lakedial/lakedial/catalog"
	_ "github.com/lakedial/lakedial/rest"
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
