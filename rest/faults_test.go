package rest_test

import (
	"context"
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func silent(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() }

func halfway(then testkit.Front) testkit.Front {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		w.Header().Set("Content-Length", "1000")
		_, _ = w.Write([]byte(`{"config": {"token": "hunter2`))
		w.(http.Flusher).Flush()
		then(w, r, next)
	}
}

func TestBrokenRepliesGiveClearErrorsAndNoSecret(t *testing.T) {
	for want, front := range map[string]testkit.Front{
		"502: 32 bytes of text/html":                answer(502, "text/html; charset=utf-8", "<h1>Bad Gateway</h1> for hunter2"),
		"200 with 21 bytes of text/html":            answer(200, "text/html", "<h1>Hi, hunter2!</h1>"),
		"which is not whole JSON":                   answer(200, "application/json", `{"config": {"token": "hunter2`),
		"the reply broke off":                       halfway(drop),
		"gave no answer in time (1s; see":           silent,
		"see iceberg.rest.socket-timeout-ms":        halfway(silent),
		"500 Oops: I was sent *XXX and *XXX at all": refuse(500, "Oops", "I was sent hunter2 and hunter3\n\tat all"),
	} {
		x := newRig(t, when(onLoad, front))
		_, err := x.open("token", "hunter2", "header.X-Key", "hunter3", "iceberg.rest.socket-timeout-ms",
			"1000").LoadTable(t.Context(), orders)
		require.ErrorIs(t, err, catalog.ErrUnavailable, want)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "hunter")
		require.LessOrEqual(t, len(x.requests(onLoad)), 3)
	}
}

func TestRefusalHidesTheServersHeadersAndNoPlainSetting(t *testing.T) {
	x := newRig(t, override("header.X-Key", "hunter2"), when(onLoad, refuse(403, "Denied", "no vended-credentials for hunter2 in billing")))
	c := x.open("iceberg.rest.vended-credentials-enabled", "true", "iceberg.rest.google.user-project", "billing")
	require.ErrorContains(t, second(c.LoadTable(t.Context(), orders)), "no vended-credentials for *XXX in billing")
}

func TestCallerCanStopBetweenAttempts(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	c := newRig(t, when(onLoad, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		time.AfterFunc(200*time.Millisecond, cancel)
		refuse(429, "x", "x", "Retry-After", "50")(w, r, next)
	})).open()
	require.ErrorIs(t, second(c.LoadTable(ctx, orders)), context.Canceled)
}

func TestCallerCanStopWaiting(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	c := newRig(t, when(onLoad, func(w http.ResponseWriter, r *http.Request, next http.Handler) { cancel(); silent(w, r, next) })).open()
	require.ErrorIs(t, second(c.LoadTable(ctx, orders)), context.Canceled)
}

func TestPagingLoopEnds(t *testing.T) {
	for name, token := range map[string]func() string{"one token": func() string { return "again" }, "ever new tokens": rand.Text} {
		c := newRig(t, rewritePath("pageToken", "ignored"), edit(`^GET .*/tables(\?|$)`, func(page object) {
			page["next-page-token"] = token()
		})).open()
		listed, err := testkit.Collect(c.ListTables(t.Context(), sales))
		require.ErrorContains(t, err, "paging is in a loop", name)
		require.Equal(t, []catalog.Identifier{orders}, listed, name)
	}
}

func TestCredentialsStayWithTheConfiguredHost(t *testing.T) {
	var reached atomic.Int32
	other := testkit.Listen(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Add(1) }))["uri"]
	redirect := refuse(http.StatusTemporaryRedirect, "", "", "Location", other+"/x?sig=hunter2")

	x := newRig(t, override("uri", other), override("oauth2-server-uri", other), when(`^POST`, redirect))
	err := testkit.Append(t.Context(), x.open("token", "hunter2"), orders, 1)
	require.ErrorContains(t, err, "a redirect, which is not followed, to "+other)
	require.NotContains(t, err.Error(), "hunter2")
	x.holds()
	require.ErrorContains(t, x.tryOpen("credential", "id:hunter2"), "a redirect")
	require.Zero(t, reached.Load())
}

func TestReadsAreRetriedAsTheServerAsks(t *testing.T) {
	x := newRig(t,
		when(onLoad, inTurn(refuse(503, "x", "x"), refuse(429, "x", "x", "Retry-After", time.Now().UTC().Format(http.TimeFormat)), pass,
			refuse(429, "x", "x", "Retry-After", "3600"), refuse(429, "x", "x", "Retry-After", "50"), refuse(403,
				"ForbiddenException", "x"))))
	c := x.open()
	testkit.Load(t, c, orders)
	require.ErrorIs(t, second(c.LoadTable(t.Context(), orders)), catalog.ErrUnavailable, "an hour is not waited for")
	ctx, cancel := context.WithTimeout(t.Context(), 40*time.Second)
	defer cancel()
	require.ErrorIs(t, second(c.LoadTable(ctx, orders)), catalog.ErrUnavailable, "nor what outlasts the caller")
	require.ErrorIs(t, second(c.LoadTable(t.Context(), orders)), catalog.ErrPermissionDenied)
	require.Len(t, x.requests(onLoad), 6)
}

func TestDeadServerIsADefiniteFailure(t *testing.T) {
	listener := httptest.NewServer(testkit.Server(t, testkit.Open(t, testkit.SQLite(t))))
	c := testkit.Open(t, map[string]string{"type": "rest", "uri": listener.URL, "rest.client.max-retries": "1"})
	listener.Close()
	require.ErrorIs(t, c.Ping(t.Context()), catalog.ErrUnavailable)
	err := c.CreateNamespace(t.Context(), sales, nil)
	require.ErrorIs(t, err, catalog.ErrUnavailable)
	require.ErrorContains(t, err, "check iceberg.rest.uri")
}

func TestMistakenBlocks(t *testing.T) {
	for want, pairs := range map[string][]string{
		"an http or https URL":      {"uri", "localhost:8181"},
		"credentials do not belong": {"uri", "http://u:hunter2@127.0.0.1"},
		"exclude each other": {"iceberg.rest.security.type", "oauth2", "iceberg.rest.oauth2.token", "hunter2",
			"iceberg.rest.oauth2.credential", "hunter2"},
		"needs iceberg.rest.oauth2.cre": {"iceberg.rest.security.type", "oauth2"},
		"rest.WithTokenSource":          {"iceberg.rest.security.type", "google"},
		"without the word Bearer":       {"token", "Bearer hunter2"},
		"a line break":                  {"header.X-Key", "hunter2\nX: y"},
		"sigv4-enabled=true":            {"iceberg.rest.signing-name", "glue"},
		"must be set together":          {"rest.sigv4-enabled", "true", "rest.secret-access-key", "hunter2"},
		"use s3.role_arn":               {"iceberg.rest.role_arn", "x"},
		"basic authentication needs":    {"rest.auth.basic.password", "hunter2"},
	} {
		_, err := catalog.Validate(testkit.With(map[string]string{"type": "rest", "uri": "http://127.0.0.1"}, pairs...))
		require.ErrorIs(t, err, catalog.ErrInvalidConfig, want)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "hunter2")
	}
}
