package rest

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/base/httpx"
)

const (
	delegationHeader = "X-Iceberg-Access-Delegation"
	projectHeader    = "X-Goog-User-Project"
)

// delegation is whether to use the storage access that a server gives.
type delegation int

const (
	ifNoOwnKeys delegation = iota
	always
	never
)

// driverConfig is what the properties say.
type driverConfig struct {
	uri, warehouse string
	vendor         vendor
	header         http.Header
	// negotiable is the settings that the server's defaults and overrides apply to, by Iceberg's names.
	negotiable map[string]string

	auth       authConfig
	delegation delegation
	views      bool

	requests httpx.Settings
}

func configure(b *config.Properties, supplied backend.Options) (backend.Opener, error) {
	if err := b.Bind(keys, authKeys, httpx.Keys); err != nil {
		return backend.Opener{}, err
	}
	c := driverConfig{
		uri: uriKey.Get(b), warehouse: backend.WarehouseKey.Get(b), views: viewsKey.Get(b), negotiable: map[string]string{},
		requests: httpx.Configure(b, uriKey.Name),
	}
	c.vendor = chooseVendor(vendorKey.Get(b), signingNameKey.Get(b)+" "+c.uri+" "+c.warehouse)
	offer := func(name, given, value string) {
		if given != "" {
			c.negotiable[name] = value
		}
	}
	offer("prefix", prefixKey.Given(b), prefixKey.Get(b))
	offer(separatorKey.Name, separatorKey.Given(b), separatorKey.Get(b))
	offer(planningKey.Name, planningKey.Given(b), planningKey.Get(b))
	offer(pageSizeKey.Name, pageSizeKey.Given(b), strconv.Itoa(pageSizeKey.Get(b)))
	offer(metricsKey.Name, metricsKey.Given(b), strconv.FormatBool(metricsKey.Get(b)))
	offer(legacyViewsKey.Name, legacyViewsKey.Given(b), strconv.FormatBool(legacyViewsKey.Get(b)))

	var authErr error
	c.auth, authErr = configureAuth(b, c.uri)
	if authErr == nil && c.auth.needsSource && supplied.Token == nil {
		authErr = config.Invalid("%s needs %s or %s, or for google the option rest.WithTokenSource", securityKey.Name, credentialKey.Name, tokenKey.Name)
	}
	err := errors.Join(c.configureHeaders(b), authErr)
	return backend.Opener{Open: func(env backend.Env) (backend.Service, error) { return open(c, env), nil }}, err
}

func (c *driverConfig) configureHeaders(b *config.Properties) (err error) {
	var asked []string
	if vendedKey.Get(b) {
		asked = append(asked, "vended-credentials")
	}
	if remoteSigningKey.Get(b) {
		asked = append(asked, "remote-signing")
	}
	c.header, err = httpx.Headers(b, map[string]string{delegationHeader: strings.Join(asked, ","), projectHeader: projectKey.Get(b)})
	switch {
	case err != nil:
		return err
	case c.header.Get(delegationHeader) != "":
		c.delegation = always
	case cmp.Or(vendedKey.Given(b), remoteSigningKey.Given(b)) != "":
		c.delegation = never
	}
	return nil
}

func parseURI(text string) (string, error) {
	uri, err := httpx.ParseURI(text)
	if err != nil {
		return "", err
	}
	if slash := strings.Index(uri[len("https://"):], "/"); slash >= 0 {
		slash += len("https://")
		uri = uri[:slash] + escapePath(uri[slash:])
	}
	return uri, nil
}
