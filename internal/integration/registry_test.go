package integration

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/federation"
	"github.com/lakedial/lakedial/internal/testing/conformance"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func (s sqlServer) storeAt(address, database, password string) federation.Option {
	return federation.WithStore("jdbc:" + s.scheme + "://" + address + "/" + database + "?user=rig&password=" + password + "&" + s.plain)
}

func (s sqlServer) checkRegistry(t *testing.T) {
	ctx, database := t.Context(), s.newDatabase(t)
	conformance.RunRegistryStore(t, s.storeAt(s.address(), s.newDatabase(t), "rig-password"))

	_, err := federation.New(ctx, s.storeAt(s.address(), database, "wrong-hunter2"))
	require.ErrorIs(t, err, catalog.ErrUnauthenticated)
	require.NotContains(t, err.Error(), "hunter2")

	proxy := testkit.NewProxy(t, s.address())
	r := testkit.Registry(t, s.storeAt(proxy.Address, database, "rig-password"), federation.WithRecheckInterval(0))
	for _, change := range []func() error{
		func() error { return r.Create(ctx, "pond", testkit.Hadoop(t)) },
		func() error { return r.Drop(ctx, "pond") },
		func() error { return r.Create(ctx, "pond", testkit.Hadoop(t)) },
		func() error { return r.Alter(ctx, "pond", federation.Rename("lake")) },
	} {
		proxy.LoseReplyTo(s.commit)
		require.NoError(t, change(), "it applied, though its reply was lost")
		require.True(t, proxy.Struck())
	}

	held, err := r.Catalog(ctx, "lake")
	require.NoError(t, err)
	proxy.Close()
	testkit.NewTable(t, held, orders)
	require.NoError(t, second(r.Catalog(ctx, "lake")), "it goes on as it was last seen")
	require.ErrorIs(t, second(r.Catalog(ctx, "other")), catalog.ErrUnavailable)
	require.ErrorIs(t, r.Disable(ctx, "lake"), catalog.ErrUnavailable)
}
