package promises_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	_ "github.com/lakedial/lakedial/catalog/all"
	_ "github.com/lakedial/lakedial/catalog/federation"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func TestKeysAreAsRecorded(t *testing.T) {
	var keys []string
	// In the reference, a row starts with a key and its aliases.
	for _, declared := range regexp.MustCompile(`(?m)^(\|[^|]*\|[^|]*\||Accepted and ignored: .*)`).FindAllString(testkit.KeyReference(),
		-1) {
		for _, key := range regexp.MustCompile("`(.+?)`").FindAllStringSubmatch(declared, -1) {
			keys = append(keys, key[1])
		}
	}
	requireRecorded(t, "testdata/keys.txt", keys)
}

func TestRoutesAreAsRecorded(t *testing.T) {
	reply := httptest.NewRecorder()
	testkit.Server(t, testkit.Open(t, testkit.SQLite(t))).ServeHTTP(reply,
		httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/v1/config", nil))
	var config struct{ Endpoints []string }
	require.NoError(t, json.Unmarshal(reply.Body.Bytes(), &config))
	requireRecorded(t, "testdata/routes.txt", config.Endpoints)
}
