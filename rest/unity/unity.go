// Package unity links the driver for Unity Catalog's own API into the program, on Databricks or the open-source
// server. It shows the tables of every format, and only a mirror writes to it. Unity's Iceberg endpoint needs the rest driver.
//
//	import _ "github.com/lakedial/lakedial/rest/unity"
package unity

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/lakedial/lakedial/internal/driver"
	"github.com/lakedial/lakedial/internal/props"
	"github.com/lakedial/lakedial/internal/webapi"
)

func init() { driver.Register("rest/unity", configure) }

const apiPath = "/api/2.1/unity-catalog"

var (
	keys = props.NewGroup("Driver: rest/unity")

	uriKey = props.Declare(keys, props.Key{Name: "unity.uri", Aliases: []string{"uri"}, Required: true,
		Help: "The workspace or the server, with or without the final " + apiPath + "."}, "an http or https URL", webapi.ParseURI)
	catalogKey    = keys.String(props.Key{Name: "unity.catalog", Aliases: []string{"warehouse"}, Required: true, Help: "The name of the catalog in Unity. Its schemas are the namespaces."})
	tokenKey      = webapi.DeclareToken(keys, props.Key{Name: "unity.token", Aliases: []string{"token"}, Help: "A bearer token."})
	credentialKey = keys.String(props.Key{Name: "unity.credential", Aliases: []string{"credential"}, Secret: true,
		Help: "A service principal's id and secret, with a colon between."})
	tokenURIKey = props.Declare(keys, props.Key{Name: "unity.oauth2-server-uri", Aliases: []string{"oauth2-server-uri"},
		Help: "Where the credential gets its tokens. By default the workspace's /oidc/v1/token."}, "an http or https URL", webapi.ParseURI)
	scopeKey  = keys.String(props.Key{Name: "unity.scope", Aliases: []string{"scope"}, Default: "all-apis", Help: "The scope to ask for."})
	vendedKey = keys.Bool(props.Key{Name: "unity.vended-credentials-enabled",
		Help: "Read a table's files with temporary credentials from Unity. By default, unless the block has storage keys."})
	logKey = keys.Bool(props.Key{Name: "unity.read-delta-log", Default: "true",
		Help: "If false, DescribeTable gives Unity's own copy of a Delta table's columns, and needs no storage."})
)

// config is what the properties say.
type config struct {
	host, catalog string
	header        http.Header
	requests      webapi.Settings
	token         string
	principal     *principal
	vended        *bool // nil if the block does not say
	readsLog      bool
}

func configure(b *props.Block, _ driver.Supplied) (_ driver.Plan, err error) {
	if err := b.Bind(keys, webapi.Keys); err != nil {
		return driver.Plan{}, err
	}
	c := config{catalog: catalogKey.Get(b), token: tokenKey.Get(b), readsLog: logKey.Get(b), requests: webapi.Configure(b, uriKey.Name)}
	var below string
	c.host, below, _ = strings.Cut(uriKey.Get(b), apiPath)
	if vendedKey.Given(b) != "" {
		c.vended = new(vendedKey.Get(b))
	}
	id, secret, paired := strings.Cut(credentialKey.Get(b), ":")
	if paired {
		c.principal = &principal{id, secret, cmp.Or(tokenURIKey.Get(b), c.host+"/oidc/v1/token"), scopeKey.Get(b)}
	}
	switch {
	case below != "":
		err = props.Invalid("%s must end at %s; Unity's Iceberg endpoint below that is for iceberg.catalog.type=rest", uriKey.Given(b), apiPath)
	case strings.ContainsAny(c.catalog, "./"):
		err = props.Invalid("%s is the name of one catalog in Unity, with no dot or slash", catalogKey.Given(b))
	case id != "" && !paired:
		err = props.Invalid("%s needs an id and a secret, with a colon between; a token alone goes in %s", credentialKey.Given(b), tokenKey.Name)
	case paired && c.token != "":
		err = props.Invalid("%s and %s exclude each other; keep one", tokenKey.Given(b), credentialKey.Given(b))
	default:
		c.header, err = webapi.Headers(b)
	}
	return driver.Plan{OpenShelf: func(env driver.Env) (driver.Shelf, error) { return open(c, env), nil }}, err
}
