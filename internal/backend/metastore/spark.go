package metastore

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/lakedial/lakedial/internal/format/sparktype"
)

const sparkSchema = "spark.sql.sources.schema"

// numbered returns the parameters prefix.0, prefix.1 and so on.
func (t *Table) numbered(prefix string) (values []string) {
	for {
		value, ok := t.Parameters[prefix+"."+strconv.Itoa(len(values))]
		if !ok {
			return values
		}
		values = append(values, value)
	}
}

// sparkSchema returns Spark's own schema, which it splits over several parameters if it is long.
func (t *Table) sparkSchema() string {
	return cmp.Or(t.Parameters[sparkSchema], strings.Join(t.numbered(sparkSchema+".part"), ""))
}

// hasSparkPlaceholder reports whether Spark has stored a dummy column, as it does for a table that Hive could not read.
func (t *Table) hasSparkPlaceholder() bool {
	columns := t.storage().Columns
	return (len(columns) == 0 || len(columns) == 1 && columns[0].Name == "col" && columns[0].Type == "array<string>") && t.sparkSchema() != ""
}

// sparkColumns returns those of Spark's schema that the record does not have as partition keys.
func (t *Table) sparkColumns() (columns []Column) {
	fields, err := sparktype.Parse(t.sparkSchema())
	if err != nil {
		return t.storage().Columns
	}
	for _, f := range fields {
		if !slices.ContainsFunc(t.PartitionKeys, func(key Column) bool { return strings.EqualFold(key.Name, f.Name) }) {
			columns = append(columns, Column{Name: f.Name, Type: f.SQLType(), Comment: f.Comment()})
		}
	}
	return columns
}
