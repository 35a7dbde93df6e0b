package awsauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/httpx"
	"github.com/lakedial/lakedial/internal/base/limit"
)

// Services that speak JSON-RPC, such as Glue, answer nearly everything with a 400, so codes count before statuses.
var badKeys = []string{
	"UnrecognizedClientException", "InvalidSignatureException", "IncompleteSignature", "IncompleteSignatureException",
	"MissingAuthenticationToken", "MissingAuthenticationTokenException", "ExpiredToken", "ExpiredTokenException",
	"InvalidClientTokenId", "RequestExpired",
}

// Classify says what an error that any AWS service can give means, and what to change. The driver has dealt with its own codes.
func (s Service) Classify(err error) error {
	switch code, status := Code(err), Status(err); {
	case err == nil, errors.Is(err, ErrNoCredentials), errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, limit.ErrExceeded):
		return fmt.Errorf("the reply of the catalog at %s is not read: %w", s.Address(), err)
	case Says(err, "scoped to a valid region"), Says(err, "Region does not match"), Says(err, "Partition does not match"):
		return errs.Errorf(errs.ErrInvalidConfig, "the catalog at %s does not serve the region %s; check %s and %s: %w", s.Address(), s.Region, s.EndpointKey, s.RegionKey, err)
	case slices.Contains(badKeys, code), status == http.StatusUnauthorized:
		return errs.Errorf(errs.ErrUnauthenticated, "the catalog did not accept the keys; check %[1]s.access_key, %[1]s.secret_key, %[1]s.session_token and the clock: %[2]w", s.Identity.Prefix, err)
	case Throttled(err):
		return errs.Errorf(errs.ErrUnavailable, "the catalog at %s is throttling: %w", s.Address(), err)
	case code == "AccessDeniedException", status == http.StatusForbidden:
		return errs.Errorf(errs.ErrPermissionDenied, "the catalog denied access to this identity: %w", err)
	case brokeOff(err):
		return errs.Errorf(errs.ErrUnavailable, "the catalog at %s failed: %w", s.Address(), err)
	case code == "UnknownOperationException", status == http.StatusNotFound, status/100 == 3:
		return errs.Errorf(errs.ErrInvalidConfig, "%s does not answer as %s does; check %s: %w", s.Address(), s.Name, s.EndpointKey, err)
	case status/100 == 4:
		return fmt.Errorf("the catalog refused the request: %w", err)
	case errors.As(err, new(*smithyhttp.RequestSendError)), errors.As(err, new(*smithy.DeserializationError)):
		return errs.Errorf(errs.ErrUnavailable, "the catalog at %s did not answer; check %s and %s: %w", s.Address(), s.EndpointKey, s.RegionKey, err)
	}
	return err
}

// Address names the service in a message.
func (s Service) Address() string { return cmp.Or(s.Endpoint, s.Name) }

// Refused reports whether a request that was sent once is known to have had no effect.
func Refused(err error) bool {
	return NeverSent(err) || Status(err)/100 == 4 && !brokeOff(err) && !errors.Is(err, limit.ErrExceeded)
}

// NeverSent reports whether a request that was tried once failed before any of it left.
func NeverSent(err error) bool {
	return httpx.NeverLeft(err) || errors.Is(err, ErrNoCredentials) ||
		errors.As(err, new(smithy.InvalidParamsError)) || errors.As(err, new(*smithy.SerializationError))
}

// Throttled reports whether the service turned a request away for coming too soon.
func Throttled(err error) bool {
	_, known := retry.DefaultThrottleErrorCodes[Code(err)]
	return known || Status(err) == http.StatusTooManyRequests
}

// brokeOff reports whether the service gave up on a request that it may have begun.
func brokeOff(err error) bool {
	code, status := Code(err), Status(err)
	return status >= http.StatusInternalServerError || status == http.StatusRequestTimeout ||
		strings.Contains(code, "Timeout") || strings.HasPrefix(code, "Internal")
}

// Code is the service's name for err, or "".
func Code(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}

// Says reports whether the service's message holds text.
func Says(err error, text string) bool {
	api, ok := errors.AsType[smithy.APIError](err)
	return ok && strings.Contains(api.ErrorMessage(), text)
}

// Reply is the HTTP response behind err, or nil.
func Reply(err error) *smithyhttp.Response {
	if failed, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && failed.Response != nil && failed.Response.Response != nil {
		return failed.Response
	}
	return nil
}

// Status is that of the HTTP response behind err, or 0.
func Status(err error) int {
	if r := Reply(err); r != nil {
		return r.StatusCode
	}
	return 0
}
