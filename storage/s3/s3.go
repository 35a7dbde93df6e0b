// Package s3 links Amazon S3 into the program, with the stores that speak its protocol: Aliyun OSS,
// Tencent COS, Huawei OBS, MinIO, Apache Ozone, and Google Cloud Storage with HMAC keys.
//
//	import _ "github.com/lakedial/lakedial/storage/s3"
package s3

import (
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/lakedial/lakedial/internal/auth/awsauth"
	"github.com/lakedial/lakedial/internal/base/httpx"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/fileio/settings"
	"github.com/lakedial/lakedial/storage"
)

func init() { fileio.RegisterS3(opener(nil)) }

// WithCredentials signs requests with the caller's own identity, in place of the keys and the provider
// type in the properties. A role in the properties is still assumed, with this identity as its source.
func WithCredentials(p aws.CredentialsProvider) storage.Option {
	return func(o *fileio.Options) { o.S3 = opener(p) }
}

func opener(own aws.CredentialsProvider) fileio.Opener[settings.S3Config] {
	return func(c settings.S3Config, client *http.Client) fileio.Service {
		s := &service{config: c, http: httpx.Direct(client)}
		switch {
		case c.Keys != nil:
			s.identity = vendedKeys(c.Keys)
		case c.Sign == nil:
			s.identity = awsauth.Provider(c, s.http, own)
		}
		return s.open
	}
}
