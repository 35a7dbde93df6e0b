package paimon_test

import (
	"fmt"
	"log"

	"github.com/lakedial/lakedial/catalog"
	_ "github.com/lakedial/lakedial/rest/paimon"
)

// catalog.Open takes the same block. Validate needs no server.
func Example() {
	summary, err := catalog.Validate(map[string]string{
		"type":                "paimon",
		"paimon.catalog.type": "rest",
		"uri":                 "https://paimon.example.com",
		"warehouse":           "lake",
		"token":               "a-bearer-token",
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(summary.Family, summary.Backend, summary.Unused)
	// Output: paimon rest []
}
