package federation_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/federation"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func TestScriptGivesTheSameHoweverItWasSaved(t *testing.T) {
	const dir = "/WAREHOUSE"
	script := `-- two catalogs; one stays
CREATE CATALOG lake COMMENT 'a;b' PROPERTIES ('type' = 'hadoop', 'warehouse' = '/WAREHOUSE', 'table-default.a' = '1');
CREATE CATALOG IF NOT EXISTS lake PROPERTIES ('type' = 'nonsense');;
CREATE CATALOG gone PROPERTIES ('type' = 'hadoop', 'warehouse' = '/WAREHOUSE');

ALTER CATALOG lake SET PROPERTIES ('table-default.a' = '', "table-default.b" = "2");
ALTER CATALOG lake MODIFY COMMENT "it's ours";
ALTER CATALOG lake RENAME ` + "`our.lake`" + `;
REFRESH CATALOG "our.lake" PROPERTIES ("invalid_cache" = "true");
DROP CATALOG gone;
DROP CATALOG IF EXISTS gone
`
	lower := strings.NewReplacer("CREATE", "create", "ALTER", "Alter", "CATALOG", "catalog", "DROP", "drop", "RENAME", "rename to")
	for _, save := range []func(string) string{
		strings.Clone, lower.Replace,
		func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n\r\n") },
		func(s string) string {
			text, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			return text
		},
	} {
		r, warehouse := testkit.Registry(t), t.TempDir()
		require.NoError(t, r.Exec(t.Context(), save(strings.ReplaceAll(script, dir, warehouse))))
		all, err := r.List(t.Context())
		require.NoError(t, err)
		require.Len(t, all, 1)
		require.Equal(t, "our.lake: it's ours", all[0].Name+": "+all[0].Comment)
		require.Equal(t, map[string]string{"type": "hadoop", "warehouse": warehouse, "table-default.b": "2"}, all[0].Properties)
	}
}

func TestScriptWithAMistakeRunsNothing(t *testing.T) {
	r := testkit.Registry(t)
	good := fmt.Sprintf("CREATE CATALOG lake PROPERTIES ('type' = 'hadoop', 'warehouse' = '%s')", t.TempDir())
	for text, want := range map[string]string{
		good + "\nDROP CATALOG lake":                                    "line 2, column 1: expected a semicolon",
		good + ";\nSHOW CATALOGS":                                       "expected CREATE, ALTER, DROP or REFRESH",
		good + ";\nALTER CATALOG lake SET PROPERTIES ('token' = 'hush)": "line 2, column 46: this quote is not closed",
		good + ";\nALTER CATALOG lake COMMENT 'hush'":                   "expected RENAME, SET PROPERTIES or MODIFY COMMENT",
		"-- nothing": "expected CREATE",
	} {
		err := r.Exec(t.Context(), text)
		require.ErrorIs(t, err, catalog.ErrInvalidConfig)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "hush")
		require.ErrorIs(t, second(r.Describe(t.Context(), "lake")), federation.ErrNoSuchCatalog)
	}
	err := r.Exec(t.Context(), good+";\n\nDROP CATALOG other;\nDROP CATALOG lake")
	require.ErrorIs(t, err, federation.ErrNoSuchCatalog)
	require.EqualError(t, err, `line 3: drop catalog "other": catalog does not exist`)
	describe(t, r, "lake")
}

func TestResolve(t *testing.T) {
	r := testkit.Registry(t)
	define(t, r, "lake", testkit.Hadoop(t))
	define(t, r, "a.b`c", testkit.Hadoop(t))
	for name, want := range map[string][]string{
		"lake.sales.orders":           {"lake", "sales", "orders"},
		" lake . sales.eu.2026-Q1 ":   {"lake", "sales", "eu", "2026-Q1"},
		"`a.b``c`.\"x \"\"y\"\"\".日本": {"a.b`c", `x "y"`, "日本"},
		"lake.`a\\b`.orders$branch_b": {"lake", `a\b`, "orders$branch_b"},
	} {
		c, id, err := r.Resolve(t.Context(), name)
		require.NoError(t, err)
		require.Equal(t, want, append([]string{c.Name()}, id...))
	}
	for _, name := range []string{"", "lake.orders", "lake..orders", "lake.sales.", "lake.sales.`orders", "lake.my sales.orders",
		"lake.``.orders", "lake.'sales'.orders"} {
		_, _, err := r.Resolve(t.Context(), name)
		require.ErrorIs(t, err, catalog.ErrInvalidIdentifier, name)
	}
	_, _, err := r.Resolve(t.Context(), "LAKE.sales.orders")
	require.ErrorIs(t, err, federation.ErrNoSuchCatalog)
}
