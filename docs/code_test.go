package docs_test

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	_ "github.com/lakedial/lakedial/catalog/all"
	_ "github.com/lakedial/lakedial/catalog/federation" // so that a change to any of these runs the test again
	_ "github.com/lakedial/lakedial/catalog/ingest"
	_ "github.com/lakedial/lakedial/catalog/mirror"
	_ "github.com/lakedial/lakedial/rest/server"
)

var importClause = regexp.MustCompile(`(?ms)^import (\(.*?\)|[^\n]*)`)

// A block is the body of a function, after any imports. It may use what testdata/given.go imports and declares.
func TestGoBlocksCompile(t *testing.T) {
	given, err := os.ReadFile("testdata/given.go")
	require.NoError(t, err)
	fset := token.NewFileSet()
	exports := importer.ForCompiler(fset, "gc", exportData(t))

	compile := func(b block) (faults []string) {
		imports := importClause.FindString(b.text)
		source := strings.Replace(string(given), "import (", imports+"\nimport (", 1) +
			fmt.Sprintf("func _() error {\n//line %s:%d\n%s\nreturn nil\n}", b.page, b.line+strings.Count(imports, "\n"),
				strings.TrimPrefix(b.text, imports))
		file, err := parser.ParseFile(fset, "given.go", source, 0)
		if err != nil {
			return []string{err.Error()}
		}
		// A block shows what a call returns without using it, and may repeat an import.
		harmless := regexp.MustCompile(`and not used|redeclared in this block|other declaration of`)
		config := types.Config{Importer: exports, Error: func(err error) {
			if !harmless.MatchString(err.Error()) {
				faults = append(faults, err.Error())
			}
		}}
		_, _ = config.Check("given", fset, []*ast.File{file}, nil)
		return faults
	}
	for _, b := range blocks(t, "go") {
		require.Empty(t, compile(b), "%s:%d", b.page, b.line)
	}
	require.Len(t, compile(block{"page.md", 1, "t, err := c.LoadTable(id)"}), 1)
	require.Len(t, compile(block{"page.md", 1, `import _ "github.com/lakedial/lakedial/hive"`}), 1)
}

// exportData finds the compiled form of every package that this test or testdata/given.go reaches.
func exportData(t *testing.T) importer.Lookup {
	listed, err := exec.CommandContext(t.Context(), "go", "list", "-e", "-export", "-deps", "-f", "{{.ImportPath}}\t{{.Export}}",
		"./testdata", "../catalog/all", "../catalog/drivertest").Output()
	require.NoError(t, err)
	files := map[string]string{}
	for line := range strings.Lines(string(listed)) {
		path, file, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		files[path] = file
	}
	return func(path string) (io.ReadCloser, error) { return os.Open(files[path]) }
}

func TestStatementsValidate(t *testing.T) {
	for _, b := range blocks(t, "sql") {
		for _, text := range regexp.MustCompile(`(?s)CREATE CATALOG.*?\);`).FindAllString(b.text, -1) {
			statement, err := catalog.ParseStatement(text)
			require.NoError(t, err, "%s:%d", b.page, b.line)
			summary, err := catalog.Validate(statement.Properties)
			require.NoError(t, err, "%s:%d", b.page, b.line)
			require.Empty(t, summary.Unused, "%s:%d", b.page, b.line)
		}
	}
}
