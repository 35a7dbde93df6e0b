// Package s3tables links Amazon S3 Tables into the program, with the S3 storage that its tables are in.
// The warehouse is the ARN of a table bucket, and the storage's identity serves the catalog too.
//
//	import _ "github.com/lakedial/lakedial/s3tables"
package s3tables

import (
	"errors"
	"regexp"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/base/httpx"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/fileio/settings"
	_ "github.com/lakedial/lakedial/storage/s3" // no table can be read without it
)

func init() { backend.Register("s3tables", configure) }

var (
	keys = config.NewGroup("Driver: s3tables")

	endpointKey = config.Declare(keys, config.Key{Name: "s3tables.endpoint",
		Help: "The address of the S3 Tables API; s3.endpoint is that of the files. By default it follows from the table bucket's region."},
		"a host, or an http or https URL", httpx.ParseEndpoint)
)

var bucketARN = regexp.MustCompile(`^arn:aws[-a-z0-9]*:s3tables:([-a-z0-9]+):[0-9]{12}:bucket/[a-z0-9_-]{3,63}$`)

// driverConfig is what the properties say.
type driverConfig struct {
	bucket, region, endpoint string
}

func configure(b *config.Properties, _ backend.Options) (backend.Opener, error) {
	err := b.Bind(keys)
	match := bucketARN.FindStringSubmatch(backend.WarehouseKey.Get(b))
	if match == nil {
		err = errors.Join(err, config.Invalid("%s must be the ARN of a table bucket: arn:aws:s3tables:<region>:<12-digit account>:bucket/<name>", backend.WarehouseKey.Name))
	}
	if err != nil {
		return backend.Opener{}, err
	}
	c := driverConfig{bucket: match[0], region: match[1], endpoint: endpointKey.Get(b)}
	return backend.Opener{
		Storage:   func() (fileio.Config, error) { return c.storage(b) },
		OpenStore: func(env backend.Env) (backend.PointerStore, error) { return open(c, env) },
	}, nil
}

// storage is the block's, in the table bucket's region.
func (c driverConfig) storage(b *config.Properties) (fileio.Config, error) {
	b, err := b.Over(map[string]string{"s3.region": c.region})
	if err != nil {
		return fileio.Config{}, err
	}
	storage, err := fileio.Configure(b, "")
	if err != nil {
		return storage, err
	}
	switch s3, err := storage.S3(); {
	case err != nil:
		return storage, err
	case s3.Region != c.region:
		return storage, config.Invalid("the storage's region is %s, but the table bucket in %s is in %s; correct %s.region or leave it out", s3.Region, backend.WarehouseKey.Name, c.region, s3.Prefix)
	case s3.AccessKey == "" && s3.Provider == settings.ProviderAnonymous:
		return storage, config.Invalid("S3 Tables takes no anonymous requests; set %[1]s.access_key and %[1]s.secret_key, or another s3.credentials_provider_type", s3.Prefix)
	}
	return storage, nil
}
