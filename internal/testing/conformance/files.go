package conformance

import (
	"errors"
	"io/fs"
	"slices"

	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/internal/testing/testkit"
)

// files lists a table's location. Where that cannot be done, it returns those of the table's metadata files that exist.
func (s *session) files(tbl *table.Table) []string {
	s.Helper()
	if !s.target.Managed {
		return testkit.Files(s, tbl)
	}
	return slices.DeleteFunc(metadataFiles(tbl), func(name string) bool {
		_, err := testkit.FS(s, tbl).(icebergio.StatIO).Stat(name)
		if !errors.Is(err, fs.ErrNotExist) {
			require.NoError(s, err)
		}
		return err != nil
	})
}

func metadataFiles(tbl *table.Table) []string {
	names := []string{tbl.MetadataLocation()}
	for entry := range tbl.Metadata().PreviousFiles() {
		names = append(names, entry.MetadataFile)
	}
	return names
}
