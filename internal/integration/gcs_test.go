package integration

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/internal/testing/testkit"
	_ "github.com/lakedial/lakedial/storage/gcs"
)

func TestFakeGCSServer(t *testing.T) {
	t.Parallel()
	e := emulator{server: newServer(t), endpointKey: "gcs.service.host", root: "gs://lake"}
	e.keys = map[string]string{e.endpointKey: "http://" + e.address(), "gcs.oauth2.token": "dummy"}
	e.start(t, "fakegcs", func() error { return e.listening(t) })
	e.run(t)
	t.Run("VendedToken", e.checkVendedToken)
}

// checkVendedToken has a front check the tokens, since the emulator takes any.
func (e emulator) checkVendedToken(t *testing.T) {
	authority := &testkit.Authority{Life: time.Hour, Grant: func(key string, _ time.Time) (string, map[string]string) {
		return e.root, map[string]string{"gcs.oauth2.token": key}
	}}
	authority.Settings = map[string]string{e.endpointKey: e.behind(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if authority.Accepts(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")) {
			next.ServeHTTP(w, r)
		} else {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})}
	// The block has the address too, so that a fault in the driver cannot send a request anywhere else.
	c := testkit.Open(t, testkit.With(e.vending(t, authority), e.endpointKey, authority.Settings[e.endpointKey]))
	testkit.NewTable(t, c, orders)
	require.NoError(t, testkit.Append(t.Context(), c, orders, 1))
	held := testkit.Load(t, c, orders)
	authority.Revoke()
	require.Equal(t, []int64{1}, testkit.Rows(t, held))
	require.EqualValues(t, 1, authority.Renewals.Load())
}
