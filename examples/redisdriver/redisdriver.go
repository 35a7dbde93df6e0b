// Package redisdriver keeps an Iceberg catalog in Redis. It is the example of the guide to writing a driver, and lives in
// a module of its own, so it can use only what lakedial exports.
//
// The hash PREFIX:namespaces has each namespace's properties, and PREFIX:entries:NAMESPACE has the pointers of its tables and
// views. Both hold JSON. Redis must keep every write that it acknowledges: run one server, with appendfsync always.
package redisdriver

import (
	"context"
	"errors"
	"net"

	"github.com/redis/go-redis/v9"

	"github.com/lakedial/lakedial/catalog/driver"
)

func init() {
	driver.Register(driver.Driver{
		Type: "redis",
		Properties: []driver.Property{
			{Name: "redis.address", Required: true, Check: checkAddress, Help: "The server's host and port."},
			{Name: "redis.password", Secret: true, Help: "The password, if the server has one."},
			{Name: "redis.prefix", Default: "iceberg", Help: "What the catalog's keys start with."},
		},
		Open: open,
	})
}

func checkAddress(value string) error {
	if _, _, err := net.SplitHostPort(value); err != nil {
		return errors.New("a host and a port, such as localhost:6379")
	}
	return nil
}

func open(config driver.Config) (driver.PointerStore, error) {
	client := redis.NewClient(&redis.Options{
		Addr:                  config.Values["redis.address"],
		Password:              config.Values["redis.password"],
		MaxRetries:            -1, // a swap that is sent twice would meet itself, and report a conflict
		ContextTimeoutEnabled: true,
	})
	return &store{client: client, prefix: config.Values["redis.prefix"]}, nil
}

type store struct {
	client *redis.Client
	prefix string
}

func (s *store) Ping(ctx context.Context) error { return s.client.Ping(ctx).Err() }
func (s *store) Close() error                   { return s.client.Close() }

func (s *store) namespacesKey() string                 { return s.prefix + ":namespaces" }
func (s *store) entriesKey(ns driver.Namespace) string { return s.prefix + ":entries:" + ns[0] }
