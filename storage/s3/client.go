package s3

import (
	"context"
	"crypto/md5" //nolint:gosec // the protocol's checksum of a customer key
	"encoding/base64"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsretry "github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/lakedial/lakedial/internal/auth/awsauth"
	"github.com/lakedial/lakedial/internal/base/limit"
	"github.com/lakedial/lakedial/internal/base/telemetry"
	"github.com/lakedial/lakedial/internal/fileio/settings"
)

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
		APIOptions:                 []func(*middleware.Stack) error{s.addEncryption, awsauth.HideSecrets(s.config), awsauth.BoundReplies(limit.Page)},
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
		func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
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
		func(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (middleware.FinalizeOutput, middleware.Metadata, error) {
			if req, ok := in.Request.(*smithyhttp.Request); ok {
				edit(req.Header)
			}
			return next.HandleFinalize(ctx, in)
		})
}
