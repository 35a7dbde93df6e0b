package rest

import (
	"context"
	"maps"
	"slices"

	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/view"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
	"github.com/lakedial/lakedial/internal/wire/icebergrest"
)

// LoadView implements backend.Backend.
func (c *client) LoadView(ctx context.Context, key backend.Key) (*backend.View, error) {
	var loaded icebergrest.Loaded
	if err := c.get(ctx, icebergrest.LoadView, target{Key: key}, &loaded); err != nil {
		return nil, err
	}
	return parseView(loaded)
}

func parseView(loaded icebergrest.Loaded) (*backend.View, error) {
	meta, err := metadata.ParseView(loaded.Metadata)
	if err != nil {
		return nil, errs.Errorf(view.ErrInvalidViewMetadata, "the metadata that the server sent for %s cannot be used: %w",
			loaded.Location, err)
	}
	return &backend.View{Metadata: meta, Location: loaded.Location}, nil
}

// CreateView implements backend.Backend.
func (c *client) CreateView(ctx context.Context, key backend.Key, def backend.ViewDefinition) (*backend.View, error) {
	body := icebergrest.NewView{Name: key.Name, Location: def.Location, Schema: def.Schema, Version: def.Version,
		Properties: iceberg.Properties{}}
	maps.Copy(body.Properties, def.Properties)
	return c.changeView(ctx, icebergrest.CreateView, target{Key: key, body: body}, func(now view.Metadata) backend.CommitStatus {
		return appliedOr(backend.Undecidable, isNewViewOf(now, def))
	})
}

// UpdateView implements backend.Backend.
func (c *client) UpdateView(ctx context.Context, key backend.Key, requirements []view.Requirement, updates []view.Update,
) (*backend.View, error) {
	body := icebergrest.ViewCommit{Identifier: identifier(key), Requirements: requirements, Updates: append(view.Updates{}, updates...)}
	return c.changeView(ctx, icebergrest.UpdateView, target{Key: key, body: body}, func(now view.Metadata) backend.CommitStatus {
		if slices.ContainsFunc(requirements, func(r view.Requirement) bool { return r.Validate(now) != nil }) {
			return backend.Undecidable
		}
		next, err := metadata.BuildView(now, updates)
		unchanged := err == nil && next.CurrentVersionID() == now.CurrentVersionID() && len(next.Versions()) == len(now.Versions()) &&
			next.Location() == now.Location() && maps.Equal(next.Properties(), now.Properties())
		return appliedOr(backend.Pending, unchanged)
	})
}

func (c *client) changeView(ctx context.Context, route icebergrest.Route, t target, judge func(view.Metadata) backend.CommitStatus,
) (state *backend.View, _ error) {
	r, err := c.newRequest(ctx, route, t)
	if err != nil {
		return nil, err
	}
	err = c.apply(ctx, change{
		request: r,
		accept: func(_ context.Context, got reply) (err error) {
			var loaded icebergrest.Loaded
			if err := got.Decode(&loaded); err != nil {
				return err
			}
			state, err = parseView(loaded)
			return err
		},
		look: func(ctx context.Context) (_ backend.CommitStatus, err error) {
			if state, err = c.LoadView(ctx, t.Key); err != nil {
				return backend.Pending, errs.Unless(err, ice.ErrNoSuchView)
			}
			return judge(state.Metadata), nil
		},
	})
	if err != nil {
		return nil, err
	}
	return state, nil
}
