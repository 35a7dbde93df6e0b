package server_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/federation"
	_ "github.com/lakedial/lakedial/jdbc"
	_ "github.com/lakedial/lakedial/rest"
	"github.com/lakedial/lakedial/rest/server"
)

func ExampleNew() {
	c, err := catalog.Open(map[string]string{"type": "sql", "uri": "jdbc:sqlite::memory:", "warehouse": "mem://lake/warehouse"})
	if err != nil {
		log.Fatal(err)
	}
	handler, err := server.New(server.Single(c), server.WithTokens("a-long-random-token"))
	if err != nil {
		log.Fatal(err)
	}
	listener := httptest.NewServer(handler) // or an http.Server
	defer listener.Close()

	_, err = catalog.Open(map[string]string{"type": "rest", "uri": listener.URL, "token": "a-guess"})
	fmt.Println(errors.Is(err, catalog.ErrUnauthenticated))
	// Output: true
}

// A gateway is a server over a registry, with logins and grants.
func ExampleWithOAuth2() {
	ctx := context.Background()
	registry, err := federation.New(ctx)
	if err != nil {
		log.Fatal(err)
	}
	err = registry.Create(ctx, "lake", map[string]string{"type": "sql", "uri": "jdbc:sqlite::memory:", "warehouse": "mem://lake/warehouse"})
	if err != nil {
		log.Fatal(err)
	}
	hash, err := server.HashSecret("a-long-random-secret")
	if err != nil {
		log.Fatal(err)
	}
	policy, err := server.NewPolicy(
		[]server.Principal{{Name: "reports", SecretHash: hash, Roles: []string{"reader"}}},
		[]server.Role{{Name: "reader",
			Grants: []server.Grant{{Resource: server.Resource{Catalog: "lake"}, Privileges: []server.Privilege{server.PrivilegeRead}}}}})
	if err != nil {
		log.Fatal(err)
	}
	key := make([]byte, 32) // replicas need the same
	_, _ = rand.Read(key)
	handler, err := server.New(registry, server.WithAuthorizer(policy), server.WithOAuth2(policy, server.Signing{Keys: [][]byte{key}}),
		server.WithAudit(func(_ context.Context, d server.Decision) {
			if !d.Allowed {
				fmt.Println("refused:", d.Caller.Name, d.Action, d.Resource)
			}
		}))
	if err != nil {
		log.Fatal(err)
	}
	listener := httptest.NewServer(handler) // or an http.Server

	c, err := catalog.Open(map[string]string{"type": "rest", "uri": listener.URL, "warehouse": "lake",
		"credential": "reports:a-long-random-secret"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(errors.Is(c.CreateNamespace(ctx, catalog.Identifier{"sales"}, nil), catalog.ErrPermissionDenied))
	listener.Close()
	fmt.Println(errors.Join(c.Close(), registry.Close()))
	// Output:
	// refused: reports create lake.sales
	// true
	// <nil>
}

func ExampleNewPolicy() {
	orders := server.Resource{Catalog: "lake", Namespace: []string{"sales"}, Table: "orders"}
	policy, err := server.NewPolicy(
		[]server.Principal{{Name: "etl", Roles: []string{"loader"}}},
		[]server.Role{{Name: "loader", Grants: []server.Grant{{Resource: orders, Privileges: []server.Privilege{server.PrivilegeWrite}}}}})
	if err != nil {
		log.Fatal(err)
	}
	for _, privilege := range []server.Privilege{server.PrivilegeRead, server.PrivilegeDrop} {
		allowed, _ := policy.Allows(context.Background(), server.Caller{Name: "etl"}, privilege, orders)
		fmt.Println(privilege, allowed)
	}
	// Output:
	// read true
	// drop false
}

func ExampleHashSecret() {
	hash, err := server.HashSecret("a-long-random-secret")
	if err != nil {
		log.Fatal(err)
	}
	for _, kept := range []string{hash, "a-long-random-secret"} {
		_, err := server.NewPolicy([]server.Principal{{Name: "etl", SecretHash: kept}}, nil)
		fmt.Println(err == nil)
	}
	// Output:
	// true
	// false
}

// ownNamespace lets each caller do anything in the namespace that has its name.
type ownNamespace struct{}

func (ownNamespace) Allows(_ context.Context, caller server.Caller, privilege server.Privilege, on server.Resource) (bool, error) {
	if len(on.Namespace) == 0 {
		return privilege == server.PrivilegeList, nil // which a client needs to connect
	}
	return on.Namespace[0] == caller.Name, nil
}

// An application can bring its own logins and its own rights.
func ExampleWithAuthorizer() {
	backend, err := catalog.Open(map[string]string{"type": "sql", "uri": "jdbc:sqlite::memory:", "warehouse": "mem://lake/warehouse"})
	if err != nil {
		log.Fatal(err)
	}
	sessions := map[string]string{"Bearer a-long-random-token": "ann"}
	handler, err := server.New(server.Single(backend), server.WithAuthorizer(ownNamespace{}),
		server.WithAuthenticator(func(r *http.Request) (string, error) {
			if name, ok := sessions[r.Header.Get("Authorization")]; ok {
				return name, nil
			}
			return "", catalog.ErrUnauthenticated
		}))
	if err != nil {
		log.Fatal(err)
	}
	listener := httptest.NewServer(handler)

	c, err := catalog.Open(map[string]string{"type": "rest", "uri": listener.URL, "token": "a-long-random-token"})
	if err != nil {
		log.Fatal(err)
	}
	for _, name := range []string{"ann", "bob"} {
		err := c.CreateNamespace(context.Background(), catalog.Identifier{name}, nil)
		fmt.Println(name, err == nil, errors.Is(err, catalog.ErrPermissionDenied))
	}
	listener.Close()
	fmt.Println(errors.Join(c.Close(), backend.Close()))
	// Output:
	// ann true false
	// bob false true
	// <nil>
}

func ExampleGrant() {
	fmt.Println(server.Grant{
		Resource:   server.Resource{Catalog: "lake", Namespace: []string{"sales", "eu"}},
		Privileges: []server.Privilege{server.PrivilegeCreate, server.PrivilegeWrite},
	})
	// Output: [create write] on lake.sales.eu
}

// tenants is the catalogs of an application that keeps them itself.
type tenants map[string]catalog.Catalog

func (t tenants) Catalog(_ context.Context, name string) (catalog.Catalog, error) {
	if c, ok := t[name]; ok {
		return c, nil
	}
	return nil, server.ErrNoSuchCatalog
}

func ExampleCatalogs() {
	c, err := catalog.Open(map[string]string{"type": "sql", "uri": "jdbc:sqlite::memory:", "warehouse": "mem://lake/warehouse"})
	if err != nil {
		log.Panic(err)
	}
	defer c.Close()
	handler, err := server.New(tenants{"acme": c}, server.AllowAnonymous(), server.ReadOnly())
	if err != nil {
		log.Panic(err)
	}
	for _, name := range []string{"acme", "other"} {
		reply := httptest.NewRecorder()
		handler.ServeHTTP(reply, httptest.NewRequestWithContext(context.Background(), http.MethodGet, "/v1/config?warehouse="+name, nil))
		fmt.Println(name, reply.Code)
	}
	// Output:
	// acme 200
	// other 404
}

// announcer stands in for a service that makes keys for one folder.
type announcer struct{}

func (announcer) Vend(_ context.Context, access server.StorageAccess) (map[string]string, error) {
	fmt.Println("keys for", access.Location, "that write:", access.Write)
	return map[string]string{"gcs.oauth2.token": "a-short-lived-token"}, nil
}

func ExampleWithVendor() {
	ctx := context.Background()
	c, err := catalog.Open(map[string]string{"type": "sql", "uri": "jdbc:sqlite::memory:", "warehouse": "mem://lake/warehouse"})
	if err != nil {
		log.Panic(err)
	}
	defer c.Close()
	if err := c.CreateNamespace(ctx, catalog.Identifier{"sales"}, nil); err != nil {
		log.Panic(err)
	}
	schema := iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.PrimitiveTypes.Int64})
	if _, err := c.CreateTable(ctx, catalog.Identifier{"sales", "orders"}, schema); err != nil {
		log.Panic(err)
	}
	handler, err := server.New(server.Single(c), server.WithTokens("a-long-random-token"), server.ReadOnly(),
		server.WithVendor(announcer{}))
	if err != nil {
		log.Panic(err)
	}
	request := httptest.NewRequestWithContext(ctx, http.MethodGet, "/v1/namespaces/sales/tables/orders/credentials", nil)
	request.Header.Set("Authorization", "Bearer a-long-random-token")
	handler.ServeHTTP(httptest.NewRecorder(), request)
	// Output: keys for mem://lake/warehouse/sales/orders that write: false
}
