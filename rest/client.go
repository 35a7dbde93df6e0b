package rest

import (
	"sync/atomic"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/httpx"
)

// client is a backend.Backend.
type client struct {
	driverConfig
	env backend.Env

	web    *httpx.Client
	bearer *bearer
	sigV4  *sigV4

	connecting chan struct{}
	session    atomic.Pointer[session] // nil until first contact

	marking chan struct{} // held while a mirror's mark is written
	tables  tableMemory
	reports reports
}

func open(config driverConfig, env backend.Env) *client {
	c := &client{driverConfig: config, env: env, web: httpx.NewClient(config.requests, env.HTTPClient, env.KeepFilesOpen), connecting: make(chan struct{}, 1), marking: make(chan struct{}, 1), tables: newTableMemory(env.Caches)}
	c.bearer, c.sigV4 = c.newBearer(), newSigV4(config.auth.sigV4, env.Storage, c.web.HTTP)
	if env.Token != nil {
		c.auth.advice = "check the token source"
	}
	if c.delegation == ifNoOwnKeys && env.Storage.HasIdentity() {
		c.delegation = never
	}
	return c
}

// Close implements backend.Service.
func (c *client) Close() error {
	c.reports.drain()
	return c.web.Close()
}
