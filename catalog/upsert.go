package catalog

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakedial/lakedial/internal/core"
	"github.com/lakedial/lakedial/internal/write/change"
	keyed "github.com/lakedial/lakedial/internal/write/keys"
)

// Upsert adds rows as [Tx.Append] does, and deletes every older row that has the key of one, in whatever partition. Of its own rows with
// one key, the last wins. key names primitive columns, such as "id" or "customer.id"; with none, it is the schema's identifier fields.
// A key that is null or NaN is refused.
//
// The older rows get position deletes, or deletion vectors on format version 3. On version 1 their files are written again.
func (tx *Tx) Upsert(ctx context.Context, rows array.RecordReader, key ...string) error {
	return tx.changeByKey(ctx, "upsert into", rows, func(t change.Table, rows array.RecordReader) (*keyed.Batch, error) {
		columns, err := keyed.KeyOf(t.Planning.Metadata.CurrentSchema(), key)
		if err != nil {
			return nil, err
		}
		return keyed.Write(ctx, t.Target(), columns, rows, "")
	})
}

// DeleteKeys deletes every row that has one of the keys, in the way of [Tx.Upsert]. The reader's columns are the key, and
// a struct stands for the fields that it is given with. A key that no row has is not an error.
func (tx *Tx) DeleteKeys(ctx context.Context, keys array.RecordReader) error {
	return tx.changeByKey(ctx, "delete keys from", keys, func(t change.Table, rows array.RecordReader) (*keyed.Batch, error) {
		return keyed.Deletes(ctx, t.Planning.Metadata.CurrentSchema(), rows)
	})
}

func (tx *Tx) changeByKey(ctx context.Context, verb string, rows array.RecordReader,
	write func(change.Table, array.RecordReader) (*keyed.Batch, error),
) error {
	return tx.call(ctx, verb, func(c *call) error {
		var batch *keyed.Batch
		err := c.take(rows, func(t change.Table, rows array.RecordReader) (err error) {
			batch, err = write(t, rows)
			return err
		})
		if err != nil {
			return err
		}
		files, err := keyed.Resolve(ctx, c.table(), core.KeyIndex(ctx, tx.base), []*keyed.Batch{batch})
		if err != nil {
			return err
		}
		return c.stage(ctx, files)
	})
}
