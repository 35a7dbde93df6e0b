package dlf_test

import (
	"testing"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/fakes/dlftest"
	"github.com/lakedial/lakedial/internal/testing/fakes/paimontest"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func TestPaimonRecords(t *testing.T) {
	t.Parallel()
	s := start(t, dlftest.Lockings[0])
	block, made := s.Block(t), map[string]bool{}
	c := testkit.Open(t, block)
	paimontest.CheckMetastore(t, block, func(p paimontest.Record) {
		if !made[p.Name] {
			testkit.NewTable(t, c, catalog.Identifier{"sales", p.Name})
		}
		made[p.Name] = true
		s.Edit("sales", p.Name, func(record dlftest.Object) {
			record["Parameters"], record["Sd"] = p.Parameters, dlftest.Object{"Location": p.Location, "InputFormat": p.InputFormat}
		})
	})
}
