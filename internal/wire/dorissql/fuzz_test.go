package dorissql_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/internal/wire/dorissql"
)

// quote doubles the quote, and escapes what would otherwise be taken for an escape, a line's end or a Windows path.
func quote(text string) string {
	return "'" + strings.NewReplacer("'", "''", `\`, `\\`, ":", `\:`, "\r", `\r`).Replace(text) + "'"
}

func spell(s dorissql.Statement) string {
	var pairs string
	for key, value := range s.Properties {
		pairs += quote(key) + "=" + quote(value) + ","
	}
	name, properties, when := quote(s.Name), "", map[bool]string{s.IfNotExists: "IF NOT EXISTS", s.IfExists: "IF EXISTS"}
	if s.Properties != nil {
		properties = "PROPERTIES (" + pairs + ")"
	}
	switch s.Verb {
	case dorissql.CreateCatalog:
		return fmt.Sprintln("CREATE CATALOG", when[true], name, "COMMENT", quote(s.Comment), properties)
	case dorissql.DropCatalog:
		return fmt.Sprintln("DROP CATALOG", when[true], name)
	case dorissql.RefreshCatalog:
		return fmt.Sprintln("REFRESH CATALOG", name, properties)
	case dorissql.RenameCatalog:
		return fmt.Sprintln("ALTER CATALOG", name, "RENAME", quote(s.NewName))
	case dorissql.SetProperties:
		return fmt.Sprintln("ALTER CATALOG", name, "SET", properties)
	}
	return fmt.Sprintln("ALTER CATALOG", name, "MODIFY COMMENT", quote(s.Comment))
}

func FuzzStatements(f *testing.F) {
	const create = "create catalog if not exists `la``ke` COMMENT \"the \\\"lake\\\"\" properties ( -- why\n" +
		"  type = iceberg, /* and */ 'password' = 'pä--ss/*#;)\\n\\%', 'n' = -1,\n);"
	for i := range len(create) {
		f.Add(create[:i] + `\`)
	}
	f.Add(create)
	f.Add("\xff\xfeD\x00R\x00O\x00P\x00 \x00C\x00A\x00T\x00A\x00L\x00O\x00G\x00 \x00a\x00")
	f.Add("DROP CATALOG IF EXISTS a;;\n# next\nREFRESH CATALOG a PROPERTIES ('invalid_cache' = 'true'); REFRESH CATALOG a.b-c")
	f.Add("ALTER CATALOG a RENAME TO b; ALTER CATALOG b SET PROPERTIES ('k' = 'C:\\\\d');\u00a0ALTER CATALOG b MODIFY COMMENT 'it''s'")
	f.Fuzz(func(t *testing.T, text string) {
		all, err := dorissql.ParseScript(text)
		if utf8.ValidString(text) && !strings.ContainsAny(text, "\r\ufeff") {
			saved, savedErr := dorissql.ParseScript("\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"))
			require.Equal(t, all, saved, "with a BOM and CRLF")
			require.Equal(t, err, savedErr, "with a BOM and CRLF")
		}
		if one, oneErr := dorissql.Parse(text); oneErr == nil {
			require.Len(t, all, 1, err)
			require.Equal(t, one, all[0].Create)
		}
		if err != nil {
			require.Regexp(t, `^line \d+, column \d+: `, err.Error())
		}
		for _, s := range all {
			back, err := dorissql.ParseScript(spell(s))
			require.NoError(t, err, spell(s))
			s.Line = 1
			require.Equal(t, []dorissql.Statement{s}, back)
		}
	})
}

func FuzzQualifiedName(f *testing.F) {
	for _, name := range []string{"lake.sales.orders", " `a.b` . \"c\"\"d\".é", "a..b", "`a``", ""} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		levels, err := dorissql.SplitName(name)
		if err != nil {
			require.ErrorContains(t, err, "at character")
			return
		}
		var quoted []string
		for _, level := range levels {
			require.NotEmpty(t, level)
			quoted = append(quoted, "`"+strings.ReplaceAll(level, "`", "``")+"`")
		}
		back, err := dorissql.SplitName(strings.Join(quoted, "."))
		require.NoError(t, err)
		require.Equal(t, levels, back)
	})
}
