package s3

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/lakedial/lakedial/internal/auth/awsauth"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/fileio/settings"
)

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
	unexplained := r != nil && r.Request != nil && r.Request.Method == http.MethodHead && (r.StatusCode == http.StatusBadRequest || r.StatusCode == http.StatusForbidden)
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
