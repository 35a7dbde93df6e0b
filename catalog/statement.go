package catalog

import (
	"fmt"
	"log/slog"

	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/wire/dorissql"
)

// Statement is a parsed CREATE CATALOG. Its Properties hold secrets as they were written, which it hides when it is printed or logged.
type Statement struct {
	Name, Comment string
	IfNotExists   bool
	Properties    map[string]string
}

// shownStatement has none of Statement's methods.
type shownStatement Statement

func (s Statement) shown() shownStatement {
	s.Properties = config.Hide(s.Properties)
	return shownStatement(s)
}

// Format prints the statement with its secrets hidden.
func (s Statement) Format(f fmt.State, verb rune) {
	fmt.Fprintf(f, fmt.FormatString(f, verb), s.shown())
}

// LogValue is the statement with its secrets hidden.
func (s Statement) LogValue() slog.Value { return slog.AnyValue(s.shown()) }

// ParseStatement reads Apache Doris's
//
//	CREATE CATALOG [IF NOT EXISTS] name [COMMENT 'text'] PROPERTIES ('key' = 'value', ...)
//
// It takes a file's contents as they are: with a byte-order mark, any line ends, any letter case, comments,
// either kind of quote and a trailing comma. An error matches [ErrInvalidConfig], and gives the line and
// column but no value.
func ParseStatement(sql string) (Statement, error) {
	parsed, err := dorissql.Parse(sql)
	if err != nil {
		return Statement{}, config.Invalid("parse CREATE CATALOG: %w", err)
	}
	return Statement(parsed), nil
}
