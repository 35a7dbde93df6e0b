package server_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	"github.com/lakedial/lakedial/rest/server"
)

const (
	mayList, mayRead, mayWrite = server.PrivilegeList, server.PrivilegeRead, server.PrivilegeWrite
	mayCreate, mayDrop, isBoss = server.PrivilegeCreate, server.PrivilegeDrop, server.PrivilegeAdmin

	lakeTables = "/v1/lake/namespaces/sales/tables"
	lakeOrders = lakeTables + "/orders"
)

// gateway is a server with grants, and all that it has said. Its vendor names each access in place of a key.
type gateway struct {
	*server.Server
	t     *testing.T
	block map[string]string
	log   testkit.Log

	mu        sync.Mutex
	decisions []server.Decision
	vendorErr error
}

func newGateway(t *testing.T, catalogs server.Catalogs, grants testkit.Grants, opts ...server.Option) *gateway {
	g := &gateway{t: t}
	g.Server = testkit.Gateway(t, catalogs, grants, append(opts, server.WithVendor(g), server.WithLogger(g.log.Logger()),
		server.WithAudit(func(_ context.Context, d server.Decision) {
			g.mu.Lock()
			defer g.mu.Unlock()
			g.decisions = append(g.decisions, d)
		}))...)
	g.block = testkit.Listen(t, g)
	return g
}

func (g *gateway) Vend(_ context.Context, access server.StorageAccess) (map[string]string, error) {
	return map[string]string{"reaches": access.Location, "writes": fmt.Sprint(access.Write), "key": "vended-hunter2"}, g.vendorErr
}

func (g *gateway) open(principal string) catalog.Catalog {
	return testkit.Open(g.t, testkit.As(g.block, principal, "lake"))
}

type issued struct {
	Token string `json:"access_token"`
	Life  int    `json:"expires_in"`
	Error string `json:"error"`
}

// login sends a form, which is names and values.
func login(t *testing.T, h http.Handler, form []string, header ...string) *httptest.ResponseRecorder {
	values := url.Values{"grant_type": {"client_credentials"}}
	for name, value := range testkit.With(nil, form...) {
		values.Set(name, value)
	}
	return ask(t, h, "POST /v1/oauth/tokens", values.Encode(), append(header, "Content-Type", "application/x-www-form-urlencoded")...)
}

func credentials(principal string, more ...string) []string {
	return append(more, "client_id", principal, "client_secret", testkit.Secret(principal))
}

func tokenOf(t *testing.T, h http.Handler, principal string, more ...string) string {
	reply := login(t, h, credentials(principal, more...))
	require.Equal(t, http.StatusOK, reply.Code, reply.Body)
	return read[issued](t, reply).Token
}

// as sends a request that also asks for storage credentials.
func (g *gateway) as(principal, line, body string) *httptest.ResponseRecorder {
	return ask(g.t, g, line, body, "Authorization", "Bearer "+tokenOf(g.t, g, principal), "X-Iceberg-Access-Delegation",
		"vended-credentials")
}

// trail is the decisions about the request that was given a reply.
func (g *gateway) trail(reply *httptest.ResponseRecorder) (lines []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, d := range g.decisions {
		if d.Request == reply.Header().Get("X-Request-Id") {
			lines = append(lines, fmt.Sprintf("%s %s %s %t", d.Caller.Name, d.Action, d.Resource, d.Allowed))
		}
	}
	return lines
}

func (g *gateway) audited() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	text, err := json.Marshal(g.decisions)
	require.NoError(g.t, err)
	return string(text)
}

func requireStatus(t *testing.T, status int, reply *httptest.ResponseRecorder) {
	t.Helper()
	require.Equal(t, status, reply.Code, reply.Body)
}

func newTable(name string, staged bool) string {
	return fmt.Sprintf(`{"name": %q, "schema": %s, "stage-create": %t}`, name, oneColumn, staged)
}
