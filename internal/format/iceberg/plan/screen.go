package plan

import (
	"bytes"
	"errors"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/wire/avrofile"
)

// Screen is for a scan of s that iceberg-go will plan. It reads manifests on goroutines of its own, and panics on some
// schemas, which nothing could then recover from. So a manifest with a schema that we do not know is tried first.
func Screen(s *table.Snapshot) func(name string, content []byte) error {
	var known layouts
	return func(name string, content []byte) (err error) {
		if s != nil && name == s.ManifestList {
			err = tryList(name, content)
		} else if header := avrofile.Header(content); !known.isSafe(header) {
			err = tryManifest(name, header, content)
		}
		if err != nil {
			return errs.Errorf(table.ErrInvalidMetadata, "%s cannot be used: %w", name, err)
		}
		return nil
	}
}

func (l *layouts) isSafe(header map[string][]byte) bool {
	const widestDecimal = 16 // which holds one value that iceberg-go's decimals do not
	layout, err := l.of(header)
	return err == nil && !slices.ContainsFunc(layout.partition, func(f partitionField) bool { return f.size == widestDecimal })
}

func tryList(name string, content []byte) error {
	all, err := readList(content)
	if slices.ContainsFunc(all, func(m iceberg.ManifestFile) bool { return m.FilePath() == name }) {
		return errors.New("it lists itself")
	}
	return err
}

func readList(content []byte) (_ []iceberg.ManifestFile, err error) {
	defer errs.RefuseOnPanic(&err)
	return iceberg.ReadManifestList(bytes.NewReader(content))
}

func tryManifest(name string, header map[string][]byte, content []byte) (err error) {
	const newestVersion = 3
	defer errs.RefuseOnPanic(&err)
	listed := iceberg.NewManifestFile(newestVersion, name, int64(len(content)), 0, 0)
	if string(header["content"]) == "deletes" {
		listed.Content(iceberg.ManifestContentDeletes)
	}
	entries, err := iceberg.ReadManifest(listed.Build(), bytes.NewReader(content), false)
	for _, e := range entries {
		e.DataFile().Partition() // which converts the values
	}
	return err
}
