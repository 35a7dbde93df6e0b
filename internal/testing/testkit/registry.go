package testkit

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog/federation"
)

// Registry opens a registry, and closes it when the test ends.
func Registry(t testing.TB, opts ...federation.Option) *federation.Registry {
	t.Helper()
	r, err := federation.New(t.Context(), opts...)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, r.Close()) })
	return r
}
