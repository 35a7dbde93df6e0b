package rest_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

var (
	sales  = catalog.Identifier{"sales"}
	orders = catalog.Identifier{"sales", "orders"}
)

type object = map[string]any

func second[T any](_ T, err error) error { return err }

// Patterns for "METHOD path?query".
const (
	onConfig = `^GET .*/v1/config`
	onLoad   = `^GET .*/tables/orders$`
	onCommit = `^POST .*/tables/orders$`
	onCreate = `^POST .*/tables$`
)

// rig is our server on SQLite, which holds sales.orders, behind fronts that play a vendor.
type rig struct {
	*testing.T
	backend catalog.Catalog
	block   map[string]string

	mu   sync.Mutex
	seen []seen
}

type seen struct {
	*http.Request
	line, body string
}

func newRig(t *testing.T, fronts ...testkit.Front) *rig {
	return newRigOn(t, testkit.SQLite(t), fronts...)
}

func newRigOn(t *testing.T, backend map[string]string, fronts ...testkit.Front) *rig {
	x := &rig{T: t, backend: testkit.Open(t, backend)}
	testkit.NewTable(t, x.backend, orders)
	record := func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		body := testkit.Body(r)
		kept := r.Clone(context.Background())
		kept.Body = io.NopCloser(strings.NewReader(string(body)))
		x.mu.Lock()
		x.seen = append(x.seen, seen{kept, line(r), string(body)})
		x.mu.Unlock()
		next.ServeHTTP(w, r)
	}
	handler := testkit.Behind(testkit.Behind(testkit.Server(t, x.backend), plain), fronts...)
	x.block = testkit.With(testkit.Listen(t, testkit.Behind(handler, record)), "commit.status-check.total-timeout-ms", "2000",
		"rest.client.max-retries", "2")
	return x
}

func line(r *http.Request) string { return r.Method + " " + r.RequestURI }

func (x *rig) open(pairs ...string) catalog.Catalog {
	x.Helper()
	return testkit.Open(x, testkit.With(x.block, pairs...))
}

func (x *rig) tryOpen(pairs ...string) error {
	c, err := catalog.Open(testkit.With(x.block, pairs...))
	if err == nil {
		return c.Close()
	}
	return err
}

// requests returns those that match a pattern.
func (x *rig) requests(pattern string) (found []seen) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, r := range x.seen {
		if regexp.MustCompile(pattern).MatchString(r.line) {
			found = append(found, r)
		}
	}
	return found
}

func (x *rig) last(pattern string) seen {
	x.Helper()
	found := x.requests(pattern)
	if len(found) == 0 {
		x.Fatalf("no request matches %s", pattern)
	}
	return found[len(found)-1]
}

// holds checks the rows and files of sales.orders, as the backend has them.
func (x *rig) holds(ids ...int64) {
	x.Helper()
	loaded := testkit.Load(x, x.backend, orders)
	require.Equal(x, append([]int64{}, ids...), testkit.Rows(x, loaded))
	testkit.RequireTidy(x, loaded)
}

// when applies a front to the requests that match a pattern.
func when(pattern string, front testkit.Front) testkit.Front {
	matcher := regexp.MustCompile(pattern)
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if matcher.MatchString(line(r)) {
			front(w, r, next)
		} else {
			next.ServeHTTP(w, r)
		}
	}
}

// inTurn gives each front one request, and passes on those that come after.
func inTurn(fronts ...testkit.Front) testkit.Front {
	var n atomic.Int32
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if i := int(n.Add(1)) - 1; i < len(fronts) {
			fronts[i](w, r, next)
		} else {
			next.ServeHTTP(w, r)
		}
	}
}

func edit(pattern string, change func(object)) testkit.Front {
	return when(pattern, func(w http.ResponseWriter, r *http.Request, next http.Handler) { testkit.Rewrite(w, r, next, change) })
}

func override(key, value string) testkit.Front {
	return edit(onConfig, func(config object) { config["overrides"].(object)[key] = value })
}

func listing(routes ...string) testkit.Front {
	return edit(onConfig, func(config object) {
		for _, route := range routes {
			config["endpoints"] = append(config["endpoints"].([]any),
				strings.Replace(route, " ", " /v1/{prefix}/namespaces/{namespace}/tables/{table}", 1))
		}
	})
}

var (
	plain       = edit(onConfig, func(config object) { delete(config["overrides"].(object), "lakedial.pins") })
	noEndpoints = edit(onConfig, func(config object) { delete(config, "endpoints") })
)

// refuse answers without passing the request on. header is names and values.
func refuse(status int, kind, message string, header ...string) testkit.Front {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		for name, value := range testkit.With(nil, header...) {
			w.Header().Set(name, value)
		}
		testkit.Refuse(w, status, kind, message)
	}
}

func answer(status int, contentType, body string) testkit.Front {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", contentType)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// after passes the request on, hides the reply, and lets then answer.
func after(then testkit.Front) testkit.Front {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		body := testkit.Body(r)
		next.ServeHTTP(httptest.NewRecorder(), r)
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		then(w, r, next)
	}
}

func pass(w http.ResponseWriter, r *http.Request, next http.Handler) { next.ServeHTTP(w, r) }

func drop(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }

// rewritePath replaces text in the path as it was sent.
func rewritePath(from, to string) testkit.Front {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		r.RequestURI = strings.ReplaceAll(r.RequestURI, from, to)
		r.URL, _ = url.ParseRequestURI(r.RequestURI)
		next.ServeHTTP(w, r)
	}
}
