package testkit

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
	"github.com/stretchr/testify/require"
)

// S3 starts gofakes3, which checks no signature, with the buckets "lake" and any others that are named.
// front, if not nil, stands before it. It returns the storage keys.
func S3(t testing.TB, front func(w http.ResponseWriter, r *http.Request, s3 http.Handler), buckets ...string) map[string]string {
	t.Helper()
	backend := s3mem.New()
	for _, name := range append(buckets, "lake") {
		require.NoError(t, backend.CreateBucket(name))
	}
	s3 := gofakes3.New(backend).Server()
	handler := s3
	if front != nil {
		handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { front(w, r, s3) })
	}
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return map[string]string{"s3.endpoint": server.URL, "s3.region": "us-east-1", "s3.access_key": "dummy-access",
		"s3.secret_key": "dummy-secret"}
}

// LoseReply lets a handler serve a request, and then drops the connection without an answer.
func LoseReply(r *http.Request, h http.Handler) {
	h.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

// DeadAddress returns a loopback host and port on which a server of the test's was listening, and no longer is.
func DeadAddress() string {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	return server.Listener.Addr().String()
}
