package glue_test

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/glue/types"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/fakes/paimontest"
)

func TestPaimonRecords(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	paimontest.CheckMetastore(t, r.block, func(p paimontest.Record) {
		id, in := catalog.Identifier{"sales", p.Name}, types.TableInput{Parameters: p.Parameters,
			StorageDescriptor: &types.StorageDescriptor{Location: &p.Location, InputFormat: &p.InputFormat}}
		if r.entry(id) == nil {
			r.put(id, in)
		} else {
			r.edit(id, func(old *types.TableInput) { old.Parameters = p.Parameters })
		}
	})
	require.Zero(t, r.Count(remove))
}
