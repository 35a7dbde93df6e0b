package s3tables_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/fakes/s3tablestest"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func TestEntryWithNoMetadataIsNoTableUntilItIsTakenOver(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	location := r.reserve(orders)
	require.ErrorIs(t, second(r.c.LoadTable(ctx, orders)), catalog.ErrNoSuchTable)
	require.Empty(t, testkit.All(t, r.c.ListTables(ctx, sales)))

	created := testkit.NewTable(t, r.c, orders)
	require.Equal(t, location, created.Location())
	require.True(t, strings.HasPrefix(*r.entry(orders).MetadataLocation, location+"/metadata/00000-"))
	require.Equal(t, 1, r.Count("CreateTable"))
}

func TestEntryWithNoMetadataIsNamedWhereItIsInTheWay(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	r.reserve(refunds)
	testkit.NewTable(t, r.c, orders)
	err := second(r.c.RenameTable(ctx, orders, refunds))
	require.ErrorIs(t, err, catalog.ErrTableAlreadyExists)
	require.ErrorContains(t, err, "PurgeTable")
	require.NoError(t, r.c.PurgeTable(ctx, orders))

	err = r.c.DropNamespace(ctx, sales)
	require.ErrorIs(t, err, catalog.ErrNamespaceNotEmpty)
	require.ErrorContains(t, err, "refunds")
	require.NoError(t, r.c.PurgeTable(ctx, refunds))
	require.NoError(t, r.c.DropNamespace(ctx, sales))
}

func TestFailedCreationRemovesOnlyAnEntryThatItMade(t *testing.T) {
	r := newRig(t)
	r.reserve(refunds)
	for _, id := range []catalog.Identifier{orders, refunds} {
		require.ErrorIs(t, r.create(r.as(s3tablestest.NoData), id), catalog.ErrPermissionDenied)
	}
	require.Nil(t, r.entry(orders))
	require.NotNil(t, r.entry(refunds))
}

func TestRivalWhoTakesOverOurEntryKeepsTheTable(t *testing.T) {
	for step, c := range map[string]struct {
		accessKey string
		want      error
	}{
		"CreateTable":  {"ours", catalog.ErrTableAlreadyExists},
		swap:           {"ours", catalog.ErrTableAlreadyExists},
		http.MethodPut: {s3tablestest.NoData, catalog.ErrTableAlreadyExists},
		"DeleteTable":  {s3tablestest.NoData, catalog.ErrPermissionDenied},
	} {
		t.Run(step, func(t *testing.T) {
			r := newRig(t)
			r.On(step, after(func() {
				assert.NoError(t, r.create(r.c, orders))
				assert.NoError(t, testkit.Append(t.Context(), r.c, orders, 7))
			}))
			require.ErrorIs(t, r.create(r.as(c.accessKey), orders), c.want)
			require.Equal(t, []int64{7}, r.rows(orders))
		})
	}
}

func TestCreationStartsAgainIfItsEntryIsRemoved(t *testing.T) {
	for _, step := range []string{http.MethodPut, swap} {
		r := newRig(t)
		gone := r.reserve(orders)
		r.On(step, after(func() { assert.NoError(t, r.c.PurgeTable(t.Context(), orders)) }))
		require.NotEqual(t, gone, testkit.NewTable(t, r.c, orders).Location(), step)
		require.Empty(t, r.rows(orders))
	}
}

func TestCreationSurvivesLostReplies(t *testing.T) {
	r := newRig(t)
	r.On("CreateTable", loseReply)
	r.On(swap, loseReply)
	require.NoError(t, r.create(r.c, orders))
	require.Empty(t, r.rows(orders))
	require.Equal(t, []int{2, 1}, []int{r.Count("CreateTable"), r.Count(swap)})
}

func TestUndecidedCreationKeepsItsEntry(t *testing.T) {
	r := newRig(t)
	r.On(swap, loseRequest)
	require.ErrorIs(t, r.create(r.c, orders), catalog.ErrCommitStateUnknown)
	require.NotNil(t, r.entry(orders))
	require.NoError(t, r.create(r.c, orders))
}

func TestBadDefinitionMakesNoEntry(t *testing.T) {
	r := newRig(t)
	require.ErrorIs(t, r.create(r.c, orders, "format-version", "9"), iceberg.ErrInvalidArgument)
	require.ErrorIs(t, r.create(r.c, orders, table.MetadataCompressionKey, "rar"), iceberg.ErrInvalidArgument)
	require.ErrorIs(t, r.create(r.c, orders, table.WriteDataPathKey, "s3://lake/data"), errors.ErrUnsupported)
	require.ErrorIs(t, second(r.c.CreateTable(t.Context(), orders, testkit.Schema(), catalog.WithLocation("s3://lake/t"))),
		errors.ErrUnsupported)
	require.Zero(t, r.Count("CreateTable"))
}
