package relational

import (
	"context"
	"regexp"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/sqldb"
)

const (
	sqLiteOwner    = `SELECT 'main' AS owner_schema, m.name AS owner_table, `
	sqLiteInSchema = ` WHERE m.type IN ('table', 'view') AND m.name NOT GLOB 'sqlite_*' AND 'main' = ?`
	sqLiteNamed    = sqLiteInSchema + ` AND m.name = ?`

	sqLiteTables = sqLiteOwner + `m.type = 'view' AS is_view FROM sqlite_master m`
	sqLiteView   = sqLiteOwner + `m.sql AS definition FROM sqlite_master m` + sqLiteNamed
	// A primary key can hold NULL, unless it is the row id, which has no index.
	sqLiteColumns = sqLiteOwner + `c.name AS name, c.type AS raw_type, c.pk AS key_position,
		c."notnull" OR c.pk > 0 AND NOT EXISTS (SELECT 1 FROM pragma_index_list(m.name) WHERE origin = 'pk') AS required
		FROM sqlite_master m CROSS JOIN pragma_table_xinfo(m.name) c` + sqLiteNamed + ` AND c.hidden <> 1 ORDER BY c.cid`
)

var sqLite = dialect{
	schemas: `SELECT 'main' AS name, 1 AS is_current, count(*) FROM sqlite_master`, // counting proves that the file is a database
	tables:  sqLiteTables + sqLiteInSchema,
	table:   sqLiteTables + sqLiteNamed,
	inspect: func(ctx context.Context, db sqldb.Session, t tableRow) (contents, error) {
		c, err := readContents(ctx, db, t, sqLiteColumns, sqLiteView)
		c.viewText = viewQuery(c.viewText)
		return c, err
	},
	icebergType: sqLiteType,
}

var sqLiteTokens = regexp.MustCompile(`(?s)"[^"]*"|'[^']*'|` + "`[^`]*`" + `|\[[^\]]*\]|--[^\n]*|/\*.*?\*/|[\w$[:^ascii:]]+`)

// viewQuery cuts the query out of a CREATE VIEW, which is all that SQLite keeps.
func viewQuery(statement string) string {
	for _, token := range sqLiteTokens.FindAllStringIndex(statement, -1) {
		if strings.EqualFold(statement[token[0]:token[1]], "AS") {
			return strings.TrimSpace(statement[token[1]:])
		}
	}
	return statement
}

var sqLiteTypes = byName(map[iceberg.Type]string{
	types.Bool: "boolean, bool", types.String: "json", types.Date: "date", types.Time: "time", types.Timestamp: "datetime, timestamp",
})

// sqLiteType follows SQLite's rules of affinity, in their order, and goes by the name where those say only "numeric".
func sqLiteType(text string) iceberg.Type {
	name, numbers := split(text)
	has := func(part string) bool { return strings.Contains(name, part) }
	switch {
	case has("int"):
		return types.Int64
	case has("char"), has("clob"), has("text"):
		return types.String
	case has("blob"):
		return types.Binary
	case has("real"), has("floa"), has("doub"): //nolint:misspell // as SQLite has it
		return types.Float64
	case name == "decimal", name == "numeric":
		return decimal(numbers)
	}
	return sqLiteTypes[name]
}
