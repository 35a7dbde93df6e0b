package relational

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/format/hivetype"
	"github.com/lakedial/lakedial/internal/sqldb"
)

// These use only the part of information_schema that MariaDB, Doris, StarRocks and OceanBase have too, and join
// nothing: a server opens every table unless both names are constants.
const (
	mySQLOwner = `SELECT table_schema AS owner_schema, table_name AS owner_table, `
	mySQLNamed = ` WHERE table_schema = ? AND table_name = ?`

	mySQLTable   = mySQLOwner + `table_type LIKE '%VIEW' AS is_view`
	mySQLTables  = ` FROM information_schema.tables WHERE table_type <> 'SEQUENCE' AND table_schema = ?`
	mySQLView    = mySQLOwner + `COALESCE(view_definition, '') AS definition FROM information_schema.views` + mySQLNamed
	mySQLColumns = mySQLOwner + `column_name AS name, COALESCE(column_type, '') AS raw_type, is_nullable = 'NO' AS required,
		COALESCE(column_comment, '') AS remark, CASE WHEN column_key IN ('PRI', 'UNI') THEN ordinal_position ELSE 0 END AS key_position
		FROM information_schema.columns` + mySQLNamed + ` ORDER BY ordinal_position`
	mySQLKey = mySQLOwner + `column_name AS name FROM information_schema.statistics` + mySQLNamed + ` AND index_name = 'PRIMARY' ORDER BY seq_in_index`
)

var mySQL = dialect{
	schemas: `SELECT schema_name AS name, COALESCE(HEX(schema_name) = HEX(DATABASE()), 0) AS is_current,
		schema_name IN ('information_schema', 'performance_schema', 'mysql', 'sys', '__internal_schema', '_statistics_', 'oceanbase') AS is_system
		FROM information_schema.schemata`,
	tables: mySQLTable + mySQLTables,
	table: mySQLTable + `, COALESCE(engine, '') AS engine,
		CASE WHEN table_type = 'VIEW' AND table_comment = 'VIEW' THEN '' ELSE COALESCE(table_comment, '') END AS remark` + mySQLTables + ` AND table_name = ?`,
	inspect:     inspectMySQL,
	icebergType: mySQLType,
	cannotName:  func(name string) bool { return strings.ContainsFunc(name, func(r rune) bool { return r > 0xffff }) },
}

func inspectMySQL(ctx context.Context, db sqldb.Session, t tableRow) (contents, error) {
	c, err := readContents(ctx, db, t, mySQLColumns, mySQLView)
	if err == nil && len(c.columns) == 0 {
		return c, whyNoColumns(ctx, db, t)
	}
	// These two list no indexes, and mark the columns that identify a row. MySQL marks those of other unique indexes too.
	if err != nil || strings.EqualFold(t.Engine, "Doris") || strings.EqualFold(t.Engine, "StarRocks") {
		return c, err
	}
	key, err := rowsOf[columnRow](ctx, db, mySQLKey, t.owner)
	for i, column := range c.columns {
		c.columns[i].KeyPosition = 1 + slices.IndexFunc(key, func(k columnRow) bool { return k.Name == column.Name })
	}
	return c, err
}

// whyNoColumns asks the table itself, since information_schema passes over a damaged one in silence.
func whyNoColumns(ctx context.Context, db sqldb.Session, t tableRow) error {
	quote := func(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }
	_, err := db.Columns(ctx, quote(t.Schema)+"."+quote(t.Table))
	return cmp.Or(err, sqldb.Refuse(errors.New("information_schema shows none of its columns to this user")))
}

var mySQLTypes = byName(map[iceberg.Type]string{
	types.Bool: "boolean", types.Int32: "tinyint, smallint, mediumint, int, year", types.Int64: "bigint", types.Float32: "float", types.Float64: "double",
	types.String: "char, varchar, tinytext, text, mediumtext, longtext, string, enum, set, json, jsonb, inet4, inet6, ipv4, ipv6",
	types.Binary: "binary, varbinary, tinyblob, blob, mediumblob, longblob, bit", types.UUID: "uuid",
	types.Date: "date, datev2", types.Time: "time", types.Timestamp: "datetime, datetimev2", types.TimestampTz: "timestamp",
})

func mySQLType(text string) iceberg.Type {
	words, numbers := split(text)
	name, attributes, _ := strings.Cut(words, " ")
	switch unsigned := strings.Contains(attributes, "unsigned"); {
	case strings.Contains(name, "<"): // a collection of Doris or StarRocks
		if t := hivetype.Parse(text); !t.Equals(iceberg.UnknownType{}) {
			return t
		}
	case strings.HasPrefix(name, "decimal"): // they also have decimalv3 and decimal128
		return decimal(numbers)
	case name == "int" && unsigned:
		return types.Int64
	case name == "bigint" && unsigned:
		return iceberg.DecimalTypeOf(20, 0)
	case text == "bit(1)":
		return types.Bool
	}
	return mySQLTypes[name]
}
