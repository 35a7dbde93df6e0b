package dlf

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"slices"

	ice "github.com/apache/iceberg-go/catalog"

	"github.com/lakedial/lakedial/internal/backend/metastore"
	"github.com/lakedial/lakedial/internal/base/errs"
)

// Partitions implements metastore.Metastore. The shared form spares a page the table's columns for each partition.
func (m *metastoreClient) Partitions(ctx context.Context, t *metastore.Table, filter metastore.Filter) iter.Seq2[*metastore.Partition, error] {
	return func(yield func(*metastore.Partition, error) bool) {
		for page, err := range m.pages(ctx, m.inBody(listPartitions, t.Database, t.Name, input{PartialPartValues: leadingValues(t, filter.Condition), IsShareSd: new(true)})) {
			if err != nil {
				yield(nil, markIf(err, errMissing, ice.ErrNoSuchTable))
				return
			}
			found := slices.Concat(append(each(page.PartitionSpecs, partitionGroup.whole), page.Partitions)...)
			slices.SortFunc(found, func(a, b partition) int { return slices.Compare(a.Values, b.Values) })
			for _, p := range found {
				if filter.Keep(p.Values) && !yield(p.record(), nil) {
					return
				}
			}
		}
	}
}

// Partition implements metastore.Metastore.
func (m *metastoreClient) Partition(ctx context.Context, t *metastore.Table, values []string) (*metastore.Partition, error) {
	switch got, err := m.ask(ctx, m.inBody(getPartition, t.Database, t.Name, input{PartitionValues: values})); {
	case errors.Is(err, errMissing):
		return nil, nil
	case err != nil:
		return nil, err
	case got.Partition == nil:
		return nil, errors.New("DLF's reply holds no partition")
	default:
		return got.Partition.record(), nil
	}
}

// AddPartitions implements metastore.Metastore.
func (m *metastoreClient) AddPartitions(ctx context.Context, t *metastore.Table, partitions []*metastore.Partition) error {
	added := 0
	for batch := range slices.Chunk(partitions, m.batchSize) {
		if err := m.addBatch(ctx, t, batch); err != nil {
			return fmt.Errorf("after the first %d partitions were added (it is safe to add them all again): %w", added, err)
		}
		added += len(batch)
	}
	return nil
}

// addBatch reads the errors of single partitions, which come in a reply that calls itself a success.
func (m *metastoreClient) addBatch(ctx context.Context, t *metastore.Table, batch []*metastore.Partition) error {
	r := m.inBody(createPartitions, t.Database, t.Name, input{PartitionInputs: each(batch, partitionOf), IfNotExists: new(true), NeedResult: new(false)})
	got, err := m.tell(ctx, r)
	if err != nil {
		return markIf(err, errMissing, ice.ErrNoSuchTable)
	}
	for _, failed := range got.PartitionErrors {
		err := m.refusal(r, http.StatusOK, &reply{Code: failed.ErrorDetail.Code, Message: failed.ErrorDetail.Message, RequestID: got.RequestID}, nil)
		if !errors.Is(err, errExists) {
			return fmt.Errorf("%s failed, and others of the next %d may have been added: %w", t.PartitionName(failed.PartitionValues), len(batch), err)
		}
	}
	return nil
}

// DropPartition implements metastore.Metastore.
func (m *metastoreClient) DropPartition(ctx context.Context, t *metastore.Table, values []string) error {
	_, err := m.tell(ctx, m.inBody(deletePartition, t.Database, t.Name, input{PartitionValues: values, IfExists: new(false)}))
	return markIf(err, errMissing, errs.ErrNoSuchPartition)
}
