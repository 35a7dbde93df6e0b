package dlf_test

import (
	"testing"

	"github.com/lakedial/lakedial/internal/testing/conformance"
	"github.com/lakedial/lakedial/internal/testing/fakes/dlftest"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func TestDeltaAndHudi(t *testing.T) {
	t.Parallel()
	s := start(t, dlftest.Advisory)
	block := testkit.With(s.Block(t), "type", "hms", "hive.metastore.type", "dlf")
	delete(block, "iceberg.catalog.type")
	conformance.RunDeltaAndHudi(t, block, func(table string, m conformance.Marks) {
		s.Edit("sales", table, func(record dlftest.Object) {
			storage := record["Sd"].(dlftest.Object)
			record["Parameters"], storage["InputFormat"], storage["SerDeInfo"] = m.Parameters, m.InputFormat,
				dlftest.Object{"Parameters": m.SerDeParameters}
		})
	})
}
