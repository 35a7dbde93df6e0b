package errs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"testing"

	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"
)

func TestUnknownOutcomeHidesWhatWouldInviteARetry(t *testing.T) {
	cause := errors.Join(table.ErrCommitFailed, ErrUnavailable, context.Canceled, &fs.PathError{Err: fs.ErrClosed})
	err := Scrub(fmt.Errorf("hunter2: %w", Unknown(cause)), "hunter2")
	require.ErrorIs(t, err, ErrCommitStateUnknown)
	require.ErrorIs(t, err, context.Canceled)
	require.ErrorAs(t, err, new(*fs.PathError))
	require.NotErrorIs(t, err, table.ErrCommitFailed)
	require.NotErrorIs(t, err, ErrUnavailable)
}

func TestSecretIsMaskedAlsoInAURL(t *testing.T) {
	require.Equal(t, "*XXX ?k=*XXX", ScrubText("a/b+c= ?k=a%2Fb%2Bc%3D", "", "a/b+c="))
}

func TestSecretThatHoldsAnotherIsMaskedWhole(t *testing.T) {
	require.Equal(t, "*XXX *XXX", ScrubText("admin admin-8f2c", "admin", "admin-8f2c"))
}
