package settings

import (
	"cmp"
	"context"
	"net/url"
	"strings"
	"time"

	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/base/httpx"
)

// The names under which servers vend the keys of an S3-compatible store.
var (
	vendedAccessKey = []string{"s3.access-key-id", "client.access-key-id", "fs.oss.accessKeyId", "s3.access-key", "fs.s3a.access.key"}
	vendedSecretKey = []string{"s3.secret-access-key", "client.access-key-secret",
		"fs.oss.accessKeySecret", "s3.secret-key", "fs.s3a.secret.key"}
	vendedToken = []string{"s3.session-token", "client.security-token", "fs.oss.securityToken", "s3.session.token", "fs.s3a.session.token"}
)

func holdsS3Keys(config map[string]string) bool {
	return first(config, vendedAccessKey...) != "" && first(config, vendedSecretKey...) != ""
}

func first(config map[string]string, keys ...string) string {
	for _, key := range keys {
		if value := config[key]; value != "" {
			return value
		}
	}
	return ""
}

// S3Keys is one set of vended keys.
type S3Keys struct {
	AccessKey, SecretKey, SessionToken string
	// Reject reports that the store did not accept them.
	Reject func()
}

func (a Access) s3Route() (*Route, error) {
	own, missing := a.own.s3For(a.l.Scheme)
	delegated := a.Grant != nil || a.vending.SignS3 != nil
	if !delegated && a.vending.Grants != nil && !own.HasIdentity() {
		return nil, ErrNotGranted
	}
	c, err := placeS3(own, a.settings(), delegated)
	switch {
	case err != nil:
		return nil, err
	case missing != nil && c.Endpoint == "":
		return nil, missing
	case !delegated && c.Endpoint == own.Endpoint && c.Region == own.Region:
		return nil, nil
	case a.Grant != nil:
		c.Keys = func(ctx context.Context) (S3Keys, error) {
			config, reject, err := a.renewed(ctx)
			return S3Keys{first(config, vendedAccessKey...), first(config, vendedSecretKey...), first(config, vendedToken...), reject}, err
		}
	default:
		c.Sign = a.vending.SignS3
	}
	return &Route{Bucket: a.l.Bucket, S3: &c}, nil
}

// placeS3 adds a server's settings to the catalog's own. They take precedence where the server also
// gives the access, and otherwise only fill gaps.
func placeS3(c S3Config, settings map[string]string, delegated bool) (S3Config, error) {
	c.Flavor, c.Prefix = cmp.Or(c.Flavor, s3Flavor.name), cmp.Or(c.Prefix, s3Flavor.prefix)
	endpoint := first(settings, "s3.endpoint", "oss.endpoint", "fs.oss.endpoint", "fs.s3a.endpoint")
	region := first(settings, "s3.region", "client.region")
	if !delegated {
		c.Region = cmp.Or(c.Region, region)
		if c.Endpoint != "" {
			return c, nil
		}
	} else {
		c.Region, c.AccessKey, c.SecretKey, c.SessionToken, c.Role = cmp.Or(region, c.Region), "", "", "", ""
	}
	if endpoint != "" {
		parsed, err := httpx.ParseEndpoint(endpoint)
		if err != nil {
			return c, errVendedEndpoint
		}
		if parsed != c.Endpoint {
			c.Endpoint, c.PathStyle = parsed, wantsPathStyle(hostOf(parsed))
		}
		if region == "" {
			c.Region = cmp.Or(regionOf(hostOf(parsed)), c.Region)
		}
		if plainAWSEndpoint.MatchString(parsed) {
			c.Endpoint = ""
		}
	}
	if style := settings["s3.path-style-access"]; style != "" {
		c.PathStyle = strings.EqualFold(style, "true")
	}
	if kind := strings.ToLower(settings["s3.sse.type"]); kind != "" {
		c.SSEType, c.SSEKey = kind, settings["s3.sse.key"]
	}
	return c, nil
}

func gcsToken(config map[string]string) string    { return config[gcsTokenKey.Name] }
func holdsGCSToken(config map[string]string) bool { return gcsToken(config) != "" }

func (c Config) hasHMACKeys() bool {
	own, _ := c.s3For("gs")
	return own.HasIdentity()
}

// azureKind passes over the grants that hold only other accounts' signatures.
func azureKind(l Location) vendedKind {
	kind, place := vendedAzure, placeOf(l)
	kind.holds = func(config map[string]string) bool { return place.accessIn(config).hasSecret() }
	return kind
}

func (a Access) gcsRoute() (*Route, error) {
	endpoint, err := httpx.ParseEndpoint(cmp.Or(first(a.settings(), ownNames(gcsHostKey)...), a.own.gcs.Endpoint))
	if err != nil {
		return nil, errVendedEndpoint
	}
	return &Route{Bucket: a.l.Bucket, GCS: &GCSConfig{Endpoint: gcsRoot(endpoint), Token: a.secrets(gcsToken), Vended: true}}, nil
}

var errVendedEndpoint = config.Invalid("the catalog's server gave a storage endpoint that is not an http or https URL")

func (a Access) azureRoute() (*Route, error) {
	place := placeOf(a.l)
	access := place.accessIn(a.Grant.Config)
	access.endpoint = cmp.Or(access.endpoint, place.accessIn(a.vending.Settings).endpoint, place.accessIn(a.own.azure.settings).endpoint)
	if covered, err := Parse(a.Grant.Prefix); err == nil && placeOf(covered).host == place.host {
		access.namesHost = true
	}
	endpoint, err := place.endpoint(access)
	if err != nil {
		return nil, err
	}
	c := AzureConfig{Endpoint: endpoint, Vended: true}
	switch {
	case access.sas != "":
		c.SAS = a.secrets(func(config map[string]string) string { return place.accessIn(config).sas })
	case access.key != "":
		c.Account, c.Key = access.account, access.key
	default:
		c.Token = a.secrets(func(config map[string]string) string { return place.accessIn(config).token })
	}
	return &Route{Bucket: place.container, Azure: &c}, nil
}

// signatureExpiry reads the end of a shared access signature from the signature itself.
func signatureExpiry(key, value string) time.Time {
	if key != "adls.sas-token" && !strings.HasPrefix(key, azureSASKeys.Name) {
		return time.Time{}
	}
	query, _ := url.ParseQuery(strings.TrimPrefix(value, "?"))
	at, _ := time.Parse(time.RFC3339, query.Get("se"))
	return at
}
