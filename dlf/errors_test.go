package dlf_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/dlf"
	"github.com/lakedial/lakedial/internal/testing/fakes/dlftest"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	_ "github.com/lakedial/lakedial/storage/s3"
)

func requireCatalogRefused(t *testing.T, err, kind error, code, advice string) {
	t.Helper()
	require.ErrorIs(t, err, kind)
	require.ErrorContains(t, err, advice)
	require.ErrorContains(t, err, "the catalog ")
	require.NotRegexp(t, `storage|dummy|token(/|%2F)`, err.Error())
	var answer *dlf.Error
	require.ErrorAs(t, err, &answer)
	require.Equal(t, code, answer.Code)
	require.NotRegexp(t, `dummy|token/`, answer.Message)
}

func TestBadKeysAreTheCatalogsRefusal(t *testing.T) {
	block := start(t, dlftest.Advisory).Block(t)
	temporary := testkit.With(block, "dlf.access_key", dlftest.TemporaryKey, "dlf.session_token", dlftest.Token)
	testkit.NewTable(t, testkit.Open(t, temporary), orders)
	for code, bad := range map[string]map[string]string{
		"InvalidSecurityToken.Expired": testkit.With(temporary, "dlf.session_token", dlftest.ExpiredToken),
		"MissingSecurityToken":         testkit.With(block, "dlf.access_key", dlftest.TemporaryKey),
		"InvalidAccessKeyId.NotFound":  testkit.With(block, "dlf.access_key", "dummy-other"),
		"SignatureDoesNotMatch":        testkit.With(temporary, "dlf.secret_key", "dummy-other"), // whose answer repeats the token
	} {
		requireCatalogRefused(t, second(catalog.Open(bad)), catalog.ErrUnauthenticated, code, "dlf.access_key")
	}
}

func TestRequestThatIsChangedOnItsWayIsRefused(t *testing.T) {
	r := newRig(t, dlftest.Advisory)
	r.Once("GetTable", func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		req.URL.RawQuery = strings.Replace(req.URL.RawQuery, "orders", "refunds", 1)
		next.ServeHTTP(w, req)
	})
	requireCatalogRefused(t, second(r.c.LoadTable(t.Context(), orders)), catalog.ErrUnauthenticated, "SignatureDoesNotMatch",
		"dlf.secret_key")
}

func TestDeniedPermissionIsNamed(t *testing.T) {
	r := newRig(t, dlftest.Transactional)
	for _, action := range []string{"GetTable", "CreateLock", "RefreshLock", "UpdateTable"} {
		r.Once(action, dlftest.Refuse(http.StatusForbidden, "NoPermission"))
		requireCatalogRefused(t, r.append(1), catalog.ErrPermissionDenied, "NoPermission", "dlf:"+action)
		r.holds()
	}
}

// A signature names no region, so another region's service takes it, and does not have the catalog.
func TestCatalogOfAnotherRegionIsInvalidConfig(t *testing.T) {
	block := testkit.With(start(t, dlftest.Advisory).Block(t), "dlf.catalog.id", "in_hangzhou")
	requireCatalogRefused(t, second(catalog.Open(block)), catalog.ErrInvalidConfig, "NoSuchObject", "dlf.region")
}

func TestIllegalNameIsTheCatalogsRefusal(t *testing.T) {
	r, bad := newRig(t, dlftest.Transactional), catalog.Identifier{"sales", "q1-orders"}
	for _, err := range []error{
		r.c.CreateNamespace(t.Context(), bad[1:], nil),
		second(r.c.CreateTable(t.Context(), bad, testkit.Schema())),
		second(r.c.RenameTable(t.Context(), orders, bad)),
	} {
		requireCatalogRefused(t, err, catalog.ErrInvalidIdentifier, "InvalidObject", `"q1-orders"`)
	}
	require.ErrorIs(t, second(r.c.LoadTable(t.Context(), catalog.Identifier{"sales", "a b&TableName=orders*~订"})), catalog.ErrNoSuchTable)
	r.holds()
}

func TestOSSTakesDLFsKeysAndItsRefusalsAreTheStorages(t *testing.T) {
	type refusal struct {
		status        int
		code, message string
	}
	var refusing atomic.Pointer[refusal]
	oss := testkit.S3(t, func(w http.ResponseWriter, r *http.Request, s3 http.Handler) {
		answer := refusing.Load()
		if !strings.Contains(r.Header.Get("Authorization"), "Credential="+dlftest.TemporaryKey+"/") ||
			r.Header.Get("X-Amz-Security-Token") != dlftest.Token {
			answer = &refusal{http.StatusForbidden, "InvalidAccessKeyId", ""}
		}
		if answer == nil {
			s3.ServeHTTP(w, r)
			return
		}
		w.WriteHeader(answer.status)
		fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", answer.code, answer.message)
	})
	r := newRig(t, dlftest.Transactional, "warehouse", "oss://lake/w", "oss.endpoint", oss["s3.endpoint"], "dlf.region", "cn-beijing",
		"dlf.access_key", dlftest.TemporaryKey, "dlf.session_token", dlftest.Token)
	require.NoError(t, r.append(1))
	require.Equal(t, "oss://lake/w/sales.db/orders", testkit.Load(t, r.c, orders).Location())

	for answer, kind := range map[refusal]error{
		{http.StatusForbidden, "SecurityTokenExpired", ""}: catalog.ErrUnauthenticated,
		{http.StatusForbidden, "AccessDenied", ""}:         catalog.ErrPermissionDenied,
		{http.StatusBadRequest, "InvalidObjectName", ""}:   iceberg.ErrInvalidArgument,
		{http.StatusForbidden, "AccessDenied",
			"The bucket you are attempting to access must be addressed using the specified endpoint."}: catalog.ErrInvalidConfig,
	} {
		refusing.Store(&answer)
		err := second(r.c.CreateTable(t.Context(), refunds, testkit.Schema()))
		require.ErrorIs(t, err, kind)
		require.ErrorContains(t, err, "the storage ")
		require.NotErrorAs(t, err, new(*dlf.Error))
	}
	refusing.Store(nil)
	r.holds(1)
}

func TestReadsAreRetriedUpToALimit(t *testing.T) {
	r := newRig(t, dlftest.Advisory, "dlf.max-retries", "2")
	throttled := dlftest.Refuse(http.StatusBadRequest, "Throttling.User")
	r.Once("GetTable", throttled, reply(http.StatusBadGateway, "<html>"))
	testkit.Load(t, r.c, orders)

	r.Always("GetTable", throttled)
	asked := r.Calls("GetTable")
	require.ErrorIs(t, second(r.c.LoadTable(t.Context(), orders)), catalog.ErrUnavailable)
	require.Equal(t, asked+3, r.Calls("GetTable"))
}

func TestAnswersThatAreNotDLFsNeverMeanAbsent(t *testing.T) {
	r := newRig(t, dlftest.Advisory, "dlf.max-retries", "0")
	for _, c := range []struct {
		hook dlftest.Hook
		kind error
	}{
		{reply(http.StatusOK, "<html>Sign in</html>"), catalog.ErrUnavailable},
		{reply(http.StatusOK, "{}"), catalog.ErrUnavailable},
		{reply(http.StatusNotFound, "no route"), catalog.ErrInvalidConfig},
		{reply(http.StatusBadRequest, `{"code":"InvalidTimeStamp.Expired","message":"late"}`), catalog.ErrUnauthenticated},
		{reply(http.StatusBadRequest, "<Error><Code>Forbidden.RAM</Code></Error>"), catalog.ErrPermissionDenied},
		{func(w http.ResponseWriter, req *http.Request, _ http.Handler) {
			http.Redirect(w, req, req.RequestURI, http.StatusTemporaryRedirect) // which would succeed if it were followed
		}, catalog.ErrInvalidConfig},
	} {
		r.Once("GetTable", c.hook)
		require.ErrorIs(t, second(r.c.CheckTableExists(t.Context(), orders)), c.kind)
	}
}

func TestServiceThatIsDownOrSilentIsUnavailable(t *testing.T) {
	s := start(t, dlftest.Advisory)
	err := second(catalog.Open(testkit.With(s.Block(t), "dlf.endpoint", "http://"+testkit.DeadAddress(), "dlf.max-retries", "0")))
	require.ErrorIs(t, err, catalog.ErrUnavailable)
	require.ErrorContains(t, err, "dlf.access.public")

	s.Always("ListDatabases", func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() })
	err = second(catalog.Open(testkit.With(s.Block(t), "dlf.catalog.server.read.timeout.mills", "50")))
	require.ErrorIs(t, err, catalog.ErrUnavailable)
	require.ErrorContains(t, err, "dlf.catalog.server.read.timeout.mills")
}

func TestRetryAfterIsHonoured(t *testing.T) {
	throttle := func(seconds string) dlftest.Hook {
		return func(w http.ResponseWriter, req *http.Request, next http.Handler) {
			w.Header().Set("Retry-After", seconds)
			dlftest.Refuse(http.StatusTooManyRequests, "Throttling.User")(w, req, next)
		}
	}
	r := newRig(t, dlftest.Advisory)
	r.Once("GetTable", throttle("1"))
	began := time.Now()
	testkit.Load(t, r.c, orders)
	require.GreaterOrEqual(t, time.Since(began), time.Second)

	// An hour is not waited for, and the request is not sent sooner.
	for _, action := range []string{"GetTable", "CreateLock"} {
		r.Once(action, throttle("3600"))
		asked := r.Calls(action)
		require.ErrorIs(t, r.append(1), catalog.ErrUnavailable)
		require.Equal(t, asked+1, r.Calls(action))
	}
	r.holds()
}

func TestListingStopsOnPagesThatBringNothingNew(t *testing.T) {
	r := newRig(t, dlftest.Advisory)
	var pages atomic.Int64
	r.Always("ListDatabases", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		token := ""
		if n := pages.Add(1); n < 1000 {
			token = fmt.Sprint("page-", n)
		}
		fmt.Fprintf(w, `{"Success":true,"Databases":[{"Name":"sales"}],"NextPageToken":%q}`, token)
	})
	require.ErrorContains(t, second(r.c.ListNamespaces(t.Context(), nil)), "nothing new")
}
