package catalog_test

import (
	"flag"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	_ "github.com/lakedial/lakedial/catalog/federation"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

var update = flag.Bool("update", false, "write the reference pages")

const referenceIntro = `# Properties

This page is generated from the keys' declarations: ` + "`go test ./catalog -run Reference -update`" + `.
[Configuration](configuration.md) says how keys are read.
`

func TestReferencePageIsCurrent(t *testing.T) {
	requirePage(t, "../docs/properties.md", referenceIntro+testkit.KeyReference())
}

func requirePage(t *testing.T, page, want string) {
	t.Helper()
	if *update {
		require.NoError(t, os.WriteFile(page, []byte(want), 0o600))
	}
	got, err := os.ReadFile(page)
	require.NoError(t, err)
	require.Equal(t, want, string(got), "run: go test ./catalog -run Reference -update")
}
