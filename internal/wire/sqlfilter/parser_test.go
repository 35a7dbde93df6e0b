package sqlfilter_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/internal/wire/sqlfilter"
)

func TestErrorsPointAtThePlace(t *testing.T) {
	for text, want := range map[string]string{
		"":                       "line 1, column 1: the filter is empty",
		"a = ":                   "line 1, column 5: expected a column or a value, and found the end",
		"größe = 1 && b = 2":     `line 1, column 11: expected AND, OR or the end of the filter, and found "&&"; write AND`,
		"a = 1 and\r\n  b = 'x":  "line 2, column 7: this ' is not closed",
		"a = ‘x’":                "line 1, column 5: ‘ is a typographic quote",
		"a = null":               "column 5: no comparison with NULL is ever true",
		"a not in (1, null)":     "column 14: NULL in a list",
		"day = 2024-01-31":       "column 11: expected AND, OR or the end of the filter, and found \"-\"; arithmetic",
		"a = DATE '2023-02-29'":  "column 10: cannot read \"2023-02-29\": there is no such date",
		"(a = 1":                 "column 7: expected AND, OR or )",
		"'region' = 'eu'":        "column 1: this compares text with text",
		"a between 1 or 2":       "column 13: expected the AND of BETWEEN",
		"a = 1 /* b":             "column 7: this comment has no closing",
		"a = \xff":               "column 5: the text is not UTF-8",
		strings.Repeat("(", 999): "nested more than 100 deep",
	} {
		_, err := sqlfilter.Parse(text)
		require.ErrorIs(t, err, iceberg.ErrInvalidArgument, text)
		require.ErrorContains(t, err, want)
	}
}

func TestSQLThatNoFilterCanExpressIsUnsupported(t *testing.T) {
	for _, text := range []string{"lower(a) = 'x'", "a = b", "a like '%x'", "a like 'x_'", "a ilike 'x'"} {
		_, err := sqlfilter.Parse(text)
		require.ErrorIs(t, err, errors.ErrUnsupported, text)
	}
}
