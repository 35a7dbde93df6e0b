package rest_test

import (
	"context"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func TestOwnCommitThatMovesTheFilesGetsKeysForThem(t *testing.T) {
	const folder = "s3://lake/w/new"
	narrow := edit(onLoad, func(loaded object) {
		meta := loaded["metadata"].(object)
		grants := []object{{"prefix": "s3://lake/w/sales/orders", "config": keysOf("first")}}
		if meta["location"] == folder || meta["properties"].(object)["write.data.path"] == folder {
			grants = append(grants, object{"prefix": folder, "config": keysOf("second")})
		}
		loaded["storage-credentials"] = grants
	})
	for _, update := range []table.Update{table.NewSetLocationUpdate(folder),
		table.NewSetPropertiesUpdate(iceberg.Properties{"write.data.path": folder})} {
		for _, failingLoads := range []int32{0, 1} {
			l := newLake(t, &testkit.Authority{Life: time.Hour}, append(blinding(failingLoads, pass), narrow)...)
			c := l.open("rest.client.max-retries", "0")
			held := testkit.FS(t, testkit.Load(t, c, orders))
			for _, u := range []table.Update{update, table.NewSetPropertiesUpdate(iceberg.Properties{"a": "b"})} {
				_, _, err := c.CommitTable(t.Context(), orders, nil, []table.Update{u})
				require.NoError(t, err)
			}
			if failingLoads == 0 {
				require.NoError(t, held.WriteFile(folder+"/x", nil), update.Action())
			}
			require.NoError(t, testkit.Append(t.Context(), c, orders, 1), update.Action())
			require.NotNil(t, l.signedBy("second"))
		}
	}
}

func TestHostsOwnIdentityStaysOutOnceTheLeaseIsForgotten(t *testing.T) {
	renamed := catalog.Identifier{"sales", "renamed"}
	for name, forget := range map[string]func(context.Context, catalog.Catalog) catalog.Identifier{
		"a refused drop": func(ctx context.Context, c catalog.Catalog) catalog.Identifier {
			require.ErrorIs(t, c.PurgeTable(ctx, orders), catalog.ErrPermissionDenied)
			return orders
		},
		"a rename": func(ctx context.Context, c catalog.Catalog) catalog.Identifier {
			require.NoError(t, second(c.RenameTable(ctx, orders, renamed)))
			return renamed
		},
		"a drop, which loses the lease as eviction does": func(ctx context.Context, c catalog.Catalog) catalog.Identifier {
			file := testkit.Load(t, c, orders).MetadataLocation()
			require.NoError(t, c.DropTable(ctx, orders))
			require.NoError(t, second(c.RegisterTable(ctx, orders, file)))
			return orders
		},
	} {
		var broken atomic.Bool
		l := newLake(t, &testkit.Authority{Life: time.Hour},
			when("purgeRequested=true", refuse(http.StatusForbidden, "ForbiddenException", "no")),
			edit(`/(credentials|orders|renamed|register)$`, func(reply object) {
				if broken.Load() {
					reply["storage-credentials"] = []object{}
				}
			}))
		c := l.open()
		testkit.Load(t, c, orders)
		broken.Store(true)
		l.authority.Revoke()
		id := forget(t.Context(), c)
		require.Error(t, testkit.Append(t.Context(), c, id, 1), name)
		require.Nil(t, l.signedBy("the-hosts-own"), name)

		broken.Store(false)
		require.NoError(t, testkit.Append(t.Context(), c, id, 1), name)
	}
}

func TestHostsOwnIdentityDoesNotReplaceASigner(t *testing.T) {
	var broken atomic.Bool
	l := newLake(t, &testkit.Authority{Life: time.Hour}, when("/sign$", sign(t)), edit(onLoad, func(loaded object) {
		delete(loaded, "storage-credentials")
		if !broken.Load() {
			loaded["remote-signing-config"] = object{}
		}
	}))
	c := l.open()
	require.NoError(t, testkit.Append(t.Context(), c, orders, 1))
	broken.Store(true)
	require.NoError(t, testkit.Append(t.Context(), l.backend, orders, 2))
	require.ErrorIs(t, testkit.Append(t.Context(), c, orders, 3), catalog.ErrPermissionDenied)
	require.Nil(t, l.signedBy("the-hosts-own"))
}
