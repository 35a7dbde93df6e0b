package lakedial_test

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

type layer struct {
	packages string
	// apart means that the layer's packages do not import each other.
	apart bool
}

// layers are those of docs/architecture.md, from the top. A package is in the first that matches it.
var layers = []layer{
	{packages: `examples/.*|internal/(conformance|testkit).*`},
	{packages: `catalog/all|rest/server/.+`, apart: true},
	{packages: `catalog/.+|rest/server|dlf|glue|hadoop|hms|jdbc|rest|rest/paimon|rest/unity|s3tables`, apart: true},
	{packages: `catalog`},
	{packages: `internal/engine|storage/.+`, apart: true},
	{packages: `storage`},
	{packages: `internal/(delta|hudi|metadata|mirrored|naming|option|paimon|partition|published|recent|record|relational|seam|snapshot|sqldb|versions|webapi)`},
	{packages: `internal/driver`},
	{packages: `internal/.+|docs|`},
}

func TestImportsRunOneWay(t *testing.T) {
	layerOf := func(pkg string) int {
		at := slices.IndexFunc(layers, func(l layer) bool { return regexp.MustCompile("^(" + l.packages + ")$").MatchString(pkg) })
		require.NotEqual(t, -1, at, "%s is in no layer", pkg)
		return at
	}
	listed, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	require.NoError(t, err)
	require.Contains(t, string(listed), "lakedial/internal/engine")
	ours := regexp.MustCompile(`github.com/lakedial/lakedial/?(\S*)`)
	for line := range strings.Lines(string(listed)) {
		found := ours.FindAllStringSubmatch(line, -1)
		pkg := found[0][1]
		from := layerOf(pkg)
		for _, imported := range found[1:] {
			if to := layerOf(imported[1]); to < from || to == from && layers[from].apart {
				t.Errorf("%s imports %s, which is not below it", pkg, imported[1])
			} else if imported[1] == "internal/engine" && pkg != "catalog" && from > 0 {
				t.Errorf("%s imports the commit engine, which is the catalog's to run", pkg)
			}
		}
	}
}
