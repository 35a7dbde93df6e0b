package integration

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/conformance"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

const (
	oddSchema = `My "Shop's" ?`
	oddTable  = "Order's \"Lines\" `100%`"
)

// executor returns a way to run statements, one to a line that ends in a semicolon, in a database.
func (s sqlServer) executor(t *testing.T, database string) func(string) {
	dsn := strings.Replace(s.dsn, "ADDRESS", s.address(), 1)
	db, err := sql.Open(s.driver, dsn[:strings.LastIndex(dsn, "/")+1]+database)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	db.SetMaxOpenConns(1) // so that a SET or a USE lasts
	return func(statements string) {
		t.Helper()
		for statement := range strings.SplitSeq(statements, ";\n") {
			require.NoError(t, second(db.ExecContext(t.Context(), statement)), statement)
		}
	}
}

// reader is the block of a user who may only read.
func (s sqlServer) reader(user, path string) map[string]string {
	return map[string]string{"type": "jdbc", "jdbc-url": "jdbc:" + s.scheme + "://" + s.address() + path, "jdbc-user": user,
		"jdbc-password": "reader-password"}
}

func (s sqlServer) checkPaimonCatalog(t *testing.T) {
	database := s.newDatabase(t)
	conformance.RunPaimonJDBC(t, map[string]string{"uri": "jdbc:" + s.scheme + "://" + s.address() + "/" + database,
		"paimon.jdbc.user": "rig", "paimon.jdbc.password": "rig-password"}, s.executor(t, database))
}

func namespacesOf(t *testing.T, c catalog.Catalog) []catalog.Identifier {
	namespaces, err := c.ListNamespaces(t.Context(), nil)
	require.NoError(t, err)
	return namespaces
}

func (s sqlServer) checkPostgresTables(t *testing.T) {
	database := s.newDatabase(t)
	s.executor(t, database)(`CREATE ROLE reader LOGIN PASSWORD 'reader-password';
		CREATE ROLE pooled LOGIN PASSWORD 'reader-password' CONNECTION LIMIT 3;
		CREATE SCHEMA "My ""Shop's"" ?";
		GRANT USAGE ON SCHEMA "My ""Shop's"" ?" TO reader;
		COMMENT ON SCHEMA "My ""Shop's"" ?" IS 'the shop';
		SET search_path = "My ""Shop's"" ?";
		CREATE TABLE "Order's ""Lines"" ` + "`100%`" +
		`" ("Line No" int, dropped int, "it's" text, u int NOT NULL UNIQUE, PRIMARY KEY ("it's", "Line No") INCLUDE (u));
		ALTER TABLE "Order's ""Lines"" ` + "`100%`" + `" DROP COLUMN dropped;
		COMMENT ON TABLE "Order's ""Lines"" ` + "`100%`" + `" IS 'all "lines"';
		COMMENT ON COLUMN "Order's ""Lines"" ` + "`100%`" + `"."it's" IS 'größe';
		CREATE TABLE twin (lower int);
		CREATE TABLE "TWIN" (upper int NOT NULL UNIQUE);
		CREATE VIEW "A View" AS SELECT lower FROM twin;
		CREATE SEQUENCE counter;
		SET search_path = public;
		CREATE TYPE mood AS ENUM ('ok');
		CREATE DOMAIN price AS numeric(9,2);
		CREATE TABLE types (a boolean, b smallint, c bigserial, d real, e float8, f numeric(38,4), g numeric, h numeric(50),
		i varchar(9), j char(2), k bytea, l uuid,
			m date, n time(3), o timestamp(3), p timestamptz, q jsonb, r int[], s varchar(3)[][], t mood, u mood[], v price,
			w price[], x point NOT NULL, y interval, z bit(1), "r.element" int);
		CREATE TABLE bare ();
		CREATE TABLE parted (a int) PARTITION BY RANGE (a);
		CREATE MATERIALIZED VIEW kept AS SELECT 1 AS one;
		CREATE TABLE ` + strings.Repeat("x", 63) + ` (a int)`)
	block := testkit.With(s.reader("reader", "/"), "jdbc-database", database)
	c := testkit.Open(t, block)
	require.Equal(t, []catalog.Identifier{{oddSchema}, {"public"}}, namespacesOf(t, c))
	properties, err := c.LoadNamespaceProperties(t.Context(), catalog.Identifier{oddSchema})
	require.NoError(t, err)
	require.Equal(t, iceberg.Properties{"comment": "the shop"}, properties)
	checkShop(t, c, "Line No|integer|int!", "it's|text|string!|größe", "u|integer|int!")

	require.Equal(t, []string{"a|boolean|boolean", "b|smallint|int", "c|bigint|long!", "d|real|float", "e|double precision|double",
		"f|numeric(38,4)|decimal(38, 4)",
		"g|numeric|unknown", "h|numeric(50,0)|unknown", "i|character varying(9)|string", "j|character(2)|string", "k|bytea|binary",
		"l|uuid|uuid", "m|date|date",
		"n|time(3) without time zone|time", "o|timestamp(3) without time zone|timestamp", "p|timestamp with time zone|timestamptz",
		"q|jsonb|string",
		"r|integer[]|list<int>", "s|character varying(3)[]|list<list<string>>", "t|mood|string", "u|mood[]|list<string>",
		"v|price|decimal(9, 2)",
		"w|price[]|list<decimal(9, 2)>", "x|point|unknown", "y|interval|unknown", "z|bit(1)|boolean", "r.element|integer|int"},
		testkit.Columns(testkit.Describe(t, c, "public", "types")))
	require.Empty(t, testkit.Columns(testkit.Describe(t, c, "public", "bare")))
	require.Subset(t, testkit.Formats(t, c, catalog.Identifier{"public"}),
		map[string]catalog.Format{"parted": "relational", "kept": "view"})
	require.ErrorIs(t, second(c.DescribeTable(t.Context(), catalog.Identifier{"public", strings.Repeat("x", 64)})), catalog.ErrNoSuchTable,
		"the server cuts a name short")
	testkit.Describe(t, c, "pg_catalog", "pg_class")

	checkOnlySpecified(t, block, "public")
	s.checkPool(t, s.reader("pooled", "/"+database), "SELECT count(*) FROM pg_stat_activity WHERE usename = 'pooled'")
}

func (s sqlServer) checkMariaDBTables(t *testing.T) {
	database := s.newDatabase(t)
	exec := s.executor(t, database)
	exec(`SET sql_mode = 'ANSI_QUOTES';
		CREATE TABLE types (a boolean, b smallint unsigned, c int unsigned zerofill, d bigint NOT NULL, e bigint unsigned, f float,
		g double, h decimal(38,4), i decimal(65),
			j varchar(9), k enum('a) unsigned', '<'), l blob, m bit(1), n bit(9), o date, p time, q datetime(3), r timestamp NULL,
			s year, t json, u uuid, v point NOT NULL);
		CREATE TABLE gone (a int);
		CREATE VIEW "or` + "`" + `phan?" AS SELECT a FROM gone;
		DROP TABLE gone;
		CREATE TABLE torn (a int) ENGINE=MyISAM;
		CREATE DATABASE "My ""Shop's"" ?";
		USE "My ""Shop's"" ?";
		CREATE TABLE "Order's ""Lines"" ` + "`100%`" +
		`" ("Line No" int, "it's" char(9) COMMENT 'größe', u int NOT NULL UNIQUE, PRIMARY KEY ("it's", "Line No")) COMMENT 'all "lines"';
		CREATE TABLE twin (lower int);
		CREATE TABLE "TWIN" (upper int NOT NULL UNIQUE);
		CREATE VIEW "A View" AS SELECT lower FROM twin;
		CREATE SEQUENCE counter;
		FLUSH TABLES`)
	exec(`CREATE USER reader IDENTIFIED BY 'reader-password';
		CREATE USER pooled IDENTIFIED BY 'reader-password' WITH MAX_USER_CONNECTIONS 3;
		GRANT SELECT, SHOW VIEW ON "My ""Shop's"" ?".* TO reader, pooled;
		GRANT SELECT, SHOW VIEW ON ` + database + `.* TO reader`)
	require.NoError(t, os.WriteFile(filepath.Join(s.state, "data", database, "torn.frm"), []byte("torn"), 0o644))

	c := testkit.Open(t, s.reader("reader", ""))
	require.Equal(t, []catalog.Identifier{{oddSchema}, {database}}, namespacesOf(t, c))
	checkShop(t, c, "Line No|int(11)|int!", "it's|char(9)|string!|größe", "u|int(11)|int!")

	require.Equal(t, []string{"a|tinyint(1)|int", "b|smallint(5) unsigned|int", "c|int(10) unsigned zerofill|long", "d|bigint(20)|long!",
		"e|bigint(20) unsigned|decimal(20, 0)",
		"f|float|float", "g|double|double", "h|decimal(38,4)|decimal(38, 4)", "i|decimal(65,0)|unknown", "j|varchar(9)|string",
		"k|enum('a) unsigned','<')|string",
		"l|blob|binary", "m|bit(1)|boolean", "n|bit(9)|binary", "o|date|date", "p|time|time", "q|datetime(3)|timestamp",
		"r|timestamp|timestamptz", "s|year(4)|int",
		"t|longtext|string", "u|uuid|uuid", "v|point|unknown"}, testkit.Columns(testkit.Describe(t, c, database, "types")))
	require.Equal(t, map[string]catalog.Format{"types": "relational", "or`phan?": "view", "torn": "relational"},
		testkit.Formats(t, c, catalog.Identifier{database}))
	for name, reason := range map[string]string{"or`phan?": "references invalid table", "torn": "torn.frm"} {
		_, err := c.DescribeTable(t.Context(), catalog.Identifier{database, name})
		require.ErrorContains(t, err, reason)
		require.NotErrorIs(t, err, catalog.ErrUnavailable)
	}

	checkOnlySpecified(t, s.reader("reader", "/"+database), database)
	s.checkPool(t, s.reader("pooled", ""), "SELECT count(*) FROM information_schema.processlist WHERE user = 'pooled'")
}

func checkShop(t *testing.T, c catalog.Catalog, columns ...string) {
	require.Equal(t, map[string]catalog.Format{oddTable: "relational", "twin": "relational", "TWIN": "relational", "A View": "view"},
		testkit.Formats(t, c, catalog.Identifier{oddSchema}))
	info := testkit.Describe(t, c, oddSchema, oddTable)
	require.Equal(t, columns, testkit.Columns(info))
	require.Equal(t, []string{"it's", "Line No"}, info.PrimaryKeys)
	require.Equal(t, `all "lines"`, info.Comment)
	for name, column := range map[string]string{"twin": "lower", "TWIN": "upper", "A View": "lower"} {
		info = testkit.Describe(t, c, oddSchema, name)
		require.Equal(t, 1, info.Schema.NumFields())
		require.Equal(t, column, info.Schema.Field(0).Name)
		require.Empty(t, info.PrimaryKeys, "a unique index is not a primary key")
		require.Empty(t, info.Comment)
	}
	require.Regexp(t, `(?is)^select .*lower.*from .*twin.?$`, testkit.Describe(t, c, oddSchema, "A View").ViewText)
	for _, name := range []string{"Twin", "twin ", "tw_n", "%", "counter", "' OR ''='", `\' OR 1 -- `, "twin🙂"} {
		require.ErrorIs(t, second(c.DescribeTable(t.Context(), catalog.Identifier{oddSchema, name})), catalog.ErrNoSuchTable, name)
	}
	lower := catalog.Identifier{strings.ToLower(oddSchema)}
	require.ErrorIs(t, second(testkit.Collect(c.ListEntries(t.Context(), lower))), catalog.ErrNoSuchNamespace)
	require.ErrorIs(t, second(c.DescribeTable(t.Context(), append(lower, "twin"))), catalog.ErrNoSuchTable)
	require.ErrorIs(t, c.DropTable(t.Context(), catalog.Identifier{oddSchema, "twin"}), errors.ErrUnsupported)
}

func checkOnlySpecified(t *testing.T, block map[string]string, current string) {
	c := testkit.Open(t, testkit.With(block, "only_specified_database", "true"))
	require.Equal(t, []catalog.Identifier{{current}}, namespacesOf(t, c))
	testkit.Describe(t, c, current, "types")
	require.ErrorIs(t, second(c.DescribeTable(t.Context(), catalog.Identifier{oddSchema, "twin"})), catalog.ErrNoSuchTable)

	_, err := catalog.Open(testkit.With(block, "jdbc-password", "wrong-hunter2"))
	require.ErrorIs(t, err, catalog.ErrUnauthenticated)
	require.ErrorContains(t, err, "check jdbc-user, jdbc-password")
	require.NotContains(t, err.Error(), "hunter2")
}

// checkPool takes the block of a user to whom the server refuses a fourth connection, so that none can pass unseen.
func (s sqlServer) checkPool(t *testing.T, block map[string]string, countConnections string) {
	connections := func() (n int) {
		require.NoError(t, s.admin.QueryRowContext(t.Context(), countConnections).Scan(&n))
		return n
	}
	crowd := func(c catalog.Catalog) error {
		var callers errgroup.Group
		for range 32 {
			callers.Go(func() error {
				return errors.Join(second(c.DescribeTable(t.Context(), catalog.Identifier{oddSchema, oddTable})),
					second(testkit.Collect(c.ListEntries(t.Context(), catalog.Identifier{oddSchema}))), c.Ping(t.Context()))
			})
		}
		return callers.Wait()
	}
	proxy := testkit.NewProxy(t, s.address())
	c := testkit.Open(t,
		testkit.With(block, "jdbc-url", strings.Replace(block["jdbc-url"], s.address(), proxy.Address, 1), "jdbc.pool.max-size", "3"))
	require.NoError(t, crowd(c))
	require.Equal(t, 3, connections())

	gone := func() bool { return connections() == 0 }
	proxy.CutAll()
	require.Eventually(t, gone, 30*time.Second, 10*time.Millisecond)
	require.NoError(t, crowd(c), "dead connections are replaced")
	require.Equal(t, 3, connections())
	require.NoError(t, c.Close())
	require.Eventually(t, gone, 30*time.Second, 10*time.Millisecond)

	require.ErrorIs(t, crowd(testkit.Open(t, testkit.With(block, "jdbc.pool.max-size", "4"))), catalog.ErrUnavailable,
		"the server does notice one too many")
}
