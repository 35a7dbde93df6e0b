package conformance

import (
	"errors"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/view"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

var viewChecks = []check{viewsLiveAndDie, viewsAndTablesShareNames}

var recent = catalog.Identifier{"sales", "recent"}

func (s *session) query(id int64, sql string) *view.Version {
	version, err := view.NewVersionFromSQL(id, 0, sql, sales)
	require.NoError(s, err)
	return version
}

// createView returns nil if the catalog has no views.
func (s *session) createView() (created *view.View) {
	s.Helper()
	create := func() (err error) {
		created, err = s.c.CreateView(s.ctx, recent, s.query(1, "SELECT 1"), testkit.Schema(),
			catalog.WithViewProperties(iceberg.Properties{"team": "a"}))
		return err
	}
	if s.lacks(catalog.FeatureViews, create) {
		require.ErrorIs(s, second(testkit.Collect(s.c.ListViews(s.ctx, sales))), errors.ErrUnsupported)
		require.ErrorIs(s, second(s.c.LoadView(s.ctx, recent)), errors.ErrUnsupported)
		return nil
	}
	require.NoError(s, create())
	require.ErrorIs(s, create(), catalog.ErrViewAlreadyExists)
	loaded, err := s.c.LoadView(s.ctx, recent)
	require.NoError(s, err)
	return loaded
}

func viewsLiveAndDie(s *session) {
	require.NoError(s, s.c.CreateNamespace(s.ctx, sales, nil))
	created := s.createView()
	if created == nil {
		return
	}
	require.Equal(s, "a", created.Properties()["team"])
	replace := []view.Update{view.NewAddViewVersionUpdate(s.query(2, "SELECT 2")), view.NewSetCurrentVersionUpdate(-1)}
	require.ErrorIs(s, second(s.c.UpdateView(s.ctx, recent, []view.Requirement{view.AssertViewUUID(uuid.New())}, replace)),
		catalog.ErrCommitFailed)
	updated, err := s.c.UpdateView(s.ctx, recent, []view.Requirement{view.AssertViewUUID(created.Metadata().ViewUUID())}, replace)
	require.NoError(s, err)
	require.Len(s, updated.Versions(), 2)
	for _, sql := range []string{"SELECT 1", "SELECT 2", "SELECT 2"} { // as Java replaces a view, with queries that it has had
		again := s.query(3, sql)
		again.SchemaID = view.LastAddedID
		updated, err = s.c.UpdateView(s.ctx, recent, nil, []view.Update{view.NewAddSchemaUpdate(testkit.Schema()),
			view.NewAddViewVersionUpdate(again), view.NewSetCurrentVersionUpdate(-1)})
		require.NoError(s, err)
		require.Equal(s, sql, updated.CurrentVersion().Representations[0].Sql)
		require.Len(s, updated.Versions(), 2)
	}
	require.ErrorIs(s, s.c.DropNamespace(s.ctx, sales), catalog.ErrNamespaceNotEmpty)

	renamed := catalog.Identifier{"sales", "latest"}
	require.NoError(s, second(s.c.RenameView(s.ctx, recent, renamed)))
	info, err := s.c.DescribeTable(s.ctx, renamed)
	require.NoError(s, err)
	require.Equal(s, catalog.FormatView, info.Format)
	require.Equal(s, "SELECT 2", info.ViewText)
	require.NoError(s, s.c.DropView(s.ctx, renamed))
	require.ErrorIs(s, s.c.DropView(s.ctx, renamed), catalog.ErrNoSuchView)
	require.Empty(s, testkit.All(s, s.c.ListEntries(s.ctx, sales)))
}

func viewsAndTablesShareNames(s *session) {
	s.create(orders)
	if s.createView() == nil {
		return
	}
	require.Equal(s, []catalog.Identifier{orders}, testkit.All(s, s.c.ListTables(s.ctx, sales)))
	require.Equal(s, []catalog.Identifier{recent}, testkit.All(s, s.c.ListViews(s.ctx, sales)))
	require.ElementsMatch(s,
		[]catalog.Entry{{Identifier: orders, Format: catalog.FormatIceberg}, {Identifier: recent, Format: catalog.FormatView}},
		testkit.All(s, s.c.ListEntries(s.ctx, sales)))

	require.ErrorIs(s, second(s.c.CreateTable(s.ctx, recent, testkit.Schema())), catalog.ErrTableAlreadyExists)
	require.ErrorIs(s, second(s.c.CreateView(s.ctx, orders, s.query(1, "SELECT 1"), testkit.Schema())), catalog.ErrViewAlreadyExists)
	_, err := s.c.LoadTable(s.ctx, recent)
	require.ErrorIs(s, err, catalog.ErrNoSuchTable)
	require.ErrorContains(s, err, "DescribeTable")
	require.False(s, s.exists(recent))
	require.ErrorIs(s, s.c.DropTable(s.ctx, recent), catalog.ErrNoSuchTable)
	require.ErrorIs(s, s.c.DropView(s.ctx, orders), catalog.ErrNoSuchView)
	isView, err := s.c.CheckViewExists(s.ctx, recent)
	require.NoError(s, err)
	require.True(s, isView)
}
