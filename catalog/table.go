package catalog

import (
	"context"
	"errors"
	"iter"

	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/backend"
)

func (c *client) ListTables(ctx context.Context, ns Identifier) iter.Seq2[Identifier, error] {
	return c.identifiers(ctx, operation{"ListTables", "list tables of"}, ns, backend.IcebergTable)
}

func (c *client) CheckTableExists(ctx context.Context, id Identifier) (bool, error) {
	return c.exists(ctx, operation{"CheckTableExists", "look for table"}, id, backend.IcebergTable)
}

func (c *client) LoadTable(ctx context.Context, id Identifier) (t *table.Table, _ error) {
	err := c.read(ctx, operation{"LoadTable", "load table"}, id, func(ctx context.Context) error {
		key, err := c.existingKey(ctx, id, backend.IcebergTable)
		if err == nil {
			t, err = c.loadTable(ctx, id, key)
		}
		return err
	})
	return t, err
}

func (c *client) loadTable(ctx context.Context, id Identifier, key backend.Key) (*table.Table, error) {
	state, err := c.backend.LoadTable(ctx, key)
	if errors.Is(err, backend.ErrPaimon) {
		state, err = c.engine.LoadPublished(ctx, key)
	}
	if err != nil {
		return nil, err
	}
	return c.handle(key, state).table(id, state), nil
}

func (c *client) RenameTable(ctx context.Context, from, to Identifier) (t *table.Table, _ error) {
	err := c.rename(ctx, "RenameTable", from, to, backend.IcebergTable, func(ctx context.Context, key backend.Key) (err error) {
		t, err = c.loadTable(ctx, to, key)
		return err
	})
	return t, err
}

func (c *client) DropTable(ctx context.Context, id Identifier) error {
	return c.changeEntry(ctx, operation{"DropTable", "drop table"}, id, backend.IcebergTable, FeatureDrop, func(ctx context.Context, key backend.Key) error {
		return c.backend.Drop(ctx, key, backend.IcebergTable)
	})
}

func (c *client) PurgeTable(ctx context.Context, id Identifier) error {
	return c.changeEntry(ctx, operation{"PurgeTable", "purge table"}, id, backend.IcebergTable, FeaturePurge, func(ctx context.Context, key backend.Key) error {
		return c.backend.PurgeTable(ctx, key)
	})
}
