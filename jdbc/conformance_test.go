package jdbc_test

import (
	"testing"

	"github.com/lakedial/lakedial/internal/testing/conformance"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func TestMain(m *testing.M) { conformance.Main(m) }

func TestConformanceOnSQLite(t *testing.T) {
	conformance.Run(t, conformance.Target{Appends: 5, Kills: 20, Block: func(t *testing.T) map[string]string { return testkit.SQLite(t) }})
}

func TestConformanceOnLayoutV0(t *testing.T) {
	conformance.Run(t, conformance.Target{Appends: 1, Block: func(t *testing.T) map[string]string {
		return testkit.With(testkit.SQLite(t), "iceberg.jdbc.schema-version", "V0")
	}})
}
