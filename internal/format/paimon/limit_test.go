package paimon_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/internal/format/paimon"
	"github.com/lakedial/lakedial/internal/testing/fakes/paimontest"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func TestBombAndDeepSchemaAreRefused(t *testing.T) {
	w := &paimontest.Table{T: t, Store: testkit.Storage(t, map[string]string{"limit.file-size": "1MB"}), Location: "mem://lake/t"}
	manifest := w.Schema(0, paimontest.Fields, []string{"day"}).Commit(paimontest.Entry{Partition: paimontest.Day(1), Rows: 1})
	w.Write("manifest/"+manifest, testkit.AvroBomb(t, 2))
	_, err := paimon.At(w.Store, w.Location).Partitions(t.Context(), nil)
	require.ErrorContains(t, err, "raise limit.file-size")

	w.Write("schema/schema-1",
		[]byte(`{"fields":[{"id":0,"name":"day","type":`+testkit.Nested(5000, `{"type":"ARRAY","element":`, `"INT"`, "}")+"}]}"))
	_, err = paimon.At(w.Store, w.Location).Describe(t.Context())
	require.ErrorContains(t, err, "raise limit.json-depth")
}
