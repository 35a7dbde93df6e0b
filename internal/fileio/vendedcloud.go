package fileio

import (
	"cmp"
	"context"
	"net/url"
	"strings"
	"time"

	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/base/httpx"
)

var vendedGCS = vendedKind{
	holds:      holdsGCSToken,
	expiryKeys: []string{"gcs.oauth2.token-expires-at"},
	open:       openVendedGCS,
}

func gcsToken(config map[string]string) string    { return config[gcsTokenKey.Name] }
func holdsGCSToken(config map[string]string) bool { return gcsToken(config) != "" }

// vendedAzure is for every account. azureKind completes it for one.
var vendedAzure = vendedKind{
	holds:      holdsAzureSecret,
	expiryKeys: []string{"adls.sas-token-expires-at-ms"},
	implied:    signatureExpiry,
}

// kindFor returns the kind of storage that a location is on, if that can take vended credentials.
// What the server gives for the location counts for more than what the block says of its scheme.
func (v *vended) kindFor(l Location, location string) (_ vendedKind, ok bool) {
	granted := func(k vendedKind) bool { return v.Grants != nil && k.choose(v.Grants.Peek().Value, location) != nil }
	switch cloud := v.config.cloudFor(l.Scheme); {
	case isAzure(l.Scheme):
		return azureKind(l), true
	case l.Scheme == "gs" && granted(vendedGCS) && (registeredGCS != nil || !v.hasHMACKeys()):
		return vendedGCS, true
	case cloud == "" || granted(vendedS3) || v.SignS3 != nil:
		return vendedS3, vendedS3.serves(l.Scheme)
	case cloud == cloudGCS:
		return vendedGCS, true
	}
	return azureKind(l), true
}

func (v *vended) hasHMACKeys() bool {
	own, _ := v.config.s3For("gs")
	return own.HasIdentity()
}

// azureKind passes over the grants that hold only other accounts' signatures.
func azureKind(l Location) vendedKind {
	kind, place := vendedAzure, placeOf(l)
	kind.holds = func(config map[string]string) bool { return place.accessIn(config).hasSecret() }
	kind.open = func(ctx context.Context, v *vended, l Location, location string, grant *Grant) (Bucket, error) {
		return openVendedAzure(ctx, v, kind, l, location, grant)
	}
	return kind
}

// ungranted is the way to a location that no grant covers: the block's own identity, or none at all.
func (v *vended) ungranted(ctx context.Context, l Location, hasIdentity bool) (Bucket, error) {
	if (v.Grants != nil || v.SignS3 != nil) && !hasIdentity {
		return nil, errNotGranted
	}
	return v.objectBucket(ctx, l)
}

// secrets follows the grant that covers location through its renewals.
func (v *vended) secrets(kind vendedKind, location string, pick func(config map[string]string) string) Secrets {
	return func(ctx context.Context) (Secret, error) {
		config, reject, err := v.renewed(ctx, kind, location)
		return Secret{pick(config), reject}, err
	}
}

func openVendedGCS(ctx context.Context, v *vended, l Location, location string, grant *Grant) (Bucket, error) {
	if grant == nil {
		return v.ungranted(ctx, l, v.config.gcs.hasIdentity())
	}
	if registeredGCS == nil {
		return nil, missingCloud(cloudGCS)
	}
	endpoint, err := httpx.ParseEndpoint(cmp.Or(first(v.settings(grant), ownNames(gcsHostKey)...), v.config.gcs.Endpoint))
	if err != nil {
		return nil, config.Invalid("the catalog's server gave a storage endpoint that is not an http or https URL")
	}
	c := GCSConfig{Endpoint: gcsRoot(endpoint), Token: v.secrets(vendedKind{holds: holdsGCSToken}, location, gcsToken), Vended: true}
	return registeredGCS(c, v.options.HTTPClient)(ctx, l.Bucket)
}

func openVendedAzure(ctx context.Context, v *vended, kind vendedKind, l Location, location string, grant *Grant) (Bucket, error) {
	place := placeOf(l)
	if grant == nil {
		return v.ungranted(ctx, l, v.config.azure.covers(place))
	}
	if registeredAzure == nil {
		return nil, missingCloud(cloudAzure)
	}
	access := place.accessIn(grant.Config)
	access.endpoint = cmp.Or(access.endpoint, place.accessIn(v.Settings).endpoint, place.accessIn(v.config.azure.settings).endpoint)
	if covered, err := Parse(grant.Prefix); err == nil && placeOf(covered).host == place.host {
		access.namesHost = true
	}
	endpoint, err := place.endpoint(access)
	if err != nil {
		return nil, err
	}
	c := AzureConfig{Endpoint: endpoint, Vended: true}
	switch {
	case access.sas != "":
		c.SAS = v.secrets(kind, location, func(config map[string]string) string { return place.accessIn(config).sas })
	case access.key != "":
		c.Account, c.Key = access.account, access.key
	default:
		c.Token = v.secrets(kind, location, func(config map[string]string) string { return place.accessIn(config).token })
	}
	return registeredAzure(c, v.options.HTTPClient)(ctx, place.container)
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
