package jdbc_test

import (
	"fmt"
	"log"

	"github.com/lakedial/lakedial/catalog"
	_ "github.com/lakedial/lakedial/jdbc"
)

// catalog.Open takes the same block. Validate needs no server.
func Example() {
	summary, err := catalog.Validate(map[string]string{
		"type":                  "iceberg",
		"iceberg.catalog.type":  "jdbc",
		"uri":                   "jdbc:postgresql://db.example.com:5432/lake",
		"iceberg.jdbc.user":     "etl",
		"iceberg.jdbc.password": "a-password",
		"warehouse":             "/data/warehouse",
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(summary.Family, summary.Backend, summary.Unused)
	// Output: iceberg jdbc []
}
