package glue_test

import (
	"maps"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/conformance"
	"github.com/lakedial/lakedial/internal/testing/fakes/gluetest"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func TestDeltaAndHudi(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	block := testkit.With(r.block, "type", "hms", "hive.metastore.type", "glue", "s3.access_key", "dummy-access", "s3.secret_key",
		"dummy-secret", "s3.region", gluetest.Region)
	delete(block, "iceberg.catalog.type")
	conformance.RunDeltaAndHudi(t, block, func(table string, m conformance.Marks) {
		id := catalog.Identifier{"sales", table}
		keys := r.entry(id).PartitionKeys
		r.edit(id, func(in *types.TableInput) {
			maps.Copy(in.Parameters, m.Parameters)
			in.PartitionKeys, in.StorageDescriptor.InputFormat, in.StorageDescriptor.SerdeInfo.Parameters = keys, &m.InputFormat,
				m.SerDeParameters
		})
	})
}
