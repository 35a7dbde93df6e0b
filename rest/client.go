package rest

import (
	"sync/atomic"

	"github.com/lakedial/lakedial/internal/driver"
	"github.com/lakedial/lakedial/internal/webapi"
)

// client is a driver.Backend.
type client struct {
	config
	env driver.Env

	web    *webapi.Client
	bearer *bearer
	sigV4  *sigV4

	connecting chan struct{}
	session    atomic.Pointer[session] // nil until first contact

	marking chan struct{} // held while a mirror's mark is written
	tables  tableMemory
	reports reports
}

func open(config config, env driver.Env) *client {
	c := &client{config: config, env: env, web: webapi.NewClient(config.requests, env.Supplied), connecting: make(chan struct{}, 1), marking: make(chan struct{}, 1), tables: newTableMemory(env.Caches)}
	c.bearer, c.sigV4 = c.newBearer(), newSigV4(config.auth.sigV4, env.Storage, c.web.HTTP)
	if env.Token != nil {
		c.auth.advice = "check the token source"
	}
	if c.delegation == ifNoOwnKeys && env.Storage.HasIdentity() {
		c.delegation = never
	}
	return c
}

// Close implements driver.Service.
func (c *client) Close() error {
	c.reports.drain()
	return c.web.Close()
}
