package integration

import (
	"maps"
	"testing"

	"github.com/lakedial/lakedial/internal/testing/conformance/matrix"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func withFilesOnS3(t *testing.T, block map[string]string) map[string]string {
	block = testkit.With(block, "warehouse", "s3://lake/w")
	maps.Copy(block, testkit.S3(t, nil))
	return block
}

// checkFaultMatrix has each round's namespace in the one metastore, whose version compares pointers.
func (m runningMetastore) checkFaultMatrix(t *testing.T) {
	matrix.Run(t, func(t *testing.T) matrix.Backend {
		return matrix.Backend{Block: withFilesOnS3(t, m.keys),
			Reroute: func(t *testing.T, line *matrix.Line, _ map[string]string) []string {
				return []string{"hive.metastore.uris", "thrift://" + line.Thrift(t, m.address())}
			}}
	})
}

func (s sqlServer) checkFaultMatrix(t *testing.T) {
	matrix.Run(t, func(t *testing.T) matrix.Backend {
		const key = "iceberg.jdbc.uri"
		database := s.newDatabase(t)
		return matrix.Backend{Block: withFilesOnS3(t, s.blockAt(t, s.address(), database, s.plain)),
			Reroute: func(t *testing.T, line *matrix.Line, _ map[string]string) []string {
				return []string{key, s.blockAt(t, line.SQL(t, s.address()), database, s.plain)[key]}
			}}
	})
}
