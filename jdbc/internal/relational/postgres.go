package relational

import (
	"context"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/sqldb"
)

// Hologres is a PostgreSQL 11, so these use nothing newer.
const (
	postgresOwner     = `SELECT n.nspname AS owner_schema, c.relname AS owner_table, `
	postgresRelations = ` FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace`
	postgresInSchema  = ` WHERE c.relkind IN ('r', 'p', 'f', 'v', 'm') AND n.nspname = ?`
	postgresNamed     = postgresInSchema + ` AND c.relname = ?`

	postgresTable = postgresOwner + `c.relkind IN ('v', 'm') AS is_view`
	postgresView  = postgresOwner + `COALESCE(btrim(pg_catalog.pg_get_viewdef(c.oid, true), ' ;'), '') AS definition` + postgresRelations + postgresNamed

	// b is a domain's base type or else the column's own, and e is the element if that is an array.
	postgresColumns = postgresOwner + `a.attname AS name, pg_catalog.format_type(a.atttypid, a.atttypmod) AS raw_type,
		CASE WHEN b.typtype = 'e' THEN 'text' WHEN e.typtype = 'e' THEN 'text[]'
			WHEN e.typtype = 'd' THEN pg_catalog.format_type(e.typbasetype, e.typtypmod) || '[]'
			ELSE pg_catalog.format_type(b.oid, CASE t.typtype WHEN 'd' THEN t.typtypmod ELSE a.atttypmod END)
		END || repeat('[]', GREATEST(a.attndims, t.typndims) - 1) AS base_type,
		a.attnotnull AS required, COALESCE(pg_catalog.col_description(c.oid, a.attnum), '') AS remark,
		COALESCE(array_position(k.conkey, a.attnum), 0) AS key_position` + postgresRelations + `
		JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
		JOIN pg_catalog.pg_type t ON t.oid = a.atttypid
		JOIN pg_catalog.pg_type b ON b.oid = CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.oid END
		LEFT JOIN pg_catalog.pg_type e ON e.oid = b.typelem AND b.typcategory = 'A'
		LEFT JOIN pg_catalog.pg_constraint k ON k.conrelid = c.oid AND k.contype = 'p'` + postgresNamed + ` ORDER BY a.attnum`
)

var postgres = dialect{
	schemas: `SELECT nspname AS name, COALESCE(pg_catalog.obj_description(oid, 'pg_namespace'), '') AS remark,
		nspname ~ '^(pg_.*|information_schema|hologres(_.*)*|hg_internal|hg_recyclebin)$' AS is_system,
		COALESCE(nspname = current_schema(), false) AS is_current FROM pg_catalog.pg_namespace`,
	tables: postgresTable + postgresRelations + postgresInSchema,
	table:  postgresTable + `, COALESCE(pg_catalog.obj_description(c.oid, 'pg_class'), '') AS remark` + postgresRelations + postgresNamed,
	inspect: func(ctx context.Context, db sqldb.Session, t tableRow) (contents, error) {
		return readContents(ctx, db, t, postgresColumns, postgresView)
	},
	icebergType: postgresType,
}

var postgresTypes = byName(map[iceberg.Type]string{
	types.Bool: "boolean", types.Int32: "smallint, integer", types.Int64: "bigint, oid", types.Float32: "real", types.Float64: "double precision",
	types.String: `text, character varying, character, bpchar, "char", name, citext, json, jsonb, xml, inet, cidr, macaddr, macaddr8`,
	types.Binary: "bytea", types.UUID: "uuid", types.Date: "date", types.Time: "time without time zone",
	types.Timestamp: "timestamp without time zone", types.TimestampTz: "timestamp with time zone",
})

func postgresType(text string) iceberg.Type {
	if inner, ok := strings.CutSuffix(text, "[]"); ok {
		if element := postgresType(inner); element != nil {
			return &iceberg.ListType{Element: element}
		}
		return nil
	}
	name, numbers := split(text)
	switch {
	case name == "numeric":
		return decimal(numbers)
	case text == "bit(1)":
		return types.Bool
	}
	return postgresTypes[name]
}
