package glue_test

import (
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/glue/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/fakes/gluetest"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func TestIdentityThatMayNotDeleteDropsNothing(t *testing.T) {
	r := newRig(t).withOrders()
	before := r.entry(orders).Parameters
	r.On(remove, denied, denied)
	requireRefusal(t, r.c.DropTable(t.Context(), orders), catalog.ErrPermissionDenied, "catalog")
	requireRefusal(t, r.c.PurgeTable(t.Context(), orders), catalog.ErrPermissionDenied, "catalog")
	require.Equal(t, before, r.entry(orders).Parameters)
	r.holds(1)
}

func TestPurgeThatCanNeitherDeleteNorGoBackKeepsTheFiles(t *testing.T) {
	r := newRig(t).withOrders()
	loaded := testkit.Load(t, r.c, orders)
	r.On(update, gluetest.Pass, denied)
	r.On(remove, denied)
	require.ErrorIs(t, r.c.PurgeTable(t.Context(), orders), catalog.ErrCommitStateUnknown)
	testkit.RequireTidy(t, loaded)
}

func TestPurgeSeesACommitThatCameBeforeItsMark(t *testing.T) {
	r := newRig(t).withOrders()
	loaded := testkit.Load(t, r.c, orders)
	r.On(update, gluetest.After(func() { assert.NoError(t, testkit.Append(t.Context(), r.c, orders, 2)) }, gluetest.Pass))
	require.NoError(t, r.c.PurgeTable(t.Context(), orders))
	require.Empty(t, testkit.Files(t, loaded))
	require.Equal(t, 1, r.Count(remove))
}

func TestLostMarkIsSentAgainUnlessTheTableHasMovedOn(t *testing.T) {
	r := newRig(t).withOrders()
	loaded := testkit.Load(t, r.c, orders)
	r.On(update, gluetest.After(func() {
		assert.NoError(t, testkit.Append(t.Context(), r.c, orders, 2))
	}, gluetest.LoseRequest), gluetest.Pass, gluetest.LoseRequest)
	require.Equal(t, 4, r.during(update, func() { require.NoError(t, r.c.PurgeTable(t.Context(), orders)) }))
	require.Empty(t, testkit.Files(t, loaded))
}

// The table may have been renamed instead, so its files must stay.
func TestLostMarkOfATableThatIsGoneIsUnknown(t *testing.T) {
	r := newRig(t).withOrders()
	r.On(update, gluetest.After(func() { assert.NoError(t, second(r.c.RenameTable(t.Context(), orders, refunds))) }, gluetest.LoseRequest))
	require.ErrorIs(t, r.c.PurgeTable(t.Context(), orders), catalog.ErrCommitStateUnknown)
	require.Equal(t, []int64{1}, r.rows(refunds))
}

func TestCommitThatMeetsADropFindsNoTable(t *testing.T) {
	r := newRig(t).withOrders()
	r.On(remove, gluetest.LoseRequest)
	r.On(get, gluetest.Pass, gluetest.After(func() { assert.NoError(t, r.c.DropTable(t.Context(), orders)) }, gluetest.Pass))
	require.ErrorIs(t, r.commit(orders, property("a", "b")), catalog.ErrNoSuchTable)
}

func TestUnansweredDeletionBlocksTheNameUntilItCannotArrive(t *testing.T) {
	t.Parallel()
	r := newRig(t).withOrders()
	pointer := r.entry(orders).Parameters["metadata_location"]
	r.On(remove, gluetest.LoseRequest)
	require.NoError(t, r.c.DropTable(t.Context(), orders))
	require.Subset(t, r.entry(orders).Parameters,
		map[string]string{"table_type": "LAKEDIAL_DROPPED", "metadata_location": "held:" + pointer})
	require.Empty(t, testkit.All(t, r.c.ListEntries(t.Context(), sales)))

	err := r.create(r.c, orders)
	require.ErrorIs(t, err, catalog.ErrUnavailable)
	require.ErrorContains(t, err, "glue.deletion-timeout-ms")
	require.Equal(t, 1, r.Count(remove))

	r.Front("later", func(w http.ResponseWriter, _ *gluetest.Call, serve func(http.ResponseWriter)) {
		w.Header().Set("Date", time.Now().Add(7*time.Minute).UTC().Format(http.TimeFormat))
		serve(w)
	})
	require.NoError(t, r.create(r.open("glue.access_key", "later"), orders), "the service's clock counts")
	require.Empty(t, r.rows(orders))
}

func TestThrottledDropOfAHiveTableSparesANewTableOfItsName(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.put(orders, types.TableInput{TableType: new("EXTERNAL_TABLE")})
	r.On(remove, gluetest.After(func() {
		assert.NoError(t, errors.Join(r.c.DropExternalTable(t.Context(), orders), r.create(r.c, orders)))
	}, gluetest.Throttled))
	require.ErrorIs(t, r.c.DropExternalTable(t.Context(), orders), catalog.ErrCommitFailed)
	testkit.Load(t, r.c, orders)
}
