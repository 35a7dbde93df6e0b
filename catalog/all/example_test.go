package all_test

import (
	"fmt"
	"log"

	"github.com/lakedial/lakedial/catalog"
	_ "github.com/lakedial/lakedial/catalog/all"
)

// catalog.Open takes the same block. Validate needs no server.
func Example() {
	summary, err := catalog.Validate(map[string]string{
		"type":      "hive",
		"uri":       "thrift://hms01.example.com:9083",
		"warehouse": "s3://lake/warehouse",
		"s3.region": "eu-west-1",
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(summary.Family, summary.Backend, summary.Unused)
	// Output: iceberg hms []
}
