package catalog_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/lakedial/lakedial/catalog"
)

const cleanStatement = `CREATE CATALOG IF NOT EXISTS lake COMMENT 'the lake' PROPERTIES (
  'type' = 'iceberg',
  'password' = 'pä--ss/*#;)',
  'rule' = 'one
two'
);
`

func TestStatementParsesAsItIsReallySaved(t *testing.T) {
	want := catalog.Statement{Name: "lake", Comment: "the lake", IfNotExists: true,
		Properties: map[string]string{"type": "iceberg", "password": "pä--ss/*#;)", "rule": "one\ntwo"}}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(cleanStatement)
	require.NoError(t, err)
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(cleanStatement) }
	for name, text := range map[string]string{
		"clean":           cleanStatement,
		"byte-order mark": "\ufeff" + cleanStatement,
		"UTF-16":          utf16,
		"CRLF":            replace("\n", "\r\n"),
		"CR":              replace("\n", "\r"),
		"lower case":      strings.ToLower(cleanStatement),
		"comments":        "-- it's ours\n/* a\n'b' */ # c\n" + replace(",\n", ", -- why\n", "(\n", "( /* 'x' = 'y', */\n") + "-- end",
		"trailing comma":  replace("two'", "two',"),
		"double quotes":   replace("'", `"`),
		"backticks":       replace("EXISTS lake", "EXISTS `lake`"),
		"no semicolon":    replace("\n);", ")"),
		"no-break spaces": replace("  ", "\u00a0\t"),
		"bare words":      replace("'type' = 'iceberg'", "type=iceberg"),
		"repeated pair":   replace("(\n", "('type'='iceberg',"),
	} {
		got, err := catalog.ParseStatement(text)
		require.NoError(t, err, name)
		require.Equal(t, want, got, name)
	}
}

func TestStatementEscapes(t *testing.T) {
	for literal, want := range map[string]string{
		`'it''s'`: "it's", `'it\'s'`: "it's", `"say ""hi"""`: `say "hi"`, `'C:\\data\\new'`: `C:\data\new`,
		`'RULE:[2:\$1@\$0]'`: "RULE:[2:$1@$0]", `'a\nb'`: "a\nb", `'100\%'`: `100\%`, `''`: "", `'\“'`: "“",
	} {
		got, err := catalog.ParseStatement("CREATE CATALOG c PROPERTIES ('k' = " + literal + ")")
		require.NoError(t, err, literal)
		require.Equal(t, want, got.Properties["k"], literal)
	}
}

func TestBadStatementIsLocatedWithoutItsText(t *testing.T) {
	const head = "CREATE CATALOG c PROPERTIES (\n"
	for text, want := range map[string]string{
		"":                                   "line 1, column 1: the text is empty",
		"-- CREATE CATALOG hunter2\n":        "or all comments: expected CREATE",
		"CREATE TABLE hunter2":               "line 1, column 8: expected CATALOG",
		"CREATE CATALOG PROPERTIES ()":       "expected the catalog's name",
		"CREATE CATALOG c WITH RESOURCE r":   "copy its properties here",
		head + "'a'='hunter2' 'b'='c')":      "line 2, column 15: expected a comma",
		head + "'a'='x,\n'b'='hunter2')":     "check the quotes",
		head + "'a'='hunter2)":               "line 2, column 5: this quote is not closed",
		head + "'a'='hunter2'":               "the text ends too soon: expected a comma or )",
		head + "'a'=‘hunter2’)":              "typographic quote",
		head + "'a'='hunter2'，'b'='c')":      "full-width",
		head + "'a'='hunter2', 'a'='other')": `"a" is given twice`,
		head + `'a'='C:\temp\new')`:          "backslash",
		head + `'a'='jdbc:sqlite:C:\temp')`:  "backslash",
		head + `'a'='hunter2\d')`:            "backslash",
		head + "'a'='hunter2\xe4')":          "save the file as UTF-8",
		head + "/* 'a'='hunter2')":           "comment is not closed",
		head + "); DROP CATALOG hunter2":     "only one statement",
	} {
		_, err := catalog.ParseStatement(text)
		require.ErrorIs(t, err, catalog.ErrInvalidConfig, text)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "hunter2")
	}
}
