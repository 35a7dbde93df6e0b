// Package hivetype reads types as Hive's SQL spells them, such as map<string,decimal(9,2)>.
package hivetype

import (
	"regexp"
	"strings"

	"github.com/apache/iceberg-go"
)

// ZonedTimestamp is Hive's name for an instant.
const ZonedTimestamp = "timestamp with local time zone"

// NotInName matches a character that a struct's field cannot have in its name without quotes.
var NotInName = regexp.MustCompile(`[^\pL\pN_]`)

// Column has its type as text.
type Column struct{ Name, Type, Comment string }

// Schema numbers the columns from 1, since Hive has no field ids. Every column is optional.
func Schema(columns []Column) (_ *iceberg.Schema, rawTypes []string) {
	p, fields := parser{lastID: len(columns)}, make([]iceberg.NestedField, len(columns))
	for i, c := range columns {
		fields[i], rawTypes = iceberg.NestedField{ID: i + 1, Name: c.Name, Type: p.parse(c.Type), Doc: c.Comment}, append(rawTypes, c.Type)
	}
	return iceberg.NewSchema(0, fields...), rawTypes
}

// Parse gives the unknown type for one that Iceberg lacks, or that is malformed.
func Parse(text string) iceberg.Type { return new(parser).parse(text) }

// Quote spells the name of a struct's field so that Parse reads it back.
func Quote(name string) string {
	if NotInName.MatchString(name) {
		return "`" + strings.ReplaceAll(name, "`", "``") + "`"
	}
	return name
}
