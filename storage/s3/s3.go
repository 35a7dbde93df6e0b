// Package s3 links Amazon S3 into the program, with the stores that speak its protocol: Aliyun OSS,
// Tencent COS, Huawei OBS, MinIO, Apache Ozone, and Google Cloud Storage with HMAC keys.
//
//	import _ "github.com/lakedial/lakedial/storage/s3"
package s3

import (
	"context"
	"crypto/md5" //nolint:gosec // the protocol's checksum of a customer key
	"encoding/base64"
	"errors"
	"net/http"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsretry "github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/lakedial/lakedial/internal/auth/awsauth"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/httpx"
	"github.com/lakedial/lakedial/internal/base/limit"
	"github.com/lakedial/lakedial/internal/base/telemetry"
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

// attempts bounds the tries at one request.
const attempts = 5

// service is one S3-compatible store. Its buckets share an identity and a transport.
type service struct {
	config   settings.S3Config
	http     *http.Client
	identity aws.CredentialsProvider // nil for anonymous
}

func (s *service) client(region string) *s3.Client {
	options := s3.Options{
		Region:       region,
		Credentials:  s.identity,
		HTTPClient:   s.http,
		UsePathStyle: s.config.PathStyle,
		Logger:       logging.Nop{},
		Retryer:      awsretry.NewStandard(awsauth.BackOff(attempts, telemetry.Storage)),
		// Buckets with Object Lock need checksums, and most other stores refuse the way the SDK sends them.
		RequestChecksumCalculation: aws.RequestChecksumCalculationWhenSupported,
		ResponseChecksumValidation: aws.ResponseChecksumValidationWhenRequired,
		APIOptions: []func(*middleware.Stack) error{s.addEncryption,
			awsauth.HideSecrets(s.config), awsauth.BoundReplies(limit.Page)},
	}
	if s.config.Endpoint != "" {
		options.BaseEndpoint = &s.config.Endpoint
	}
	if s.config.Sign != nil {
		options.HTTPClient = remoteSigner{s.http, s.config.Sign, region}
	}
	if !s.config.OnAWS() || s.config.Sign != nil {
		options.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		options.APIOptions = append(options.APIOptions, leaveHeadersUnsigned)
	}
	return s3.New(options)
}

// addEncryption puts the encryption settings into each request that takes them.
func (s *service) addEncryption(stack *middleware.Stack) error {
	return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("lakedial:encryption",
		func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler,
		) (middleware.InitializeOutput, middleware.Metadata, error) {
			switch p := in.Parameters.(type) {
			case *s3.GetObjectInput:
				p.SSECustomerAlgorithm, p.SSECustomerKey, p.SSECustomerKeyMD5 = s.customerKey()
			case *s3.HeadObjectInput:
				p.SSECustomerAlgorithm, p.SSECustomerKey, p.SSECustomerKeyMD5 = s.customerKey()
			case *s3.PutObjectInput:
				p.SSECustomerAlgorithm, p.SSECustomerKey, p.SSECustomerKeyMD5 = s.customerKey()
				p.ServerSideEncryption, p.SSEKMSKeyId = s.managedKey()
			case *s3.CreateMultipartUploadInput:
				p.SSECustomerAlgorithm, p.SSECustomerKey, p.SSECustomerKeyMD5 = s.customerKey()
				p.ServerSideEncryption, p.SSEKMSKeyId = s.managedKey()
			case *s3.UploadPartInput:
				p.SSECustomerAlgorithm, p.SSECustomerKey, p.SSECustomerKeyMD5 = s.customerKey()
			case *s3.CompleteMultipartUploadInput:
				p.SSECustomerAlgorithm, p.SSECustomerKey, p.SSECustomerKeyMD5 = s.customerKey()
			}
			return next.HandleInitialize(ctx, in)
		}), middleware.Before)
}

func (s *service) managedKey() (types.ServerSideEncryption, *string) {
	kind := map[string]types.ServerSideEncryption{
		settings.SSES3:      types.ServerSideEncryptionAes256,
		settings.SSEKMS:     types.ServerSideEncryptionAwsKms,
		settings.SSEDualKMS: types.ServerSideEncryptionAwsKmsDsse,
	}[s.config.SSEType]
	if kind == "" || s.config.SSEKey == "" {
		return kind, nil
	}
	return kind, &s.config.SSEKey
}

func (s *service) customerKey() (algorithm, key, digest *string) {
	if s.config.SSEType != settings.SSECustom {
		return nil, nil, nil
	}
	raw, _ := base64.StdEncoding.DecodeString(s.config.SSEKey) // checked with the properties
	sum := md5.Sum(raw)                                        //nolint:gosec // see the import
	return new("AES256"), &s.config.SSEKey, new(base64.StdEncoding.EncodeToString(sum[:]))
}

// leaveHeadersUnsigned keeps out of the signature the headers that GCS and proxies rewrite before checking it.
func leaveHeadersUnsigned(stack *middleware.Stack) error {
	if _, ok := stack.Finalize.Get("Signing"); !ok {
		return nil
	}
	err := stack.Finalize.Insert(editHeaders("lakedial:hide", func(h http.Header) {
		h.Del("Accept-Encoding")
		h.Del("Amz-Sdk-Invocation-Id")
		h.Del("Amz-Sdk-Request")
	}), "Signing", middleware.Before)
	if err != nil {
		return err
	}
	// Without this header, net/http would ask for gzip and unpack the object.
	return stack.Finalize.Insert(editHeaders("lakedial:restore", func(h http.Header) {
		h.Set("Accept-Encoding", "identity")
	}), "Signing", middleware.After)
}

func editHeaders(id string, edit func(http.Header)) middleware.FinalizeMiddleware {
	return middleware.FinalizeMiddlewareFunc(id,
		func(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler,
		) (middleware.FinalizeOutput, middleware.Metadata, error) {
			if req, ok := in.Request.(*smithyhttp.Request); ok {
				edit(req.Header)
			}
			return next.HandleFinalize(ctx, in)
		})
}

// vendedKeys asks for the keys before each request. It caches nothing: their source does.
type vendedKeys func(context.Context) (settings.S3Keys, error)

// usedKeys is the context's key for where a request notes the keys that signed it. It only carries that out
// through the SDK and gocloud, and changes nothing about the request.
type usedKeys struct{}

func (v vendedKeys) Retrieve(ctx context.Context) (aws.Credentials, error) {
	keys, err := v(ctx)
	if err != nil {
		return aws.Credentials{}, notSigned{err}
	}
	if used, ok := ctx.Value(usedKeys{}).(*atomic.Pointer[settings.S3Keys]); ok {
		used.Store(&keys)
	}
	return aws.Credentials{AccessKeyID: keys.AccessKey, SecretAccessKey: keys.SecretKey, SessionToken: keys.SessionToken}, nil
}

// withFreshKeys runs a request again, with new keys, if vended ones are refused: they may have no stated expiry.
func (b *bucket) withFreshKeys(ctx context.Context, request func(context.Context) error) error {
	if b.config.Keys == nil {
		return request(ctx)
	}
	var used atomic.Pointer[settings.S3Keys]
	ctx = context.WithValue(ctx, usedKeys{}, &used)
	for attempt := 1; ; attempt++ {
		err, keys := request(ctx), used.Load()
		if keys == nil || err == nil {
			return err
		}
		if attempt == 3 || !mayHaveExpired(err) {
			return errs.Scrub(err, keys.AccessKey, keys.SecretKey, keys.SessionToken)
		}
		keys.Reject()
	}
}

func mayHaveExpired(err error) bool {
	if errors.Is(err, awsauth.ErrNoCredentials) {
		return false
	}
	// A reply to HEAD has no body to give the reason.
	r := awsauth.Reply(err)
	unexplained := r != nil && r.Request != nil && r.Request.Method == http.MethodHead &&
		(r.StatusCode == http.StatusBadRequest || r.StatusCode == http.StatusForbidden)
	return unexplained || errors.Is(err, errs.ErrUnauthenticated)
}

// remoteSigner has a catalog's server sign each request.
type remoteSigner struct {
	client *http.Client
	sign   func(*http.Request, string) error
	region string
}

func (s remoteSigner) Do(r *http.Request) (*http.Response, error) {
	if err := s.sign(r, s.region); err != nil {
		return nil, notSigned{err}
	}
	return s.client.Do(r) //nolint:gosec // the address is the store's, or what the catalog's server vends
}

// notSigned is the failure of a request that was never sent. Its cause has been retried already.
type notSigned struct{ cause error }

func (e notSigned) Error() string {
	return "the catalog's server gave no access to the storage: " + e.cause.Error()
}
func (e notSigned) Unwrap() []error      { return []error{awsauth.ErrNoCredentials, e.cause} }
func (e notSigned) RetryableError() bool { return false }
