package glue_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/apache/iceberg-go/table"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/fakes/gluetest"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

// holds checks the rows of orders, and that it has no stray or missing file.
func (r *rig) holds(ids ...int64) {
	r.t.Helper()
	require.Equal(r.t, ids, r.rows(orders))
	testkit.RequireTidy(r.t, testkit.Load(r.t, r.c, orders))
}

func TestCommitCarriesTheVersionAndSkipsTheArchive(t *testing.T) {
	r := newRig(t).withOrders()
	before := r.entry(orders)
	require.NoError(t, testkit.Append(t.Context(), r.open("glue.skip-archive", "false"), orders, 2))
	calls := r.Calls(update)
	require.Len(t, calls, 2)
	require.Equal(t, []string{"0", *before.VersionId}, []string{calls[0].VersionID, calls[1].VersionID})
	require.Equal(t, []bool{true, false}, []bool{calls[0].SkipArchive, calls[1].SkipArchive})
	require.Equal(t, "EXTERNAL_TABLE", *r.entry(orders).TableType)
	require.Equal(t, map[string]string{"table_type": "ICEBERG", "metadata_location": testkit.Load(t, r.c, orders).MetadataLocation(),
		"previous_metadata_location": before.Parameters["metadata_location"]}, r.entry(orders).Parameters)
}

// failAfter applies a request, and answers with an error all the same.
func failAfter(code string) gluetest.Trap {
	return func(w http.ResponseWriter, _ *gluetest.Call, serve func(http.ResponseWriter)) {
		serve(httptest.NewRecorder())
		gluetest.Fail(w, code, "It may have been applied.")
	}
}

func TestAppliedCommitIsASuccessWhateverTheReply(t *testing.T) {
	t.Parallel()
	for name, trap := range map[string]gluetest.Trap{
		"Lost": gluetest.LoseReply, "Internal": failAfter("InternalServiceException"), "TimedOut": failAfter("OperationTimeoutException"),
		"Federated": failAfter("FederationSourceRetryableException"),
		"SentTwiceByAProxy": func(w http.ResponseWriter, _ *gluetest.Call, serve func(http.ResponseWriter)) {
			serve(httptest.NewRecorder())
			serve(w)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.On(create, trap)
			r.On(update, trap)
			r.withOrders().holds(1)
			require.Equal(t, []int{1, 1}, []int{r.Count(create), r.Count(update)}, "each is sent once")
		})
	}
}

func TestCommitSentTwiceAroundARenameKeepsItsFiles(t *testing.T) {
	r := newRig(t).withOrders()
	r.On(update, func(w http.ResponseWriter, _ *gluetest.Call, serve func(http.ResponseWriter)) {
		serve(httptest.NewRecorder())
		assert.NoError(t, second(r.c.RenameTable(t.Context(), orders, refunds)))
		serve(w)
	})
	require.ErrorIs(t, testkit.Append(t.Context(), r.c, orders, 2), catalog.ErrCommitStateUnknown)
	require.Equal(t, []int64{1, 2}, testkit.Rows(t, testkit.Load(t, r.c, refunds)))
}

func TestProxysBareSuccessIsNoCommit(t *testing.T) {
	r := newRig(t).withOrders()
	r.On(update, answer(""))
	require.ErrorIs(t, testkit.Append(t.Context(), r.impatient(), orders, 2), catalog.ErrCommitStateUnknown)
	require.Equal(t, []int64{1}, testkit.Rows(t, testkit.Load(t, r.c, orders)))
}

func TestUnansweredCommitIsUnknownAndCanStillLand(t *testing.T) {
	r, late := newRig(t).withOrders(), make(chan func(http.ResponseWriter), 1)
	r.On(update, func(w http.ResponseWriter, c *gluetest.Call, serve func(http.ResponseWriter)) {
		late <- serve
		gluetest.LoseRequest(w, c, serve)
	})
	require.Equal(t, 1, r.during(update, func() {
		require.ErrorIs(t, testkit.Append(t.Context(), r.impatient(), orders, 2), catalog.ErrCommitStateUnknown)
	}))
	(<-late)(httptest.NewRecorder())
	r.holds(1, 2)
}

func TestRefusedCommitIsDefiniteAndLeavesNoFile(t *testing.T) {
	r := newRig(t).withOrders()
	for _, code := range []string{"ValidationException", "InvalidInputException", "ResourceNumberLimitExceededException",
		"ResourceNotReadyException"} {
		r.On(update, gluetest.Refuse(code, "No."))
		err := testkit.Append(t.Context(), r.c, orders, 2)
		require.ErrorContains(t, err, code)
		require.NotErrorIs(t, err, catalog.ErrCommitStateUnknown)
		r.holds(1)
	}
}

func TestCommitKeepsWhatAnotherToolWroteMeanwhile(t *testing.T) {
	r := newRig(t).withOrders()
	r.On(update, gluetest.After(func() {
		r.edit(orders, func(in *types.TableInput) {
			in.Owner, in.Description, in.Parameters["team"] = new("ops"), new("By hand"), "a"
		})
	}, gluetest.Pass))
	require.NoError(t, testkit.Append(t.Context(), r.c, orders, 2))
	e := r.entry(orders)
	require.Equal(t, []string{"ops", "By hand", "a"}, []string{*e.Owner, *e.Description, e.Parameters["team"]})
	r.holds(1, 2)
}

// The file that is registered is the record's previous one, which is also what a commit that applied would leave.
func TestRefusedRollbackIsNotTakenForApplied(t *testing.T) {
	r := newRig(t).withOrders()
	r.On(update, gluetest.After(func() { r.edit(orders, keep) }, gluetest.Pass))
	require.NoError(t,
		second(r.c.RegisterTable(t.Context(), orders, r.entry(orders).Parameters["previous_metadata_location"], catalog.WithOverwrite())))
	require.Empty(t, r.rows(orders))
}

func TestSixteenClientsLandOnceThroughThrottlingAndLostReplies(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	require.NoError(t, r.create(r.c, orders, table.MetadataPreviousVersionsMaxKey, "1000"))
	for range 8 {
		r.On(update, gluetest.Pass, gluetest.LoseReply, gluetest.Throttled)
	}
	var group sync.WaitGroup
	errs, want := make([]error, 16), make([]int64, 16)
	for i := range want {
		want[i] = int64(i)
		c := r.open()
		group.Go(func() { errs[i] = testkit.Append(t.Context(), c, orders, want[i]) })
	}
	group.Wait()
	require.NoError(t, errors.Join(errs...))
	r.holds(want...)
	require.Equal(t, "16", *r.entry(orders).VersionId)
}

func TestThrottledRequestsBackOffAndGiveUp(t *testing.T) {
	t.Parallel()
	r := newRig(t, "glue.max-retries", "2").withOrders()
	r.On(get, gluetest.Throttled, gluetest.Refuse("OperationTimeoutException", "Operation timed out"))
	r.On(update, gluetest.Throttled, gluetest.Throttled)
	require.Equal(t, 3, r.during(update, func() { require.NoError(t, testkit.Append(t.Context(), r.c, orders, 2)) }))

	for _, operation := range []string{get, update} {
		r.On(operation, gluetest.Throttled, gluetest.Throttled, gluetest.Throttled)
		require.Equal(t, 3, r.during(operation, func() {
			requireRefusal(t, testkit.Append(t.Context(), r.c, orders, 3), catalog.ErrUnavailable, "catalog")
		}))
	}
	r.holds(1, 2)
}

// The new table's VersionId is the one that the commit carries.
func TestThrottledCommitSparesANewTableOfItsName(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	old := testkit.NewTable(t, r.c, orders, "commit.retry.min-wait-ms", "1")
	r.On(update, gluetest.After(func() {
		require.NoError(t, errors.Join(r.c.DropTable(t.Context(), orders), r.create(r.c, orders, "new", "true")))
	}, gluetest.Throttled))
	require.Error(t, second(old.Append(t.Context(), testkit.Reader(1), nil)))
	require.Equal(t, "true", testkit.Load(t, r.c, orders).Properties()["new"])
}
