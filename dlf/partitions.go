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
func (c *client) Partitions(ctx context.Context, t *metastore.Table, filter metastore.Filter) iter.Seq2[*metastore.Partition, error] {
	pick := func(page *reply) []partition {
		found := slices.Concat(append(each(page.PartitionSpecs, partitionGroup.whole), page.Partitions)...)
		slices.SortFunc(found, func(a, b partition) int { return slices.Compare(a.Values, b.Values) })
		return found
	}
	return func(yield func(*metastore.Partition, error) bool) {
		r := c.inBody(listPartitions, t.Database, t.Name, input{PartialPartValues: leadingValues(t, filter.Condition), IsShareSd: new(true)})
		for p, err := range list(ctx, c, r, func(p partition) string { return fmt.Sprintf("%q", p.Values) }, pick) {
			if err != nil {
				yield(nil, markIf(err, errMissing, ice.ErrNoSuchTable))
				return
			}
			if filter.Keep(p.Values) && !yield(p.record(), nil) {
				return
			}
		}
	}
}

// Partition implements metastore.Metastore.
func (c *client) Partition(ctx context.Context, t *metastore.Table, values []string) (*metastore.Partition, error) {
	switch got, err := c.ask(ctx, c.inBody(getPartition, t.Database, t.Name, input{PartitionValues: values})); {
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
func (c *client) AddPartitions(ctx context.Context, t *metastore.Table, partitions []*metastore.Partition) error {
	added := 0
	for batch := range slices.Chunk(partitions, c.batchSize) {
		if err := c.addBatch(ctx, t, batch); err != nil {
			return fmt.Errorf("after the first %d partitions were added (it is safe to add them all again): %w", added, err)
		}
		added += len(batch)
	}
	return nil
}

// addBatch reads the errors of single partitions, which come in a reply that calls itself a success.
func (c *client) addBatch(ctx context.Context, t *metastore.Table, batch []*metastore.Partition) error {
	r := c.inBody(createPartitions, t.Database, t.Name, input{PartitionInputs: each(batch, partitionOf), IfNotExists: new(true), NeedResult: new(false)})
	got, err := c.tell(ctx, r)
	if err != nil {
		return markIf(err, errMissing, ice.ErrNoSuchTable)
	}
	for _, failed := range got.PartitionErrors {
		err := c.refusal(r, http.StatusOK, &reply{Code: failed.ErrorDetail.Code, Message: failed.ErrorDetail.Message, RequestID: got.RequestID}, nil)
		if !errors.Is(err, errExists) {
			return fmt.Errorf("%s failed, and others of the next %d may have been added: %w", t.PartitionName(failed.PartitionValues), len(batch), err)
		}
	}
	return nil
}

// DropPartition implements metastore.Metastore.
func (c *client) DropPartition(ctx context.Context, t *metastore.Table, values []string) error {
	_, err := c.tell(ctx, c.inBody(deletePartition, t.Database, t.Name, input{PartitionValues: values, IfExists: new(false)}))
	return markIf(err, errMissing, errs.ErrNoSuchPartition)
}
