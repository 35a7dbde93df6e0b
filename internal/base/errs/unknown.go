package errs

import (
	"context"
	"errors"
)

// unknown has no Unwrap: a cause that matched ErrCommitFailed would make iceberg-go delete files
// that may be live, and one that matched ErrUnavailable would invite a blind retry.
type unknown struct{ cause error }

// Unknown reports a change that may or may not have applied. Of the identities of cause, only
// the context's show through. errors.As still reaches all of it.
func Unknown(cause error) error { return &unknown{cause} }

func (u *unknown) Error() string {
	return "commit state unknown (nothing was deleted; look at the catalog before you try again): " + u.cause.Error()
}

func (u *unknown) Is(target error) bool {
	switch target {
	case ErrCommitStateUnknown:
		return true
	case context.Canceled, context.DeadlineExceeded:
		return errors.Is(u.cause, target)
	}
	return false
}

func (u *unknown) As(target any) bool { return errors.As(u.cause, target) }
