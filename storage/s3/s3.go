// Package s3 links Amazon S3 into the program, with the stores that speak its protocol: Aliyun OSS,
// Tencent COS, Huawei OBS, MinIO, Apache Ozone, and Google Cloud Storage with HMAC keys.
//
//	import _ "github.com/lakedial/lakedial/storage/s3"
package s3

import (
	"context"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/lakedial/lakedial/internal/awsauth"
	"github.com/lakedial/lakedial/internal/files"
	"github.com/lakedial/lakedial/storage"
)

func init() { files.RegisterS3(opener(nil)) }

// WithCredentials signs requests with the caller's own identity, in place of the keys and the provider
// type in the properties. A role in the properties is still assumed, with this identity as its source.
func WithCredentials(p aws.CredentialsProvider) storage.Option {
	return func(o *files.Options) { o.S3 = opener(p) }
}

func opener(own aws.CredentialsProvider) files.S3Opener {
	return func(c files.S3Config, client *http.Client) func(context.Context, string) (files.Bucket, error) {
		s := &service{config: c, http: files.Direct(client)}
		switch {
		case c.Keys != nil:
			s.identity = vendedKeys(c.Keys)
		case c.Sign == nil:
			s.identity = awsauth.Provider(c, s.http, own)
		}
		return s.open
	}
}
