package hadoop_test

import (
	"net/http"
	"testing"

	"github.com/lakedial/lakedial/internal/testing/conformance"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	_ "github.com/lakedial/lakedial/storage/s3"
)

func TestMain(m *testing.M) { conformance.Main(m) }

func onS3(t *testing.T, front func(http.ResponseWriter, *http.Request, http.Handler)) map[string]string {
	return testkit.With(testkit.S3(t, front), "iceberg.catalog.type", "hadoop", "warehouse", "s3://lake/warehouse")
}

func TestConformanceOnDisk(t *testing.T) {
	conformance.Run(t, conformance.Target{Appends: 5, Kills: 2, Block: func(t *testing.T) map[string]string { return testkit.Hadoop(t) }})
}

func TestConformanceOnEmulatedS3(t *testing.T) {
	conformance.Run(t, conformance.Target{Appends: 2, Block: func(t *testing.T) map[string]string { return onS3(t, nil) }})
}
