package hms

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	ice "github.com/apache/iceberg-go/catalog"

	"github.com/lakedial/lakedial/internal/backend/metastore"
	"github.com/lakedial/lakedial/internal/base/errs"
)

// partitionBatch is Hive's own client's.
const partitionBatch = 300

// Partitions implements metastore.Metastore. The metastore has no paging, so it lists every name, and fetches the records in batches.
func (m *metastoreClient) Partitions(ctx context.Context, t *metastore.Table, filter metastore.Filter) iter.Seq2[*metastore.Partition, error] {
	return func(yield func(*metastore.Partition, error) bool) {
		const all int16 = -1
		names, err := ask[[]string](ctx, m.pool, getPartitionNames, ofTable[int16]{m.qualified(t.Database), t.Name, all})
		names = slices.DeleteFunc(names, func(name string) bool {
			values := t.PartitionValues(name)
			return values != nil && !filter.Keep(values)
		})
		slices.Sort(names)
		inBatches(names, err, partitionBatch, yield, func(batch []string) ([]*metastore.Partition, error) {
			partitions, err := ask[[]*metastore.Partition](ctx, m.pool, getPartitions, ofTable[[]string]{m.qualified(t.Database), t.Name, batch})
			named := make(map[*metastore.Partition]string, len(partitions))
			for _, p := range partitions {
				named[p] = t.PartitionName(p.Values)
			}
			slices.SortFunc(partitions, func(a, b *metastore.Partition) int { return strings.Compare(named[a], named[b]) })
			return partitions, markIf(err, noSuchObject, ice.ErrNoSuchTable)
		})
	}
}

// Partition implements metastore.Metastore.
func (m *metastoreClient) Partition(ctx context.Context, t *metastore.Table, values []string) (*metastore.Partition, error) {
	p, err := ask[*metastore.Partition](ctx, m.pool, getPartition, ofTable[[]string]{m.qualified(t.Database), t.Name, values})
	if threw(err, noSuchObject) {
		return nil, nil
	}
	return p, err
}

// AddPartitions implements metastore.Metastore.
func (m *metastoreClient) AddPartitions(ctx context.Context, t *metastore.Table, partitions []*metastore.Partition) error {
	added := 0
	for batch := range slices.Chunk(partitions, partitionBatch) {
		request := addPartitionsRequest{Database: t.Database, Table: t.Name, Partitions: batch, IfNotExists: true, Catalog: m.catalog}
		if _, err := tell[void](ctx, m.pool, addPartitions, one[addPartitionsRequest]{request}); err != nil {
			return definite(fmt.Errorf("after the first %d partitions were added: %w", added, advise(err)))
		}
		added += len(batch)
	}
	return nil
}

// DropPartition implements metastore.Metastore.
func (m *metastoreClient) DropPartition(ctx context.Context, t *metastore.Table, values []string) error {
	_, err := tell[bool](ctx, m.pool, dropPartition, dropPartitionArgs{Database: m.qualified(t.Database), Table: t.Name, Values: values})
	return definite(markIf(err, noSuchObject, errs.ErrNoSuchPartition))
}
