package rest

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/lakedial/lakedial/internal/driver"
	"github.com/lakedial/lakedial/internal/files"
)

// client is a driver.Backend.
type client struct {
	config
	env driver.Env

	http      http.Client
	transport *http.Transport // nil if the caller gave a client
	bearer    *bearer
	sigV4     *sigV4

	connecting chan struct{}
	session    atomic.Pointer[session] // nil until first contact

	tables  tableMemory
	reports reports

	// life ends at Close, and with it every request that no caller is waiting for.
	life  context.Context
	close context.CancelFunc
}

func open(config config, env driver.Env) *client {
	c := &client{config: config, env: env, connecting: make(chan struct{}, 1), tables: newTableMemory(env.Caches)}
	c.life, c.close = context.WithCancel(context.Background())
	if env.HTTPClient != nil {
		c.http = *env.HTTPClient
	} else {
		c.transport = files.NewTransport(config.connectTimeout, 0, 100)
		c.transport.IdleConnTimeout = idleTimeout
		c.http.Transport = c.transport
	}
	// Following one would take our credentials to an address that the user did not give.
	c.http.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	c.bearer, c.sigV4 = c.newBearer(), newSigV4(config.auth.sigV4, env.Storage, &c.http)
	if env.Token != nil {
		c.auth.advice = "check the token source"
	}
	if c.delegation == ifNoOwnKeys && env.Storage.HasIdentity() {
		c.delegation = never
	}
	return c
}

// idleTimeout is below that of common servers, the shortest being five seconds. A commit sent on a
// connection that the server is closing could not be told from one that it took.
const idleTimeout = 4 * time.Second

// Close implements driver.Service.
func (c *client) Close() error {
	c.reports.drain()
	c.close()
	if c.transport != nil {
		c.transport.CloseIdleConnections()
	}
	return nil
}
