// Package errs holds the error identities that every layer shares, and the ways to attach one to a message.
package errs

import (
	"errors"
	"fmt"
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
