package hms_test

import (
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/backend/metastore"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func TestRecordThatCameWithSomeOfItsParametersIsReadAgain(t *testing.T) {
	var reads atomic.Int64
	next := func() *metastore.Table { // only every third is whole
		table := eventsRecord()
		table.Storage.InputFormat = "org.apache.hadoop.mapred.FileInputFormat"
		table.Parameters = []map[string]string{{"EXTERNAL": "TRUE"}, {"metadata_location": "s3://lake/a"},
			{"metadata_location": "s3://lake/a", "table_type": "ICEBERG"}}[(reads.Add(1)-1)%3]
		return table
	}
	block, _ := scripted(t, func(call testkit.ThriftCall) ([]byte, bool) {
		switch call.Name {
		case "get_database":
			return reply(call, field[string]{"web"})
		case "get_all_tables":
			return reply(call, []string{"events"})
		case "get_table_objects_by_name_req":
			return reply(call, field[[]*metastore.Table]{[]*metastore.Table{next()}})
		}
		return reply(call, field[*metastore.Table]{next()})
	})
	c := testkit.Open(t, block)
	exists, err := c.CheckTableExists(t.Context(), events)
	require.NoError(t, err)
	require.True(t, exists)
	require.Equal(t, []catalog.Identifier{events}, testkit.All(t, c.ListTables(t.Context(), events[:1])))
	require.EqualValues(t, 6, reads.Load())
}
