package testkit

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/rest/server"
)

// Front stands before a handler.
type Front = func(w http.ResponseWriter, r *http.Request, next http.Handler)

// Behind puts fronts before a handler. The first sees a request first.
func Behind(next http.Handler, fronts ...Front) http.Handler {
	if len(fronts) == 0 {
		return next
	}
	inner := Behind(next, fronts[1:]...)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fronts[0](w, r, inner) })
}

// Server returns our REST server over c, open to all.
func Server(t testing.TB, c catalog.Catalog, opts ...server.Option) http.Handler {
	t.Helper()
	handler, err := server.New(server.Single(c), append(opts, server.AllowAnonymous())...)
	require.NoError(t, err)
	return handler
}

// Listen serves a handler on loopback until the test ends, and returns the block of a REST catalog there.
func Listen(t testing.TB, handler http.Handler) map[string]string {
	listener := httptest.NewServer(handler)
	t.Cleanup(func() { listener.CloseClientConnections(); listener.Close() })
	return map[string]string{"type": "iceberg", "iceberg.catalog.type": "rest", "uri": listener.URL}
}

// Reply sends a status and a JSON body.
func Reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

// Refuse sends the protocol's error body.
func Refuse(w http.ResponseWriter, status int, kind, message string) {
	Reply(w, status, object{"error": object{"message": message, "type": kind, "code": status}})
}

// Rewrite serves a request, and lets edit change the fields of a reply of 200.
func Rewrite(w http.ResponseWriter, r *http.Request, next http.Handler, edit func(fields map[string]any)) {
	reply := httptest.NewRecorder()
	next.ServeHTTP(reply, r)
	if reply.Code == http.StatusOK {
		var fields object
		decoder := json.NewDecoder(reply.Body)
		decoder.UseNumber()
		if decoder.Decode(&fields) == nil {
			edit(fields)
			reply.Body.Reset()
			_ = json.NewEncoder(reply.Body).Encode(fields)
		}
	}
	Relay(w, reply)
}
