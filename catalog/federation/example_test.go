package federation_test

import (
	"context"
	"fmt"
	"log"

	"github.com/lakedial/lakedial/catalog/federation"
	_ "github.com/lakedial/lakedial/jdbc"
)

func ExampleNew() {
	ctx := context.Background()
	r, err := federation.New(ctx) // add WithStore for definitions that outlive the process
	if err != nil {
		log.Panic(err)
	}
	defer r.Close()

	if err := r.Exec(ctx, `
		CREATE CATALOG lake COMMENT 'scratch' PROPERTIES ('type' = 'sql', 'uri' = 'jdbc:sqlite::memory:', 'warehouse' = 'mem://lake');
		ALTER CATALOG lake SET PROPERTIES ('table-default.format-version' = '3')`); err != nil {
		log.Panic(err)
	}
	c, id, err := r.Resolve(ctx, "lake.sales.`orders 2026`")
	if err != nil {
		log.Panic(err)
	}
	exists, err := c.CheckTableExists(ctx, id)
	fmt.Printf("%s %q %v %v\n", c.Name(), id, exists, err)
	// Output: lake ["sales" "orders 2026"] false <nil>
}
