package catalog_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

const supportIntro = `# What each backend supports

This table is generated from ` + "`Catalog.Supports`: `go test ./catalog -run Reference -update`" + `. A call that needs a missing
feature fails with ` + "`errors.ErrUnsupported`" + `, and changes nothing.

`

const supportNotes = `
- [rest](rest.md) supports what its server offers. The column is for [our own server](server.md) in front of jdbc.
- [jdbc](jdbc.md) has no views in the V0 layout.
- A [Glue](glue.md) catalog that S3 Tables backs has the column "glue on S3 Tables".
- With ` + "`read_only=true`" + `, every feature from "writing" on is off.
`

// declaredFeatures reads the constants, so that a new one cannot be left out of the page.
func declaredFeatures(t *testing.T) (features []catalog.Feature) {
	file, err := parser.ParseFile(token.NewFileSet(), "../internal/core/instance.go", nil, 0)
	require.NoError(t, err)
	for node := range ast.Preorder(file) {
		if spec, ok := node.(*ast.ValueSpec); ok && strings.HasPrefix(spec.Names[0].Name, "Feature") {
			name, err := strconv.Unquote(spec.Values[0].(*ast.BasicLit).Value)
			require.NoError(t, err)
			features = append(features, catalog.Feature(name))
		}
	}
	return features
}

func TestReferenceOfSupportIsCurrent(t *testing.T) {
	const nowhere = "http://127.0.0.1:1" // never called
	offline := func(backend string, pairs ...string) catalog.Catalog {
		return testkit.Open(t,
			testkit.With(map[string]string{"type": "iceberg", "iceberg.catalog.type": backend, "test_connection": "false",
				"s3.endpoint": nowhere, "s3.region": "us-east-1", "s3.access_key": "key", "s3.secret_key": "secret"}, pairs...))
	}
	jdbc := testkit.Open(t, testkit.SQLite(t))
	columns := []struct {
		name string
		catalog.Catalog
	}{
		{"rest", testkit.Open(t, testkit.Listen(t, testkit.Server(t, jdbc)))},
		{"hms", offline("hms", "hive.metastore.uris", nowhere)},
		{"glue", offline("glue", "glue.endpoint", nowhere)},
		{"glue on S3 Tables", offline("glue", "glue.endpoint", nowhere, "glue.table-bucket", "true")},
		{"s3tables", offline("s3tables", "s3tables.endpoint", nowhere, "warehouse", "arn:aws:s3tables:us-east-1:111122223333:bucket/lake")},
		{"dlf", offline("dlf", "dlf.endpoint", nowhere, "dlf.region", "cn-beijing", "dlf.uid", "1", "dlf.access_key", "key",
			"dlf.secret_key", "secret")},
		{"jdbc", jdbc},
		{"hadoop", testkit.Open(t, testkit.Hadoop(t))},
	}
	var table strings.Builder
	table.WriteString("| |")
	for _, column := range columns {
		fmt.Fprintf(&table, " %s |", column.name)
	}
	table.WriteString("\n|---|" + strings.Repeat(":-:|", len(columns)) + "\n")
	for _, feature := range declaredFeatures(t) {
		fmt.Fprintf(&table, "| %s |", feature)
		for _, column := range columns {
			table.WriteString(map[bool]string{true: " yes |", false: " - |"}[column.Supports(feature)])
		}
		table.WriteString("\n")
	}
	requirePage(t, "../docs/backends.md", supportIntro+table.String()+supportNotes)
}
