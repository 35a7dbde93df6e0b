package integration

import (
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	_ "github.com/lakedial/lakedial/glue"
	"github.com/lakedial/lakedial/internal/testing/conformance"
	"github.com/lakedial/lakedial/internal/testing/fakes/gluetest"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

// glueOnMoto makes empty catalogs in one moto.
type glueOnMoto struct{ moto *url.URL }

// catalog puts the strict layer before an account of its own. Its files are in moto's S3.
func (g glueOnMoto) catalog(t *testing.T) (*gluetest.Server, map[string]string) {
	account := fmt.Sprintf("%012d", rand.N(int64(1e12)))
	proxy := httputil.NewSingleHostReverseProxy(g.moto)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	s := gluetest.Strict(t, "", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Amz-Target") != "" {
			r.Header.Set("X-Moto-Account-Id", account)
		}
		proxy.ServeHTTP(w, r)
	}))
	return s, testkit.With(s.Block(), "warehouse", "s3://lake/"+account)
}

func TestGlueOnMoto(t *testing.T) {
	t.Parallel()
	g := glueOnMoto{&url.URL{Scheme: "http", Host: startS3(t, "moto").address()}}
	t.Run("LostReply", g.checkLostReply)
	t.Run("PyIceberg", g.checkPyIceberg)
	t.Run("Role", func(t *testing.T) {
		// The strict layer refuses these keys, so only the role's can get through.
		s, block := g.catalog(t)
		testkit.NewTable(t, testkit.Open(t, testkit.With(block, "glue.access_key", gluetest.Denied,
			"client.assume-role.arn", "arn:aws:iam::123456789012:role/lake", "s3.sts_endpoint", s.URL)), orders)
	})
	t.Run("QuickStart", func(t *testing.T) {
		_, block := g.catalog(t)
		requireQuickStart(t, block)
	})

	var throttled []func() int
	// The files are local, which is quicker: TestMoto has the suite on its S3.
	block := func(t *testing.T) map[string]string {
		s, block := g.catalog(t)
		throttled = append(throttled, s.Throttle(50))
		return testkit.With(block, "warehouse", t.TempDir())
	}
	t.Run("Conformance", func(t *testing.T) {
		conformance.Run(t, conformance.Target{Block: block, Appends: 1})
		conformance.RunHiveTables(t, block)
		require.True(t, slices.ContainsFunc(throttled, func(count func() int) bool { return count() > 0 }))
	})
}

func (g glueOnMoto) checkLostReply(t *testing.T) {
	s, block := g.catalog(t)
	c := testkit.Open(t, block)
	testkit.NewTable(t, c, orders)
	s.On("UpdateTable", gluetest.LoseReply)
	require.NoError(t, testkit.Append(t.Context(), c, orders, 1))
	require.Equal(t, 1, s.Count("UpdateTable"))
	require.Equal(t, []int64{1}, testkit.Rows(t, testkit.Load(t, c, orders)))
}

func (g glueOnMoto) checkPyIceberg(t *testing.T) {
	s, block := g.catalog(t)
	theirs := func(steps ...string) string {
		return python(t, "glue_catalog.py", append([]string{s.URL, gluetest.Region, block["warehouse"]}, steps...)...)
	}
	c, ctx := testkit.Open(t, block), t.Context()
	made, draft, dropped := catalog.Identifier{"sales", "theirs"}, catalog.Identifier{"sales", "draft"}, catalog.Identifier{"sales",
		"dropped"}
	testkit.NewTable(t, c, draft)
	require.NoError(t, testkit.Append(ctx, c, draft, 1))
	require.NoError(t, second(c.RenameTable(ctx, draft, orders)))
	testkit.NewTable(t, c, dropped)
	s.On("DeleteTable", gluetest.LoseRequest) // so that its entry is left
	require.NoError(t, c.DropTable(ctx, dropped))
	require.Equal(t, "[1, 2]\norders theirs\n",
		theirs("append:sales.orders:2", "read:sales.orders", "create:sales.theirs", "append:sales.theirs:1:2", "list:sales"))

	for _, id := range []catalog.Identifier{orders, made} {
		require.NoError(t, testkit.Append(ctx, c, id, 3))
		require.Equal(t, []int64{1, 2, 3}, testkit.Rows(t, testkit.Load(t, c, id)))
	}
	require.Equal(t, "[1, 2, 3]\n[1, 2, 3, 4]\n", theirs("read:sales.orders", "append:sales.theirs:4", "read:sales.theirs"))
}
