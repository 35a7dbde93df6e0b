package testkit

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// Web stands for every host. Its client takes each request to one loopback server, whatever address it names.
type Web struct {
	server *httptest.Server

	mu   sync.Mutex
	sent []*http.Request
}

// NewWeb serves handler until the test ends. The handler finds the host that was meant in the request's Host.
func NewWeb(t testing.TB, handler http.HandlerFunc) *Web {
	w := &Web{server: httptest.NewServer(handler)}
	t.Cleanup(w.server.Close)
	return w
}

// Client reaches nothing but the handler.
func (w *Web) Client() *http.Client { return &http.Client{Transport: w} }

// RoundTrip implements http.RoundTripper.
func (w *Web) RoundTrip(r *http.Request) (*http.Response, error) {
	kept, local := r.Clone(context.Background()), r.Clone(r.Context())
	if r.Body != nil {
		kept.Body = io.NopCloser(bytes.NewReader(Body(local)))
		_ = r.Body.Close()
	}
	w.mu.Lock()
	w.sent = append(w.sent, kept)
	w.mu.Unlock()
	local.Host, local.URL.Scheme, local.URL.Host = r.URL.Host, "http", w.server.Listener.Addr().String()
	return w.server.Client().Transport.RoundTrip(local)
}

// Sent returns the requests so far, as the client made them.
func (w *Web) Sent() []*http.Request {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.sent)
}

// Last returns the newest of Sent.
func (w *Web) Last() *http.Request {
	sent := w.Sent()
	return sent[len(sent)-1]
}
