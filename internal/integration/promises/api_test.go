package promises_test

import (
	"bytes"
	"compress/gzip"
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/gcexportdata"
	"golang.org/x/tools/go/packages"
)

var record = flag.Bool("record", false, "add what is new to the baseline")

const (
	module     = "github.com/lakedial/lakedial"
	unrecorded = "these are new, and promised once they are released; run: go -C internal/integration test ./promises -record"
)

var private = regexp.MustCompile(`/(internal|examples|docs)(/|$)`)

// A package's baseline is its export data, gzipped: what `apidiff -w` writes, less the first line.
func baselineFile(path string) string {
	return filepath.Join("testdata", "api", strings.ReplaceAll(strings.TrimPrefix(path, "github.com/lakedial/"), "/", "-")+".gz")
}

func TestAPIIsAsRecorded(t *testing.T) {
	loaded, err := packages.Load(&packages.Config{Context: t.Context(), Dir: "../../..", Mode: packages.NeedName | packages.NeedTypes}, "./...")
	require.NoError(t, err)
	var files []string
	for _, pkg := range loaded {
		if private.MatchString(pkg.PkgPath) {
			continue
		}
		file := baselineFile(pkg.PkgPath)
		files = append(files, file)
		t.Run(pkg.PkgPath, func(t *testing.T) {
			require.Empty(t, pkg.Errors)
			added := []string{"the package"}
			if compressed, err := os.ReadFile(file); !os.IsNotExist(err) {
				require.NoError(t, err)
				var broken []string
				added, broken = changes(decode(t, compressed, pkg.PkgPath), pkg.Types)
				require.Empty(t, broken, "these would break programs that use the released API")
			}
			if !*record {
				require.Empty(t, added, unrecorded)
			} else if len(added) > 0 {
				require.NoError(t, os.WriteFile(file, encode(t, pkg.Types), 0o600))
			}
		})
	}
	recorded, err := filepath.Glob(baselineFile("*"))
	require.NoError(t, err)
	require.Contains(t, files, baselineFile(module+"/catalog"))
	require.Subset(t, files, recorded, "a released package is gone")
}

func TestBreakIsToldFromAddition(t *testing.T) {
	compile := func(declarations string) *types.Package {
		fset := token.NewFileSet()
		file, err := parser.ParseFile(fset, "p.go", "package p\n"+declarations, 0)
		require.NoError(t, err)
		pkg, err := new(types.Config).Check("p", fset, []*ast.File{file}, nil)
		require.NoError(t, err)
		return pkg
	}
	released := encode(t, compile("type Batch struct{ Sequence int64 }\nfunc Open() {}"))
	added, broken := changes(decode(t, released, "p"), compile("type Batch struct{ Sequence int; Writer string }"))
	require.Equal(t, []string{"Batch.Writer: added"}, added)
	require.Equal(t, []string{"Batch.Sequence: changed from int64 to int", "Open: removed"}, broken)
}

func changes(released, current *types.Package) (added, broken []string) {
	for _, change := range apidiff.Changes(released, current).Changes {
		if change.Compatible {
			added = append(added, change.Message)
		} else {
			broken = append(broken, change.Message)
		}
	}
	return added, broken
}

// encode leaves out positions, which would name the folders of this machine.
func encode(t *testing.T, pkg *types.Package) []byte {
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	require.NoError(t, gcexportdata.Write(w, token.NewFileSet(), pkg))
	require.NoError(t, w.Close())
	return compressed.Bytes()
}

func decode(t *testing.T, compressed []byte, path string) *types.Package {
	r, err := gzip.NewReader(bytes.NewReader(compressed))
	require.NoError(t, err)
	pkg, err := gcexportdata.Read(r, token.NewFileSet(), map[string]*types.Package{}, path)
	require.NoError(t, err)
	return pkg
}
