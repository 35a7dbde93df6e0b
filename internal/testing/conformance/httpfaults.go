package conformance

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/config"
	_ "github.com/lakedial/lakedial/rest" // linked before it is wrapped
)

// HTTPFaultsKey must be set in the block of a rest catalog that runs the suite. Others keep the driver's own transport.
const HTTPFaultsKey = "conformance.http-faults"

// interceptHTTP puts a transport that obeys faults under the driver that commits on its server.
func interceptHTTP() {
	configure, _ := backend.Lookup(backend.Iceberg("rest"))
	backend.Register(backend.Iceberg("rest"), func(b *config.Properties, supplied backend.Options) (backend.Opener, error) {
		plan, err := configure(b, supplied)
		open := plan.Open
		plan.Open = func(env backend.Env) (backend.Service, error) {
			if b.Has(HTTPFaultsKey) {
				env.HTTPClient = &http.Client{Transport: faultyTransport{}}
			}
			return open(env)
		}
		return plan, err
	})
}

type faultyTransport struct{}

func (faultyTransport) RoundTrip(r *http.Request) (response *http.Response, _ error) {
	if r.Method == http.MethodGet || r.Method == http.MethodHead || strings.HasSuffix(r.URL.Path, "/metrics") {
		if err := blinded(r.Context()); err != nil {
			return nil, err
		}
		return http.DefaultTransport.RoundTrip(r)
	}
	refused := errors.New("refused")
	err := intercept(r.Context(), func(ctx context.Context) (err error) {
		again := r.Clone(ctx) // it may be sent long after this call has returned
		again.Body, _ = r.GetBody()
		response, err = http.DefaultTransport.RoundTrip(again) //nolint:bodyclose // below, or by the caller
		if err == nil && response.StatusCode >= http.StatusBadRequest {
			return refused
		}
		return err
	})
	if err == nil || errors.Is(err, refused) {
		return response, nil
	}
	if response != nil {
		_ = response.Body.Close()
	}
	return nil, err
}
