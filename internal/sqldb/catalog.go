package sqldb

import (
	"context"
	"regexp"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"
)

// Catalog is how one product tells what it holds. A server may match a name loosely,
// so each row repeats the names that it belongs to.
type Catalog struct {
	// Schemas gives a SchemaRow for each schema.
	Schemas string
	// Tables gives a TableRow for each table and view of a schema. It must not look inside any, which may be damaged.
	Tables string
	// Table is Tables for a schema and a name, with what only a description needs.
	Table string
	// Inspect reads what is inside a table that was there a moment ago.
	Inspect func(ctx context.Context, db Session, t TableRow) (Contents, error)
	// IcebergType gives nil for a type that Iceberg lacks.
	IcebergType func(text string) iceberg.Type
	// CannotName, if it is set, reports a name that the product would refuse to look for.
	CannotName func(name string) bool
}

// SchemaRow is a schema, or what MySQL calls a database.
type SchemaRow struct {
	Name    string `db:"name"`
	Comment string `db:"remark"`
	System  bool   `db:"is_system"`
	Current bool   `db:"is_current"`
}

// Owner is the table that a row tells of.
type Owner struct {
	Schema string `db:"owner_schema"`
	Table  string `db:"owner_table"`
}

// TableRow is a table or a view.
type TableRow struct {
	Owner
	View    bool   `db:"is_view"`
	Comment string `db:"remark"`
	Engine  string `db:"engine"`
}

// ColumnRow is a column of one.
type ColumnRow struct {
	Owner
	Name string `db:"name"`
	Type string `db:"raw_type"`
	// BaseType, if it is set, is the built-in type that Type stands for.
	BaseType string `db:"base_type"`
	Required bool   `db:"required"`
	Comment  string `db:"remark"`
	// KeyPosition orders the primary key, and is 0 for a column outside it.
	KeyPosition int `db:"key_position"`
}

// Contents is what is inside a table or a view.
type Contents struct {
	Columns  []ColumnRow
	ViewText string
}

// owned is a row that embeds its owner.
type owned interface{ is(Owner) bool }

func (o Owner) is(other Owner) bool { return o == other }

// RowsOf runs a query that takes a schema and a table, and keeps the rows of exactly that table.
func RowsOf[Row owned](ctx context.Context, db Session, query string, o Owner) (exact []Row, _ error) {
	rows, err := Query[Row](ctx, db, query, o.Schema, o.Table)
	for _, row := range rows {
		if row.is(o) {
			exact = append(exact, row)
		}
	}
	return exact, err
}

// ReadContents runs two queries of RowsOf. The second gives the column definition, and runs only for a view.
func ReadContents(ctx context.Context, db Session, t TableRow, columns, view string) (c Contents, err error) {
	if c.Columns, err = RowsOf[ColumnRow](ctx, db, columns, t.Owner); err != nil || !t.View {
		return c, err
	}
	type viewRow struct {
		Owner
		Definition string `db:"definition"`
	}
	views, err := RowsOf[viewRow](ctx, db, view, t.Owner)
	if len(views) > 0 {
		c.ViewText = views[0].Definition
	}
	return c, err
}

var arguments = regexp.MustCompile(`(?s)\(.*\)`)

// SplitType gives a type's words in lower case, and the numbers in its brackets: "numeric", 9 and 2 for NUMERIC(9, 2).
func SplitType(text string) (name string, numbers []int) {
	for argument := range strings.SplitSeq(strings.Trim(arguments.FindString(text), "()"), ",") {
		if n, err := strconv.Atoi(strings.TrimSpace(argument)); err == nil {
			numbers = append(numbers, n)
		}
	}
	return strings.Join(strings.Fields(strings.ToLower(arguments.ReplaceAllString(text, " "))), " "), numbers
}

// Decimal gives nil if Iceberg's cannot hold every value, as when there is no precision.
func Decimal(numbers []int) iceberg.Type {
	const maxPrecision = 38
	numbers = append(numbers, 0, 0)
	if precision, scale := numbers[0], numbers[1]; precision > 0 && precision <= maxPrecision && scale >= 0 && scale <= precision {
		return iceberg.DecimalTypeOf(precision, scale)
	}
	return nil
}

// TypesByName turns lists of names, separated by commas, into a table.
func TypesByName(names map[iceberg.Type]string) map[string]iceberg.Type {
	table := map[string]iceberg.Type{}
	for t, list := range names {
		for name := range strings.SplitSeq(list, ", ") {
			table[name] = t
		}
	}
	return table
}
