package conformance

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/federation"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

// RunRegistryStore tests several registries on a database that has none of their tables yet.
func RunRegistryStore(t *testing.T, store federation.Option) {
	ctx, block := t.Context(), testkit.Hadoop(t)
	registries := make([]*federation.Registry, 4)
	race := func(call func(i int) error) (failures []error) {
		errs := make([]error, len(registries))
		var group sync.WaitGroup
		for i := range registries {
			group.Go(func() { errs[i] = call(i) })
		}
		group.Wait()
		for _, err := range errs {
			if err != nil {
				failures = append(failures, err)
			}
		}
		return failures
	}
	require.Empty(t, race(func(i int) (err error) {
		if registries[i], err = federation.New(ctx, store, federation.WithRecheckInterval(0)); err == nil {
			t.Cleanup(func() { require.NoError(t, registries[i].Close()) })
		}
		return err
	}))
	a, b := registries[0], registries[1]

	losers := race(func(i int) error { return registries[i].Create(ctx, "lake", block) })
	require.Len(t, losers, len(registries)-1)
	for _, err := range losers {
		require.ErrorIs(t, err, federation.ErrCatalogAlreadyExists)
	}
	held, err := b.Catalog(ctx, "lake")
	require.NoError(t, err)
	require.Empty(t, race(func(i int) error {
		return registries[i].Alter(ctx, "lake", federation.SetProperties(map[string]string{fmt.Sprint("table-default.", i): "set"}))
	}))
	require.Subset(t, testkit.NewTable(t, held, catalog.Identifier{"sales", "orders"}).Properties(),
		map[string]string{"0": "set", "1": "set", "2": "set", "3": "set"})

	require.NoError(t, a.Disable(ctx, "lake"))
	require.ErrorIs(t, held.Ping(ctx), federation.ErrDisabled)
	require.Empty(t, race(func(i int) error {
		return errors.Join(registries[i].Enable(ctx, "lake"), registries[i].DisableAll(ctx))
	}))
	require.ErrorContains(t, held.Ping(ctx), "whole registry")
	require.NoError(t, a.EnableAll(ctx))
	require.NoError(t, held.Ping(ctx))

	names, comment := []string{"LAKE", "lake", "láke", "x'; DROP TABLE y --", strings.Repeat("🦆", 128)}, strings.Repeat("long \x00", 20000)
	for _, name := range names {
		require.NoError(t, a.Create(ctx, name, block, federation.WithComment(comment), federation.IfNotExists()))
	}
	for _, name := range []string{"", "lake ", "a\x00b", strings.Repeat("x", 129)} {
		require.ErrorIs(t, a.Create(ctx, name, block), catalog.ErrInvalidIdentifier)
		require.ErrorIs(t, b.Disable(ctx, name), federation.ErrNoSuchCatalog)
	}
	require.ErrorIs(t, a.Alter(ctx, "lake", federation.Rename("LAKE")), federation.ErrCatalogAlreadyExists)
	all, err := testkit.Registry(t, store).List(ctx)
	require.NoError(t, err)
	require.Len(t, all, len(names))
	for i, d := range all {
		require.Equal(t, names[i], d.Name)
		require.Equal(t, d.Name != "lake", d.Comment == comment)
	}

	require.NoError(t, a.Alter(ctx, "lake", federation.Rename("pond")))
	require.NoError(t, held.Ping(ctx))
	require.Equal(t, "pond", held.Name())
	require.Len(t, race(func(i int) error { return registries[i].Drop(ctx, "pond") }), len(registries)-1)
	require.ErrorIs(t, held.Ping(ctx), federation.ErrNoSuchCatalog)
}
