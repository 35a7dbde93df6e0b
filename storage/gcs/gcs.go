// Package gcs links Google Cloud Storage into the program, for gs:// locations.
//
//	import _ "github.com/lakedial/lakedial/storage/gcs"
//
// The identity is a service account's key, a token, one that a REST catalog vends, or else Google's application
// default credentials. A block with HMAC keys (gs.access_key) is served by storage/s3 instead.
package gcs

// The six calls are made on the JSON API directly, to keep programs quick to build. Google's full client, which
// gocloud's gcsblob wraps, links gRPC's xDS, Envoy's protos and Cloud Monitoring. Even the generated
// google.golang.org/api/storage/v1 adds some seventy packages, for transports and retries that would go unused.

import (
	"context"
	"net/http"

	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/fileio/cloudhttp"
	"github.com/lakedial/lakedial/internal/fileio/settings"
)

func init() { fileio.RegisterGCS(open) }

func open(c settings.GCSConfig, client *http.Client) fileio.Service {
	service := &cloudhttp.Service{Client: client, Endpoint: c.Endpoint, EndpointKey: "gcs.service.host", Attach: cloudhttp.Bearer}
	service.Secrets, service.Advice = identity(c, client)
	return func(_ context.Context, name string) (fileio.Bucket, error) {
		if err := cloudhttp.CheckName(name); err != nil {
			return nil, err
		}
		return cloudhttp.NewBucket(bucket{service, name}), nil
	}
}
