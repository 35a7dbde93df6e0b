package rest

import (
	"cmp"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/base/httpx"
	"github.com/lakedial/lakedial/internal/wire/icebergrest"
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
		authErr = config.Invalid("%s needs %s or %s, or for google the option rest.WithTokenSource",
			securityKey.Name, credentialKey.Name, tokenKey.Name)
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

// vendor is how one service departs from the protocol, where its config reply does not say.
type vendor struct {
	name string
	// sign recognises it in "<signing name> <uri> <warehouse>".
	sign *regexp.Regexp
	// never lists routes that it lacks or, worse, answers without doing anything.
	never []icebergrest.Route
	// lacks has the words of icebergrest.LacksKey.
	lacks []string
	// needsLocation means that a new table must be given one, with the scheme s3.
	needsLocation bool
	// conflict recognises the message of a 400 that means 409.
	conflict *regexp.Regexp
}

var (
	glueNever = []icebergrest.Route{icebergrest.CommitTransaction, icebergrest.ReportMetrics, icebergrest.PlanScan,
		icebergrest.LoadCredentials, icebergrest.RenameTable}

	// The first that is recognised is used, and the last always is.
	vendors = []vendor{
		{name: "glue-s3tables", sign: regexp.MustCompile(`^(glue |\S+ https://glue\.).*:s3tablescatalog/`), never: glueNever,
			lacks: []string{icebergrest.LacksNesting, icebergrest.LacksStaging, icebergrest.LacksDrop}},
		{name: "glue", sign: regexp.MustCompile(`^(glue |\S+ https://glue\.)`), never: glueNever,
			lacks: []string{icebergrest.LacksNesting, icebergrest.LacksStaging, icebergrest.LacksPurge}, needsLocation: true},
		{name: "s3tables", sign: regexp.MustCompile(`^(s3tables |\S+ https://s3tables\.)`),
			never: []icebergrest.Route{icebergrest.CommitTransaction, icebergrest.ReportMetrics,
				icebergrest.LoadCredentials, icebergrest.UpdateNamespace, icebergrest.RegisterTable},
			lacks: []string{icebergrest.LacksNesting, icebergrest.LacksStaging, icebergrest.LacksDrop}},
		{name: "unity", sign: regexp.MustCompile(`/unity-catalog/iceberg`), never: []icebergrest.Route{icebergrest.CommitTransaction},
			lacks: []string{icebergrest.LacksNesting}, conflict: regexp.MustCompile(`(?i)commit validation|ErrorCode: ?2010`)},
		{name: "biglake", sign: regexp.MustCompile(` https://biglake\.googleapis\.com/`),
			never: []icebergrest.Route{icebergrest.CommitTransaction, icebergrest.RenameTable}},
		{name: "generic", sign: regexp.MustCompile(``)},
	}
)

func vendorNames() (names []string) {
	for _, v := range vendors {
		names = append(names, v.name)
	}
	return names
}

func chooseVendor(name, signs string) vendor {
	return vendors[slices.IndexFunc(vendors, func(v vendor) bool { return v.name == name || name == "" && v.sign.MatchString(signs) })]
}
