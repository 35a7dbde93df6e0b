package lakedial_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A context value is a hidden channel. These few select no operation and allow nothing.
func TestContextsCarryOnlyWhatChangesNoCall(t *testing.T) {
	allowed := map[string]string{
		"recorderKey{}":     "where retries and status checks are counted",
		"usedKeys{}":        "how AWS's client, which has no other way, tells which keys signed a request",
		"oauth2.HTTPClient": "how that library takes its HTTP client",
	}
	found := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS("."), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") || forTests.MatchString(name) {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			if call, ok := node.(*ast.CallExpr); ok && types.ExprString(call.Fun) == "context.WithValue" {
				key := types.ExprString(call.Args[1])
				found[key] = allowed[key]
			}
		}
		return nil
	}))
	require.Equal(t, allowed, found)
}
