package relational

import (
	"context"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/sqldb"
)

var dialects = map[sqldb.Product]dialect{sqldb.PostgreSQL: postgres, sqldb.MySQL: mySQL, sqldb.SQLite: sqLite}

// dialect is how one product tells what it holds. A server may match a name loosely,
// so each row repeats the names that it belongs to.
type dialect struct {
	// schemas gives a schemaRow for each schema.
	schemas string
	// tables gives a tableRow for each table and view of a schema. It must not look inside any, which may be damaged.
	tables string
	// table is tables for a schema and a name, with what only a description needs.
	table string
	// inspect reads what is inside a table that was there a moment ago.
	inspect func(ctx context.Context, db sqldb.Session, t tableRow) (contents, error)
	// icebergType gives nil for a type that Iceberg lacks.
	icebergType func(text string) iceberg.Type
	// cannotName, if it is set, reports a name that the product would refuse to look for.
	cannotName func(name string) bool
}

type schemaRow struct {
	Name    string `db:"name"`
	Comment string `db:"remark"`
	System  bool   `db:"is_system"`
	Current bool   `db:"is_current"`
}

// owner is the table that a row tells of.
type owner struct {
	Schema string `db:"owner_schema"`
	Table  string `db:"owner_table"`
}

type tableRow struct {
	owner
	View    bool   `db:"is_view"`
	Comment string `db:"remark"`
	Engine  string `db:"engine"`
}

type columnRow struct {
	owner
	Name string `db:"name"`
	Type string `db:"raw_type"`
	// BaseType, if it is set, is the built-in type that Type stands for.
	BaseType string `db:"base_type"`
	Required bool   `db:"required"`
	Comment  string `db:"remark"`
	// KeyPosition orders the primary key, and is 0 for a column outside it.
	KeyPosition int `db:"key_position"`
}

type contents struct {
	columns  []columnRow
	viewText string
}

// owned is a row that embeds its owner.
type owned interface{ is(owner) bool }

func (o owner) is(other owner) bool { return o == other }

// rowsOf runs a query that takes a schema and a table, and keeps the rows of exactly that table.
func rowsOf[Row owned](ctx context.Context, db sqldb.Session, query string, o owner) (exact []Row, _ error) {
	rows, err := sqldb.Query[Row](ctx, db, query, o.Schema, o.Table)
	for _, row := range rows {
		if row.is(o) {
			exact = append(exact, row)
		}
	}
	return exact, err
}

// readContents runs two queries of rowsOf. The second gives the column definition, and runs only for a view.
func readContents(ctx context.Context, db sqldb.Session, t tableRow, columns, view string) (c contents, err error) {
	if c.columns, err = rowsOf[columnRow](ctx, db, columns, t.owner); err != nil || !t.View {
		return c, err
	}
	type viewRow struct {
		owner
		Definition string `db:"definition"`
	}
	views, err := rowsOf[viewRow](ctx, db, view, t.owner)
	if len(views) > 0 {
		c.viewText = views[0].Definition
	}
	return c, err
}
