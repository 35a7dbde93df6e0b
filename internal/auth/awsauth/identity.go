// Package awsauth finds the AWS identity that a block asks for, and holds what clients of any AWS service share.
package awsauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/limit"
	"github.com/lakedial/lakedial/internal/base/telemetry"
	"github.com/lakedial/lakedial/internal/fileio/settings"
)

// Region is the configured region, else the environment's, else AWS's oldest.
func Region(c settings.S3Config) string {
	return cmp.Or(c.Region, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), "us-east-1")
}

// Provider returns the identity that c describes, or nil for anonymous access. It makes no request
// until it is asked for credentials. own, if not nil, takes the place of c's keys and provider type.
func Provider(c settings.S3Config, client *http.Client, own aws.CredentialsProvider) aws.CredentialsProvider {
	source := own
	if source == nil {
		source = sourceIdentity(c, client)
	}
	if source == nil {
		return nil
	}
	if c.Role != "" {
		source = stscreds.NewAssumeRoleProvider(stsClient(c, client, renewing(source)), c.Role, func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName = "lakedial"
			o.Duration = time.Hour
			if c.ExternalID != "" {
				o.ExternalID = &c.ExternalID
			}
		})
	}
	return renewing(explained{source, c})
}

// renewing renews ahead of expiry, so that keys do not lapse while a request is on its way.
func renewing(p aws.CredentialsProvider) aws.CredentialsProvider {
	return aws.NewCredentialsCache(p, func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = time.Minute })
}

// explained marks a failure to get credentials, which the SDKs report only as text.
type explained struct {
	aws.CredentialsProvider
	config settings.S3Config
}

// ErrNoCredentials marks a request that was never sent, for want of an identity.
var ErrNoCredentials = errors.New("no credentials")

func (e explained) Retrieve(ctx context.Context) (aws.Credentials, error) {
	if _, given := e.CredentialsProvider.(credentials.StaticCredentialsProvider); given {
		return e.retrieve(ctx)
	}
	return telemetry.Renewal(ctx, e.retrieve)
}

func (e explained) retrieve(ctx context.Context) (aws.Credentials, error) {
	found, err := e.CredentialsProvider.Retrieve(ctx)
	if err == nil {
		return found, nil
	}
	kind := errs.ErrUnauthenticated
	advice := fmt.Sprintf("no AWS credentials were found (set %[1]s.access_key and %[1]s.secret_key, or s3.credentials_provider_type)",
		e.config.Prefix)
	if e.config.Role != "" {
		prefix := "s3"
		if e.config.Prefix == "glue" {
			prefix = "glue"
		}
		advice = fmt.Sprintf("the role could not be assumed (check %[1]s.role_arn, %[1]s.external_id and the identity that assumes it)",
			prefix)
	}
	op, ok := errors.AsType[*smithy.OperationError](err)
	if ok && op.ServiceID == sts.ServiceID && (brokeOff(err) || Throttled(err) || isSTSUnreachable(op)) {
		kind, advice = errs.ErrUnavailable, "STS, which gives the role's keys, did not answer"
	}
	err = errs.Scrub(err, e.config.AccessKey, e.config.SecretKey, e.config.SessionToken)
	return found, errs.Tag(ErrNoCredentials, errs.Errorf(kind, "%s: %w", advice, err))
}

// isSTSUnreachable is false if what could not be reached is the source of the identity that would assume the role.
func isSTSUnreachable(op *smithy.OperationError) bool {
	return errors.As(op.Err, new(*smithyhttp.RequestSendError)) && !errors.As(op.Err, new(*smithy.OperationError))
}

func sourceIdentity(c settings.S3Config, client *http.Client) aws.CredentialsProvider {
	if c.AccessKey != "" {
		return credentials.NewStaticCredentialsProvider(c.AccessKey, c.SecretKey, c.SessionToken)
	}
	switch c.Provider {
	case settings.ProviderAnonymous:
		return nil
	case settings.ProviderInstanceProfile:
		return ec2rolecreds.New()
	case settings.ProviderDefault:
		return lazy(func() (aws.CredentialsProvider, error) {
			// Loading reads only the environment and files; requests come later, under the caller's context.
			loaded, err := config.LoadDefaultConfig(context.Background(),
				config.WithRegion(Region(c)), config.WithSharedConfigProfile(c.Profile), config.WithLogger(logging.Nop{}))
			return loaded.Credentials, err
		})
	}
	return lazy(func() (aws.CredentialsProvider, error) { return fromEnvironment(c, client) })
}

func fromEnvironment(c settings.S3Config, client *http.Client) (aws.CredentialsProvider, error) {
	env, err := config.NewEnvConfig()
	if err != nil {
		return nil, err
	}
	switch c.Provider {
	case settings.ProviderWebIdentity:
		if env.WebIdentityTokenFilePath == "" || env.RoleARN == "" {
			return nil, errors.New("AWS_WEB_IDENTITY_TOKEN_FILE and AWS_ROLE_ARN are not both set")
		}
		return stscreds.NewWebIdentityRoleProvider(stsClient(c, client, nil), env.RoleARN,
			stscreds.IdentityTokenFile(env.WebIdentityTokenFilePath),
			func(o *stscreds.WebIdentityRoleOptions) { o.RoleSessionName = env.RoleSessionName }), nil
	case settings.ProviderContainer:
		return container(env)
	}
	if !env.Credentials.HasKeys() {
		return nil, errors.New("AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY are not both set")
	}
	return credentials.StaticCredentialsProvider{Value: env.Credentials}, nil
}

func container(env config.EnvConfig) (aws.CredentialsProvider, error) {
	const ecsAgent = "http://169.254.170.2"
	endpoint := env.ContainerCredentialsEndpoint
	if env.ContainerCredentialsRelativePath != "" {
		endpoint = ecsAgent + env.ContainerCredentialsRelativePath
	}
	if endpoint == "" {
		return nil, errors.New("neither AWS_CONTAINER_CREDENTIALS_RELATIVE_URI nor AWS_CONTAINER_CREDENTIALS_FULL_URI is set")
	}
	return endpointcreds.New(endpoint, func(o *endpointcreds.Options) {
		o.AuthorizationToken = env.ContainerAuthorizationToken
		if file := os.Getenv("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"); file != "" {
			o.AuthorizationTokenProvider = endpointcreds.TokenProviderFunc(func() (string, error) {
				token, err := os.ReadFile(file)
				return strings.TrimSpace(string(token)), err
			})
		}
	}), nil
}

// lazy builds a provider on first use, and again after a failure.
func lazy(build func() (aws.CredentialsProvider, error)) aws.CredentialsProvider {
	var (
		mu    sync.Mutex
		built aws.CredentialsProvider
	)
	return aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
		mu.Lock()
		defer mu.Unlock()
		if built == nil {
			p, err := build()
			if err != nil {
				return aws.Credentials{}, err
			}
			built = p
		}
		return built.Retrieve(ctx)
	})
}

func stsClient(c settings.S3Config, client *http.Client, source aws.CredentialsProvider) *sts.Client {
	options := sts.Options{Region: cmp.Or(c.STSRegion, Region(c)), Credentials: source, HTTPClient: client, Logger: logging.Nop{},
		APIOptions: []func(*middleware.Stack) error{HideSecrets(c), BoundReplies(limit.Page)}}
	switch {
	case c.STSEndpoint != "":
		options.BaseEndpoint = &c.STSEndpoint
	case !c.OnAWS(): // a private store's keys mean nothing to AWS, and should not be shown to it
		options.BaseEndpoint = &c.Endpoint
	}
	return sts.New(options)
}
