package fileio

import (
	"context"
	"net/http"

	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/fileio/settings"
)

// Opener prepares one account of an object store, without any request.
type Opener[C any] func(C, *http.Client) Service

// Service opens the buckets of one account.
type Service = func(ctx context.Context, bucket string) (Bucket, error)

// Each package under storage registers itself when it is imported.
var (
	registeredS3    Opener[settings.S3Config]
	registeredGCS   Opener[settings.GCSConfig]
	registeredAzure Opener[settings.AzureConfig]
	registeredHDFS  HDFSConfigurer
)

// RegisterS3 is called by storage/s3.
func RegisterS3(open Opener[settings.S3Config]) { registeredS3 = open }

// RegisterGCS is called by storage/gcs.
func RegisterGCS(open Opener[settings.GCSConfig]) { registeredGCS = open }

// RegisterAzure is called by storage/azure.
func RegisterAzure(open Opener[settings.AzureConfig]) { registeredAzure = open }

// HDFS is every cluster that one block can reach.
type HDFS interface {
	// Bucket takes a location's authority, which may be empty. It reads no file and makes no request.
	Bucket(authority string) Bucket
	Close()
}

// HDFSConfigurer checks a block, and returns the way to open its HDFS. Unless the block declares HDFS, keys
// that do not fit together may be there for a metastore, and are an error only once HDFS is used.
type HDFSConfigurer func(b *config.Properties, declared bool) (open func() HDFS, _ error)

// RegisterHDFS is called by storage/hdfs when it is imported.
func RegisterHDFS(configure HDFSConfigurer) { registeredHDFS = configure }

// Config is the storage that a block declares.
type Config struct {
	settings.Config
	openHDFS func() HDFS // nil if it is not linked
}

// Configure is settings.Configure. It also has the HDFS driver, if that is linked, read the keys that only it knows.
func Configure(b *config.Properties, warehouse string) (c Config, err error) {
	c.Config, err = settings.Configure(b, warehouse)
	if err != nil || registeredHDFS == nil {
		return c, err
	}
	c.openHDFS, err = registeredHDFS(b, c.HDFSDeclared)
	return c, err
}

// checkLinked fails if the driver of a route is not in the program.
func (o Options) checkLinked(route settings.Route) error {
	switch {
	case route.S3 != nil && o.S3 == nil:
		return notLinked(route.S3.Flavor, "s3")
	case route.GCS != nil && registeredGCS == nil:
		return notLinked("gcs", "gcs")
	case route.Azure != nil && registeredAzure == nil:
		return notLinked("azure", "azure")
	}
	return nil
}

// connect takes a route that has passed checkLinked.
func (o Options) connect(route settings.Route) Service {
	switch {
	case route.GCS != nil:
		return registeredGCS(*route.GCS, o.HTTPClient)
	case route.Azure != nil:
		return registeredAzure(*route.Azure, o.HTTPClient)
	}
	return o.S3(*route.S3, o.HTTPClient)
}

var errMissingHDFS = notLinked("hdfs", "hdfs")

func notLinked(store, pkg string) error {
	return config.Invalid(`%s storage is not linked into this program; add: import _ "github.com/lakedial/lakedial/storage/%s"`, store, pkg)
}
