// Package errs holds the error identities that every layer shares, and the ways to attach one to a message.
package errs

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// The catalog and storage packages export these values, and document them there.
var (
	ErrCommitStateUnknown = errors.New("commit state unknown")
	ErrInvalidConfig      = errors.New("invalid configuration")
	ErrUnauthenticated    = errors.New("not authenticated")
	ErrPermissionDenied   = errors.New("permission denied")
	ErrUnavailable        = errors.New("service unavailable")
	ErrReadOnly           = errors.New("read-only")
	ErrNoSuchPartition    = errors.New("partition does not exist")
	ErrNoSuchCatalog      = errors.New("catalog does not exist")
	ErrDisabled           = errors.New("disabled")
	ErrClosed             = errors.New("closed")
)

// ErrFilesLeft is a purge that dropped the table, and did not delete all of its files or cannot tell.
var ErrFilesLeft = errors.New("the table is dropped, but some of its files are left")

type marked struct {
	kind, err error
}

func (m *marked) Error() string   { return m.err.Error() }
func (m *marked) Unwrap() []error { return []error{m.kind, m.err} }

// Tag makes err match kind as well, and leaves its text alone.
func Tag(kind, err error) error {
	if err == nil || kind == nil {
		return err
	}
	return &marked{kind, err}
}

// Errorf is fmt.Errorf for an error that matches kind without printing it.
func Errorf(kind error, format string, args ...any) error {
	return Tag(kind, fmt.Errorf(format, args...))
}

// Unless is err, or nil if err matches expected.
func Unless(err, expected error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}

// The outcomes of a conditional change that prove that it did not apply.
var (
	// ErrConflict means that the entry is not as the writer last saw it, and that nothing changed.
	ErrConflict = errors.New("another writer changed the entry first")
	// ErrRefused is the tag that Refused leaves.
	ErrRefused = errors.New("refused")
)

// Refused tags the error of a request that had no effect, and never will have.
func Refused(err error) error { return Tag(ErrRefused, err) }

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

// Mask stands in for a secret, as it does in Apache Doris.
const Mask = "*XXX"

// Shorter secrets occur in ordinary words, where masking them would garble the text and give them away.
const shortestScrubbed = 5

type scrubbed struct {
	text string
	err  error
}

func (s *scrubbed) Error() string { return s.text }
func (s *scrubbed) Unwrap() error { return s.err }

// Scrub masks secrets in an error whose text was written by a server or an SDK, which may echo what it was sent.
func Scrub(err error, secrets ...string) error {
	if err == nil {
		return nil
	}
	if text := ScrubText(err.Error(), secrets...); text != err.Error() {
		return &scrubbed{text, err}
	}
	return err
}

// ScrubText masks each secret in text, as it is and as it would be written in a URL.
func ScrubText(text string, secrets ...string) string {
	// The longest go first, since one may hold another, as a password may hold its user's name.
	for _, s := range slices.SortedFunc(slices.Values(secrets), func(a, b string) int { return len(b) - len(a) }) {
		if len(s) >= shortestScrubbed {
			text = strings.ReplaceAll(text, s, Mask)
			text = strings.ReplaceAll(text, url.QueryEscape(s), Mask)
		}
	}
	return text
}

// RefuseOnPanic is deferred to keep a damaged document, such as one with a null where a schema belongs, from ending the program.
func RefuseOnPanic(err *error) {
	if r := recover(); r != nil {
		*err = fmt.Errorf("malformed document: %v", r)
	}
}
