package hudi_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog/lake"
)

const widened = idAndDay + `,{"name":"note","type":["string","null"]}`

func TestLatestInstantIsACompletedChangeOfData(t *testing.T) {
	first := newTable(t, 6, "hoodie.table.type=MERGE_ON_READ", "hoodie.table.precombine.field=id")
	require.Empty(t, first.describe().Hudi.Instant)
	first.write(".hoodie/10.commit", commit(idAndDay))
	first.write(".hoodie/20.deltacommit", commit(widened))
	for _, name := range []string{"20.deltacommit.inflight", "30.inflight", "31.commit.requested", "32.compaction.inflight", "33.clean",
		"34.rollback", "35.savepoint", "archived/36.commit"} {
		first.write(".hoodie/"+name, "")
	}
	require.Equal(t, &lake.HudiInfo{Type: "MERGE_ON_READ", TableVersion: 6, Instant: "20", Action: "deltacommit",
		OrderingKeys: []string{"id"}, BaseFileFormat: "parquet"}, first.describe().Hudi)
	require.Equal(t, "id:long!,day:string,note:string", first.columns())

	second := newTable(t, 9, "hoodie.timeline.path=line", "hoodie.table.ordering.fields=id, day")
	second.write(".hoodie/line/10_40.commit", second.avroCommit(widened, nil))
	second.write(".hoodie/line/20_30.commit", commit(idAndDay))
	second.write(".hoodie/line/50.inflight", "")
	require.Equal(t, &lake.HudiInfo{Type: "COPY_ON_WRITE", TableVersion: 9, Instant: "10", Action: "commit",
		OrderingKeys: []string{"id", "day"}, BaseFileFormat: "parquet"}, second.describe().Hudi)
	require.Equal(t, "id:long!,day:string,note:string", second.columns())
}

func TestSchemaIsFoundWhenTheLatestCommitLacksIt(t *testing.T) {
	table := newTable(t, 6)
	table.write(".hoodie/10.commit", `{"partitionToWriteStats":{"a":[{"path":"a/f_0_10.parquet"}]}}`)
	_ = table.fails("there is no schema in")

	var footer bytes.Buffer
	root := schema.MustGroup(schema.NewGroupNode("r", parquet.Repetitions.Required,
		schema.FieldList{schema.NewInt64Node("id", parquet.Repetitions.Required, -1)}, -1))
	w := file.NewParquetWriter(&footer, root)
	require.NoError(t, errors.Join(w.AppendKeyValueMetadata("parquet.avro.schema", record(idAndDay)), w.Close()))
	table.write("a/f_0_10.parquet", footer.String())
	require.Equal(t, "id:long!,day:string", table.columns())

	table.write(".hoodie/20.commit", commit(widened))
	table.write(".hoodie/30.commit", `{"operationType":"COMPACT",`+commit(idAndDay)[1:])
	table.write(".hoodie/40.commit", `{"operationType":"DELETE","extraMetadata":{"schema":""}}`)
	require.Equal(t, "id:long!,day:string,note:string", table.columns())
}

func TestPartitionColumnThatFilesLackKeepsItsType(t *testing.T) {
	table := newTable(t, 6, "hoodie.table.create.schema="+record(`{"name":"day","type":["null",{"type":"int","logicalType":"date"}]}`))
	require.Equal(t, "day:date", table.columns())
	table.write(".hoodie/10.commit", commit(`{"name":"id","type":"long"}`))
	require.Equal(t, "id:long!,day:date", table.columns())
}

func TestUnknownTypeDoesNotFailItsTable(t *testing.T) {
	table := newTable(t, 6)
	table.write(".hoodie/10.commit",
		commit(
			`{"name":"day","type":"future"},{"name":"either","type":["int","string"]},
			{"name":"under","type":{"type":"long","logicalType":"future"}},
		{"name":"node","type":{"type":"record","name":"n","fields":[{"name":"next","type":["null","n"]}]}},
		{"name":"hash","type":{"type":"fixed","name":"h","size":4}},{"name":"again","type":["null","h"]}`))
	require.Equal(t, "day:unknown,either:unknown,under:long!,node:struct<next:unknown>!,hash:fixed[4]!,again:fixed[4]", table.columns())
	require.Equal(t, []string{"future", "union<int,string>"}, table.describe().RawTypes[:2])
}

func TestTruncatedFileIsNamed(t *testing.T) {
	table := newTable(t, 8)
	table.write(".hoodie/timeline/10_11.commit", commit(idAndDay))
	for _, whole := range []string{commit(widened), table.avroCommit(widened, nil)} {
		for length := 0; length < len(whole); length += 7 {
			table.write(".hoodie/timeline/20_21.commit", whole[:length])
			_ = table.fails("20_21.commit")
		}
	}
	table.write(properties, "hoodie.table.type=MERGE_ON_READ\n")
	_ = table.fails("hoodie.properties is truncated")
}

func TestUnsupportedLayoutIsNamed(t *testing.T) {
	for key, value := range map[string]string{"hoodie.table.version": "10", "hoodie.timeline.layout.version": "3",
		"hoodie.table.format": "iceberg"} {
		require.ErrorIs(t, newTable(t, 9, key+"="+value).fails(key+" is "+value), errors.ErrUnsupported)
	}
}

func TestPropertiesAreReadAsSavedOrFromTheirBackup(t *testing.T) {
	table := newTable(t, 6)
	const saved = "\ufeffhoodie.table.name=t\r\nhoodie.table.recordkey.fields=caf\\u00e9,${id}\r\n"
	table.write(properties, saved)
	require.Equal(t, []string{"café", "${id}"}, table.describe().PrimaryKeys)
	table.write(properties, "")
	table.write(properties+".backup", saved)
	require.Equal(t, []string{"café", "${id}"}, table.describe().PrimaryKeys)
}
