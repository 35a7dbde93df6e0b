package glue

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	ice "github.com/apache/iceberg-go/catalog"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/lakedial/lakedial/internal/auth/awsauth"
	"github.com/lakedial/lakedial/internal/base/errs"
)

// The service's codes. Nearly all come with the status 400.
const (
	notFound         = "EntityNotFoundException"
	alreadyExists    = "AlreadyExistsException"
	modified         = "ConcurrentModificationException"
	invalidInput     = "InvalidInputException"
	invalidState     = "InvalidStateException"
	timedOut         = "OperationTimeoutException"
	federationFailed = "FederationSourceRetryableException"
)

var errEmptyReply = fmt.Errorf("the catalog's reply holds no record; check %s", endpointKey.Name)

// is does not take a missing catalog for a missing entry, though they have one code.
func is(err error, code string) bool { return awsauth.Code(err) == code && !noCatalog(err) }

func noCatalog(err error) bool {
	return awsauth.Code(err) == notFound && (awsauth.Says(err, "Catalog not found") || awsauth.Says(err, "bucket does not exist"))
}

func tooLarge(err error) bool { return awsauth.Status(err) == 413 || awsauth.Says(err, "payload size") }

// sourceCode is what the service behind a federated catalog, such as S3 Tables, answered.
func sourceCode(err error) types.FederationSourceErrorCode {
	if failed, ok := errors.AsType[*types.FederationSourceException](err); ok {
		return failed.FederationSourceErrorCode
	}
	return ""
}

var sourceRefusals = []types.FederationSourceErrorCode{
	types.FederationSourceErrorCodeAccessDeniedException, types.FederationSourceErrorCodeInvalidCredentialsException,
	types.FederationSourceErrorCodeInvalidInputException, types.FederationSourceErrorCodeOperationNotSupportedException,
}

// refused reports whether a request that was sent once is known to have had no effect.
func refused(err error) bool {
	if strings.HasPrefix(awsauth.Code(err), "FederationSource") {
		return slices.Contains(sourceRefusals, sourceCode(err))
	}
	return awsauth.Refused(err)
}

var aboutName = regexp.MustCompile(`(?i)at '(?:table\.|tableInput\.|databaseInput\.)?(?:database)?name'`)

// classify adds to an error's meaning, and leaves its code to be seen.
func (m *metastoreClient) classify(err error) error {
	switch {
	case errors.Is(err, awsauth.ErrNoCredentials):
		return fmt.Errorf("there is no identity for the catalog; see %s, %s and %s: %w", accessKey.Name, roleKey.Name, profileKey.Name, err)
	case tooLarge(err):
		return errs.Errorf(errors.ErrUnsupported, "the catalog refused a record this large; for a wide Iceberg table, set %s to %s or %s: %w", columnsKey.Name, currentColumns, noColumns, err)
	case is(err, "ValidationException") && aboutName.MatchString(err.Error()):
		return errs.Errorf(ice.ErrInvalidIdentifier, "the catalog refused the name: %w", err)
	case is(err, "ResourceNotReadyException"), is(err, federationFailed):
		return errs.Errorf(errs.ErrUnavailable, "the catalog is not ready: %w", err)
	case noCatalog(err):
		return errs.Errorf(errs.ErrInvalidConfig, "the catalog was not found in %s; check %s and %s: %w", m.service.Region, catalogKey.Name, regionKey.Name, err)
	case sourceCode(err) == types.FederationSourceErrorCodeAccessDeniedException:
		return errs.Errorf(errs.ErrPermissionDenied, "the service behind the catalog denied access: %w", err)
	case sourceCode(err) == types.FederationSourceErrorCodeInvalidCredentialsException:
		return errs.Errorf(errs.ErrUnauthenticated, "the service behind the catalog did not accept its keys: %w", err)
	}
	return m.service.Classify(err)
}

// markIf gives one of the service's codes the meaning that it has for a call.
func markIf(err error, code string, meaning error) error {
	if is(err, code) {
		return errs.Tag(meaning, err)
	}
	return err
}
