package s3

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/http"
	"regexp"
	"strings"

	"github.com/apache/iceberg-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/lakedial/lakedial/internal/auth/awsauth"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/httpx"
)

// classify says what an SDK error means and what to change. gocloud's own codes would report a
// redirect or a missing bucket as a missing file.
func (b *bucket) classify(err error) error {
	if err == nil || errors.Is(err, awsauth.ErrNoCredentials) || errors.Is(err, context.Canceled) {
		return err
	}
	c := b.config
	err = errs.Scrub(err, c.AccessKey, c.SecretKey, c.SessionToken, c.SSEKey)
	switch awsauth.Code(err) {
	case "NoSuchBucket":
		return errs.Errorf(errs.ErrInvalidConfig, "the bucket %q does not exist at %s; create it or correct the location: %w", b.name, b.address(), err)
	case "InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken", "ExpiredToken", "TokenRefreshRequired", "InvalidSecurity",
		"SecurityTokenExpired", "InvalidSecurityToken": // the last two are OSS's
		if c.Keys != nil || c.Sign != nil {
			return errs.Errorf(errs.ErrUnauthenticated, "the storage did not accept the access that the catalog's server gave: %w", err)
		}
		return errs.Errorf(errs.ErrUnauthenticated, "the storage did not accept the keys; check %[1]s.access_key, %[1]s.secret_key and %[1]s.session_token: %[2]w", c.Prefix, err)
	case "KeyTooLongError", "InvalidObjectName", "InvalidBucketName":
		return errs.Errorf(iceberg.ErrInvalidArgument, "the storage refused the name: %w", err)
	case "PermanentRedirect", "AuthorizationHeaderMalformed", "IllegalLocationConstraintException":
		return b.inAnotherRegion(err)
	case "AccessDenied":
		if strings.Contains(err.Error(), "must be addressed using the specified endpoint") { // OSS has no code of its own for it
			return b.inAnotherRegion(err)
		}
	}
	switch s := awsauth.Status(err); {
	case s == http.StatusNotFound:
		return errs.Tag(fs.ErrNotExist, err)
	case s == http.StatusUnauthorized:
		return errs.Errorf(errs.ErrUnauthenticated, "the storage asks for an identity; set %[1]s.access_key and %[1]s.secret_key: %[2]w", c.Prefix, err)
	case s == http.StatusForbidden:
		return errs.Errorf(errs.ErrPermissionDenied, "the storage denied access to this identity: %w", err)
	case s == http.StatusNotImplemented:
		return errs.Tag(errors.ErrUnsupported, err)
	case s == http.StatusTooManyRequests, s >= http.StatusInternalServerError:
		return errs.Errorf(errs.ErrUnavailable, "the storage at %s failed or is throttling: %w", b.address(), err)
	case errors.As(err, new(*smithyhttp.RequestSendError)):
		return errs.Errorf(errs.ErrUnavailable, "the storage at %s did not answer; check %[2]s.endpoint and %[2]s.use_path_style: %[3]w", b.address(), c.Prefix, err)
	}
	return err
}

func (b *bucket) inAnotherRegion(err error) error {
	return errs.Errorf(errs.ErrInvalidConfig, "the storage has the bucket %q in another region; check %[2]s.region and %[2]s.endpoint: %[3]w", b.name, b.config.Prefix, err)
}

func (b *bucket) address() string { return cmp.Or(b.config.Endpoint, "Amazon S3") }

// refused reports whether a request that was sent once is known to have had no effect.
func refused(err error) bool {
	return awsauth.NeverSent(err) || httpx.TurnedAway(awsauth.Status(err)) || awsauth.Code(err) == "SlowDown"
}

var (
	regionName     = regexp.MustCompile(`^[a-z0-9-]+$`)
	expectedRegion = regexp.MustCompile(`expecting '([a-z0-9-]+)'`)
)

// regionNamedBy returns the region that a refusal says the bucket is in, or "".
func regionNamedBy(err error) string {
	r := awsauth.Reply(err)
	if r == nil || r.StatusCode != http.StatusMovedPermanently && r.StatusCode != http.StatusTemporaryRedirect && r.StatusCode != http.StatusBadRequest {
		return ""
	}
	if region := r.Header.Get("X-Amz-Bucket-Region"); regionName.MatchString(region) {
		return region
	}
	if match := expectedRegion.FindStringSubmatch(err.Error()); match != nil {
		return match[1]
	}
	return ""
}
