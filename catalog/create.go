package catalog

import (
	"context"
	"fmt"
	"maps"

	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/backend"
)

// CreateTableOpt is iceberg-go's option type, so its options work here too.
type CreateTableOpt = ice.CreateTableOpt

// WithLocation puts a new table in this folder, in place of its namespace's.
func WithLocation(location string) CreateTableOpt { return ice.WithLocation(location) }

// WithPartitionSpec partitions a new table.
func WithPartitionSpec(spec *iceberg.PartitionSpec) CreateTableOpt {
	return ice.WithPartitionSpec(spec)
}

// WithSortOrder gives a new table a sort order.
func WithSortOrder(order table.SortOrder) CreateTableOpt { return ice.WithSortOrder(order) }

// WithProperties sets a new table's properties.
func WithProperties(props iceberg.Properties) CreateTableOpt { return ice.WithProperties(props) }

// RegisterOption configures RegisterTable.
type RegisterOption func(*registration)

type registration struct{ overwrite bool }

// WithOverwrite points a table that already exists at the given file. The files that it pointed to stay.
func WithOverwrite() RegisterOption {
	return func(r *registration) { r.overwrite = true }
}

// define returns the table that opts describe, and the updates that its creation is to include.
func (c *client) define(s *iceberg.Schema, opts []CreateTableOpt) (backend.TableDefinition, []table.Update, error) {
	if s == nil {
		return backend.TableDefinition{}, nil, fmt.Errorf("%w: the schema is nil", iceberg.ErrInvalidArgument)
	}
	config := ice.NewCreateTableCfg()
	for _, opt := range opts {
		opt(&config)
	}
	props := iceberg.Properties{}
	maps.Copy(props, c.tableDefaults)
	maps.Copy(props, config.Properties)
	maps.Copy(props, c.tableOverrides)
	def := backend.TableDefinition{Schema: s, Spec: config.PartitionSpec, Order: config.SortOrder, Location: config.Location, Properties: props}
	return def, config.StagedUpdates, checkPresent(nil, config.StagedUpdates)
}

func (c *client) CreateTable(ctx context.Context, id Identifier, s *iceberg.Schema, opts ...CreateTableOpt) (*table.Table, error) {
	return c.add(ctx, operation{"CreateTable", "create table"}, id, func(ctx context.Context, key backend.Key) (*backend.Table, error) {
		def, updates, err := c.define(s, opts)
		if err != nil {
			return nil, err
		}
		if len(updates) == 0 {
			return c.backend.CreateTable(ctx, key, def)
		}
		staged, err := c.stage(ctx, key, def)
		if err != nil {
			return nil, err
		}
		created, err := c.commitCreation(ctx, staged.Metadata, backend.Commit{Key: key, Updates: updates})
		if err != nil {
			return nil, err
		}
		return &backend.Table{Metadata: created.Metadata, Location: created.Location, Access: staged.Access}, nil
	})
}

func (c *client) RegisterTable(ctx context.Context, id Identifier, metadataLocation string, opts ...RegisterOption) (*table.Table, error) {
	var r registration
	for _, opt := range opts {
		opt(&r)
	}
	return c.add(ctx, operation{"RegisterTable", "register table"}, id, func(ctx context.Context, key backend.Key) (*backend.Table, error) {
		if err := c.require(ctx, FeatureRegister); err != nil {
			return nil, err
		}
		if metadataLocation == "" {
			return nil, fmt.Errorf("%w: the metadata location is empty", iceberg.ErrInvalidArgument)
		}
		return c.backend.RegisterTable(ctx, key, metadataLocation, r.overwrite)
	})
}

// add runs a change that brings a table into being.
func (c *client) add(ctx context.Context, op operation, id Identifier, change func(context.Context, backend.Key) (*backend.Table, error)) (*table.Table, error) {
	var key backend.Key
	state, err := c.commit(ctx, op, id, func(ctx context.Context) (_ *backend.Table, err error) {
		if key, err = c.newKey(ctx, id); err != nil {
			return nil, err
		}
		return change(ctx, key)
	})
	if err != nil {
		return nil, err
	}
	return c.handle(key, state).table(id, state), nil
}
