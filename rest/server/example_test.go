package server_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"net/http/httptest"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/federation"
	"github.com/lakedial/lakedial/rest/server"
)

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
		[]server.Role{{Name: "reader", Grants: []server.Grant{{Resource: server.Resource{Catalog: "lake"}, Privileges: []server.Privilege{server.PrivilegeRead}}}}})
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

	c, err := catalog.Open(map[string]string{"type": "rest", "uri": listener.URL, "warehouse": "lake", "credential": "reports:a-long-random-secret"})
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
