package relational_test

import (
	"database/sql"
	sqldriver "database/sql/driver"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"modernc.org/sqlite"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/sqldb"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	_ "github.com/lakedial/lakedial/jdbc" // also registers the dialects that the package's other tests use
)

// standIn is a SQLite file under the scheme of a product that has no dialect of its own.
type standIn string

func (standIn) String() string                                { return "the stand-in" }
func (standIn) Traits() sqldb.Traits                          { return sqldb.Traits{ReplyTimeout: time.Minute} }
func (s standIn) Connector(bool) (sqldriver.Connector, error) { return sqlite.NewConnector(string(s)) }

func init() {
	sqldb.Register(sqldb.Dialect{
		Name:     "GBase",
		Schemes:  []string{"gbase"},
		Parse:    func(a *sqldb.Address) (sqldb.Database, error) { return standIn(a.Rest), nil },
		Diagnose: func(error) sqldb.Diagnosis { return sqldb.Unanswered },
		Catalog:  sqldb.Catalog{Schemas: "SELECT name FROM schemas"},
	})
}

func TestOneRegisteredDialectAddsAProductThatIsOnlyRead(t *testing.T) {
	file := filepath.Join(t.TempDir(), "a.db")
	db, err := sql.Open("sqlite", file)
	require.NoError(t, err)
	defer db.Close()
	_, err = db.ExecContext(t.Context(), "CREATE TABLE schemas AS SELECT 'sales' AS name")
	require.NoError(t, err)

	namespaces, err := testkit.Open(t, map[string]string{"type": "jdbc", "jdbc_url": "jdbc:gbase:" + file}).ListNamespaces(t.Context(), nil)
	require.NoError(t, err)
	require.Equal(t, []catalog.Identifier{{"sales"}}, namespaces)

	_, err = catalog.Open(testkit.With(testkit.SQLite(t), "uri", "jdbc:gbase:"+file))
	require.ErrorIs(t, err, catalog.ErrInvalidConfig)
	require.ErrorContains(t, err, "GBase, which can only be read")
}
