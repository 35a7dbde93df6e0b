package lakedial_test

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// layers are the folders of docs/architecture.md, from the bottom. A package is in the first that matches it.
var layers = []*regexp.Regexp{
	regexp.MustCompile(`^internal/base/`),
	regexp.MustCompile(`^internal/(auth|wire|sqldb|fileio)(/|$)`),
	regexp.MustCompile(`^(catalog/lake|catalog/driver|storage)$`),
	regexp.MustCompile(`^internal/format(/|$)`),
	regexp.MustCompile(`^internal/(read|write)(/|$)`),
	regexp.MustCompile(`^internal/backend(/|$)`),
	regexp.MustCompile(`^internal/core(/|$)`),
	regexp.MustCompile(`^catalog$`),
	regexp.MustCompile(`^([a-z0-9]+/)*[a-z0-9]+$`), // drivers, stores, and what is built on a Catalog
}

// forTests is above every layer.
var forTests = regexp.MustCompile(`^(internal/testing/|examples/|catalog/drivertest$|docs$|$)`)

func layerOf(t *testing.T, pkg string) int {
	if forTests.MatchString(pkg) {
		return len(layers)
	}
	at := slices.IndexFunc(layers, func(l *regexp.Regexp) bool { return l.MatchString(pkg) })
	require.False(t, at < 0 || at == len(layers)-1 && strings.HasPrefix(pkg, "internal/"), "%s is in no layer's folder", pkg)
	return at
}

func TestImportsRunOneWay(t *testing.T) {
	listed, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	require.NoError(t, err)
	require.Contains(t, string(listed), "lakedial/internal/backend/commit")
	ours := regexp.MustCompile(`github.com/lakedial/lakedial/?(\S*)`)
	for line := range strings.Lines(string(listed)) {
		found := ours.FindAllStringSubmatch(line, -1)
		pkg := found[0][1]
		for _, imported := range found[1:] {
			if layerOf(t, imported[1]) > layerOf(t, pkg) {
				t.Errorf("%s imports %s, which is in a higher layer", pkg, imported[1])
			}
			if imported[1] == "internal/backend/commit" && pkg != "internal/core" && !forTests.MatchString(pkg) {
				t.Errorf("%s imports the commit engine, which is the core's to run", pkg)
			}
		}
	}
}
