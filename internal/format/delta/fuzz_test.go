package delta_test

import (
	"testing"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/delta"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func FuzzDelta(f *testing.F) {
	const nested = `,{"name":"tags","type":{"type":"map","keyType":"string","valueType":{"type":"array","elementType":"decimal(9,2)",` +
		`"containsNull":false}},"metadata":{"delta.columnMapping.id":7}}`
	log := table{f, testkit.Storage(f, map[string]string{"limit.file-size": "1MB"}), "mem://lake/t"}
	log.write(classic, needs("v2Checkpoint"), metadata(idAndDay), add("a", "1"), `{"sidecar":{"path":"one.parquet"}}`)
	log.write("_sidecars/one.parquet", add("b", "1"))
	log.write("_last_checkpoint", `{"version":2}`)
	log.commit(3, remove("a", "1"), add("a%20b", "2"),
		`{"add":{"path":"n","partitionValues":{"day":null},"size":1,"deletionVector":{"storageType":"u","pathOrInlineDv":"v"}}}`)
	log.commit(4, metadata(idAndDay+nested))
	log.write(version(4, "crc"), `{"numFiles":3,"protocol":{"minReaderVersion":3}}`)
	testkit.FuzzFiles(f, log.store, log.dir, func(t *testing.T, store *fileio.FileSystem) error {
		ctx := t.Context()
		d, err := testkit.Folder(delta.Open, store, log.dir).Describe(ctx)
		if err != nil {
			return err
		}
		partitions, err := testkit.Partitions(ctx, testkit.Folder(delta.Open, store, log.dir),
			iceberg.NotEqualTo(iceberg.Reference("day"), "7"))
		testkit.RequireSoundTable(t, d, partitions)
		return err
	})
}
