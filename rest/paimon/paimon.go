// Package paimon links the driver for Paimon's REST catalog into the program. Aliyun DLF 2.5 and later speak it.
// The catalog is only read.
//
//	import _ "github.com/lakedial/lakedial/rest/paimon"
package paimon

import (
	"cmp"
	"net/http"
	"strconv"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/backend/paimoncatalog"
	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/base/httpx"
)

func init() { backend.Register(backend.Kind{Family: "paimon", Backend: "rest"}, configure) }

// key has Doris's name, and then Paimon's own.
func key(name, help string) config.Key {
	return config.Key{Name: "paimon.rest." + name, Aliases: []string{name}, Help: help}
}

func secret(k config.Key) config.Key {
	k.Secret = true
	return k
}

var (
	keys = config.NewGroup("Driver: rest/paimon").Ignoring("paimon.rest.io-cache.*")

	uriKey = config.Declare(keys, config.Key{Name: "paimon.rest.uri", Aliases: []string{"uri"}, Required: true,
		Help: "The server's address, without the final /v1."}, "an http or https URL", httpx.ParseURI)
	prefixKey    = keys.String(key("prefix", "The part of each path after /v1. Most servers set it themselves."))
	headerKeys   = keys.Prefix(config.Key{Name: "paimon.rest.header.", Secret: true, Help: "A header for every request to the server."})
	dataTokenKey = keys.Bool(key("data-token.enabled", "Read a table's files with the storage token that the server gives for it. By default the server says."))
	ossKey       = keys.String(key("dlf.oss-endpoint", "The address of OSS, in place of the one that comes with a storage token."))

	providerKey = keys.Enum(key("token.provider", "How to authenticate: bear, as Paimon spells it, or dlf. By default it follows from the other keys."), "bear", "bearer", "dlf")
	tokenKey    = httpx.DeclareToken(keys, key("token", "The bearer token."))
)

// driverConfig is what the properties say.
type driverConfig struct {
	uri, warehouse, ossEndpoint string
	// negotiable is the settings that the server's defaults and overrides apply to.
	negotiable map[string]string
	header     http.Header
	requests   httpx.Settings
	token      string
	dlf        *dlfConfig
}

func configure(b *config.Properties, supplied backend.Options) (backend.Opener, error) {
	if err := b.Bind(keys, dlfKeys, httpx.Keys, paimoncatalog.Keys); err != nil {
		return backend.Opener{}, err
	}
	c := driverConfig{uri: uriKey.Get(b), warehouse: backend.WarehouseKey.Get(b), ossEndpoint: ossKey.Get(b), token: tokenKey.Get(b),
		negotiable: map[string]string{}, requests: httpx.Configure(b, uriKey.Name)}
	if prefix := prefixKey.Get(b); prefix != "" {
		c.negotiable[prefixSetting] = prefix
	}
	if dataTokenKey.Given(b) != "" {
		c.negotiable[dataTokenSetting] = strconv.FormatBool(dataTokenKey.Get(b))
	}
	var headerErr, authErr error
	c.header, headerErr = httpx.Headers(b, headerKeys.Get(b))
	switch provider := providerKey.Get(b); {
	case provider == "dlf", provider == "" && c.token == "" && hasDLFIdentity(b):
		c.dlf, authErr = configureDLF(b, c.uri)
	case provider != "" && c.token == "" && supplied.Token == nil:
		authErr = config.Invalid("%s=%s needs %s", providerKey.Given(b), provider, tokenKey.Name)
	}
	return backend.Opener{Open: func(env backend.Env) (backend.Service, error) { return paimoncatalog.New(open(c, env)), nil }}, cmp.Or(headerErr, authErr)
}
