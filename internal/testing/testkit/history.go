package testkit

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/google/uuid"
)

// History returns the metadata of a table that has had some appends, in the shape that Spark writes it.
// The files that it names do not exist.
func History(location string, columns, snapshots int) []byte {
	const start = 1_760_000_000_000
	random := rand.New(rand.NewPCG(1, 2))
	var fields, all, snapshotLog, metadataLog []string
	for i := 1; i <= columns; i++ {
		fields = append(fields, fmt.Sprintf(`{"id":%d,"name":"column_%d","required":false,"type":%q}`, i, i,
			[]string{"double", "long", "string", "timestamptz"}[i%4]))
	}
	id, parent := int64(0), ""
	for n := 1; n <= snapshots; n++ {
		id = random.Int64()
		at := start + n*1000
		all = append(all,
			fmt.Sprintf(`{"sequence-number":%[1]d,"snapshot-id":%[2]d,%[3]s"timestamp-ms":%[4]d,"summary":{"operation":"append",`+
				`"spark.app.id":"local-%[4]d","added-data-files":"1","added-records":"1000","added-files-size":"52428",`+
				`"changed-partition-count":"1",`+
				`"total-records":"%[1]d000","total-files-size":"%[5]d","total-data-files":"%[1]d","total-delete-files":"0",`+
				`"total-position-deletes":"0",`+
				`"total-equality-deletes":"0","engine-version":"3.5.1","engine-name":"spark","iceberg-version":"Apache Iceberg 1.6.1"},`+
				`"manifest-list":"%[6]s/metadata/snap-%[2]d-1-%[7]s.avro","schema-id":0}`, n, id, parent, at, n*52428, location,
				uuid.New()))
		parent = fmt.Sprintf(`"parent-snapshot-id":%d,`, id)
		snapshotLog = append(snapshotLog, fmt.Sprintf(`{"timestamp-ms":%d,"snapshot-id":%d}`, at, id))
		if n > snapshots-100 {
			metadataLog = append(metadataLog,
				fmt.Sprintf(`{"timestamp-ms":%d,"metadata-file":"%s/metadata/%05d-%s.metadata.json"}`, at-1000, location, n-1, uuid.New()))
		}
	}
	return fmt.Appendf(nil,
		`{"format-version":2,"table-uuid":%q,"location":%q,"last-sequence-number":%d,"last-updated-ms":%d,"last-column-id":%d,`+
			`"current-schema-id":0,"schemas":[{"type":"struct","schema-id":0,"fields":[%s]}],"default-spec-id":0,`+
			`"partition-specs":[{"spec-id":0,"fields":[]}],`+
			`"last-partition-id":999,"default-sort-order-id":0,"sort-orders":[{"order-id":0,"fields":[]}],`+
			`"properties":{"owner":"etl","write.parquet.compression-codec":"zstd"},"current-snapshot-id":%[7]d,`+
			`"refs":{"main":{"snapshot-id":%[7]d,"type":"branch"}},`+
			`"snapshots":[%s],"statistics":[],"partition-statistics":[],"snapshot-log":[%s],"metadata-log":[%s]}`,
		uuid.New(), location, snapshots, start+snapshots*1000, columns, strings.Join(fields, ","), id,
		strings.Join(all, ","), strings.Join(snapshotLog, ","), strings.Join(metadataLog, ","))
}
