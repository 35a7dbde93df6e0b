package errs

import "errors"

// The outcomes of a conditional change that prove that it did not apply.
var (
	// ErrConflict means that the entry is not as the writer last saw it, and that nothing changed.
	ErrConflict = errors.New("another writer changed the entry first")
	// ErrRefused is the tag that Refused leaves.
	ErrRefused = errors.New("refused")
)

// Refused tags the error of a request that had no effect, and never will have.
func Refused(err error) error { return Tag(ErrRefused, err) }
