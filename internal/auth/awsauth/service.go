package awsauth

import (
	"context"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	awsretry "github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/httpx"
	"github.com/lakedial/lakedial/internal/base/limit"
	"github.com/lakedial/lakedial/internal/base/retry"
	"github.com/lakedial/lakedial/internal/base/telemetry"
	"github.com/lakedial/lakedial/internal/fileio/settings"
)

const (
	connectTimeout = 10 * time.Second
	replyTimeout   = 30 * time.Second
	idleLimit      = 32
	maxAttempts    = 6
)

// Service is a catalog's API on AWS, as the block describes it. The keys are named in errors.
type Service struct {
	// Name is the product's, such as "Amazon S3 Tables".
	Name              string
	Region, RegionKey string
	// Endpoint is empty if it follows from the region.
	Endpoint, EndpointKey string
	Identity              settings.S3Config
}

// Config is for an SDK's NewFromConfig, and makes no request. Its retries suit reads: a change must be sent with
// aws.NopRetryer, under retry.InFlight. given may be nil. release closes the idle connections, if they are our own.
func (s Service) Config(given *http.Client, largestReply limit.Size) (config aws.Config, release func()) {
	client, release := httpx.DirectOr(given, httpx.NewTransport(connectTimeout, replyTimeout, idleLimit))
	if given == nil {
		client.Timeout = connectTimeout + 2*replyTimeout // for a reply that stalls after its headers
	}
	config = aws.Config{
		Region:      s.Region,
		Credentials: Provider(s.Identity, client, nil),
		HTTPClient:  client,
		Logger:      logging.Nop{},
		Retryer: func() aws.Retryer {
			return awsretry.NewStandard(BackOff(maxAttempts, telemetry.Request), retryThrottled)
		},
		APIOptions: []func(*middleware.Stack) error{HideSecrets(s.Identity), BoundReplies(largestReply)},
	}
	if s.Endpoint != "" {
		config.BaseEndpoint = &s.Endpoint
	}
	return config, release
}

// CheckAnswered is for a change whose success has no content, which the SDK cannot tell from a proxy's bare 200.
// Its error leaves the outcome open.
func (s Service) CheckAnswered(result middleware.Metadata) error {
	if id, _ := awsmiddleware.GetRequestIDMetadata(result); id == "" {
		return errs.Errorf(errs.ErrUnavailable, "the reply from %s has no request id, so it may not be the catalog's", s.Address())
	}
	return nil
}

// BackOff is an option of the SDK's standard retryer.
func BackOff(attempts int, why telemetry.Reason) func(*awsretry.StandardOptions) {
	return func(o *awsretry.StandardOptions) {
		o.MaxAttempts, o.RateLimiter = attempts, unlimited(why)
		o.Backoff = awsretry.BackoffDelayerFunc(func(attempt int, _ error) (time.Duration, error) { return retry.Cloud.Delay(attempt), nil })
	}
}

func retryThrottled(o *awsretry.StandardOptions) {
	o.Retryables = append(o.Retryables, awsretry.RetryableHTTPStatusCode{Codes: map[int]struct{}{http.StatusTooManyRequests: {}}})
}

// unlimited is a rate limiter that only records each retry. A burst of failures must not switch retries off for other callers.
type unlimited telemetry.Reason

// GetToken is called before each retry.
func (u unlimited) GetToken(ctx context.Context, cost uint) (release func() error, _ error) {
	telemetry.Retry(ctx, telemetry.Reason(u))
	return ratelimit.None.GetToken(ctx, cost)
}

// AddTokens does nothing.
func (unlimited) AddTokens(uint) error { return nil }
