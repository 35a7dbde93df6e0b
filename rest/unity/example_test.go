package unity_test

import (
	"fmt"
	"log"

	"github.com/lakedial/lakedial/catalog"
	_ "github.com/lakedial/lakedial/rest/unity"
)

// catalog.Open takes the same block. Validate needs no server.
func Example() {
	summary, err := catalog.Validate(map[string]string{
		"type":       "unity",
		"uri":        "https://example.cloud.databricks.com",
		"warehouse":  "main",
		"credential": "client-id:client-secret",
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(summary.Family, summary.Backend, summary.Unused)
	// Output: unity rest []
}
