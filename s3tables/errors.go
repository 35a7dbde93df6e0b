package s3tables

import (
	"errors"

	ice "github.com/apache/iceberg-go/catalog"

	"github.com/lakedial/lakedial/internal/auth/awsauth"
	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/errs"
)

// Only these codes are evidence about an entry. A bare 404 or 409 comes from something that is not the service.
const (
	notFound = "NotFoundException"
	conflict = "ConflictException"
)

// classify says what an SDK error means and what to change. The caller has dealt with a missing table or
// namespace, so what is not found here is the bucket.
func (s *store) classify(err error) error {
	// The service has one code for every bad request, so only the text tells them apart.
	switch code := awsauth.Code(err); {
	case errors.Is(err, awsauth.ErrNoCredentials):
		return err
	case code == notFound:
		return errs.Errorf(errs.ErrInvalidConfig, "the catalog has no table bucket %s; create it, or correct the name and region in warehouse: %w", s.bucket, err)
	case awsauth.Says(err, "table name is"), awsauth.Says(err, "namespace name is"):
		return errs.Errorf(ice.ErrInvalidIdentifier, "the catalog refused the name: %w", err)
	case code == "MethodNotAllowedException", awsauth.Says(err, "service managed table"):
		return errs.Errorf(errs.ErrReadOnly, "the catalog takes no changes to a table that an AWS service writes: %w", err)
	}
	return s.service.Classify(err)
}

// absent reports whether err says that a namespace or a table, as opposed to the whole bucket, is not there.
func absent(err error) bool {
	return awsauth.Code(err) == notFound && !awsauth.Says(err, "bucket does not exist")
}

// overtaken is for a conflict that nothing explains: the service also has that code for two writes that meet.
func overtaken(err error) error {
	return errs.Errorf(errs.ErrUnavailable, "the catalog refused the change because of another one; try again: %w", err)
}

// outcome translates the answer to a change that carried a version token.
func (s *store) outcome(err error) error {
	switch code := awsauth.Code(err); {
	case code == conflict, code == notFound:
		return backend.ErrConflict
	case awsauth.Refused(err):
		return backend.Refused(s.classify(err))
	}
	return s.classify(err)
}
