package catalog

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/view"

	"github.com/lakedial/lakedial/internal/backend"
)

// CreateViewOpt is iceberg-go's option type, so its options work here too.
type CreateViewOpt = ice.CreateViewOpt

// WithViewLocation puts a new view's metadata in this folder, in place of its namespace's.
func WithViewLocation(location string) CreateViewOpt { return ice.WithViewLocation(location) }

// WithViewProperties sets a new view's properties.
func WithViewProperties(props iceberg.Properties) CreateViewOpt { return ice.WithViewProperties(props) }

func (c *client) ListViews(ctx context.Context, ns Identifier) iter.Seq2[Identifier, error] {
	return c.identifiers(ctx, operation{"ListViews", "list views of"}, ns, backend.IcebergView)
}

func (c *client) CheckViewExists(ctx context.Context, id Identifier) (bool, error) {
	return c.exists(ctx, operation{"CheckViewExists", "look for view"}, id, backend.IcebergView)
}

func (c *client) CreateView(ctx context.Context, id Identifier, version *view.Version, s *iceberg.Schema, opts ...CreateViewOpt) (*view.View, error) {
	config := ice.NewCreateViewCfg()
	for _, opt := range opts {
		opt(&config)
	}
	var state *backend.View
	err := c.write(ctx, operation{"CreateView", "create view"}, id, func(ctx context.Context) error {
		if version == nil || s == nil {
			return fmt.Errorf("%w: the version or the schema is nil", iceberg.ErrInvalidArgument)
		}
		if err := c.require(ctx, FeatureViews); err != nil {
			return err
		}
		key, err := c.newKey(ctx, id)
		if err == nil {
			def := backend.ViewDefinition{Version: version.Clone(), Schema: s, Location: config.Location, Properties: maps.Clone(config.Properties)}
			state, err = c.backend.CreateView(ctx, key, def)
		}
		return err
	})
	return newView(id, state, err)
}

func (c *client) LoadView(ctx context.Context, id Identifier) (*view.View, error) {
	var state *backend.View
	err := c.read(ctx, operation{"LoadView", "load view"}, id, func(ctx context.Context) error {
		key, err := c.existingKey(ctx, id, backend.IcebergView)
		if err == nil {
			state, err = c.backend.LoadView(ctx, key)
		}
		return err
	})
	return newView(id, state, err)
}

func (c *client) UpdateView(ctx context.Context, id Identifier, requirements []view.Requirement, updates []view.Update) (*view.View, error) {
	var state *backend.View
	err := c.changeEntry(ctx, operation{"UpdateView", "update view"}, id, backend.IcebergView, FeatureViews, func(ctx context.Context, key backend.Key) (err error) {
		if slices.Contains(requirements, nil) || slices.Contains(updates, nil) {
			return errNilChange
		}
		state, err = c.backend.UpdateView(ctx, key, requirements, updates)
		return err
	})
	return newView(id, state, err)
}

func (c *client) RenameView(ctx context.Context, from, to Identifier) (*view.View, error) {
	var state *backend.View
	err := c.rename(ctx, "RenameView", from, to, backend.IcebergView, func(ctx context.Context, key backend.Key) (err error) {
		state, err = c.backend.LoadView(ctx, key)
		return err
	})
	return newView(to, state, err)
}

func (c *client) DropView(ctx context.Context, id Identifier) error {
	return c.changeEntry(ctx, operation{"DropView", "drop view"}, id, backend.IcebergView, FeatureViews, func(ctx context.Context, key backend.Key) error {
		return c.backend.Drop(ctx, key, backend.IcebergView)
	})
}

func newView(id Identifier, state *backend.View, err error) (*view.View, error) {
	if err != nil {
		return nil, err
	}
	return view.New(id, state.Metadata, state.Location), nil
}
