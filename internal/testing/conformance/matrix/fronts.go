package matrix

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/testing/conformance"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func requestOf(text string, changes bool, deliver func() string) request {
	if changes {
		return request{text, ofChange, true, deliver, false}
	}
	return request{text, ofOther, false, deliver, rowFile.MatchString(text)}
}

// lineHeader tells our REST server whose faults to have behind it.
const lineHeader = "Matrix-Line"

var (
	reading     = regexp.MustCompile(`^(GET|HEAD) |\bGet|/metrics$|Lock `)
	version     = regexp.MustCompile(`^(PUT|DELETE) .*/v\d+\.metadata\.json$`)
	rowFile     = regexp.MustCompile(`^PUT .*\.(parquet|puffin)$`)
	namedInBody = regexp.MustCompile(`"(?:Name|VersionId|table_type)":"(\w+)"`)
)

// HTTP returns the URL of a front before a catalog's server. busy is how that server throttles.
func (l *Line) HTTP(t testing.TB, target string, busy func(http.ResponseWriter)) string {
	return l.http(t, target, busy, func(text string) bool { return !reading.MatchString(text) })
}

func (l *Line) storage(t testing.TB, target string) string {
	return l.http(t, target, func(w http.ResponseWriter) {
		w.WriteHeader(http.StatusServiceUnavailable)
		_, _ = io.WriteString(w, "<Error><Code>SlowDown</Code></Error>")
	}, version.MatchString)
}

func (l *Line) http(t testing.TB, target string, busy func(http.ResponseWriter), changes func(string) bool) string {
	address, err := url.Parse(target)
	require.NoError(t, err)
	transport := &http.Transport{MaxIdleConnsPerHost: 8}
	server := &httputil.ReverseProxy{Transport: transport, ErrorLog: log.New(io.Discard, "", 0), Director: func(r *http.Request) {
		r.URL.Scheme, r.URL.Host = address.Scheme, address.Host
	}}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, reply := testkit.Body(r), httptest.NewRecorder()
		kept, text := r.Clone(context.Background()), r.Method+" "+r.URL.Path
		kept.Body = io.NopCloser(bytes.NewReader(body))
		kept.Header.Set(lineHeader, strconv.Itoa(l.number))
		if action := cmp.Or(r.Header.Get("X-Amz-Target"), r.Header.Get("X-Acs-Action")); action != "" {
			text = action + " " + r.URL.Query().Get("TableName")
			for _, match := range namedInBody.FindAllSubmatch(body, -1) {
				text += string(match[1]) + " "
			}
		}
		switch l.strike(requestOf(text, changes(text), func() string { server.ServeHTTP(reply, kept); return strconv.Itoa(reply.Code) })) {
		case answer:
			testkit.Relay(w, reply)
		case throttle:
			busy(w)
		case deny:
			w.WriteHeader(http.StatusForbidden)
			_, _ = io.WriteString(w, "<Error><Code>AccessDenied</Code></Error>")
		case fail:
			w.WriteHeader(http.StatusGatewayTimeout)
		default:
			panic(http.ErrAbortHandler)
		}
	}))
	t.Cleanup(func() { front.CloseClientConnections(); front.Close(); transport.CloseIdleConnections() })
	return front.URL
}

// Thrift returns the address of a front before a metastore. The protocol has no throttling, so that cuts the connection too.
func (l *Line) Thrift(t testing.TB, target string) string {
	front := testkit.NewThriftFront(t, target, nil)
	front.Handle(func(call testkit.ThriftCall) ([]byte, bool) {
		var reply []byte
		changes := strings.Contains(call.Name, "_table") && !strings.HasPrefix(call.Name, "get_")
		if l.strike(requestOf(call.Name, changes, func() string {
			reply = call.Forward()
			return strconv.Itoa(len(reply)) + " bytes"
		})) != answer {
			return nil, true
		}
		return reply, reply == nil
	})
	return front.Address
}

var statement = regexp.MustCompile(`SELECT|INSERT|UPDATE|DELETE|begin|commit|rollback`)

// SQL returns the address of a proxy before a database that is spoken to in the clear.
func (l *Line) SQL(t testing.TB, target string) string {
	proxy := testkit.NewProxy(t, target)
	proxy.Handle(func(sent []byte, deliver func()) testkit.Fate {
		text := string(statement.Find(sent))
		switch l.strike(requestOf(text, text != "" && text != "SELECT", func() string { deliver(); return "delivered" })) {
		case answer:
			return testkit.Answered
		case hangUpAndKeep:
			return testkit.Held
		}
		return testkit.Cut
	})
	return proxy.Address
}

// aroundStore strikes at the driver's changes, for a database that has no wire.
func (l *Line) aroundStore(ctx context.Context) context.Context {
	return (&conformance.Fault{Recurring: true, Intercept: func(send func() error) error {
		result := make(chan error, 1)
		switch l.strike(requestOf("change", true, func() string {
			err := send()
			result <- err
			if err != nil {
				return err.Error()
			}
			return "done"
		})) {
		case answer:
			return <-result
		case throttle:
			return errs.Refused(errs.ErrUnavailable)
		}
		return conformance.ErrCut
	}}).In(ctx)
}
