package glue_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/glue/types"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/fakes/gluetest"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func requireRefusal(t *testing.T, err, kind error, by string) {
	t.Helper()
	require.ErrorIs(t, err, kind)
	require.ErrorContains(t, err, "the "+by)
	require.NotContains(t, err.Error(), "the "+map[string]string{"catalog": "storage", "storage": "catalog"}[by])
}

func answerWith(status int, body string) gluetest.Trap {
	return func(w http.ResponseWriter, _ *gluetest.Call, _ func(http.ResponseWriter)) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func answer(body string) gluetest.Trap { return answerWith(http.StatusOK, body) }

func TestRefusalIsTypedAndSaysWhoRefused(t *testing.T) {
	r, ctx := newRig(t).withOrders(), t.Context()
	storageKeys := func(key string) []string { return []string{"s3.access_key", key, "s3.secret_key", "dummy-secret"} }
	for _, c := range []struct {
		by    string
		kind  error
		pairs []string
	}{
		{"catalog", catalog.ErrUnauthenticated, []string{"glue.access_key", gluetest.Expired}},
		{"catalog", catalog.ErrPermissionDenied, []string{"glue.access_key", gluetest.Denied}},
		{"catalog", catalog.ErrInvalidConfig, []string{"glue.region", "us-west-2"}},
		{"catalog", catalog.ErrInvalidConfig, []string{"glue.id", "999999999999"}},
		{"storage", catalog.ErrUnauthenticated, storageKeys(gluetest.Expired)},
		{"storage", catalog.ErrPermissionDenied, storageKeys(gluetest.Denied)},
		{"storage", catalog.ErrInvalidConfig, []string{"s3.region", "us-west-2"}},
	} {
		opened := r.open(c.pairs...)
		errs := []error{second(opened.LoadTable(ctx, orders)), r.create(opened, refunds), testkit.Append(ctx, opened, orders, 2)}
		if c.by == "catalog" {
			errs = append(errs, opened.Ping(ctx))
		}
		for _, err := range errs {
			requireRefusal(t, err, c.kind, c.by)
		}
	}
	require.ErrorAs(t, r.open("glue.access_key", gluetest.Denied).Ping(ctx), new(*types.AccessDeniedException))
	r.On(update, gluetest.Refuse("ExpiredTokenException", "The security token included in the request is expired"), denied)
	requireRefusal(t, testkit.Append(ctx, r.c, orders, 2), catalog.ErrUnauthenticated, "catalog")
	requireRefusal(t, testkit.Append(ctx, r.c, orders, 2), catalog.ErrPermissionDenied, "catalog")
	r.holds(1)
}

func TestMissingCatalogIsNotAMissingTable(t *testing.T) {
	c, ctx := newRig(t).open("glue.id", "999999999999"), t.Context()
	for _, err := range []error{second(c.CheckTableExists(ctx, orders)), second(c.CheckNamespaceExists(ctx, sales)),
		c.CreateNamespace(ctx, archive, nil)} {
		requireRefusal(t, err, catalog.ErrInvalidConfig, "catalog")
	}
}

func TestRefusalByAFederatedSourceIsTyped(t *testing.T) {
	r := newRigOn(t, gluetest.TableBucket).withOrders()
	for code, kind := range map[string]error{"AccessDeniedException": catalog.ErrPermissionDenied,
		"InvalidCredentialsException": catalog.ErrUnauthenticated} {
		r.On(update, answerWith(http.StatusBadRequest, `{"__type": "FederationSourceException", "FederationSourceErrorCode": "`+code+`"}`))
		requireRefusal(t, testkit.Append(t.Context(), r.impatient(), orders, 2), kind, "catalog")
	}
	r.On(update, answerWith(http.StatusBadRequest,
		`{"__type": "FederationSourceException", "FederationSourceErrorCode": "OperationTimeoutException"}`))
	require.ErrorIs(t, testkit.Append(t.Context(), r.impatient(), orders, 2), catalog.ErrCommitStateUnknown)
}

func TestIllegalNameIsRefused(t *testing.T) {
	r, ctx := newRig(t).withOrders(), t.Context()
	lax, long := r.open("glue.skip-name-validation", "true"), strings.Repeat("n", 256)
	for _, name := range []string{"a-b", "a b", "订单", long} {
		id := catalog.Identifier{"sales", name}
		requireRefusal(t, r.create(r.c, id), catalog.ErrInvalidIdentifier, "catalog")
		requireRefusal(t, r.c.CreateNamespace(ctx, id[1:], nil), catalog.ErrInvalidIdentifier, "catalog")
		requireRefusal(t, second(r.c.RenameTable(ctx, orders, id)), catalog.ErrInvalidIdentifier, "catalog")
		if name != long {
			require.NoError(t, errors.Join(r.create(lax, id), testkit.Append(ctx, r.c, id, 1), r.c.DropTable(ctx, id)),
				"a name that exists can be used")
		}
	}
	requireRefusal(t, r.create(lax, catalog.Identifier{"sales", long}), catalog.ErrInvalidIdentifier, "catalog")
	requireRefusal(t, lax.CreateNamespace(ctx, catalog.Identifier{long}, nil), catalog.ErrInvalidIdentifier, "catalog")
	require.NoError(t, r.create(r.c, catalog.Identifier{"sales", long[1:]}))
}

func TestAnswerOfAnotherServerIsNotAMissingTable(t *testing.T) {
	r := newRig(t)
	for _, trap := range []gluetest.Trap{answerWith(http.StatusNotFound, "Not here"), answer("<html>"), answer("{}")} {
		r.On(get, trap)
		require.ErrorContains(t, second(r.impatient().CheckTableExists(t.Context(), orders)), "glue.endpoint")
	}
}

func TestChangeThatWasNeverSentIsNotUnknown(t *testing.T) {
	r := newRig(t)
	requireRefusal(t, r.open("glue.endpoint", "http://"+testkit.DeadAddress()).CreateNamespace(t.Context(), archive, nil),
		catalog.ErrUnavailable, "catalog")
	keyless := r.open("glue.access_key", "", "glue.secret_key", "", "glue.credentials_provider_type", "env")
	requireRefusal(t, keyless.CreateNamespace(t.Context(), archive, nil), catalog.ErrUnauthenticated, "catalog")
}

func TestChangesToADatabaseThatMeetCanBeRepeated(t *testing.T) {
	r := newRig(t)
	r.On("DeleteDatabase", gluetest.Refuse("ConcurrentModificationException", "Another change is under way."))
	requireRefusal(t, r.c.DropNamespace(t.Context(), sales), catalog.ErrUnavailable, "catalog")
}

func TestEntryThatIsNotOursToChangeIsNamed(t *testing.T) {
	r, ctx := newRig(t).withOrders(), t.Context()
	r.put(refunds, types.TableInput{Parameters: r.entry(orders).Parameters, TargetTable: &types.TableIdentifier{Name: &orders[1]}})
	require.ErrorContains(t, r.c.PurgeTable(ctx, refunds), "resource link")
	r.holds(1)

	pointer := r.entry(orders).Parameters["metadata_location"]
	r.Front("versionless",
		answer(`{"Table": {"Name": "orders", "Parameters": {"table_type": "ICEBERG", "metadata_location": "`+pointer+`"}}}`))
	require.ErrorContains(t, testkit.Append(ctx, r.open("glue.access_key", "versionless"), orders, 2), "no VersionId")

	r.edit(orders, func(in *types.TableInput) { in.Parameters["table_type"] = "ICEBERG_RENAMING" })
	require.ErrorContains(t, second(r.c.LoadTable(ctx, orders)), "iceberg-go is renaming")
}

func TestReservationFromAClosedDatabaseDoesNotFailAListing(t *testing.T) {
	r, ctx, staged := newRig(t).withOrders(), t.Context(), catalog.Identifier{"staging", "t"}
	testkit.NewTable(t, r.c, staged)
	r.On(update, denied, denied)
	require.ErrorIs(t, second(r.c.RenameTable(ctx, staged, refunds)), catalog.ErrPermissionDenied)
	require.Contains(t, r.log.String(), "reservation is left")
	r.Front("reader", func(w http.ResponseWriter, c *gluetest.Call, serve func(http.ResponseWriter)) {
		if c.DatabaseName == "staging" {
			denied(w, c, serve)
		} else {
			serve(w)
		}
	})
	require.Equal(t, []catalog.Identifier{orders}, testkit.All(t, r.open("glue.access_key", "reader").ListTables(ctx, sales)))
}

func TestOutageOfSTSIsNoRefusalOfTheKeys(t *testing.T) {
	t.Parallel()
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer down.Close()
	err := newRig(t).impatient("client.assume-role.arn", "arn:aws:iam::111122223333:role/etl", "s3.sts_endpoint",
		down.URL).Ping(t.Context())
	require.ErrorIs(t, err, catalog.ErrUnavailable)
	require.NotErrorIs(t, err, catalog.ErrUnauthenticated)
	require.ErrorContains(t, err, "STS")
}
