package mirror_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/mirror"
	_ "github.com/lakedial/lakedial/jdbc"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// twoCatalogs returns one that has sales.orders, and an empty one.
func twoCatalogs() (source, target catalog.Catalog, closeBoth func()) {
	dir, err := os.MkdirTemp("", "lakedial-")
	check(err)
	source, err = catalog.Open(map[string]string{"type": "sql", "uri": "jdbc:sqlite:" + dir + "/source.db", "warehouse": dir + "/source"})
	check(err)
	target, err = catalog.Open(map[string]string{"type": "sql", "uri": "jdbc:sqlite:" + dir + "/target.db", "warehouse": dir + "/target"})
	check(err)
	check(source.CreateNamespace(context.Background(), catalog.Identifier{"sales"}, nil))
	_, err = source.CreateTable(context.Background(), catalog.Identifier{"sales", "orders"},
		iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.PrimitiveTypes.Int64}))
	check(err)
	return source, target, func() { check(errors.Join(source.Close(), target.Close(), os.RemoveAll(dir))) }
}

func ExampleNew() {
	source, target, closeBoth := twoCatalogs()
	defer closeBoth()
	ctx := context.Background()

	m, err := mirror.New(source, map[string]catalog.Catalog{"reports": target},
		mirror.WithNamespaceAs(catalog.Identifier{"sales"}, catalog.Identifier{"lake"}))
	check(err)
	status, err := m.Sync(ctx)
	check(err)
	for _, t := range status.Targets[0].Tables {
		fmt.Println(t.Identifier, t.Namespace, t.State)
	}
	fmt.Println(errors.Is(target.PurgeTable(ctx, catalog.Identifier{"lake", "orders"}), catalog.ErrReadOnly))
	// Output:
	// [sales orders] [lake] synced
	// true
}

func ExampleMirror_Run() {
	source, target, closeBoth := twoCatalogs()
	defer closeBoth()
	m, err := mirror.New(source, map[string]catalog.Catalog{"reports": target}, mirror.WithRemoval())
	check(err)

	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- m.Run(ctx) }()
	for m.Status().Targets[0].State == mirror.StatePending {
		time.Sleep(10 * time.Millisecond)
	}
	fmt.Println(m.Status().Targets[0].State)
	stop()
	fmt.Println(<-ended)
	// Output:
	// connected
	// context canceled
}

func ExampleMigrate() {
	source, target, closeBoth := twoCatalogs()
	defer closeBoth()

	report, err := mirror.Migrate(context.Background(), source, target, mirror.WithDropSource())
	check(err)
	for _, t := range report.Tables {
		fmt.Println(t.Identifier, t.Outcome, t.Err)
	}
	// Output: [sales orders] moved <nil>
}
