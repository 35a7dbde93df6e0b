package catalog_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/conformance"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func TestRenameThatAppliedIsNeverARefusal(t *testing.T) {
	c, moved := testkit.Open(t, testkit.SQLite(t)), catalog.Identifier{"sales", "moved"}
	testkit.NewTable(t, c, orders)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	require.NoError(t, second(c.RenameTable(conformance.LoseReply(cancel).In(ctx), orders, moved)))

	blind := &conformance.Fault{Blind: true, Intercept: func(send func() error) error { return send() }}
	err := second(c.RenameTable(blind.In(t.Context()), moved, orders))
	require.ErrorIs(t, err, catalog.ErrCommitStateUnknown)
	require.ErrorContains(t, err, "it was renamed")
	testkit.Load(t, c, orders)
}
