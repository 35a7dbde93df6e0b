package testkit

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"github.com/lakedial/lakedial/rest/server"
)

// SigningKey signs the tokens of every Gateway.
const SigningKey = "a-signing-key-that-only-tests-use"

// Grants is what each principal may do, through a role of its own name. Its secret is Secret of that name.
type Grants map[string][]server.Grant

// Secret is a principal's client secret.
func Secret(principal string) string { return principal + "-hunter2" }

// Grant gives privileges on "catalog", "catalog/namespace/..." or "catalog/namespace:table".
func Grant(on string, privileges ...server.Privilege) server.Grant {
	path, table, _ := strings.Cut(on, ":")
	names := strings.Split(path, "/")
	return server.Grant{Resource: server.Resource{Catalog: names[0], Namespace: names[1:], Table: table}, Privileges: privileges}
}

// Hash is server.HashSecret at the least cost.
func Hash(secret string) string {
	hash, _ := bcrypt.GenerateFromPassword([]byte(secret), bcrypt.MinCost)
	return string(hash)
}

// Policy holds the grants.
func (g Grants) Policy(t testing.TB) *server.Policy {
	var (
		principals []server.Principal
		roles      []server.Role
	)
	for name, grants := range g {
		principals = append(principals, server.Principal{Name: name, SecretHash: Hash(Secret(name)), Roles: []string{name}})
		roles = append(roles, server.Role{Name: name, Grants: grants})
	}
	policy, err := server.NewPolicy(principals, roles)
	require.NoError(t, err)
	return policy
}

// Gateway returns our REST server with logins and grants.
func Gateway(t testing.TB, catalogs server.Catalogs, grants Grants, opts ...server.Option) *server.Server {
	t.Helper()
	policy := grants.Policy(t)
	s, err := server.New(catalogs,
		append(opts, server.WithAuthorizer(policy), server.WithOAuth2(policy, server.Signing{Keys: [][]byte{[]byte(SigningKey)}}))...)
	require.NoError(t, err)
	return s
}

// As is the block with which a principal reaches one catalog of the Gateway whose block is given.
func As(gateway map[string]string, principal, warehouse string) map[string]string {
	return With(gateway, "credential", principal+":"+Secret(principal), "scope", "PRINCIPAL_ROLE:ALL", "warehouse", warehouse)
}
