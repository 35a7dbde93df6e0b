package promises_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	_ "github.com/lakedial/lakedial/catalog/all"
	_ "github.com/lakedial/lakedial/catalog/federation"
	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func TestKeysAreAsRecorded(t *testing.T) {
	var keys []string
	// In the reference, a row starts with a key and its aliases.
	for _, declared := range regexp.MustCompile(`(?m)^(\|[^|]*\|[^|]*\||Accepted and ignored: .*)`).FindAllString(config.Reference(), -1) {
		for _, key := range regexp.MustCompile("`(.+?)`").FindAllStringSubmatch(declared, -1) {
			keys = append(keys, key[1])
		}
	}
	requireRecorded(t, "testdata/keys.txt", keys)
}

func TestRoutesAreAsRecorded(t *testing.T) {
	reply := httptest.NewRecorder()
	testkit.Server(t, testkit.Open(t, testkit.SQLite(t))).ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/v1/config", nil))
	var config struct{ Endpoints []string }
	require.NoError(t, json.Unmarshal(reply.Body.Bytes(), &config))
	requireRecorded(t, "testdata/routes.txt", config.Endpoints)
}

func requireRecorded(t *testing.T, file string, names []string) {
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	released := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	require.Empty(t, without(released, names), "these were released, and are gone")
	if *record {
		slices.Sort(names)
		require.NoError(t, os.WriteFile(file, []byte(strings.Join(slices.Compact(names), "\n")+"\n"), 0o600))
		return
	}
	require.Empty(t, without(names, released), unrecorded)
}

func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}
