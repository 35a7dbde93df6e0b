package delta_test

import (
	"fmt"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func TestMappedColumnKeepsItsPartitionsWhenRenamed(t *testing.T) {
	log := newTable(t)
	named := func(name string) string {
		field := `{"name":"` + name +
			`","type":"integer","metadata":{"delta.columnMapping.id":7,"delta.columnMapping.physicalName":"col-1"}}`
		return `{"metaData":{"schemaString":` + schema(field) + `,"partitionColumns":["` + name +
			`"],"configuration":{"delta.columnMapping.mode":"name"}}}`
	}
	log.commit(0, needs("columnMapping"), named("old"), `{"add":{"path":"xy/1","partitionValues":{"col-1":"9"},"size":1}}`,
		`{"add":{"path":"ab/1","partitionValues":{"col-1":"10"},"size":1}}`)
	log.commit(1, named("New"))
	require.Equal(t, 7, log.describe().Schema.Field(0).ID)
	require.Equal(t, []string{"New=10 1 -1 1"}, log.partitions(iceberg.GreaterThan(iceberg.Reference("new"), int32(9))))
}

func TestFileCountsOnceThroughItsDeletionVectors(t *testing.T) {
	log := newTable(t)
	file := func(verb, vector string) string {
		return fmt.Sprintf(
			`{%q:{"path":"day=a/1","partitionValues":{"day":"a"},"size":10,"deletionVector":{"storageType":"u","pathOrInlineDv":%q}}}`,
			verb, vector)
	}
	log.commit(0, needs("deletionVectors"), metadata(idAndDay), add("a", "1"))
	log.commit(1, file("add", "v1"), remove("a", "1"))
	log.commit(2, file("remove", "v1"), file("add", "v2"))
	require.Equal(t, []string{"day=a 1 -1 10"}, log.partitions(nil))
	log.commit(3, file("remove", "v2"))
	require.Empty(t, log.partitions(nil))
	log.commit(4, add("a", "1"))
	require.Equal(t, []string{"day=a 1 2 10"}, log.partitions(nil))
}

func TestSpellingsOfOneValueOrPathAreOne(t *testing.T) {
	log := newTable(t)
	log.commit(0, oldProtocol, metadata(`{"name":"day","type":"decimal(4,2)"}`), add("1.5", "1"), add("2", "a%20b"), add("", "1"),
		`{"add":{"path":"n","partitionValues":{"day":null},"size":1}}`)
	log.commit(1, add("1.50", "1"), `{"remove":{"path":"file://`+log.dir+`/day=2/a b"}}`)
	require.Equal(t, []string{"day=1.50 2 4 20", "day=__HIVE_DEFAULT_PARTITION__ 2 -1 11"}, log.partitions(nil))
}

func TestRowsAreCountedFromParsedStatistics(t *testing.T) {
	log := newTable(t)
	log.write(classic, oldProtocol, metadata(idAndDay),
		`{"add":{"path":"1","partitionValues":[{"key":"day","value":"a"}],"size":1,"stats_parsed":{"numRecords":5}}}`)
	require.Equal(t, []string{"day=a 1 5 1"}, log.partitions(nil))
}

func TestUnknownTypeDoesNotFailItsTable(t *testing.T) {
	log := newTable(t)
	log.commit(0, oldProtocol, metadata(`{"name":"id","type":"long","nullable":false},{"name":"day","type":"interval day"}`), add("a", "1"),
		`{"futureAction":{}}`)
	d := log.describe()
	require.Equal(t, "id:long!,day:unknown", testkit.SpellFields(d.Schema.Fields()))
	require.Equal(t, []string{"long", "interval day"}, d.RawTypes)
	require.Equal(t, []string{"day=a 1 2 10"}, log.partitions(iceberg.EqualTo(iceberg.Reference("id"), int64(1))))
}

func TestInstantWithoutItsZoneLeavesTheFilterToOtherKeys(t *testing.T) {
	log := newTable(t)
	file := func(id int) string {
		return fmt.Sprintf(`{"add":{"path":"%d","partitionValues":{"at":"2026-05-01 10:00:00","id":"%[1]d"},"size":1}}`, id)
	}
	log.commit(0, oldProtocol, `{"metaData":{"schemaString":`+schema(`{"name":"at","type":"timestamp"},`+idAndDay)+
		`,"partitionColumns":["at","id"]}}`, file(1), file(2))
	early, second := iceberg.LessThan(iceberg.Reference("at"), "2026-05-01T09:00:00Z"), iceberg.EqualTo(iceberg.Reference("id"), int64(2))
	require.Equal(t, []string{"at=2026-05-01 10%3A00%3A00/id=2 1 -1 1"}, log.partitions(iceberg.NewAnd(early, second)))
	require.Len(t, log.partitions(iceberg.NewOr(early, second)), 2)
}
