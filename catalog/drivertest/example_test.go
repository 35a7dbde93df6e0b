package drivertest_test

import (
	"testing"

	"github.com/lakedial/lakedial/catalog/drivertest"
)

func ExampleRun() {
	// In a driver's own tests, these are TestMain and TestConformance.
	_ = func(m *testing.M) { drivertest.Main(m, "redis") }
	_ = func(t *testing.T) {
		drivertest.Run(t, drivertest.Harness{Properties: func(t *testing.T) map[string]string {
			return map[string]string{"type": "iceberg", "iceberg.catalog.type": "redis",
				"redis.address": "127.0.0.1:6379", "redis.prefix": t.Name(), "warehouse": t.TempDir()}
		}})
	}
}
