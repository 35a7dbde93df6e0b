package hadoop_test

import (
	"net/http"
	"net/http/httptest"
	"path"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

// trapped returns a catalog whose table has the rows 1 to 3 in v4, and a way to take over the next request for one version.
func trapped(t *testing.T) (catalog.Catalog, func(request string, front testkit.Front)) {
	var traps sync.Map
	c := testkit.Open(t, onS3(t, func(w http.ResponseWriter, r *http.Request, s3 http.Handler) {
		if front, set := traps.LoadAndDelete(r.Method + " " + path.Base(r.URL.Path)); set {
			s3 = testkit.Behind(s3, front.(testkit.Front))
		}
		s3.ServeHTTP(w, r)
	}))
	testkit.NewTable(t, c, orders)
	for row := range int64(3) {
		require.NoError(t, testkit.Append(t.Context(), c, orders, row+1))
	}
	return c, func(request string, front testkit.Front) { traps.Store(request+".metadata.json", front) }
}

func TestPurgeThatMeetsACommit(t *testing.T) {
	for _, during := range []string{"v1", "v3", "v4"} {
		c, trap := trapped(t)
		trap("DELETE "+during, func(w http.ResponseWriter, r *http.Request, s3 http.Handler) {
			assert.NoError(t, testkit.Append(t.Context(), c, orders, 4))
			s3.ServeHTTP(w, r)
		})
		if err := c.PurgeTable(t.Context(), orders); during == "v1" {
			require.NoError(t, err, "it starts again")
			require.ErrorIs(t, second(c.LoadTable(t.Context(), orders)), catalog.ErrNoSuchTable)
		} else {
			require.ErrorIs(t, err, catalog.ErrCommitStateUnknown)
			require.Equal(t, []int64{1, 2, 3, 4}, testkit.Rows(t, testkit.Load(t, c, orders)))
		}
	}
}

func TestPurgeThatEndsATableIsNotARefusal(t *testing.T) {
	c, trap := trapped(t)
	trap("PUT v5", func(w http.ResponseWriter, r *http.Request, s3 http.Handler) {
		s3.ServeHTTP(w, r)
		assert.ErrorIs(t, c.PurgeTable(t.Context(), orders), catalog.ErrCommitStateUnknown)
	})
	trap("DELETE v4", func(w http.ResponseWriter, r *http.Request, s3 http.Handler) {
		s3.ServeHTTP(httptest.NewRecorder(), r)
		w.WriteHeader(http.StatusForbidden)
	})
	require.ErrorIs(t, testkit.Append(t.Context(), c, orders, 4), catalog.ErrCommitStateUnknown)
	require.ErrorIs(t, second(c.LoadTable(t.Context(), orders)), catalog.ErrNoSuchTable, "the writer has set its version aside")
}
