package federation_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"gocloud.dev/secrets/localsecrets"

	"github.com/lakedial/lakedial/catalog"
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

func ExampleRegistry_Create() {
	ctx := context.Background()
	r, err := federation.New(ctx)
	if err != nil {
		log.Panic(err)
	}
	defer r.Close()

	block := map[string]string{"type": "sql", "uri": "jdbc:sqlite::memory:", "warehouse": "mem://lake"}
	if err := r.Create(ctx, "lake", block, federation.WithComment("scratch")); err != nil {
		log.Panic(err)
	}
	fmt.Println(r.Create(ctx, "lake", block))

	c, err := r.Catalog(ctx, "lake")
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(c.CreateNamespace(ctx, catalog.Identifier{"sales"}, nil))
	// Output:
	// create catalog "lake": catalog already exists
	// <nil>
}

func ExampleRegistry_Alter() {
	ctx := context.Background()
	r, err := federation.New(ctx)
	if err != nil {
		log.Panic(err)
	}
	defer r.Close()
	if err := r.Create(ctx, "lake",
		map[string]string{"type": "sql", "uri": "jdbc:sqlite::memory:", "warehouse": "mem://lake"}); err != nil {
		log.Panic(err)
	}

	if err := r.Alter(ctx, "lake", federation.Rename("archive"),
		federation.SetProperties(map[string]string{"table-default.format-version": "3"})); err != nil {
		log.Panic(err)
	}
	all, err := r.List(ctx)
	if err != nil {
		log.Panic(err)
	}
	for _, d := range all {
		fmt.Println(d.Name, d.Backend, d.Properties["table-default.format-version"])
	}
	// Output: archive jdbc 3
}

func ExampleRegistry_Disable() {
	ctx := context.Background()
	r, err := federation.New(ctx)
	if err != nil {
		log.Panic(err)
	}
	defer r.Close()
	if err := r.Create(ctx, "lake",
		map[string]string{"type": "sql", "uri": "jdbc:sqlite::memory:", "warehouse": "mem://lake"}); err != nil {
		log.Panic(err)
	}
	c, err := r.Catalog(ctx, "lake")
	if err != nil {
		log.Panic(err)
	}

	fmt.Println(r.Disable(ctx, "lake"), errors.Is(c.Ping(ctx), federation.ErrDisabled))
	fmt.Println(r.Enable(ctx, "lake"), c.Ping(ctx))
	// Output:
	// <nil> true
	// <nil> <nil>
}

// Two registries, as two processes would have, share definitions whose secrets are encrypted.
func ExampleWithStore() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "lakedial-")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir)
	key, err := localsecrets.NewRandomKey()
	if err != nil {
		log.Panic(err)
	}
	keeper := localsecrets.NewKeeper(key) // or that of a key service
	defer keeper.Close()

	var registries [2]*federation.Registry
	for i := range registries {
		r, err := federation.New(ctx, federation.WithStore("jdbc:sqlite:"+filepath.Join(dir, "registry.db")), federation.WithKeeper(keeper))
		if err != nil {
			log.Panic(err)
		}
		defer r.Close()
		registries[i] = r
	}
	block := map[string]string{"type": "sql", "uri": "jdbc:sqlite:" + filepath.Join(dir, "lake.db"), "warehouse": dir,
		"jdbc.password": "a-password"}
	if err := registries[0].Create(ctx, "lake", block); err != nil {
		log.Panic(err)
	}
	d, err := registries[1].Describe(ctx, "lake")
	fmt.Println(d.Backend, d.Properties["jdbc.password"], err)
	// Output: jdbc *XXX <nil>
}

func ExampleWithSecretResolver() {
	ctx := context.Background()
	r, err := federation.New(ctx, federation.WithSecretResolver(func(_ context.Context, reference string) (string, error) {
		fmt.Println("asked for", reference)
		return "a-password", nil // from a vault, a file or the environment
	}))
	if err != nil {
		log.Panic(err)
	}
	defer r.Close()

	fmt.Println(r.Create(ctx, "lake", map[string]string{"type": "sql", "uri": "jdbc:sqlite::memory:", "warehouse": "mem://lake",
		"jdbc.password": "${secret:lake/password}"}))
	// Output:
	// asked for lake/password
	// <nil>
}

func ExampleRegistry_Exec() {
	ctx := context.Background()
	r, err := federation.New(ctx)
	if err != nil {
		log.Panic(err)
	}
	defer r.Close()

	fmt.Println(r.Exec(ctx, `CREATE CATALOG IF NOT EXISTS lake PROPERTIES ('type' = 'hadoop', 'warehouse' = 'mem://lake');
		ALTER CATALOG lake RENAME pond;
		REFRESH CATALOG lake`))
	// Output: line 3: refresh catalog "lake": catalog does not exist
}

func ExampleWithDB() {
	ctx := context.Background()
	db, err := sql.Open("sqlite", ":memory:") // the application's own database
	if err != nil {
		log.Panic(err)
	}
	defer db.Close()
	db.SetMaxOpenConns(1) // each connection to :memory: has a database of its own
	r, err := federation.New(ctx, federation.WithDB(db, federation.SQLite))
	if err != nil {
		log.Panic(err)
	}
	defer r.Close()

	if err := r.Create(ctx, "lake", map[string]string{"type": "hadoop", "warehouse": "mem://lake"}); err != nil {
		log.Panic(err)
	}
	var name string
	err = db.QueryRowContext(ctx, "SELECT name FROM lakedial_catalogs").Scan(&name)
	fmt.Println(name, err)
	// Output: lake <nil>
}
