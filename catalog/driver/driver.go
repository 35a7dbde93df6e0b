// Package driver adds a backend to lakedial from outside it.
//
// A backend is any service that can hold a pointer for each table, and move that pointer only if it has not changed.
// Implement [PointerStore] for it, and call [Register] from init. catalog.Open then takes the driver's type as
// iceberg.catalog.type, and the catalog has the commit contract, views, caching, Transact, ingestion, mirroring and the REST
// server, as every other has. Package drivertest checks a driver.
package driver

import (
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/lakedial/lakedial/internal/base/config"
)

// Driver is a kind of catalog.
type Driver struct {
	// Type is the value of iceberg.catalog.type that chooses it, in lower case.
	Type string
	// Properties are its own keys. Every catalog also takes warehouse, which it requires, and the keys of storage and caching.
	Properties []Property
	// Open is called once the properties have proved valid. It should make no request: that is left to Ping or to first use.
	Open func(Config) (PointerStore, error)

	// NestedNamespaces means that a namespace can hold others.
	NestedNamespaces bool
	// CannotRename is for a service that cannot move an entry to another name in one step. Rename is then never called.
	CannotRename bool
}

// Property declares one key.
type Property struct {
	Name string
	// Aliases are looked up after Name, in order.
	Aliases []string
	Default string
	// Help is one sentence. It is shown when a required key is missing.
	Help     string
	Required bool
	// Secret keeps the value out of Properties, logs and spans, and masks it in the store's errors.
	// A name is secret in every catalog, so it must start with the driver's Type and a dot.
	Secret bool
	// Check, if set, refuses a malformed value. Its error says what the key accepts, such as "a port from 1 to 65535".
	Check func(value string) error
}

// Config is what a store is opened with.
type Config struct {
	// Values has, by Name, each of the driver's properties that is given or has a default.
	Values map[string]string
	Logger *slog.Logger
	// HTTPClient is nil unless the program gave one with catalog.WithHTTPClient.
	HTTPClient *http.Client
}

// drivers is written only while packages initialize.
var drivers = map[string]Driver{}

var validType = regexp.MustCompile(`^[a-z][a-z0-9_.-]*$`)

// Register links a driver. Call it from init. It panics if the driver is malformed, or its type is taken.
func Register(d Driver) {
	if !validType.MatchString(d.Type) || d.Open == nil {
		panic(fmt.Sprintf("driver: %q needs a Type of lower-case letters, digits, dots and dashes, and an Open function", d.Type))
	}
	if _, taken := drivers[d.Type]; taken || slices.Contains(config.IcebergBackends, d.Type) {
		panic(fmt.Sprintf("driver: the type %q is taken", d.Type))
	}
	keys := config.OfDriver(d.Type)
	for _, p := range d.Properties {
		foreign := func(name string) bool { return !strings.HasPrefix(name, d.Type+".") }
		if p.Secret && (foreign(p.Name) || slices.ContainsFunc(p.Aliases, foreign)) {
			panic(fmt.Sprintf("driver: each name of the secret %q must start with %q", p.Name, d.Type+"."))
		}
		key := config.Key{Name: p.Name, Aliases: p.Aliases, Default: p.Default, Help: p.Help, Required: p.Required, Secret: p.Secret}
		keys.Checked(key, p.Check)
	}
	drivers[d.Type] = d
}

// Lookup returns the driver that was registered under a type.
func Lookup(catalogType string) (Driver, bool) {
	d, ok := drivers[catalogType]
	return d, ok
}
