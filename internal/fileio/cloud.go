package fileio

import (
	"context"
	"net/http"
	"slices"

	"github.com/lakedial/lakedial/internal/base/config"
)

// The clouds are the object stores that have a protocol of their own. Each is named as its package is.
const (
	cloudGCS   = "gcs"
	cloudAzure = "azure"
)

// Opener prepares a service, without any request, and returns a way to open its buckets.
type Opener[C any] func(C, *http.Client) func(ctx context.Context, bucket string) (Bucket, error)

// Secret is a bearer token or a signature.
type Secret struct {
	Value string
	// Reject reports that the store did not accept it. It is nil if there is no other to be had.
	Reject func()
}

// Secrets gives the secret for the next request.
type Secrets func(context.Context) (Secret, error)

// fixed returns nil for an empty value.
func fixed(value string) Secrets {
	if value == "" {
		return nil
	}
	return func(context.Context) (Secret, error) { return Secret{Value: value}, nil }
}

// anyFlag reports whether the block names its stores, so that none is to be guessed.
func anyFlag(b *config.Properties) bool {
	return hdfsFlag.Get(b) || ossHDFSFlag.Get(b) || azureFlag.Get(b) || slices.ContainsFunc(flavors, func(f *flavor) bool { return f.flag.Get(b) })
}

// HasIdentity reports whether the block chooses an identity for any object store.
func (c Config) HasIdentity() bool {
	_, forS3 := c.Identity()
	return forS3 || c.gcs.hasIdentity() || c.azure.hasIdentity()
}

// cloudFor names the cloud that serves a scheme. It is empty for an S3-compatible store, and for any other.
func (c Config) cloudFor(scheme string) string {
	switch s3, err := c.s3For(scheme); {
	case isAzure(scheme):
		return cloudAzure
	case !vendedS3.serves(scheme):
		return ""
	case err == nil && s3.Flavor == gcsFlavor.name && c.gcs.native, len(c.s3) == 0 && scheme == "gs":
		return cloudGCS
	case len(c.s3) == 0 && c.azure.declared && slices.Contains(s3Flavor.schemes, scheme):
		return cloudAzure
	}
	return ""
}

// checkLinked fails if a store that the block declares is not in the program.
func (c Config) checkLinked(s3 S3Opener) error {
	for _, store := range c.s3 {
		switch native := store.Flavor == gcsFlavor.name && c.gcs.native; {
		case native && registeredGCS == nil:
			return missingCloud(cloudGCS)
		case !native && s3 == nil:
			return missingS3(store.Flavor)
		}
	}
	if c.azure.declared && registeredAzure == nil {
		return missingCloud(cloudAzure)
	}
	return nil
}

func missingCloud(name string) error {
	return config.Invalid(`%[1]s storage is not linked into this program; add: import _ "github.com/lakedial/lakedial/storage/%[1]s"`, name)
}

// objectBucket opens a bucket of whichever object store serves the location, under the block's identity.
func (r *router) objectBucket(ctx context.Context, l Location) (Bucket, error) {
	switch r.config.cloudFor(l.Scheme) {
	case cloudGCS:
		return cloudBucket(ctx, r, registeredGCS, r.config.gcs.GCSConfig, cloudGCS, "", l.Bucket)
	case cloudAzure:
		place := placeOf(l)
		c, err := r.config.azure.reach(place)
		if err != nil {
			return nil, err
		}
		return cloudBucket(ctx, r, registeredAzure, c, cloudAzure, place.host, place.container)
	}
	return r.s3Bucket(ctx, l)
}

// cloudBucket gives the buckets of one account the same service, so that they share its tokens.
func cloudBucket[C any](ctx context.Context, r *router, open Opener[C], config C, cloud, account, name string) (Bucket, error) {
	if open == nil {
		return nil, missingCloud(cloud)
	}
	service := cloud + "@" + account
	return r.bucket(bucketName{service, name}, func() (Bucket, error) {
		if r.services[service] == nil {
			r.services[service] = open(config, r.options.HTTPClient)
		}
		return r.services[service](ctx, name)
	})
}
