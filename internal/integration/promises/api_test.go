package promises_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/tools/go/packages"
)

func TestAPIIsAsRecorded(t *testing.T) {
	const file = "testdata/api.txt"
	config := &packages.Config{Context: t.Context(), Dir: *root, Mode: packages.NeedName}
	all, err := packages.Load(config, "./...")
	require.NoError(t, err)
	var paths, names []string
	for _, pkg := range all {
		if pkg.Name != "main" && !private.MatchString(pkg.PkgPath) {
			require.NotContains(t, names, pkg.Name, "the baseline and the changelog know a package by its name")
			paths, names = append(paths, pkg.PkgPath), append(names, pkg.Name)
		}
	}
	config.Mode |= packages.NeedTypes
	loaded, err := packages.Load(config, paths...)
	require.NoError(t, err)
	slices.SortFunc(loaded, func(a, b *packages.Package) int { return strings.Compare(a.PkgPath, b.PkgPath) })
	var public []*types.Package
	for _, pkg := range loaded {
		require.Empty(t, pkg.Errors)
		public = append(public, pkg.Types)
	}
	released, err := readLines(file)
	require.NoError(t, err)
	requireRecorded(t, file, describe(public, released))
}

// sample is a module of three packages. Each may import those before it.
type sample struct{ core, lake, p string }

type importer map[string]*types.Package

func (i importer) Import(path string) (*types.Package, error) { return i[path], nil }

func (s sample) describe(t *testing.T, released []string) []string {
	compiled, imports := importer{}, ""
	var public []*types.Package
	for _, source := range [][2]string{{"/internal/core", s.core}, {"/lake", s.lake}, {"/p", s.p}} {
		if source[1] == "" {
			continue
		}
		fset, importPath := token.NewFileSet(), module+source[0]
		file, err := parser.ParseFile(fset, "sample.go", "package "+path.Base(importPath)+"\n"+imports+source[1], 0)
		require.NoError(t, err)
		config := types.Config{Importer: compiled, Error: func(err error) { require.ErrorContains(t, err, "and not used") }}
		compiled[importPath], _ = config.Check(importPath, fset, []*ast.File{file}, nil)
		imports += `import "` + importPath + "\"\n"
		if !private.MatchString(importPath) {
			public = append(public, compiled[importPath])
		}
	}
	return describe(public, released)
}

func TestPlantedBreaksAreFound(t *testing.T) {
	for _, c := range []struct{ broken, before, after string }{
		{"p.F", "func F() {}", "func G() {}"},
		{"p.F", "func F(int) {}", "func F(int, ...string) {}"},
		{"p.F", "func F(...int) {}", "func F([]int) {}"},
		{"p.F", "func F() chan int", "func F() <-chan int"},
		{"p.F", "func F[T any](T) {}", "func F[T comparable](T) {}"},
		{"p.F", "type T int; func F(T) {}", "type T int; type t int; func F(t) {}"},
		{"p.C", "const C = 1", "const C = 2"},
		{"p.C", "const C = 1", "const C int = 1"},
		{"p.V", "var V error", "var V string"},
		{"p.T", "type T int", "type T string"},
		{"p.T", "type T []string", "type T = []string"},
		{"p.T", "type T struct{ A int }", "type T struct{ A int; b []int }"},
		{"p.T.A", "type T struct{ A int64 }", "type T struct{ A int }"},
		{"p.T.A", "type T struct{ A int }", "type T struct{ t }; type t struct{ A int }"},
		{"p.T.A", "type T struct{ *t }; type t struct{ A int }", "type T struct{ *t }; type t struct{}"},
		{"p.T.M", "type T int; func (T) M() {}", "type T int; func (*T) M() {}"},
		{"p.T.M", "type T int; func (*T) M() {}", "type T int"},
		{"p.I", "type I interface{ A() }", "type I interface{ A(); B() }"},
		{"p.I", "type I interface{ A() }", "type I interface{ A(); sealed() }"},
		{"p.I.A", "type I interface{ A(); sealed() }", "type I interface{ sealed() }"},
		{"p.B", "type A int; type B = A", "type A int; type B int"},
		{"p.B", "type A int; type B int", "type A int; type B = A"},
	} {
		released := sample{p: c.before}.describe(t, nil)
		broken := breaks(released, sample{p: c.after}.describe(t, released))
		require.Len(t, broken, 1, c.after)
		require.Equal(t, c.broken, nameOf(broken[0]), c.after)
	}
}

func TestBreakBehindAnAliasIsFound(t *testing.T) {
	released := sample{p: "type T struct{ A, B int }"}.describe(t, nil)
	moved := sample{core: "type Info struct{ A int }", p: "type T = core.Info"}
	require.Equal(t, []string{"p.T.B: field int"}, breaks(released, moved.describe(t, released)))
}

func TestHarmlessChangesAreNoBreak(t *testing.T) {
	const info = "type Info struct{ Kind Kind }; type Kind string; func (Info) Clone() *Info; const Hive Kind = `hive`;"
	const aliases = "type Info = X.Info; type Kind = X.Kind; const Hive = X.Hive; func F() []Info"
	for before, after := range map[string]sample{
		info + "func F() []Info":                   {lake: info, p: strings.ReplaceAll(aliases, "X", "lake")},
		info + "func F() (all []Info)":             {core: info, p: strings.ReplaceAll(aliases, "X", "core")},
		"type Option func(*set); type set int":     {core: "type Options struct{}", p: "type Option func(*core.Options)"},
		"type I interface{ A(); sealed() }":        {core: "type P interface{ core() }", p: "type I interface{ A(); B(); core.P }"},
		"type T struct{ A int }":                   {p: "type T struct{ B string; A int; c bool }; func (T) M() {}"},
		"type T int; func (*T) M() {}":             {p: "type T int; func (T) M() {}"},
		"func F[T any](a T, b []byte, c any) {}":   {p: "func F[U any](x U, y []uint8, z interface{}) {}"},
		"type T struct{ t }; type t struct{A int}": {p: "type T struct{ A int }"},
	} {
		released := sample{p: before}.describe(t, nil)
		recorded := after.describe(t, released)
		require.Empty(t, breaks(released, recorded), before)
		require.Equal(t, recorded, after.describe(t, recorded), "recording it changes no name")
	}
}
