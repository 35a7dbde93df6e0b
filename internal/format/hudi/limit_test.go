package hudi_test

import (
	"testing"

	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func TestBombAndDeepSchemaAreRefused(t *testing.T) {
	tbl := newTable(t, 6)
	tbl.store = testkit.Storage(t, map[string]string{"limit.file-size": "1MB"})
	tbl.write(".hoodie/1.commit", string(testkit.AvroBomb(t, 2)))
	_ = tbl.fails("raise limit.file-size")
	tbl.write(".hoodie/1.commit", commit(`{"name":"day","type":`+testkit.Nested(5000, `{"type":"array","items":`, `"long"`, "}")+"}"))
	_ = tbl.fails("512 levels")
}
