package fileio

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/base/httpx"
)

// The names under which servers vend the keys of an S3-compatible store.
var (
	vendedAccessKey = []string{"s3.access-key-id", "client.access-key-id", "fs.oss.accessKeyId", "s3.access-key", "fs.s3a.access.key"}
	vendedSecretKey = []string{"s3.secret-access-key", "client.access-key-secret", "fs.oss.accessKeySecret", "s3.secret-key", "fs.s3a.secret.key"}
	vendedToken     = []string{"s3.session-token", "client.security-token", "fs.oss.securityToken", "s3.session.token", "fs.s3a.session.token"}
)

var vendedS3 = vendedKind{
	serves: func(scheme string) bool {
		return slices.ContainsFunc(flavors, func(f *flavor) bool { return slices.Contains(f.schemes, scheme) })
	},
	holds:      holdsS3Keys,
	expiryKeys: []string{"s3.session-token-expires-at-ms", "client.security-token-expires-at-ms", "expiration-time"},
	open:       openVendedS3,
}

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

func openVendedS3(ctx context.Context, v *vended, l Location, location string, grant *Grant) (Bucket, error) {
	own, missing := v.config.s3For(l.Scheme)
	delegated, settings := grant != nil || v.SignS3 != nil, v.settings(grant)
	if !delegated && v.Grants != nil && !own.HasIdentity() {
		return nil, errNotGranted
	}
	c, err := placeS3(own, settings, delegated)
	switch {
	case err != nil:
		return nil, err
	case missing != nil && c.Endpoint == "":
		return nil, missing
	case !delegated && c.Endpoint == own.Endpoint && c.Region == own.Region:
		return nil, nil
	case v.options.S3 == nil:
		return nil, missingS3(c.Flavor)
	case grant != nil:
		c.Keys = func(ctx context.Context) (S3Keys, error) {
			config, reject, err := v.renewed(ctx, vendedKind{holds: holdsS3Keys}, location)
			return S3Keys{first(config, vendedAccessKey...), first(config, vendedSecretKey...), first(config, vendedToken...), reject}, err
		}
	default:
		c.Sign = v.SignS3
	}
	return v.options.S3(c, v.options.HTTPClient)(ctx, l.Bucket)
}

// placeS3 adds a server's settings to the catalog's own. They take precedence where the server also
// gives the access, and otherwise only fill gaps.
func placeS3(c S3Config, settings map[string]string, delegated bool) (S3Config, error) {
	c.Flavor, c.Prefix = cmp.Or(c.Flavor, s3Flavor.name), cmp.Or(c.Prefix, s3Flavor.prefix)
	endpoint, region := first(settings, "s3.endpoint", "oss.endpoint", "fs.oss.endpoint", "fs.s3a.endpoint"), first(settings, "s3.region", "client.region")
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
			return c, config.Invalid("the catalog's server gave a storage endpoint that is not an http or https URL")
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
