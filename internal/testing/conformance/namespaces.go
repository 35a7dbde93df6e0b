package conformance

import (
	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

var namespaceChecks = []check{namespacesNest, missingNamespaceIsReported, namesAreNotPatterns, namespaceOutlivesItsProperties,
	malformedNamesAreRefused}

func (s *session) namespaces(parent ...string) []catalog.Identifier {
	s.Helper()
	found, err := s.c.ListNamespaces(s.ctx, parent)
	require.NoError(s, err)
	return found
}

func namespacesNest(s *session) {
	require.Empty(s, s.namespaces())
	require.NoError(s, s.c.CreateNamespace(s.ctx, catalog.Identifier{"a"}, nil))
	create := func() error { return s.c.CreateNamespace(s.ctx, catalog.Identifier{"a", "b", "c"}, nil) }
	if s.lacks(catalog.FeatureNestedNamespaces, create) {
		return
	}
	require.NoError(s, create())
	s.create(catalog.Identifier{"a", "b", "c", "t"})

	require.Equal(s, []catalog.Identifier{{"a"}}, s.namespaces())
	require.Equal(s, []catalog.Identifier{{"a", "b"}}, s.namespaces("a"))
	require.Equal(s, []catalog.Identifier{{"a", "b", "c"}}, s.namespaces("a", "b"))
	require.Empty(s, s.namespaces("a", "b", "c"), "a table is not a namespace")
	require.Empty(s, testkit.All(s, s.c.ListTables(s.ctx, catalog.Identifier{"a", "b"})))
	require.Equal(s, []catalog.Identifier{{"a", "b", "c", "t"}}, testkit.All(s, s.c.ListTables(s.ctx, catalog.Identifier{"a", "b", "c"})))
	require.ErrorIs(s, s.c.DropNamespace(s.ctx, catalog.Identifier{"a"}), catalog.ErrNamespaceNotEmpty)
	require.ErrorIs(s, s.c.DropNamespace(s.ctx, catalog.Identifier{"a", "b", "c", "t"}), catalog.ErrNoSuchNamespace)
}

func missingNamespaceIsReported(s *session) {
	require.ErrorIs(s, second(s.c.ListNamespaces(s.ctx, sales)), catalog.ErrNoSuchNamespace)
	require.ErrorIs(s, second(testkit.Collect(s.c.ListTables(s.ctx, sales))), catalog.ErrNoSuchNamespace)
	require.ErrorIs(s, second(testkit.Collect(s.c.ListEntries(s.ctx, sales))), catalog.ErrNoSuchNamespace)
	require.ErrorIs(s, second(s.c.CreateTable(s.ctx, orders, testkit.Schema())), catalog.ErrNoSuchNamespace)
	require.Empty(s, s.namespaces())
}

func namesAreNotPatterns(s *session) {
	s.create(catalog.Identifier{"my_ns_112_1", "t"})
	s.create(catalog.Identifier{"axb", "t"})
	for _, name := range []string{"my_ns_1_2", "a_b", "ax", "my_ns_112"} {
		ns := catalog.Identifier{name}
		require.NoError(s, s.c.CreateNamespace(s.ctx, ns, nil), name)
		require.Empty(s, testkit.All(s, s.c.ListTables(s.ctx, ns)), name)
		require.NoError(s, s.c.DropNamespace(s.ctx, ns), name)
	}
	require.Equal(s, []catalog.Identifier{{"axb"}, {"my_ns_112_1"}}, s.namespaces())
}

func namespaceOutlivesItsProperties(s *session) {
	given := iceberg.Properties{"owner": `it's "me"; --`, "naïve": "日本語 🌊", "empty": ""}
	create := func() error { return s.c.CreateNamespace(s.ctx, sales, given) }
	if s.lacks(catalog.FeatureNamespaceProperties, create) {
		return
	}
	require.NoError(s, create())
	stored, err := s.c.LoadNamespaceProperties(s.ctx, sales)
	require.NoError(s, err)
	require.Subset(s, stored, given)

	require.ErrorIs(s, second(s.c.UpdateNamespaceProperties(s.ctx, sales, []string{"owner"}, iceberg.Properties{"owner": "x"})),
		iceberg.ErrInvalidArgument)
	summary, err := s.c.UpdateNamespaceProperties(s.ctx, sales, []string{"owner", "naïve", "empty", "never", "owner"}, nil)
	require.NoError(s, err)
	require.ElementsMatch(s, []string{"owner", "naïve", "empty"}, summary.Removed)
	require.Equal(s, []string{"never"}, summary.Missing)
	require.Equal(s, []catalog.Identifier{sales}, s.namespaces())
}

func malformedNamesAreRefused(s *session) {
	require.NoError(s, s.c.CreateNamespace(s.ctx, sales, nil))
	for _, name := range []string{"", ".", "..", "a\x00b", "line\nbreak", "\xff"} {
		require.ErrorIs(s, s.c.CreateNamespace(s.ctx, catalog.Identifier{name}, nil), catalog.ErrInvalidIdentifier, "%q", name)
		require.ErrorIs(s, second(s.c.CreateTable(s.ctx, catalog.Identifier{"sales", name}, testkit.Schema())),
			catalog.ErrInvalidIdentifier, "%q", name)
		require.ErrorIs(s, s.c.PurgeTable(s.ctx, catalog.Identifier{"sales", name}), catalog.ErrInvalidIdentifier, "%q", name)
	}
	for _, id := range []catalog.Identifier{nil, {"sales.orders"}} {
		_, err := s.c.LoadTable(s.ctx, id)
		require.ErrorIs(s, err, catalog.ErrInvalidIdentifier)
		require.ErrorIs(s, err, catalog.ErrNoSuchTable)
	}
	require.Equal(s, []catalog.Identifier{sales}, s.namespaces())
}
