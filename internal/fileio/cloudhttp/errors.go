package cloudhttp

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/httpx"
)

// Refusal says what a reply means and what to change. err is the driver's account of it.
func (s *Service) Refusal(r *http.Response, err error) error {
	switch status := r.StatusCode; {
	case s.unaccepted(r):
		return s.Unauthenticated(err)
	case status == http.StatusForbidden:
		return errs.Errorf(errs.ErrPermissionDenied, "the storage denied access to this identity: %w", err)
	case status == http.StatusNotFound:
		return errs.Tag(fs.ErrNotExist, err)
	case status == http.StatusRequestURITooLong:
		return BadName(err)
	case status == http.StatusNotImplemented:
		return errs.Tag(errors.ErrUnsupported, err)
	case httpx.Transient(status):
		return errs.Errorf(errs.ErrUnavailable, "the storage at %s failed or is throttling: %w", s.Endpoint, err)
	case status < http.StatusBadRequest:
		return errs.Errorf(errs.ErrInvalidConfig, "the storage at %s gave an answer that is not its API's; check %s: %w", s.Endpoint, s.EndpointKey, err)
	}
	return fmt.Errorf("the storage refused the request: %w", err)
}

// Unauthenticated is the Refusal of an identity.
func (s *Service) Unauthenticated(err error) error {
	return errs.Errorf(errs.ErrUnauthenticated, "the storage did not accept the identity; %s: %w", s.Advice, err)
}

// NoBucket is the Refusal of a bucket that is missing, which must not pass for a missing file.
func (s *Service) NoBucket(kind, name string, err error) error {
	return errs.Errorf(errs.ErrInvalidConfig, "the %s %q does not exist at %s; create it or correct the location: %w", kind, name, s.Endpoint, err)
}

// BadName is the Refusal of a bucket's or a file's name.
func BadName(err error) error {
	return errs.Errorf(iceberg.ErrInvalidArgument, "the storage refused the name: %w", err)
}

func (s *Service) unanswered(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return errs.Errorf(errs.ErrUnavailable, "the storage at %s did not answer; check %s: %w", s.Endpoint, s.EndpointKey, err)
}

func noAccess(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("no access to the storage could be had: %w", err)
}
