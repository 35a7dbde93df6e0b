package core

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/view"

	"github.com/lakedial/lakedial/internal/backend"
)

func (c *Catalog) CreateView(
	ctx context.Context, id Identifier, version *view.Version, s *iceberg.Schema, opts ...ice.CreateViewOpt,
) (*view.View, error) {
	config := ice.NewCreateViewCfg()
	for _, opt := range opts {
		opt(&config)
	}
	op := writes("CreateView", "create view").needing(FeatureViews)
	return get(ctx, c, op, id, func(ctx context.Context, in *Instance) (*view.View, error) {
		if version == nil || s == nil {
			return nil, fmt.Errorf("%w: the version or the schema is nil", iceberg.ErrInvalidArgument)
		}
		key, err := in.newKey(ctx, id)
		if err != nil {
			return nil, err
		}
		defer in.ttl.Forget(key)
		def := backend.ViewDefinition{Version: version.Clone(), Schema: s, Location: config.Location,
			Properties: maps.Clone(config.Properties)}
		state, err := in.writes.CreateView(ctx, key, def)
		return newView(id, state, err)
	})
}

func (c *Catalog) LoadView(ctx context.Context, id Identifier) (*view.View, error) {
	return getEntry(ctx, c, reads("LoadView", "load view").needing(FeatureViews), id, backend.IcebergView, viewLoader(id))
}

func viewLoader(id Identifier) entryCall[*view.View] {
	return func(ctx context.Context, in *Instance, key backend.Key) (*view.View, error) {
		state, err := in.ttl.View(ctx, in.reads, key)
		return newView(id, state, err)
	}
}

func (c *Catalog) UpdateView(
	ctx context.Context, id Identifier, requirements []view.Requirement, updates []view.Update,
) (*view.View, error) {
	var state *backend.View
	op := writes("UpdateView", "update view").needing(FeatureViews)
	err := c.changeEntry(ctx, op, id, backend.IcebergView, func(ctx context.Context, in *Instance, key backend.Key) (err error) {
		if slices.Contains(requirements, nil) || slices.Contains(updates, nil) {
			return errNilChange
		}
		state, err = in.writes.UpdateView(ctx, key, requirements, updates)
		return err
	})
	return newView(id, state, err)
}

func (c *Catalog) RenameView(ctx context.Context, from, to Identifier) (*view.View, error) {
	return rename(ctx, c, "RenameView", from, to, backend.IcebergView, viewLoader(to))
}

func newView(id Identifier, state *backend.View, err error) (*view.View, error) {
	if err != nil {
		return nil, err
	}
	return view.New(id, state.Metadata, state.Location), nil
}
