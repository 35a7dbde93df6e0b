package catalog

import (
	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/wire/dorissql"
)

// Statement is a parsed CREATE CATALOG: its Name, Comment, IfNotExists and Properties. Those hold secrets as they were written,
// which it hides when it is printed or logged.
type Statement = dorissql.Create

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
	return parsed, nil
}
