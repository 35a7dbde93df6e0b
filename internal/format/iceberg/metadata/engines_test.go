package metadata_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/internal/base/limit"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func TestSparksShapeParsesAsInIcebergGo(t *testing.T) {
	require.True(t, metadata.RequireSameParse(t, string(testkit.History("s3://lake/t", 30, 120))))
}

func TestOtherEnginesFilesParseAsInIcebergGo(t *testing.T) {
	names, err := filepath.Glob(filepath.Join(testkit.Shared(t, "corpus/metadata"), "*"))
	require.NoError(t, err)
	valid := 0
	for _, name := range names {
		content, err := os.ReadFile(name)
		require.NoError(t, err)
		if text, err := metadata.Inflate(content, limit.Default.File); err == nil && metadata.RequireSameParse(t, string(text)) {
			valid++
		}
	}
	require.Positive(t, valid)
}
